"""The commands that give the context: boot and show."""

from __future__ import annotations

import click

from relight.boot import sequence
from relight.boot.context.explain import explain
from relight.cli.common import current_project, json_option
from relight.cli.everywhere import all_option, boot_all
from relight.output import print_json
from relight.quick import boot
from relight.state.memory import show


@click.command("boot")
@json_option
@click.option("--budget", type=click.IntRange(1), metavar="BYTES", help="The most to print (default 9500).")
@click.option("--for", "query", default="", metavar="TEXT", help="Raise what matches this task.")
@click.option("--explain", "explaining", is_flag=True, help="Tell why each item is in or out; start nothing.")
@click.option("--refresh", is_flag=True, hidden=True)
@all_option
def boot_command(
    as_json: bool, budget: int | None, query: str, explaining: bool, refresh: bool, top: str | None
) -> None:
    """Resume the services, then print the context of the work.

    \b
    Example:
      relight boot
      relight boot --for "refund rounding" --budget 4000
    """
    if top is not None:
        if budget or query or explaining:
            raise click.UsageError("--all goes with --json only; boot one project to shape its context")
        boot_all(top, as_json)
    project = current_project()
    if refresh:
        sequence.refresh(project)
    elif not explaining:
        boot.show(project, as_json=as_json, budget=budget, query=query)
    else:
        context = sequence.preview(project, budget=budget, query=query, remember=True)
        rows, used = explain(context), len(context.text.encode())
        if as_json:
            print_json({"budget": context.budget, "used": used, "items": rows})
            return
        click.echo(f"{used:,} of {context.budget:,} bytes. Items are taken by rank, each as a stub first.")
        for row in rows:
            place = f"{row['file']}:{row['line']}" if row["line"] else row["file"]
            click.echo(
                f"{row['given']:4} {row['rank']:5.1f} {row['id']:6} {place} ({row['why']}) {row['text']}"
            )


@click.command("show")
@click.argument("names", metavar="ID...", nargs=-1, required=True)
def show_command(names: tuple[str, ...]) -> None:
    """Print an item, note, fact, prompt or notebook file in full.

    \b
    Example:
      relight show c41f0a
      relight show 7                        # field note 7
      relight show notebook/FIELD_NOTES.md
    """
    project = current_project()
    click.echo("\n\n".join(show.show(project, name) for name in names))
