"""`relight status`, once or kept up to date."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Iterator

import click

from relight.cli.common import current_project, json_option
from relight.cli.everywhere import all_option, status_all
from relight.output import print_json
from relight.quick.status import show
from relight.quick.status_table import Terminal, render
from relight.state.project import Project
from relight.supervisor.life.status import read_status
from relight.supervisor.shapes import Status

_REFRESH = 0.5
_ENTER_SCREEN, _LEAVE_SCREEN = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
_HOME, _CLEAR_LINE, _CLEAR_BELOW = "\x1b[H", "\x1b[K", "\x1b[J"


@click.command("status")
@json_option
@click.option("-w", "--watch", is_flag=True, help="Keep it up to date until Ctrl-C.")
@all_option
def status_command(as_json: bool, watch: bool, top: str | None) -> None:
    """Show what runs, and what should but does not.

    Reads files only, so it answers when the supervisor is dead. Exits 1 if something wanted is not
    running. Piped or with --json, --watch prints again whenever a state changes.

    \b
    Example:
      relight status
      relight status --watch
      relight status --json | jq .services.web.state
    """
    if top is not None:
        if watch:
            raise click.UsageError("--all does not go with --watch; `relight panel` watches several projects")
        status_all(top, as_json)
    project = current_project()
    if not watch:
        sys.exit(show(project, as_json=as_json))
    try:
        if as_json or Terminal.detect().width is None:
            _print_changes(project, as_json)
        else:
            _redraw(project)
    except KeyboardInterrupt:
        pass  # The ordinary way to end a watch.


def _readings(project: Project) -> Iterator[Status]:
    while True:
        yield read_status(project)
        time.sleep(_REFRESH)


def _print_changes(project: Project, as_json: bool) -> None:
    shown = None
    for status in _readings(project):
        others = [
            (other["life"], other["supervisor"]["state"], other["services"]) for other in status["others"]
        ]
        ageless = {**status, "supervisor": {**status["supervisor"], "heartbeat_age": None}, "others": others}
        if ageless == shown:
            continue
        shown = ageless
        if as_json:
            print_json(status)
        else:
            print("\n".join(render(project, status, Terminal.detect())), end="\n\n")
        sys.stdout.flush()


def _redraw(project: Project) -> None:
    print(_ENTER_SCREEN, end="")
    try:
        for status in _readings(project):
            lines = render(project, status, Terminal.detect())
            room = max(shutil.get_terminal_size().lines - 1, 2)
            if len(lines) > room:
                lines[room - 1 :] = [f"… and {len(lines) - room + 1} more lines"]
            print(_HOME + "".join(f"{_CLEAR_LINE}{line}\n" for line in lines), end=_CLEAR_BELOW, flush=True)
    finally:
        print(_LEAVE_SCREEN, end="", flush=True)
