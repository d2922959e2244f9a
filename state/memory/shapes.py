"""The shapes of memory's records. The hot path imports this only for type checkers: `typing` is slow."""

from __future__ import annotations

from typing import TypedDict


class Evidence(TypedDict):
    """One thing that speaks for or against a memory. The quote outlives the trace that `ref` points to."""

    how: str
    time: str
    session: str
    ref: str
    quote: str


class Fact(TypedDict):
    """A fact, or a candidate for one. `confidence` is as it was at `assessed`."""

    id: str
    file: str
    line: int
    text: str
    kind: str
    source: str
    shelf: str
    hold: str
    confidence: float
    created: str
    assessed: str
    consolidated: bool
    approved: str
    retired: str
    replaces: list[str]
    disputes: list[str]
    beside: list[str]
    evidence: list[Evidence]
    other_lines: list[str]


class MemoryLine(TypedDict):
    """What memory offers to the context."""

    text: str
    part: str
    file: str
    line: int
    id: str
    weight: float
    keep: bool
