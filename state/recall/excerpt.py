"""The part of a long text that a query is about."""

from __future__ import annotations

from relight.state.text import without_escapes
from relight.state.words import stems

_PIECE = 100


def excerpt(text: str, query: str, limit: int) -> str:
    """On one line: the earliest stretch of about `limit` characters with the most of the query's words."""
    line = " ".join(without_escapes(text).split())
    if len(line) <= limit:
        return line
    starts = [0]
    while starts[-1] + _PIECE < len(line):
        space = line.find(" ", starts[-1] + _PIECE, starts[-1] + 2 * _PIECE)
        starts.append(space + 1 or starts[-1] + _PIECE)
    wanted = set(stems(query))
    ends = [*starts[1:], len(line)]
    found = [wanted.intersection(stems(line[start:end])) for start, end in zip(starts, ends, strict=True)]
    span = max(1, limit // (_PIECE + 10))
    best = max(range(max(1, len(starts) - span + 1)), key=lambda at: len(set().union(*found[at : at + span])))
    start = starts[best]
    end = max(start + limit, ends[best])
    return ("…" if start else "") + line[start:end].rstrip() + ("…" if end < len(line) else "")
