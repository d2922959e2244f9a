"""`relight review`: a person decides what becomes durable memory."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import click

from relight.cli.common import json_option
from relight.cli.memory_common import project_and_config, refresh_context, say, warn_skipped
from relight.output import print_json
from relight.state.frontmatter import storable
from relight.state.memory import review
from relight.state.memory.store import Store

_ids_argument = click.argument("memory_ids", metavar="ID...", nargs=-1)


@click.group("review", invoke_without_command=True)
@click.option("--list", "only_list", is_flag=True, help="Only list, also at a terminal.")
@json_option
@click.pass_context
def review_command(context: click.Context, only_list: bool, as_json: bool) -> None:
    """Approve or reject what was proposed for long-term memory.

    At a terminal it asks about each in turn; elsewhere it lists them.

    \b
    Example:
      relight review
      relight review approve staging-listens-port-3fa29c
    """
    if context.invoked_subcommand:
        return
    store = Store(*project_and_config())
    waiting = review.waiting_in(store)
    warn_skipped(store.problems)
    if as_json:
        print_json({"candidates": waiting})
    elif not waiting:
        say("Nothing to review.")
    elif only_list or not (sys.stdin.isatty() and sys.stdout.isatty()):
        for item in waiting:
            _show(item)
        say("A person decides, with `relight review approve ID` or `relight review reject ID`.")
    else:
        _ask_about(store, [item["id"] for item in waiting])


@review_command.command("approve")
@_ids_argument
@click.option("--all", "everything", is_flag=True, help="Every candidate that is not quarantined.")
@click.option("--text", default="", metavar="TEXT", help="Approve it in these words.")
@click.option("--pin", "hold", flag_value="pin", help="It never fades.")
@click.option("--replace", "rivals", flag_value="replace", help="Retire the facts that it contradicts.")
@click.option("--keep-both", "rivals", flag_value="keep", help="It does not contradict them after all.")
def _approve(
    memory_ids: Sequence[str], everything: bool, text: str, hold: str | None, rivals: str | None
) -> None:
    """Promote candidates, settle disputes, or bring back what was retired."""
    if bool(memory_ids) == everything or (text and len(memory_ids) != 1):
        raise click.UsageError("give either IDs or --all, and with --text one ID")
    project, config = project_and_config()
    say(
        *review.approve_many(
            project, config, memory_ids or None, text=text, hold=hold or "", rivals=rivals or ""
        )
    )
    refresh_context(project)


@review_command.command("reject")
@click.argument("memory_ids", metavar="ID...", nargs=-1, required=True)
def _reject(memory_ids: Sequence[str]) -> None:
    """Turn candidates down, so that reflection does not propose them again."""
    project, config = project_and_config()
    for memory_id in memory_ids:
        say(review.reject(project, config, memory_id))
    refresh_context(project)


def _show(item: review.Waiting) -> None:
    labels = (
        item["kind"],
        f"from the {item['source']}",
        item["shelf"] != "standing" and item["shelf"],
        item["hold"],
        item["conversations"] > 1 and f"said in {item['conversations']} conversations",
        item["quarantined"] and "QUARANTINED",
        item["disputed"] and "approved, but in dispute",
    )
    say(f"{item['id']} ({', '.join(label for label in labels if label)})", f"  {storable(item['text'])}")
    for evidence in item["evidence"]:
        if evidence["how"] in ("failed", "copied"):
            say(f"  {evidence['how']}: {storable(evidence['quote'])}")
    for rival in item["contradicts"]:
        say(f"  contradicts {rival['id']}: {storable(rival['text'])}")


def _ask_about(store: Store, memory_ids: list[str]) -> None:
    project, config = store.project, store.config
    for memory_id in memory_ids:
        # An earlier answer may have settled this one, or given it a rival.
        item = next((item for item in review.queue(project, config) if item["id"] == memory_id), None)
        if item is None:
            continue
        _show(item)
        offered = [
            "approve",
            *["both stay"] * bool(item["contradicts"]),
            "pin",
            "edit",
            "reject",
            "skip",
            "quit",
        ]
        question = ", ".join(f"[{word[0]}]{word[1:]}" for word in offered)
        answer = click.prompt(
            question, "s", type=click.Choice([word[0] for word in offered]), show_choices=False
        )
        if answer == "q":
            break
        if answer == "r":
            say(review.reject(project, config, memory_id))
        elif answer != "s":
            text = click.prompt("New wording", item["text"], show_default=False) if answer == "e" else ""
            rivals = "keep" if answer == "b" else "replace" if item["contradicts"] else ""
            say(
                review.approve(
                    project, config, memory_id, text=text, hold="pin" * (answer == "p"), rivals=rivals
                )
            )
        say("")
    refresh_context(project)
