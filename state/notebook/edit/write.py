"""The one way that the user's files are changed: under a lock, atomically, and so that it can be undone."""

from __future__ import annotations

import os
import time
from typing import Any, NamedTuple

from relight.state import files, stored
from relight.state.author import current_author
from relight.state.encoding import SavedText, decode_text
from relight.state.errors import BadInput, RelightError
from relight.state.locks import Writing
from relight.state.notebook.document import MAX_BYTES
from relight.state.notebook.edit import versions
from relight.state.project import Project

UNDO_DEPTH = 50


class Done(NamedTuple):
    """What a command on the notebook did."""

    message: str
    id: str  # of the item, or the number of the field note
    warnings: list[str]


class NotebookEdit:
    """Read and write files inside its `with` block; all is saved when the block ends."""

    def __init__(self, project: Project, what: str, author: str | None = None) -> None:
        self.project, self.what, self.author = project, what, current_author(author)
        #: Set by `undo`: the edit that this change takes back, and which it replaces in the log.
        self.undoes: dict[str, Any] | None = None
        self._lock = Writing(project, "notebook")
        self._before: dict[str, bytes | None] = {}
        self._after: dict[str, bytes | None] = {}

    def __enter__(self) -> NotebookEdit:
        self._lock.__enter__()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self._save()
        finally:
            self._lock.__exit__()

    def read(self, path: str) -> str:
        """The text with LF line ends; "" if there is no such file."""
        return decode_text(self.read_bytes(path) or b"", path)

    def read_bytes(self, path: str) -> bytes | None:
        if path not in self._before:
            self._before[path] = files.read_bytes(path, MAX_BYTES)
        return self._after.get(path, self._before[path])

    def write(self, path: str, text: str) -> None:
        self.write_bytes(path, SavedText(self.read_bytes(path) or b"", path).rewritten(text))

    def write_bytes(self, path: str, data: bytes | None) -> None:
        if data and len(data) > MAX_BYTES:
            raise BadInput(f"would pass {MAX_BYTES:,} bytes", file=path, fix="move old parts to another file")
        self.read_bytes(path)
        self._after[path] = data

    def has_written(self, path: str) -> bool:
        return path in self._after

    def _save(self) -> None:
        changed = {path: data for path, data in self._after.items() if data != self._before[path]}
        if not changed and not self.undoes:
            return
        edits = [edit for edit in read_edits(self.project) if edit != self.undoes]
        for path in changed:
            if (before := self._before[path]) is not None:
                versions.keep(self.project, path, before, "seen")
            # An editor takes no lock.
            if files.read_bytes(path) != before:
                raise RelightError(f"{path} was changed by another program meanwhile; run the command again")
        for path, data in changed.items():
            if data is None:
                files.remove(path)
            else:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                files.write_atomic(path, data)
        for path, data in changed.items():
            versions.keep(self.project, path, data or b"", "own")
        if not self.undoes:
            digests = {
                self.project.relative(path): [_digest(self._before[path]), _digest(data)]
                for path, data in changed.items()
            }
            edits.append({"time": time.time(), "author": self.author, "what": self.what, "files": digests})
        stored.save(_log(self.project), edits[-UNDO_DEPTH:])


def read_edits(project: Project) -> list[dict[str, Any]]:
    """The changes that can be undone, oldest first."""
    return stored.load_or_none(_log(project)) or []


def _digest(data: bytes | None) -> str | None:
    return None if data is None else files.digest(data)


def _log(project: Project) -> str:
    return project.state("history", "changes.json")
