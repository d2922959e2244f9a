"""`relight status` and `relight status --json`, without click."""

from __future__ import annotations

from relight.output import print_json
from relight.state.project import Project, find_project
from relight.supervisor.life.findings import is_well
from relight.supervisor.life.status import read_status


def main(folder: str | None, arguments: list[str]) -> int | None:
    if arguments not in ([], ["--json"]):
        return None
    return show(find_project(folder), as_json=bool(arguments))


def show(project: Project, *, as_json: bool) -> int:
    """Print the status, and return 1 if something wanted is not running."""
    status = read_status(project)
    if as_json:
        print_json(status)
    else:
        from relight.quick.status_table import Terminal, render

        print("\n".join(render(project, status, Terminal.detect())))
    return 0 if is_well(status) else 1
