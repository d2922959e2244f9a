"""The commands on memory as a whole: reflect, sleep, stats and export."""

from __future__ import annotations

import click

from relight.cli.common import json_option
from relight.cli.memory_common import project_and_config, refresh_context, say, warn_skipped
from relight.output import print_json, tell
from relight.progress import Working
from relight.state.memory import changes, export, reflect, sleep, stats
from relight.state.memory.summariser import summarise
from relight.state.project import Project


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
