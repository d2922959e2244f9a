"""What happens when a file is found changed: parse it, date its items, keep a copy, and see what it lost."""

from __future__ import annotations

import re
import time
from typing import Any

from relight.state.cache import Cache
from relight.state.errors import BadInput
from relight.state.notebook.document import Document, Item, readable
from relight.state.notebook.edit.versions import History
from relight.state.notebook.read import losses
from relight.state.notebook.read.blocks import first_conflict
from relight.state.notebook.read.reader import read_items
from relight.state.project import Project
from relight.state.text import clip
from relight.state.words import stems

_NAME_LENGTH = 200
_UNTOLD_FOR = 3 * 86400  # for an agent that only reads BOOT.md, and has edited the file since
_SETTLED = re.compile(
    r"(?i)(?<!not )(?<!yet )(?<!be )\b(?:resolved|fixed|closed|shipped|landed|done|implemented|completed)\b"
)
_TICKET = re.compile(r"(?<![\w-])(?:#\d{2,}|[A-Z]{1,6}-?\d+[a-z]?(?:[.-]\d+)?)(?![\w-])")
_SUBJECT = 160  # characters


def reread(project: Project, document: Document, data: bytes, cache: Cache) -> dict[str, Any]:
    """The new content of the parse cache. If that may not be written, no copy is kept either."""
    text, torn_line = readable(data, document.path)
    items = read_items(text, document.kind, document.file)
    fresh: dict[str, Any] = cache_entry(document, items, cache.last) | {
        "conflict": first_conflict(text),
        "torn_line": torn_line,
    }
    if not cache.remember:
        return fresh
    try:
        history = History(project, document.path)
        history.keep(data, "seen")
        is_news = not cache.last.get("key", "").endswith(history.versions[-1].digest)
        if is_news and (vanished := _vanished(history, document, text, items)):
            untold = [] if fresh["told"] else fresh["vanished"]
            fresh |= {"vanished": untold + vanished, "told": False, "lost": time.time()}
    except (OSError, BadInput):
        pass  # A full or read-only mount must not cost the agent its context.
    return fresh


def cache_entry(document: Document, items: list[Item], known: dict[str, Any]) -> dict[str, Any]:
    """For these items, after what the cache held before."""
    # The first three columns of a row keep their meaning in every release.
    seen = {(row[0], row[1]): row[2] for row in known.get("rows", ())}
    for item in items:
        # The reader gives each item's distance from the file's newest dated entry.
        first_sight = int(document.modified) + (0 if seen else item.touched)
        item.touched = seen.get((item.id, item.status), first_sight)
        item.subject = _subject(item)
    present = {item.id for item in items}
    return {
        "rows": [item.row() for item in items],
        "conflict": 0,
        "torn_line": 0,
        # [the version that last held it, its id, its text] of each item of the latest loss
        "vanished": [entry for entry in known.get("vanished", ()) if entry[1] not in present],
        "lost": known.get("lost", 0.0),  # when that was found
        "told": known.get("told", False) or time.time() - known.get("lost", 0.0) > _UNTOLD_FOR,
        "highest_number": max([known.get("highest_number", 0), *(item.number or 0 for item in items)]),
    }


def _subject(item: Item) -> str:
    # Finished work that names a loose end has no status, and one of these roles.
    may_settle = item.status in ("done", "cancelled") or item.role in ("work", "caution")
    is_matter = item.is_unsettled() or may_settle or _SETTLED.search(item.text, 0, 2 * _SUBJECT)
    if not is_matter or item.shape == "code" or item.status == "superseded":
        return ""
    tickets = ["#" + ticket for ticket in _TICKET.findall(item.text[: _SUBJECT // 2])]
    return " ".join(tickets + [word for word in stems(item.text[:_SUBJECT]) if not word.isdigit()])


def _vanished(history: History, document: Document, text: str, items: list[Item]) -> list[list[str]]:
    *earlier, latest = history.versions
    if not earlier or latest.origin == "own":
        return []
    before = readable(earlier[-1].content(), document.path)[0]
    if set(before.split("\n")) <= set(text.split("\n")):
        return []
    rolled_back = any(version.digest == latest.digest for version in earlier)
    old = read_items(before, document.kind, document.file)
    gone = losses.worth_naming(old, items, document.kind, rolled_back=rolled_back)
    return [[earlier[-1].digest, item.id, clip(item.text, _NAME_LENGTH)] for item in gone]
