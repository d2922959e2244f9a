"""What happens when a file is found changed: parse it, date its items, and keep a copy."""

from __future__ import annotations

from typing import Any

from relight.state.cache import Cache
from relight.state.errors import BadInput
from relight.state.notebook.document import Document, readable
from relight.state.notebook.edit import versions
from relight.state.notebook.read.blocks import first_conflict
from relight.state.notebook.read.reader import read_items
from relight.state.project import Project


def reread(project: Project, document: Document, data: bytes, cache: Cache) -> dict[str, Any]:
    """The new content of the parse cache. If that may not be written, no copy is kept either."""
    known = cache.last
    text, torn_line = readable(data, document.path)
    items = read_items(text, document.kind, document.file)
    # The first three columns of a row keep their meaning in every release.
    seen = {(row[0], row[1]): row[2] for row in known["rows"]} if known else {}
    for item in items:
        # The reader gives each item's distance from the file's newest dated entry.
        first_sight = int(document.modified) + (0 if seen else item.touched)
        item.touched = seen.get((item.id, item.status), first_sight)
    fresh = {
        "rows": [item.row() for item in items],
        "conflict": first_conflict(text),
        "torn_line": torn_line,
        "lost": 0.0,  # when it was found emptied or overwritten
        "highest_number": max([known["highest_number"] if known else 0, *(i.number or 0 for i in items)]),
    }
    if cache.remember:
        try:
            versions.keep(project, document.path, data, "seen")
            if document.kind != "handover" or not items:  # A handover is meant to be rewritten.
                fresh["lost"] = _time_of_loss(project, document)
        except (OSError, BadInput):
            pass  # A full or read-only mount must not cost the agent its context.
    return fresh


def _time_of_loss(project: Project, document: Document) -> float:
    loss = versions.unmended_loss(versions.list_versions(project, document.path))
    if loss is None:
        return 0.0
    before, after = loss
    items = read_items(readable(before.content(), document.path)[0], document.kind, document.file)
    had_content = any(item.shape not in ("title", "heading", "comment") or item.number for item in items)
    return after.serial / 1e9 if had_content else 0.0
