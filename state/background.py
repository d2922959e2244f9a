"""Work that may outlast a hook. It runs in a process of its own, so it ends instead of starting over."""

from __future__ import annotations

import os
import select

from relight.state import files, locks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.state.project import Project


def finishes(project: Project, name: str, work: Callable[[], object], seconds: float) -> bool:
    """Do `work`, unless an earlier call is still at it, and say whether it ended within `seconds`.

    It forks, so it is for a caller without threads, and the work must leave its result in files.
    """
    lock = locks.hold(os.path.join(project.make_local(), f"{files.digest(name)}.working"))
    if lock is None:
        return False
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            _detach(keep=(lock, writer))
            work()
        finally:
            os._exit(0)
    os.close(writer)
    os.close(lock)
    poller = select.poll()
    poller.register(reader, select.POLLIN)
    has_ended = bool(poller.poll(max(seconds, 0) * 1000))
    os.close(reader)
    if has_ended:
        os.waitpid(pid, 0)
    if files.mirror:
        files.mirror.look_again()
    return has_ended


def _detach(keep: tuple[int, int]) -> None:
    """A client waits until a hook's output is closed, and other hooks wait for its locks."""
    os.setsid()
    files.mirror = None
    nowhere = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        os.dup2(nowhere, fd)
    low, high = sorted(keep)
    for first, end in ((3, low), (low + 1, high), (high + 1, 1024)):
        os.closerange(first, end)
