"""Where one unit's output goes: to the mount, or to local storage for as long as the mount refuses it."""

from __future__ import annotations

import marshal
import os
import resource
import time

from relight.supervisor.life.keeper import SETTINGS
from relight.supervisor.life.keeper.log_file import FRESH_LINE, LATEST, MARK, TIMES, Chunk, LogFile, half_of

LATEST_BYTES = 4096
_BEHIND = FRESH_LINE + MARK + b"the mount fell behind, and lines are missing here ---\n"
_CHECK_EVERY = 1.0
# The first pause also lets an `rm -rf` of the project finish.
_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 30.0


class LogPlaces:
    """What the supervisor has said of the project, in a file that outlives it."""

    def __init__(self) -> None:
        self._root: int | None = None
        self.reload()

    def reload(self) -> None:
        with open(SETTINGS, "rb") as file:
            self._path, self._life_file, self._life_id, self._local, limit = marshal.load(file)
        largest_file = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
        self.half = half_of(min(limit, largest_file) if largest_file > 0 else limit)

    def on_mount(self, name: str) -> LogFile:
        if self._root is not None:
            try:
                return self._open_under(self._root, name)
            except OSError:
                pass  # It may have been mounted again.
        root = os.open(self._path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            # The path alone could lead to another project, or to the folder under a vanished mount.
            with open(os.open(self._life_file, os.O_RDONLY, dir_fd=root), "rb") as file:
                if self._life_id not in file.read():
                    raise FileNotFoundError(self._life_file)
            opened = self._open_under(root, name)
        except OSError:
            os.close(root)
            raise
        self._root = root  # The one before stays open, since other logs may still start from it.
        return opened

    def locally(self, name: str) -> LogFile:
        for folder in (os.path.dirname(self._local), self._local):
            _make_folder(folder, None)
        return LogFile(f"{self._local}/{name}.log")

    def has_local(self, name: str) -> bool:
        return os.path.exists(f"{self._local}/{name}.log")

    def _open_under(self, root: int, name: str) -> LogFile:
        try:
            return LogFile(f".relight/logs/{name}.log", root)
        except FileNotFoundError:
            _make_folder(".relight/logs", root)
            return LogFile(f".relight/logs/{name}.log", root)


class UnitLog:
    """Every method may wait for the mount, so they are called from a worker thread, one at a time."""

    def __init__(self, name: str, places: LogPlaces) -> None:
        self._name, self._places = name, places
        self._file: LogFile | None = None
        self._next_check, self._pause = 0.0, _FIRST_PAUSE
        self._has_latest = False
        #: When to try the mount again, while some output lies on local storage.
        self.retry_at: float | None = None

    def write(self, chunks: list[Chunk], *, checks: bool) -> None:
        """`checks`: see at once whether the file is still in place, not only once a second."""
        now = time.monotonic()
        if self.retry_at is None or now >= self.retry_at:
            try:
                self._write_on_mount(chunks, checks=checks or now >= self._next_check)
                self.retry_at, self._pause = None, _FIRST_PAUSE
            except OSError:
                self.close()
                self.retry_at, self._pause = now + self._pause, min(self._pause * 2, _LONGEST_PAUSE)
        if chunks:
            self._write_locally(chunks)

    def keep_latest(self, waiting: bytes) -> None:
        """While a slow mount is behind, keep the newest lines beside the log, where a kill leaves them."""
        if self._file is None or not (waiting or self._has_latest):
            return
        try:
            if waiting:
                lines = waiting[-(LATEST_BYTES - len(_BEHIND)) :]
                text = _BEHIND[1:] + (lines.partition(b"\n")[2] or lines).replace(FRESH_LINE + MARK, MARK)
                self._file.put(LATEST, text.ljust(LATEST_BYTES, b"\0"))
            else:
                self._file.remove(LATEST)
        except OSError:
            return
        self._has_latest = bool(waiting)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _write_on_mount(self, chunks: list[Chunk], *, checks: bool) -> None:
        if self._file and checks:
            self._next_check = time.monotonic() + _CHECK_EVERY
            try:
                if not self._file.is_in_place():
                    self.close()
            except (FileNotFoundError, NotADirectoryError):
                chunks[:0] = self._file.content()
                self._file.remove(TIMES)
                raise
        if self._file is None:
            self._file, self._next_check = self._places.on_mount(self._name), time.monotonic() + _CHECK_EVERY
            if self._places.has_local(self._name):
                chunks[:0] = self._take_local()
            if (latest := self._file.take(LATEST)) and not self._has_latest:
                chunks.insert(0, (0, FRESH_LINE + latest.rstrip(b"\0")))
        self._file.append(chunks, self._places.half)

    def _take_local(self) -> list[Chunk]:
        local = self._places.locally(self._name)
        chunks = local.take_older() + local.content()
        local.remove("", TIMES)
        local.close()
        return chunks

    def _write_locally(self, chunks: list[Chunk]) -> None:
        try:
            local = self._places.locally(self._name)
            try:
                local.append(chunks, self._places.half)
            finally:
                local.close()
        except OSError:
            pass  # With no room anywhere the output is dropped, and the program goes on.


def gap(second: int) -> Chunk:
    return second, _BEHIND


def _make_folder(path: str, parent: int | None) -> None:
    try:
        os.mkdir(path, 0o700, dir_fd=parent)
    except FileExistsError:
        pass
