"""`relight boot` and `relight boot --json`, without click."""

from __future__ import annotations

import sys

from relight.boot import sequence
from relight.output import print_json
from relight.state import mirror
from relight.state.clients import current_client
from relight.state.project import Project, find_project


def main(folder: str | None, arguments: list[str]) -> int | None:
    if arguments == ["--refresh"]:
        project = find_project(folder)
        mirror.use(project, unasked=True)
        sequence.refresh(project)
    elif arguments == ["--json", "--no-agent"]:  # One project of `boot --all`.
        show(find_project(folder), as_json=True, for_agent=False)
    elif arguments in ([], ["--json"]):
        show(find_project(folder), as_json=bool(arguments))
    else:
        return None
    return 0


def show(
    project: Project, *, as_json: bool, budget: int | None = None, query: str = "", for_agent: bool = True
) -> None:
    mirror.use(project, unasked=False)
    result = sequence.boot(project, budget=budget, query=query, client=current_client(), for_agent=for_agent)
    if as_json:
        print_json(sequence.public(result))
    else:
        sys.stdout.write(result["context"])
