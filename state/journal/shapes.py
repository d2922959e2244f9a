"""The shapes of the journal. For type checkers: `typing` is too slow for the hot path."""

from __future__ import annotations

from typing import TypedDict

from relight.state.cache import Problem


class JournalEntry(TypedDict):
    """An entry of the journal. The last two keys are filled in by the replay."""

    id: str
    file: str
    time: str
    author: str
    kind: str
    summary: str
    body: str
    topic: str
    supersedes: list[str]
    follows: list[str]
    superseded_by: list[str]
    conflicts: list[str]


class Journal(TypedDict):
    entries: list[JournalEntry]
    problems: list[Problem]
