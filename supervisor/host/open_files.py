"""Which files the processes hold open."""

from __future__ import annotations

from collections.abc import Iterator

from relight.supervisor.host import proc
from relight.supervisor.host.activity import written_files
from relight.supervisor.host.mounts import is_inside


def being_written() -> Iterator[str]:
    for pid in proc.pids():
        yield from written_files(pid)


def users_of(path: str) -> list[int]:
    """The processes that write to this file or below this folder."""
    return [pid for pid in proc.pids() if any(is_inside(held, path) for held in written_files(pid))]


def residents_of(folder: str) -> list[int]:
    return [pid for pid in proc.pids() if is_inside(proc.working_directory(pid) or "", folder)]
