"""`relight conversations`: save those that have changed. The supervisor starts it; users run `keep`."""

from __future__ import annotations

from relight.boot.agent import conversations
from relight.state.project import find_project


def main(folder: str | None, arguments: list[str]) -> int | None:
    return None if arguments else int(bool(conversations.save(find_project(folder))))
