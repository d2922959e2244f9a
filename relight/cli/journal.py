"""`relight journal`: what the agents of one project tell each other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from relight.cli.common import FREE_TEXT, free_text, json_option
from relight.cli.memory_common import project_and_config, say, warn_skipped
from relight.output import print_json
from relight.state.author import current_author
from relight.state.errors import RelightError
from relight.state.journal import entries, news, replay

_author_option = click.option("--author", metavar="NAME", help="Who you are (or set RELIGHT_AGENT).")


@click.group("journal", invoke_without_command=True)
@click.option("--all", "everything", is_flag=True, help="Superseded entries too.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the latest N.")
@json_option
@click.pass_context
def journal_command(context: click.Context, everything: bool, limit: int | None, as_json: bool) -> None:
    """Read and add to the journal that several agents share.

    \b
    Example:
      relight journal add --kind claim --topic checkout "Rewriting the checkout page"
      relight journal
    """
    if context.invoked_subcommand:
        return
    journal = replay.replay(*project_and_config())
    shown = [entry for entry in journal["entries"] if everything or not entry["superseded_by"]]
    shown = shown[-limit:] if limit else shown
    warn_skipped(journal["problems"])
    if as_json:
        print_json({**journal, "entries": shown})
        return
    for entry in shown:
        say(replay.describe(entry), *(f"    {line}" for line in entry["body"].splitlines()))
    if not shown:
        say("The journal is empty.")


@journal_command.command("add", context_settings=FREE_TEXT)
@click.argument("words", metavar="SUMMARY", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(entries.KINDS, case_sensitive=False), default="note")
@click.option("--body", default="", metavar="TEXT", help="The details; - reads standard input.")
@click.option(
    "--topic", default="", metavar="NAME", help="Two authors' claims or decisions on one topic conflict."
)
@click.option("--supersedes", multiple=True, metavar="ID", help="The entry that this one corrects.")
@_author_option
@json_option
def _add(words: Sequence[str], body: str, author: str | None, as_json: bool, **details: Any) -> None:
    """Add an entry. It can be superseded, but never changed."""
    project, config = project_and_config()
    body = free_text([body]) if body == "-" else body
    added = entries.add(
        project, config, free_text(words), author=current_author(author), body=body, **details
    )
    replayed = {entry["id"]: entry for entry in replay.replay(project, config)["entries"]}
    if as_json:
        print_json(replayed[added["id"]])
    else:
        say(*(replay.describe(replayed[name]) for name in (added["id"], *replayed[added["id"]]["conflicts"])))


@journal_command.command("new")
@_author_option
def _new(author: str | None) -> None:
    """Show what others wrote since you last asked. Hooks do this on every turn."""
    say(*news.take_news(*project_and_config(), current_author(author)))


@journal_command.command("verify")
def _verify() -> None:
    """Exit 1 if an entry was edited, damaged or deleted."""
    journal = replay.replay(*project_and_config())
    if journal["problems"]:
        raise RelightError("the journal is not as it was written:\n  " + "\n  ".join(journal["problems"]))
    say(f"Entries checked: {len(journal['entries'])}. Each is as it was written.")
