"""Reads what is new in a client's transcript, in bounded time and memory."""

from __future__ import annotations

import os
import stat
import time

from relight.state.quick_json import parsed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, BinaryIO

    from relight.boot.checkpoint.shapes import Cursor

LONGEST_LINE = 4 << 20
#: Of a longer backlog, all but this much is only skimmed for the user's words.
READ_IN_FULL = 16 << 20
_SKIM_SECONDS = 2.0


def new_records(path: str, cursor: Cursor, wanted: Callable[[bytes, bool], bool]) -> Iterator[dict[str, Any]]:
    """The records after `cursor`, which moves on. `wanted(line, skimming)` spares most lines the parse."""
    try:
        info = os.stat(path)
    except (OSError, ValueError):
        return  # Not written yet, or lost with the sandbox.
    if not stat.S_ISREG(info.st_mode):
        return
    if cursor.get("path") != path or cursor["offset"] > info.st_size:
        cursor.update(path=path, offset=0)
    if cursor["offset"] == info.st_size:
        return
    cursor["size"] = info.st_size
    with open(path, "rb", buffering=1 << 16) as file:
        file.seek(cursor["offset"])
        for line, skimming in _lines(file, cursor, info.st_size):
            if wanted(line, skimming) and (record := parsed(line)):
                yield record


def whole_document(path: str, cursor: Cursor) -> dict[str, Any]:
    """A transcript that is one JSON object, written anew at every change; empty if it has not changed."""
    if not os.path.isfile(path):
        return {}
    size = os.path.getsize(path)
    if (cursor.get("path"), cursor.get("size")) == (path, size):
        return {}
    cursor.update(path=path, size=size, offset=0)
    if size > READ_IN_FULL:
        cursor["understood"] = False
        return {}
    with open(path, "rb") as file:
        return parsed(file.read())


def started_at(path: str) -> float | None:
    """When the conversation began, from the first ISO time in its transcript."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        head = file.read(1 << 16)
    spelled = head.partition(b'"timestamp":')[2].lstrip(b' "')[:19]
    from datetime import datetime

    try:
        return datetime.fromisoformat(spelled.decode() + "Z").timestamp()
    except ValueError:
        return None


def _lines(file: BinaryIO, cursor: Cursor, size: int) -> Iterator[tuple[bytes, bool]]:
    skim_until, deadline = size - READ_IN_FULL, time.monotonic() + _SKIM_SECONDS
    position = cursor["offset"]
    while position < size:
        skimming = position < skim_until
        if skimming and time.monotonic() > deadline:
            position = file.seek(skim_until)
        line = file.readline(LONGEST_LINE)
        position += len(line)
        if len(line) < LONGEST_LINE and not line.endswith(b"\n"):
            return  # Torn, or still being written: it is read again next time.
        cursor["offset"] = position
        # The pieces of an overlong line are no JSON, so none of them is taken for a record.
        if line.endswith(b"\n"):
            yield line, skimming
