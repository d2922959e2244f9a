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
    from relight.state.project import Project

_LOSS_TOLD_FOR = 3 * 86400  # After that it was surely meant.


def load(project: Project, kind: str, path: str, *, remember: bool = True) -> Document:
    """Never fails: a file that cannot be read has no items and a `problem`."""
    document = Document(project, kind, path)
    cache = Cache(project, "notebook", files.digest(document.file) + ".json", remember=remember)
    try:
        data = files.read_bytes(path, MAX_BYTES)
        if data is None and not cache.last:
            return document
        document.modified = 0.0 if data is None else os.stat(path).st_mtime
        data = data or b""  # A file that has gone counts as emptied.
        key = f"{kind} {files.digest(data)}"
        if not (known := cache.get(key)):
            from relight.state.notebook.read.refresh import reread

            known = cache.put(key, reread(project, document, data, cache))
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
