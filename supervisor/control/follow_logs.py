"""Following logs as they grow, through rotations and restarts."""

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
from relight.supervisor.life.keeper.log_file import LATEST

_PAUSE = 0.1
_ANCHOR = 1024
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
    """A place in one unit's output, found again by the bytes before it when files are rotated or moved."""

    def __init__(self, paths: list[str]) -> None:
        self.paths, self._partial = paths, b""
        self._sizes = self._measure()
        self._anchor = b"".join(
            logs.read(path, max(0, size - _ANCHOR))[: min(size, _ANCHOR)]
            for path, (_, size) in self._sizes.items()
        )[-_ANCHOR:]

    def new_lines(self) -> list[str]:
        sizes = self._measure()
        if sizes == self._sizes:
            return []
        fresh = self._growth(sizes)
        if fresh is None:
            whole = b"".join(logs.read(path, 0)[:size] for path, (_, size) in sizes.items())
            fresh = whole.rpartition(self._anchor)[2] if self._anchor else whole
        if _inodes(self._measure()) != _inodes(sizes):
            return []  # They were rotated as they were read.
        self._sizes, self._anchor = sizes, (self._anchor + fresh)[-_ANCHOR:]
        *lines, self._partial = (self._partial + fresh).split(b"\n")
        return [logs.as_text(line) for line in lines]

    def _growth(self, sizes: dict[str, tuple[int, int]]) -> bytes | None:
        """What was appended, if nothing else has happened to the files."""
        if _inodes(sizes) != _inodes(self._sizes):
            return None
        grown = b""
        for path, (_, size) in sizes.items():
            before = self._sizes[path][1]
            if size != before:
                known = self._anchor[-before:] if before else b""
                data = logs.read(path, before - len(known))
                if size < before or not data.startswith(known):
                    return None
                grown += data[len(known) :][: size - before]
        return grown

    def _measure(self) -> dict[str, tuple[int, int]]:
        found = {}
        for path in self.paths:
            try:
                info = os.stat(path)
            except OSError:
                continue
            found[path] = info.st_ino, info.st_size
        return found


class Follower:
    """Yields the name and each line that is printed from now on."""

    def __init__(self, project: Project, names: list[str]) -> None:
        self._project = project
        self._cursors = {name: _Cursor(self._paths(name)) for name in names}

    def __iter__(self) -> Iterator[tuple[str, str]]:
        while True:
            for _ in range(_LOOKS_PER_LISTING):
                for name, cursor in self._cursors.items():
                    yield from ((name, line) for line in cursor.new_lines())
                time.sleep(_PAUSE)
            for name, cursor in self._cursors.items():
                cursor.paths = self._paths(name)

    def _paths(self, name: str) -> list[str]:
        return [path for path in logs.sources(self._project, name) if not path.endswith(LATEST)]


def _inodes(sizes: dict[str, tuple[int, int]]) -> dict[str, int]:
    return {path: inode for path, (inode, _) in sizes.items()}
