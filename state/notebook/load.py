"""Load a notebook file. Its parse is cached on the mount, so most calls need no parser."""

from __future__ import annotations

import time

from relight.state import files
from relight.state.cache import Cache, settled_stamp
from relight.state.errors import BadInput, os_cause
from relight.state.notebook import copies
from relight.state.notebook.document import FOLDER, MAX_BYTES, Document, Item
from relight.state.text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from relight.state.project import Project

_SLOW_TO_PARSE = 300_000
_STILL_PARSING = "is large, and is still being read in the background; `relight boot` gives it in a minute"
_NAMED = 3


def load(project: Project, kind: str, path: str, *, remember: bool = True) -> Document:
    """Never fails: a file that cannot be read has no items and a `problem`."""
    document = Document(project, kind, path)
    cache = parse_cache(project, document, remember=remember)
    # On a far mount a stat costs a fraction of a read. It comes first, so no later edit hides behind it.
    stamp = settled_stamp(path) if files.mirror and cache.last else ""
    seen_stamp, key, modified = cache.last.get("seen", ("", "", 0.0))
    if stamp and stamp == seen_stamp and key.startswith(kind) and cache.get(key):
        document.modified = modified
        return _filled(document, cache.last)
    fill(project, document, cache, lambda: files.read_bytes(path, MAX_BYTES))
    # A hook has no time for the write, which could also undo another call's mark that a loss was told.
    if stamp and not (project.gives_up_at or document.problem or document.lost):
        key = f"{kind} {cache.last['key'].rpartition(' ')[2]}"
        cache.put(key, cache.last | {"seen": [stamp, key, document.modified]})
    return document


def parse_cache(project: Project, document: Document, *, remember: bool = True) -> Cache:
    return Cache(project, "notebook", files.digest(document.file) + ".json", remember=remember)


def cache_key(document: Document, data: bytes) -> str:
    return f"{document.kind} {files.digest(data)}"


def fill(project: Project, document: Document, cache: Cache, read: Callable[[], bytes | None]) -> Document:
    try:
        # The time comes first: after a read, the kernel would ask a far mount for it again.
        stamp, data = files.stamp(document.path) if files.exists(document.path) else None, read()
        if data is None and not cache.last:
            return document
        document.modified = 0.0 if data is None else stamp[2] / 1e9 if stamp else time.time()
        data = data or b""  # A file that has gone counts as emptied.
        key = cache_key(document, data)
        if not (known := cache.get(key)):
            from relight.state import background
            from relight.state.notebook.read.refresh import reread

            def parse() -> dict[str, Any]:
                return cache.put(key, reread(project, document, data, cache))

            if project.gives_up_at and cache.remember and len(data) > _SLOW_TO_PARSE:
                patience = project.gives_up_at - time.monotonic()
                if not background.finishes(project, document.path, parse, patience):
                    document.problem = _STILL_PARSING
                    return document
                known = parse_cache(project, document).get(key)
            known = known or parse()
    except (BadInput, OSError) as error:
        document.problem = error.problem if isinstance(error, BadInput) else os_cause(error)
        document.lost = bool(cache.last.get("rows")) and isinstance(error, BadInput)
        return document
    return _filled(document, known)


def _filled(document: Document, known: dict[str, Any]) -> Document:
    document.items = list(map(Item, known["rows"]))
    document.conflict, document.torn_line = known["conflict"], known["torn_line"]
    document.vanished = known["vanished"]
    document.lost = bool(document.vanished) and not known["told"]
    document.highest_number = known["highest_number"]
    return document


def loss_in_words(document: Document, every: Sequence[Document]) -> str:
    """What the file has lost and nobody was told of; "" if that only moved to another of these files."""
    if not document.lost or document.problem:
        return f"{document.file} was overwritten." if document.lost else ""
    elsewhere = {item.text[:100] for each in every if each is not document for item in each.items}
    texts = [text for _, _, text in document.vanished if text and text[:100] not in elsewhere]
    if not texts:
        return ""
    names = "; ".join(f'"{clip(text, 100)}"' for text in texts[:_NAMED])
    more = f"; and {len(texts) - _NAMED} more" if len(texts) > _NAMED else ""
    how = "has lost" if document.has_content() or document.kind == FOLDER else "was emptied, and has lost"
    return f"{document.file} {how} {names}{more}."


def mark_losses_told(project: Project, documents: Sequence[Document], context: str) -> None:
    """Call it when an agent is given this context. A loss is named once, since it may have been meant."""
    for document in documents:
        opening = loss_in_words(document, documents).partition('"')[0]
        if not (document.lost and document.vanished and opening in context):
            continue
        if document.kind == FOLDER:
            copies.mark_told(project)
        else:
            cache = parse_cache(project, document)
            if cache.last.get("vanished") == document.vanished:
                cache.put("", cache.last | {"told": True})  # It keeps its own key.
