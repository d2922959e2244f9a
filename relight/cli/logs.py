"""`relight logs` and `relight events`."""

from __future__ import annotations

import sys
import time

import click

from relight.cli.common import current_project, json_option
from relight.cli.completion import unit_names
from relight.output import print_json
from relight.state import events, times
from relight.state.redact import redact
from relight.supervisor.control import follow_logs
from relight.supervisor.life import logs

follow_option = click.option("-f", "--follow", is_flag=True, help="Keep printing until Ctrl-C.")
lines_option = click.option(
    "-n",
    "--lines",
    "--tail",
    type=click.IntRange(0),
    default=50,
    show_default=True,
    help="How many of the last lines.",
)


@click.command("logs")
@click.argument("names", nargs=-1, shell_complete=unit_names)
@lines_option
@follow_option
@click.option("-t", "--timestamps", is_flag=True, help="Start each line with the time it was printed.")
def logs_command(names: tuple[str, ...], lines: int, follow: bool, timestamps: bool) -> None:
    """Show what services, jobs and steps printed, across lives.

    With several names, or none for all, each line starts with its name.

    \b
    Example:
      relight logs -t web
      relight logs -f -n 5 web db
    """
    project = current_project()
    chosen = follow_logs.choose(project, list(names))
    width = max(map(len, chosen), default=0)

    def show(name: str, second: float, line: str) -> None:
        if timestamps:
            line = f"{times.moment(second) if second else '?':<{len(times.moment(0))}}  {line}"
        print(line if len(names) == 1 else f"{name:<{width}} | {line}", flush=follow)

    tails = {name: logs.timed_tail(project, name, lines, with_times=timestamps) for name in chosen}
    follower = follow_logs.Follower(project, chosen) if follow else ()
    for name, tail in tails.items():
        for second, line in tail:
            show(name, second, line)
    for name, line in follower:
        show(name, time.time(), line)


@click.command("events")
@click.argument("name", required=False, shell_complete=unit_names)
@lines_option
@follow_option
@json_option
def events_command(name: str | None, lines: int, follow: bool, as_json: bool) -> None:
    """Tell what happened and why: restarts, crashes, changes.

    With --json, one object per line.

    \b
    Example:
      relight events
      relight events web -f
    """
    project = current_project()
    cursor = events.end(project)
    found = [event for event in events.read_all(project) if name in (None, event["name"])]
    found = found[max(0, len(found) - lines) :]
    while True:
        for event in found:
            text = redact(event["text"])
            if as_json:
                print_json(event | {"text": text})
            else:
                print(f"{times.moment(event['time'])}  {event['kind']:<11}  {' '.join(text.split())}")
        if not follow:
            return
        sys.stdout.flush()
        time.sleep(0.2)
        fresh, cursor = events.read_since(project, cursor)
        found = [event for event in fresh if name in (None, event["name"])]
