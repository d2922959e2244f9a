"""Bounding the logs that processes append to themselves: those of an older relight, or with no pipe."""

from __future__ import annotations

import os
import time

from relight.state import files
from relight.supervisor import rules
from relight.supervisor.host import linux
from relight.supervisor.life import logs
from relight.supervisor.life.keeper.log_file import OLDER, TIMES, half_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.shapes import Run

_BUSY_PAUSE, _PAUSE = 0.1, 2.5
_BLOCK = 4096


def trim_all(footing: Footing, runs: Mapping[str, Run], has_pipe: Callable[[str], bool], limit: int) -> float:
    """Returns when to look again."""
    direct = {name: run for name, run in runs.items() if rules.has_processes(run) and not has_pipe(name)}
    first = 0 if direct and footing.has_mount() else 1
    paths = [path for name in direct for path in logs.log_files(footing.project, name)[first:]]
    paths += [run["log"] for run in direct.values() if logs.is_deleted_log(run)]
    trimmed = [path for path in paths if trim(path, limit)]
    return time.monotonic() + (_BUSY_PAUSE if trimmed else _PAUSE) if direct else float("inf")


def trim(path: str, limit: int) -> bool:
    """Keep the log and its one older file within about `limit` bytes. Returns whether it cut anything."""
    half = half_of(limit)
    try:
        if os.stat(path).st_size <= half + _BLOCK:
            return False
        fd = os.open(path, os.O_RDWR)
    except FileNotFoundError:
        return False
    try:
        info = os.fstat(fd)
        cut = (info.st_size - 1) // _BLOCK * _BLOCK
        older = os.pread(fd, min(cut, half), max(0, cut - half))
        if not linux.cut_start(fd, cut):
            # What is printed between this read and the truncation is lost; nothing else can be done here.
            older = (older + os.pread(fd, info.st_size - cut + half, cut))[-half:]
            os.ftruncate(fd, 0)
        if info.st_nlink:
            files.write_atomic(path + OLDER, older, durable=False)
            files.remove(path + TIMES)
            files.remove(path + OLDER + TIMES)
    finally:
        os.close(fd)
    return True
