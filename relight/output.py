"""Printing, shared by the click commands and the quick calls that bypass click."""

from __future__ import annotations

import sys

from relight.state import quick_json
from relight.state.errors import RelightError
from relight.state.project import Project, find_project, quote


def print_json(document: object) -> None:
    print(quick_json.dumps(document, for_people=True))


def tell(message: str) -> None:
    """Say something that is not the result: a warning, an error, progress."""
    print(runnable(message), file=sys.stderr)


def runnable(message: str) -> str:
    """Spell out the `relight ...` commands in a message, where that name alone would miss the project."""
    named = sys.argv[2] if sys.argv[1:2] == ["-C"] and sys.argv[2:] else None
    if "`relight " not in message:
        return message
    if Project.launched_from and not named:
        return Project(Project.launched_from).runnable(message)
    try:
        project = find_project(named)
    except (OSError, RelightError):
        return message
    if named and not Project.launched_from and "`relight -C " not in message:
        return message.replace("`relight ", f"`relight -C {quote(project.root)} ")
    return project.runnable(message) if named or project.worktree else message
