"""Load a notebook file. Its parse is cached on the mount, so most calls need no parser."""

from __future__ import annotations

import os
import time

from relight.state import files
from relight.state.cache import Cache
from relight.state.errors import BadInput, explain
from relight.state.notebook.document import MAX_BYTES, Document, Item

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.state.project import Project

_SLOW_TO_PARSE = 300_000
_STILL_PARSING = "is large, and is still being read in the background; `relight boot` gives it in a minute"
_LOSS_TOLD_FOR = 3 * 86400  # After that it was surely meant.


def load(project: Project, kind: str, path: str, *, remember: bool = True) -> Document:
    """Never fails: a file that cannot be read has no items and a `problem`."""
    document = Document(project, kind, path)
    name = "notebook", files.digest(document.file) + ".json"
    cache = Cache(project, *name, remember=remember)
    try:
        data = files.read_bytes(path, MAX_BYTES)
        if data is None and not cache.last:
            return document
        document.modified = 0.0 if data is None else os.stat(path).st_mtime
        data = data or b""  # A file that has gone counts as emptied.
        key = f"{kind} {files.digest(data)}"
        if not (known := cache.get(key)):
            from relight.state import background
            from relight.state.notebook.read.refresh import reread

            def parse() -> dict[str, Any]:
                return cache.put(key, reread(project, document, data, cache))

            if project.gives_up_at and cache.remember and len(data) > _SLOW_TO_PARSE:
                if not background.finishes(project, path, parse, project.gives_up_at - time.monotonic()):
                    document.problem = _STILL_PARSING
                    return document
                known = Cache(project, *name).get(key)
            known = known or parse()
    except (BadInput, OSError) as error:
        document.problem = (
            error.problem if isinstance(error, BadInput) else explain(error).rpartition(": ")[2]
        )
        document.lost = bool(cache.last.get("rows")) and isinstance(error, BadInput)
        return document
    document.items = list(map(Item, known["rows"]))
    document.conflict, document.torn_line = known["conflict"], known["torn_line"]
    document.lost = time.time() - known["lost"] < _LOSS_TOLD_FOR
    document.highest_number = known["highest_number"]
    return document
