"""Following logs as they grow, through trims and restarts."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

from relight.state import files
from relight.state.config import current_config
from relight.state.plan import load_plan
from relight.state.project import Project
from relight.supervisor.control.apply import refuse_unknown
from relight.supervisor.life import logs

_PAUSE = 0.1
_ANCHOR = 256
_LOOKS_PER_LISTING = 20


def choose(project: Project, names: list[str]) -> list[str]:
    """These names, or all in the plan. The log of an entry that was removed can still be named."""
    planned = list(load_plan(project)["units"])
    kept = [
        name.removesuffix(".log")
        for name in files.list_folder(project.state("logs"))
        if name.endswith(".log")
    ]
    refuse_unknown(names, dict.fromkeys([*planned, *kept, *current_config(project)[0]["units"]]))
    return names or planned


class _Cursor:
    """A place in one log, found again by the bytes before it when the log's start has been cut."""

    def __init__(self, path: str, *, at_end: bool) -> None:
        self._path, self._offset, self._anchor, self._partial = path, 0, b"", b""
        if at_end:
            size = os.path.getsize(path) if os.path.exists(path) else 0
            self._anchor = _read(path, max(0, size - _ANCHOR))[:_ANCHOR]
            self._offset = max(0, size - _ANCHOR) + len(self._anchor)

    def new_lines(self) -> list[str]:
        data = _read(self._path, self._offset - len(self._anchor))
        if data.startswith(self._anchor):
            fresh = data[len(self._anchor) :]
            self._offset += len(fresh)
        else:
            current = _read(self._path, 0)
            fresh = (_read(self._path + ".1", 0) + current).rpartition(self._anchor)[2]
            self._offset = len(current)
        self._anchor = (self._anchor + fresh)[-_ANCHOR:][-self._offset :] if self._offset else b""
        *lines, self._partial = (self._partial + fresh).split(b"\n")
        return [line.decode("utf-8", "replace").removesuffix("\r") for line in lines]


class Follower:
    """Yields the name and each line that is printed from now on."""

    def __init__(self, project: Project, names: list[str]) -> None:
        self._project, self._names = project, names
        self._cursors: dict[tuple[str, str], _Cursor] = {}
        self._find_logs(at_end=True)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        while True:
            for _ in range(_LOOKS_PER_LISTING):
                for (name, _path), cursor in self._cursors.items():
                    yield from ((name, line) for line in cursor.new_lines())
                time.sleep(_PAUSE)
            self._find_logs(at_end=False)

    def _find_logs(self, *, at_end: bool) -> None:
        for name in self._names:
            for path in logs.sources(self._project, name):
                if not path.endswith(".log.1") and (name, path) not in self._cursors:
                    self._cursors[name, path] = _Cursor(path, at_end=at_end)


def _read(path: str, offset: int) -> bytes:
    try:
        with open(path, "rb") as file:
            file.seek(offset)
            return file.read()
    except OSError:
        return b""
