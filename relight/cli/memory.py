"""The commands that keep long-term memory: remember, why, forget, feedback, reflect, sleep, stats, export."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from relight.cli.common import FREE_TEXT, current_project, free_text, json_option
from relight.output import print_json, runnable, tell
from relight.quick.recall import usable_config
from relight.quick.working import Working
from relight.state import files
from relight.state.memory import (
    changes,
    export,
    facts,
    feedback,
    forget,
    reflect,
    remember,
    sleep,
    stats,
    why,
)
from relight.state.memory.daily import shorten
from relight.state.memory.frontmatter import storable
from relight.state.memory.summariser import summarise
from relight.state.project import Project

if TYPE_CHECKING:
    from relight.state.config import Config

session_option = click.option(
    "--session", default="", metavar="ID", help="The conversation (default: the current one)."
)


def project_and_config() -> tuple[Project, Config]:
    project = current_project()
    return project, usable_config(project)


def say(*lines: str) -> None:
    for line in lines:
        click.echo(runnable(line))


def warn_skipped(problems: list[str]) -> None:
    for problem in problems:
        tell(f"relight: skipped {problem}")


@click.command("remember", context_settings=FREE_TEXT)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(facts.KINDS, case_sensitive=False), default="fact")
@click.option(
    "--source",
    type=click.Choice(facts.SOURCES, case_sensitive=False),
    default="agent",
    help="Who said it. What a tool or the web said is quarantined.",
)
@click.option("--until", default="", metavar="DATE", help="It holds until that day.")
@click.option("--event", is_flag=True, help="It happened once, and matters for two weeks.")
@click.option("--pin", "hold", flag_value="pin", help="Once approved, it never fades.")
@click.option("--commitment", "hold", flag_value="commitment", help="A promise: it never fades either.")
@session_option
@json_option
def remember_command(words: Sequence[str], hold: str | None, as_json: bool, **details: Any) -> None:
    """Propose something for long-term memory.

    It can be recalled at once, and reaches the context after `relight review`.

    \b
    Example:
      relight remember "Staging listens on port 8443"
      relight remember --kind constraint --source user "Never deploy on a Friday"
    """
    remembered = remember.remember(*project_and_config(), free_text(words), hold=hold or "", **details)
    if as_json:
        print_json(remembered)
    else:
        say(remembered["message"])


@click.command("why")
@click.argument("memory_id", metavar="ID")
@json_option
def why_command(memory_id: str, as_json: bool) -> None:
    """Show the evidence for a memory.

    \b
    Example:
      relight why staging-listens-port-3fa29c
    """
    found = why.why(*project_and_config(), memory_id)
    if as_json:
        print_json(found)
        return
    standing = "quarantined" if found["quarantined"] else found["standing"]
    say(storable(found["text"]), f"  {found['kind']} from the {found['source']}; {standing}; {found['file']}")
    for key in (
        "confidence",
        "shelf",
        "hold",
        "consolidated",
        "approved",
        "retired",
        "stale",
        "replaces",
        "disputes",
    ):
        value = " ".join(found[key]) if isinstance(found[key], list) else found[key]
        if value:
            say(f"  {key}: {'yes' if value is True else value}")
    say("Evidence:" if found["evidence"] else "No evidence: it was written straight into its file.")
    for item in found["evidence"]:
        event = item["event"]
        where = f"{event['kind']} {item['ref']}" if event else f"{item['ref']}, not in this machine's trace"
        say(f"  {item['time']} {item['how']} in conversation {item['session']} ({where})")
        say(f"    {storable(item['quote'])}")
        if event and event["kind"] == "prompt" and event["text"] != item["quote"]:
            say(f"    in: {storable(shorten(event['text'], 400))}")


@click.command("forget")
@click.argument("memory_ids", metavar="ID...", nargs=-1, required=True)
def forget_command(memory_ids: Sequence[str]) -> None:
    """Remove a memory from the notebook and from every index.

    \b
    Example:
      relight forget staging-listens-port-3fa29c
    """
    project, config = project_and_config()
    for memory_id in memory_ids:
        say(forget.forget(project, config, memory_id))
    refresh_context(project)


def refresh_context(project: Project) -> None:
    """BOOT.md must not go on showing what is gone, even where no supervisor watches it."""
    if files.stamp(project.state("BOOT.md")):
        from relight.boot.sequence import refresh

        refresh(project)


@click.command("feedback")
@click.argument("memory_id", metavar="ID")
@click.argument("verdict", type=click.Choice(tuple(feedback.VERDICTS), case_sensitive=False))
@session_option
def feedback_command(memory_id: str, verdict: str, session: str) -> None:
    """Say that a memory was useful, unhelpful or wrong.

    \b
    Example:
      relight feedback staging-listens-port-3fa29c useful
    """
    say(feedback.feedback(*project_and_config(), memory_id, verdict, session))


@click.command("reflect")
def reflect_command() -> None:
    """Propose memories from what has happened since the last time.

    The hooks do this when a conversation ends. A configured summariser runs too.

    \b
    Example:
      relight reflect && relight review
    """
    project, config = project_and_config()
    by_rules = reflect.reflect(project, config)
    say(*by_rules)
    with Working("waiting for the summariser"):
        summarised = summarise(project, config)
    say(*(summarised or ([] if by_rules else ["Nothing new."])))


@click.command("sleep")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--log", "show_log", is_flag=True, help="List the changes made to memory.")
@click.option(
    "--undo",
    type=click.IntRange(0),
    is_flag=False,
    flag_value=0,
    metavar="[N]",
    help="Take back a change (default: the latest).",
)
@json_option
def sleep_command(dry_run: bool, show_log: bool, undo: int | None, as_json: bool) -> None:
    """Consolidate memory: merge, settle, forget and archive.

    \b
    Example:
      relight sleep --dry-run
      relight sleep
      relight sleep --undo
    """
    if dry_run + show_log + (undo is not None) > 1:
        raise click.UsageError("give only one of --dry-run, --log and --undo")
    project, config = project_and_config()
    if show_log:
        _show_changes(project, as_json)
        return
    if undo is None:
        with Working("sleeping"):
            slept = sleep.sleep(project, config, dry_run=dry_run)
    else:
        slept = sleep.undo(project, config, undo or None)
    if slept["change"]:
        refresh_context(project)
    warn_skipped(slept["problems"])
    if as_json:
        print_json(slept)
        return
    say(*slept["lines"] or ["Nothing to change."])
    if dry_run and slept["lines"]:
        say("That was a dry run: nothing was changed.")
    elif slept["change"] and undo is None:
        say(f"`relight sleep --undo {slept['change']}` takes this back.")


def _show_changes(project: Project, as_json: bool) -> None:
    logged = changes.history(project)
    if as_json:
        print_json({"changes": [{**change, "files": list(change["files"])} for change in logged]})
        return
    for change in logged:
        say(
            f"{change['number']}  {change['time']}  {change['what']}",
            *(f"  {line}" for line in change["lines"]),
        )


@click.command("stats")
@click.option("--days", type=click.IntRange(1, 36500), metavar="N", help="Only the last N days.")
@json_option
def stats_command(days: int | None, as_json: bool) -> None:
    """Show repeated errors, re-education and reversed decisions.

    \b
    Example:
      relight stats --days 30
    """
    figures = stats.stats(*project_and_config(), days)
    if as_json:
        print_json(figures)
        return
    row = "{:<9}{:>14}{:>20}{:>15}{:>15}{:>20}".format
    say(row("", "conversations", "errors repeated", "re-education", "context", "decisions reversed"))
    for period, each in (*figures["months"].items(), ("all", figures)):
        rate = f" ({each['error_repeat_rate']:.0%})" if each["failures"] else ""
        say(
            row(
                period,
                each["conversations"],
                f"{each['repeated_failures']} of {each['failures']}{rate}",
                f"{each['reeducation_bytes']:,} B",
                f"{each['context_bytes']:,} B",
                f"{each['decisions_reversed']} of {each['decisions']}",
            )
        )
    say(f"Facts: {figures['facts']}. Candidates: {figures['candidates']}.")


@click.command("export")
@click.option(
    "--min-confirmations", type=click.IntRange(0), default=1, metavar="N", help="Net of doubts (default: 1)."
)
def export_command(min_confirmations: int) -> None:
    """Print reinforced lessons as chat-format JSONL, for fine-tuning.

    \b
    Example:
      relight export > lessons.jsonl
    """
    examples = export.export(*project_and_config(), min_confirmations)
    for example in examples:
        print_json(example)
    if not examples:
        tell("relight: no approved fact has been confirmed often enough yet")
