"""The one way that the user's files are changed: under a lock, atomically, and so that it can be undone."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from relight.state import files, stored
from relight.state.author import current_author
from relight.state.cache import Cache
from relight.state.config import current_config
from relight.state.encoding import SavedText, decode_text
from relight.state.errors import BadInput, RelightError
from relight.state.locks import Writing
from relight.state.notebook.document import MAX_BYTES, Document, Item
from relight.state.notebook.edit.versions import History
from relight.state.notebook.load import cache_key, fill, parse_cache
from relight.state.notebook.read.blocks import first_conflict
from relight.state.notebook.read.refresh import cache_entry
from relight.state.project import Project

UNDO_DEPTH = 50


class Done(NamedTuple):
    """What a command on the notebook did."""

    message: str
    id: str  # of the item, or the number of the field note
    warnings: list[str]


class NotebookEdit:
    """Read and write files inside its `with` block; all is saved when the block ends.

    It reads each file, parse and history once.
    """

    def __init__(self, project: Project, what: str, author: str | None = None) -> None:
        self.project, self.what, self.author = project, what, current_author(author)
        self.config, self._broken = current_config(project)
        #: Set by `undo`: the edit that this change takes back, and which it replaces in the log.
        self.undoes: dict[str, Any] | None = None
        self._lock = Writing(project, "notebook")
        self._before: dict[str, bytes | None] = {}
        self._after: dict[str, bytes | None] = {}
        self._loaded: dict[str, tuple[Document, Cache]] = {}
        self._parsed: dict[str, tuple[list[Item], int]] = {}
        self._histories: dict[str, History] = {}

    def __enter__(self) -> NotebookEdit:
        self._lock.__enter__()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self._save()
        finally:
            self._lock.__exit__()

    def done(self, message: str, item_id: str = "", warnings: Sequence[str] = ()) -> Done:
        return Done(message, item_id, [*warnings, *filter(None, [self._broken])])

    def load(self, kind: str, path: str) -> Document:
        """The file as it was when the change began."""
        if path not in self._loaded:
            document = Document(self.project, kind, path)
            self._loaded[path] = document, parse_cache(self.project, document)
            fill(self.project, *self._loaded[path], lambda: self._original(path))
        return self._loaded[path][0]

    def history(self, path: str) -> History:
        if path not in self._histories:
            self._histories[path] = History(self.project, path)
        return self._histories[path]

    @cached_property
    def earlier_edits(self) -> list[dict[str, Any]]:
        """The changes that can be undone, oldest first."""
        return stored.load_or_none(_log(self.project)) or []

    def read(self, path: str) -> str:
        """The text with LF line ends; "" if there is no such file."""
        return decode_text(self.read_bytes(path) or b"", path)

    def read_bytes(self, path: str) -> bytes | None:
        return self._after.get(path, self._original(path))

    def write(self, path: str, text: str, items: list[Item] | None = None) -> None:
        """`items` are those of the text, if the caller has parsed it."""
        self.write_bytes(path, SavedText(self.read_bytes(path) or b"", path).rewritten(text))
        if items is not None:
            self._parsed[path] = items, first_conflict(text)

    def write_bytes(self, path: str, data: bytes | None) -> None:
        if data and len(data) > MAX_BYTES:
            raise BadInput(f"would pass {MAX_BYTES:,} bytes", file=path, fix="move old parts to another file")
        self.read_bytes(path)
        self._after[path] = data
        self._parsed.pop(path, None)

    def has_written(self, path: str) -> bool:
        return path in self._after

    def _original(self, path: str) -> bytes | None:
        if path not in self._before:
            self._before[path] = files.read_bytes(path, MAX_BYTES)
        return self._before[path]

    def _save(self) -> None:
        changed = {path: data for path, data in self._after.items() if data != self._before[path]}
        if not changed and not self.undoes:
            return
        edits = [edit for edit in self.earlier_edits if edit != self.undoes]
        for path in changed:
            if (before := self._before[path]) is not None:
                self.history(path).keep(before, "seen")
            # An editor takes no lock.
            if files.read_bytes(path) != before:
                raise RelightError(f"{path} was changed by another program meanwhile; run the command again")
        # New files first, so that what moves to the archive is always in one of the two.
        for path in sorted(changed, key=lambda path: (changed[path] is None, self._before[path] is not None)):
            self._put(path, changed[path])
        if not self.undoes:
            digests = {
                self.project.relative(path): [_digest(self._before[path]), _digest(data)]
                for path, data in changed.items()
            }
            edits.append({"time": time.time(), "author": self.author, "what": self.what, "files": digests})
        stored.save(_log(self.project), edits[-UNDO_DEPTH:])

    def _put(self, path: str, data: bytes | None) -> None:
        # The copy comes first: a reader that found the file without it would take this change for a loss.
        history = self.history(path)
        history.keep(data or b"", "own")
        try:
            if data is None:
                files.remove(path)
            else:
                if self._before[path] is None:
                    files.make_folders(os.path.dirname(path), root=self.project.root)
                files.write_atomic(path, data)
        except OSError:
            files.remove(history.versions.pop().stored_at)
            raise
        if path in self._parsed:
            (document, cache), (items, conflict) = self._loaded[path], self._parsed[path]
            document.modified = time.time()
            entry = cache_entry(document, items, cache.last) | {"conflict": conflict}
            cache.put(cache_key(document, data or b""), entry)


def _digest(data: bytes | None) -> str | None:
    return None if data is None else files.digest(data)


def _log(project: Project) -> str:
    return project.state("history", "changes.json")
