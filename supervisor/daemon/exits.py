"""Hearing at once that a process has ended, whether it is a child or was adopted."""

from __future__ import annotations

import os
import resource
import select

from relight.supervisor.host import linux, proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    OnExit = Callable[[int | None], None]  # with the exit code, where it can be known

POLL_EVERY = 0.1
_SPARE_DESCRIPTORS = 128


class Exits:
    def __init__(self, poller: select.poll) -> None:
        self._poller = poller
        self._is_subreaper = linux.become_subreaper()
        self._callbacks: dict[int, OnExit] = {}
        self._pidfds: dict[int, int] = {}  # descriptor -> PID
        #: PID -> ticks, for adopted processes that got no descriptor.
        self.polled: dict[int, int] = {}

    def expect(self, child: int, on_exit: OnExit) -> None:
        self._callbacks[child] = on_exit

    def follow(self, pid: int, ticks: int, on_exit: OnExit) -> None:
        self._callbacks[pid] = on_exit
        fd = self._open_pidfd(pid)
        if fd is not None and proc.is_alive(pid, ticks):
            self._pidfds[fd] = pid
            self._poller.register(fd, select.POLLIN)
            return
        if fd is not None:
            os.close(fd)
        self.polled[pid] = ticks

    def collect(self, readable: Iterable[int]) -> bool:
        """Reap every child, orphans too, and report each end once. Returns whether anything ended."""
        ended: dict[int, int | None] = {}
        for fd in readable:
            if fd in self._pidfds:
                ended[self._pidfds.pop(fd)] = linux.wait_status(fd)
                self._poller.unregister(fd)
                os.close(fd)
        ended |= {pid: None for pid, ticks in self.polled.items() if not proc.is_alive(pid, ticks)}
        try:
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                ended[reaped[0]] = reaped[1]
        except ChildProcessError:
            pass
        for pid, status in ended.items():
            self.polled.pop(pid, None)
            if on_exit := self._callbacks.pop(pid, None):
                on_exit(None if status is None else _shell_code(status))
        return bool(ended)

    def orphans(self) -> list[int] | None:
        """The children that nobody expects, such as those of a child that ended; None if that is unknown."""
        children = proc.children(os.getpid()) if self._is_subreaper else None
        return None if children is None else [child for child in children if child not in self._callbacks]

    def _open_pidfd(self, pid: int) -> int | None:
        if len(self._pidfds) + _SPARE_DESCRIPTORS > resource.getrlimit(resource.RLIMIT_NOFILE)[0]:
            return None
        return linux.open_pidfd(pid)


def _shell_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return 128 - code if code < 0 else code
