"""The commands that keep the notebook: state, note, handover, undo and restore."""

from __future__ import annotations

import click

from relight.cli.common import FREE_TEXT, current_project, free_text, json_option
from relight.output import print_json, runnable, tell
from relight.state import times
from relight.state.notebook import items
from relight.state.notebook.document import UNFINISHED
from relight.state.notebook.edit import archive, handover, notes, undo, work
from relight.state.notebook.edit.write import Done
from relight.state.validators.gate import handover_gate

_author_option = click.option("--author", metavar="NAME", help="Who writes (or set RELIGHT_AGENT).")
_text_argument = click.argument("words", metavar="TEXT", nargs=-1, required=True)
_why_option = click.option("--why", default="", metavar="TEXT", help="The rationale.")


def report(done: Done) -> None:
    click.echo(runnable(done.message))
    for warning in done.warnings:
        tell(warning)


@click.group("state", invoke_without_command=True)
@click.pass_context
def state_command(context: click.Context) -> None:
    """List and change the work: open items, decisions, constraints.

    An ITEM is an id from `state show`, or any words that only one item holds.

    \b
    Example:
      relight state add pending "Refund in the original currency"
      relight state add decisions "Prices are whole cents" --why "floats drifted"
      relight state done "original currency"
    """
    if context.invoked_subcommand is None:
        context.invoke(_show_state)


@state_command.command("show")
@json_option
@click.option("--open", "only_open", is_flag=True, help="Only what is open, blocked or waiting.")
def _show_state(as_json: bool = False, only_open: bool = False) -> None:
    """List the items, each with its id and status."""
    project = current_project()
    listed = [item for item in items.list_items(project) if not only_open or item["status"] in UNFINISHED]
    for problem in items.problems(project):
        tell(f"relight: {problem}")
    if as_json:
        print_json({"items": listed})
        return
    place = None
    for item in listed:
        if place != (place := (item["file"], item["section"])):
            click.echo(": ".join(filter(None, place)))
        click.echo(f"  {item['id']}  {item['status']:10}  {item['text']}")
    if not listed:
        tell("There are no items yet. Add one: `relight state add pending TEXT`")


@state_command.command("add", context_settings=FREE_TEXT, epilog=f"Sections: {', '.join(work.SECTIONS)}.")
@click.argument("section")
@_text_argument
@_why_option
@_author_option
def _add_item(section: str, words: tuple[str, ...], why: str, author: str | None) -> None:
    """Add an item to a section."""
    report(work.add(current_project(), section, free_text(words), why=why, author=author))


def _marking(name: str, status: str, summary: str) -> None:
    @state_command.command(name, help=summary, hidden=name == "close")
    @click.argument("item")
    @click.argument("reason", required=False, default="")
    @_why_option
    @_author_option
    def command(item: str, reason: str, why: str, author: str | None) -> None:
        report(work.mark(current_project(), item, status, reason or why, author))


_marking("done", "done", "Close an item as done.")
_marking("close", "done", "Close an item as done.")
_marking("cancel", "cancelled", "Close an item as cancelled.")
_marking("fail", "failed", "Close an item as tried and failed, so that nobody tries it again.")
_marking("block", "blocked", "Mark an item as blocked, and say by what.")
_marking("wait", "waiting", "Mark an item as waiting for approval.")
_marking("reopen", "open", "Make an item open again.")


@state_command.command("supersede", context_settings=FREE_TEXT)
@click.argument("item")
@_text_argument
@_why_option
@_author_option
def _supersede_item(item: str, words: tuple[str, ...], why: str, author: str | None) -> None:
    """Replace an item with a new one; the old one stays, marked."""
    report(work.supersede(current_project(), item, free_text(words), why=why, author=author))


@state_command.command("verify")
@click.argument("file")
@click.argument("how", required=False, default="")
@_author_option
def _verify_file(file: str, how: str, author: str | None) -> None:
    """Record that a modified file was checked; the context tells if it changes again."""
    report(work.verify(current_project(), file, how, author))


@state_command.command("archive")
@_author_option
def _archive_finished(author: str | None) -> None:
    """Move finished work to the archive, where `recall` finds it; `undo` brings it back."""
    report(archive.archive(current_project(), author))


class _Notes(click.Group):
    """`note TEXT` is short for `note add TEXT`, and `note` alone for `note list`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args in ([], ["--json"]):
            args = ["list", *args]
        elif args[0] not in (*self.commands, *ctx.help_option_names):
            args = ["add", *args]
        return super().parse_args(ctx, args)


@click.group("note", cls=_Notes)
def note_command() -> None:
    """Record a lesson as a numbered field note.

    \b
    Example:
      relight note "Never edit PHP with sed -i" --episode "It emptied cart.php"
      relight note pin 7
    """


@note_command.command("add", context_settings=FREE_TEXT)
@_text_argument
@click.option("--episode", "--why", default="", metavar="TEXT", help="What happened that taught it.")
@click.option("--pin", "pinned", is_flag=True, help="Keep it in every context.")
@click.option("--supersedes", type=int, metavar="NUMBER", help="The note that this one replaces.")
@_author_option
def _add_note(
    words: tuple[str, ...], episode: str, pinned: bool, supersedes: int | None, author: str | None
) -> None:
    """Add a field note; the word "add" may be left out."""
    project = current_project()
    report(
        notes.add(
            project, free_text(words), episode=episode, pinned=pinned, supersedes=supersedes, author=author
        )
    )


@note_command.command("list")
@json_option
def _list_notes(as_json: bool) -> None:
    """List the lessons."""
    listed = notes.list_notes(current_project())
    if as_json:
        print_json({"notes": listed})
        return
    for note in listed:
        name = note["id"] if note["number"] is None else note["number"]
        click.echo(f"{name:>6}  {note['status']:10}  {note['rule']}" + " (pinned)" * note["pinned"])


@note_command.command("pin")
@click.argument("number", type=int)
@_author_option
def _pin_note(number: int, author: str | None) -> None:
    """Keep a note in every context."""
    report(notes.pin(current_project(), number, True, author))


@note_command.command("unpin")
@click.argument("number", type=int)
@_author_option
def _unpin_note(number: int, author: str | None) -> None:
    """Let a note be ranked like any other."""
    report(notes.pin(current_project(), number, False, author))


@note_command.command("retire")
@click.argument("number", type=int)
@click.argument("reason", required=False, default="")
@_author_option
def _retire_note(number: int, reason: str, author: str | None) -> None:
    """Mark a note as no longer true. Its number is never used again."""
    report(notes.retire(current_project(), number, reason, author))


@click.command("handover", context_settings=FREE_TEXT)
@click.argument("words", metavar="[SUMMARY]", nargs=-1)
@click.option(
    "--next", "--pending", "pending", multiple=True, metavar="TEXT", help="Work to resume, and what it needs."
)
@click.option("--problem", "problems", multiple=True, metavar="TEXT", help="A problem, and what was tried.")
@click.option("--recommend", "recommendations", multiple=True, metavar="TEXT", help="A recommendation.")
@click.option("--risk", "risks", multiple=True, metavar="TEXT", help="A risk.")
@click.option(
    "--force", is_flag=True, help="Write it although a validator fails, with the failure on record."
)
@_author_option
def handover_command(
    words: tuple[str, ...],
    pending: tuple[str, ...],
    problems: tuple[str, ...],
    recommendations: tuple[str, ...],
    risks: tuple[str, ...],
    force: bool,
    author: str | None,
) -> None:
    """Write a handover for whoever goes on; the git facts are filled in.

    Your earlier handover is archived; without --next, its unfinished work is carried over. The options may
    be repeated, and "-" reads the summary, as Markdown, from standard input.

    \b
    Example:
      relight handover "Refunds work for cards" --next "Vouchers: needs a test account"
    """
    project = current_project()
    report(
        handover.write(
            project,
            free_text(words),
            pending=pending,
            problems=problems,
            recommendations=recommendations,
            risks=risks,
            author=author,
            gate=handover_gate(project, force),
        )
    )


@click.command("undo")
@_author_option
def undo_command(author: str | None) -> None:
    """Take back your last change to the notebook; others' changes stay.

    \b
    Example:
      relight undo
    """
    report(undo.undo(current_project(), author))


@click.command("restore")
@click.argument("file", required=False)
@click.option("--list", "listing", is_flag=True, help="List the versions that are kept.")
@click.option("--version", metavar="VERSION", help="Replace the whole file with one of those.")
def restore_command(file: str | None, listing: bool, version: str | None) -> None:
    """Add back the notes and items that a notebook file has lost.

    \b
    Example:
      relight restore notebook/FIELD_NOTES.md
    """
    if not listing:
        report(undo.restore(current_project(), file, version))
        return
    for each in undo.list_versions(current_project(), file):
        click.echo(f"{each['version']}  {times.moment(each['time'])}  {each['bytes']:>9,} bytes")
