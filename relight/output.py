"""Printing, shared by the click commands and the quick calls that bypass click."""

from __future__ import annotations

import sys

from relight.state import quick_json
from relight.state.project import Project


def print_json(document: object) -> None:
    print(quick_json.dumps(document, for_people=True))


def tell(message: str) -> None:
    """Say something that is not the result: a warning, an error, progress."""
    print(runnable(message), file=sys.stderr)


def runnable(message: str) -> str:
    """Where relight runs from the mount, make the `relight ...` commands in a message use the launcher."""
    return Project(Project.launched_from).runnable(message) if Project.launched_from else message
