"""Cut a file into the entries that recall ranks. Secrets are redacted here, so no index holds one."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from relight.state import times
from relight.state.errors import FormatTooNew
from relight.state.memory import facts
from relight.state.notebook import daily
from relight.state.notebook.document import readable
from relight.state.recall.shapes import Passage
from relight.state.redact import redact

if TYPE_CHECKING:
    from relight.state.notebook.document import Item
    from relight.state.recall.sources import Source

_NOTEBOOK_KINDS = {"state": "state", "handover": "handover", "notes": "note", "memory": "memory"}
_UNTRUSTED_SPEAKERS = ("tool", "function", "web")
_HEADINGS = ("title", "heading", "label", "columns")


def passages(source: Source, data: bytes, start: int, problems: list[str]) -> list[Passage]:
    if source.form == "conversation":
        return list(_turns(source, data, start, problems))
    if source.form in ("fact", "candidate"):
        return [_fact(source)]
    if source.form == "journal":
        return [_journal_entry(source, data)]
    if source.form in ("log", "episode"):
        day = times.day_in_name(os.path.basename(source.path))
        return [
            _passage(source, line, source.form, f"{day} {text}".strip(), time=day or times.day_in_name(text))
            for line, text in daily.read_entries(source.path)
        ]
    text, torn_line = readable(data, source.file)
    if torn_line:
        problems.append(f"{source.file}:{torn_line}: has a damaged character; mend it by hand")
    return list(_items(source, text))


def _turns(source: Source, data: bytes, start: int, problems: list[str]) -> Iterator[Passage]:
    for number, line in enumerate(data[start:].splitlines(), data.count(b"\n", 0, start) + 1):
        try:
            turn = json.loads(line)
            if turn["format"] > 1:
                raise FormatTooNew(source.file, turn["format"], 1)
            name, session, time, speaker, text = (
                "" + turn[key] for key in ("id", "session", "time", "speaker", "text")
            )
        except (ValueError, KeyError, TypeError, RecursionError):
            problems.append(f"{source.file}:{number}: is damaged; ingest its conversation again")
            continue
        yield {
            "id": name,
            "kind": "conversation",
            "status": "quarantined" if speaker.lower() in _UNTRUSTED_SPEAKERS else "",
            "source": f"{source.file}:{number}",
            "time": time,
            "speaker": speaker,
            "text": text,  # `ingest` has redacted it.
            "thread": session,
        }


def _fact(source: Source) -> Passage:
    fact = facts.parse(source.path, source.file)
    status = (
        "quarantined" if facts.is_quarantined(fact) else "unreviewed" if source.form == "candidate" else ""
    )
    return _passage(source, fact["line"], fact["kind"], fact["text"], fact["id"], status, fact["created"])


def _journal_entry(source: Source, data: bytes) -> Passage:
    from relight.state.journal.entries import parse

    entry = parse(source.path, source.file)
    line = data.partition(b"\nsummary:")[0].count(b"\n") + 2
    topic = f" on {entry['topic']}" if entry["topic"] else ""
    text = f"{entry['kind']}{topic}: {entry['summary']}\n{entry['body']}".strip()
    return {
        **_passage(source, line, "journal", text, entry["id"], time=entry["time"]),
        "speaker": entry["author"],
    }


def _items(source: Source, text: str) -> Iterator[Passage]:
    """Each item under its heading; a field note whole, since its story is what a search finds it by."""
    from relight.state.notebook.read.reader import read_items

    kind = _NOTEBOOK_KINDS.get(source.form, "document")
    items = read_items(text, source.form if source.form in _NOTEBOOK_KINDS else "manual", source.file)
    parents = {item.parent for item in items}
    index = 0
    while index < len(items):
        item, end = items[index], index + 1
        whole = item.number is not None or item.shape in ("item", "paragraph") or item.role == "lesson"
        while whole and end < len(items) and items[end].parent >= index and _belongs(items[end]):
            end += 1
        # A heading with nothing under it is an entry only if it says something, as "Pending" does not.
        speaks = item.shape not in _HEADINGS or (index not in parents and item.text.count(" ") >= 3)
        if item.shape != "comment" and (whole or speaks):
            above = items[item.parent] if item.parent >= 0 and item.number is None else None
            heading = f"{above.text.rstrip(':')}: " if above and len(above.text) < 100 else ""
            body = " ".join(part.text for part in items[index:end] if part.shape != "comment")
            status = "" if item.status == "info" else item.status
            yield _passage(source, item.line, kind, heading + body, status=status)
        index = end


def _belongs(item: Item) -> bool:
    """Whether an item is part of the one above it, and not a note or a task in its own right."""
    return item.number is None and item.status in ("info", "cancelled", "superseded")


def _passage(
    source: Source, line: int, kind: str, text: str, id: str = "", status: str = "", time: str = ""
) -> Passage:
    place = f"{source.file}:{line}"
    return {
        "id": id or place,
        "kind": kind,
        "status": status,
        "source": place,
        "time": time,
        "speaker": "",
        "text": redact(text),
        "thread": None,
    }
