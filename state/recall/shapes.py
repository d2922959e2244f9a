"""The shapes of recall's records. The hot path imports this only for type checkers."""

from __future__ import annotations

from typing import TypedDict


class Row(TypedDict):
    """One searchable entry. `source` is FILE:LINE."""

    id: str
    kind: str
    status: str
    source: str
    time: str
    speaker: str
    text: str


class Passage(Row):
    """An entry on its way into the index. Entries of one `thread` are each other's context."""

    thread: str | None


class Hit(Row):
    score: float


class Answer(TypedDict):
    query: str
    results: list[Hit]
    notices: list[str]
