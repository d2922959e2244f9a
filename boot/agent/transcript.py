"""Conversations on the mount, in .relight/transcripts/CLIENT/ID/: kept by appending, put back, pruned."""

from __future__ import annotations

import glob
import os
import re
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress

from relight.state import files, locks, quick_json, stored
from relight.state.project import Project
from relight.state.times import DAY

KEPT_DAYS, KEPT_CONVERSATIONS = 30, 50
_TAIL = 512
_MASK = b"*"
_BY_SHAPE = rb"sk-(?:ant|proj|svcacct)-[\w-]{20,}"
_HEAD = 1 << 20
_PATIENCE = 60.0
_SEARCH_EVERY = 0.5  # for new files; a home folder may hold a year of conversations


class Shelf:
    """The folder, and the keys that must not reach it."""

    def __init__(self, project: Project) -> None:
        self.project, self.folder = project, project.state("transcripts")
        self._hidden: set[bytes] = set()
        self._has_turn = False

    def hide(self, keys: Iterable[str]) -> None:
        self._hidden.update(map(os.fsencode, keys))

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Inside, this process alone writes: two that append the same lines would double them."""
        if self._has_turn:
            yield
            return
        path = os.path.join(self.project.make_local(), "transcripts.lock")
        if (lock := locks.hold(path, _PATIENCE)) is None:
            raise locks.Busy(f"another relight command has held {path} for {_PATIENCE:g} s")
        self._has_turn = True
        try:
            yield
        finally:
            self._has_turn = False
            os.close(lock)

    def mask(self, data: bytes) -> bytes:
        """Byte for byte, so that an offset means the same in a file and in its copy."""
        for key in sorted(self._hidden, key=len, reverse=True):
            data = data.replace(key, _MASK * len(key))
        return re.sub(_BY_SHAPE, lambda match: _MASK * len(match[0]), data)

    def write(self, path: str, data: bytes) -> None:
        self.project.make_state_dir()
        files.make_folders(self.folder, 0o700)
        files.make_folders(os.path.dirname(path), 0o700)
        if not self.is_begun():
            stored.save(self._version_file(), {})
        files.write_atomic(path, self.mask(data), mode=0o600)

    def is_begun(self) -> bool:
        """Raises for a folder that a later release has written."""
        return stored.load_or_none(self._version_file()) is not None

    def conversations(self, client: str) -> list[str]:
        return [name for name in files.list_folder(os.path.join(self.folder, client)) if name[0] != "."]

    def prune(self, spared: Collection[str], most: int = KEPT_CONVERSATIONS) -> None:
        for client in glob.glob("*/", root_dir=self.folder) if self.is_begun() else ():
            folders = [
                os.path.join(self.folder, client, name)
                for name in self.conversations(client)
                if name not in spared
            ]
            written = {folder: max(map(last_written, files_below(folder)), default=0) for folder in folders}
            for rank, folder in enumerate(sorted(folders, key=lambda folder: -written[folder])):
                if rank >= most or time.time() - written[folder] > KEPT_DAYS * DAY:
                    shutil.rmtree(folder, ignore_errors=True)

    def _version_file(self) -> str:
        return os.path.join(self.folder, "format.json")


class Transcript:
    def __init__(self, shelf: Shelf, client: str, conversation: str) -> None:
        self.shelf, self.folder = shelf, os.path.join(shelf.folder, client, conversation)

    def save(self, *, thoroughly: bool = False) -> bool:
        """Returns whether anything was new. Only `thoroughly` does it look for a copy that has vanished."""
        raise NotImplementedError

    def put_back(self) -> bool:
        """Returns whether the client has the conversation now."""
        raise NotImplementedError

    def holds(self, text: str) -> bool:
        """Whether the copy has this text, judging by a piece that JSON does not spell otherwise."""
        piece = max(re.findall(r"\w[\w ,.]*", text[:2000]), key=len, default=text).encode()
        return any(piece in (files.read_bytes(path) or b"") for path in files_below(self.folder))


class Files(Transcript):
    """A conversation that is files below the client's `home`. The first pattern finds the transcript itself.

    One that begins with `..` is relative to that transcript.
    """

    def __init__(self, shelf: Shelf, client: str, conversation: str, home: str, patterns: list[str]) -> None:
        super().__init__(shelf, client, conversation)
        self._home, self._patterns = home, patterns
        self._saved: dict[str, object] = {}
        self._paths: list[str] = []
        self._searched = 0.0

    def save(self, *, thoroughly: bool = False) -> bool:
        if thoroughly and not all(os.path.exists(self._copy(path)) for path in self._saved):
            self._saved = {}
        is_new = False
        if thoroughly or not self._paths or time.monotonic() - self._searched > _SEARCH_EVERY:
            self._paths, self._searched = self._find(), time.monotonic()
        for path in self._paths:
            if (stamp := files.stamp(path)) != self._saved.get(path):
                with self.shelf.turn():
                    is_new |= self._save(path, self._copy(path))
                self._saved[path] = stamp
        return is_new

    def put_back(self) -> bool:
        for copy in files_below(self.folder) if self.shelf.is_begun() else ():
            path, kept = os.path.join(self._home, os.path.relpath(copy, self.folder)), os.stat(copy)
            if os.path.exists(path) and (
                not path.endswith(".jsonl") or os.stat(path).st_size >= kept.st_size
            ):
                continue
            data, present = _whole(path, files.read_bytes(copy) or b""), files.read_bytes(path) or b""
            if _matches(data[: len(present)][-_TAIL:], present[-_TAIL:]):
                os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
                files.write_atomic(path, data, durable=False, mode=0o600)
                os.utime(path, (kept.st_atime, kept.st_mtime))  # `--continue` takes the latest.
        return bool(glob.glob(self._patterns[0], root_dir=self._home))

    def _find(self) -> list[str]:
        found: list[str] = []
        for pattern in self._patterns:
            if pattern.startswith(".."):
                found += [os.path.normpath(f"{main}/{pattern}") for main in found[:1]]
            else:
                found += glob.glob(f"{glob.escape(self._home)}/{pattern}", recursive=True)
        return [path for path in found if os.path.isfile(path)]

    def _copy(self, path: str) -> str:
        return os.path.join(self.folder, os.path.relpath(path, self._home))

    def _save(self, path: str, copy: str) -> bool:
        if path.endswith(".jsonl") and (size := _size(copy)):
            end = min(size, _size(path))
            tail = stored.read_from(copy, max(0, end - _TAIL), end)
            if tail.endswith(b"\n") and _matches(tail, stored.read_from(path, max(0, end - _TAIL), end)):
                if fresh := _whole(path, stored.read_from(path, size)):
                    files.append(copy, self.shelf.mask(fresh), durable=True)
                return bool(fresh)
        data = _whole(path, files.read_bytes(path) or b"")
        if not data or self.shelf.mask(data) == files.read_bytes(copy):
            return False
        self.shelf.write(copy, data)  # It is new, or the client has rewritten it.
        with suppress(OSError):  # Old conversations that are copied together must keep their order.
            os.utime(copy, (time.time(), last_written(path)))
        return True


def first_value(path: str, key: str) -> str:
    """The first text under this key, at any depth, near the beginning of a transcript."""
    for size in (4096, _HEAD):
        if match := re.search(rb'"%s": ?("(?:\\.|[^"\\])*")' % key.encode(), stored.read_from(path, 0, size)):
            return str(quick_json.parsed(b'{"value":%s}' % match[1]).get("value", ""))
    return ""


def files_below(folder: str) -> list[str]:
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return [path for path in paths if not re.search(r"/\.[^/]*\.tmp$", path)]


def _whole(path: str, data: bytes) -> bytes:
    """Without a line that is still being written, or was torn."""
    return data[: data.rfind(b"\n") + 1] if path.endswith(".jsonl") else data


def _matches(kept: bytes, present: bytes) -> bool:
    return len(kept) == len(present) and all(a in (b, _MASK[0]) for a, b in zip(kept, present, strict=True))


def _size(path: str) -> int:
    return (files.stamp(path) or (0, 0))[1]


def last_written(path: str) -> float:
    return (files.stamp(path) or (0, 0, 0))[2] / 1e9
