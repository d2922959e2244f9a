"""The keeper's loop: read every pipe as soon as it holds something, and never wait for a log."""

from __future__ import annotations

import os
import resource
import select
import time

from relight.supervisor.life.keeper import CONTROL, PIPE, PIPE_BYTES, SETTINGS, START
from relight.supervisor.life.keeper.backlog import Backlog
from relight.supervisor.life.keeper.log_file import FRESH_LINE, MARK
from relight.supervisor.life.keeper.unit_log import LogPlaces

_MOST_OF_A_START = 8 << 20
_READ = os.O_RDONLY | os.O_NONBLOCK
_GATHER = 0.002


def main() -> None:
    for kind in (resource.RLIMIT_NOFILE, resource.RLIMIT_FSIZE):
        hard = resource.getrlimit(kind)[1]
        try:
            resource.setrlimit(kind, (hard, hard))
        except (OSError, ValueError):
            continue
    if os.path.exists(CONTROL):
        Keeper().run()


class Keeper:
    def __init__(self) -> None:
        self._poller = select.poll()
        self._woken, wake = os.pipe()
        os.set_blocking(wake, False)
        self._poller.register(self._woken, select.POLLIN)
        self._places = LogPlaces()
        self._backlog = Backlog(self._places, wake)
        self._pipes: dict[str, int] = {}
        self._names: dict[int, str] = {}
        self._control: int | None = None
        self._open_control()

    def run(self) -> None:
        """Until no unit can print, all is written, and no supervisor is left to start one."""
        for entry in os.listdir():
            if entry.endswith(PIPE):
                self._attend(entry.removesuffix(PIPE))
        while not (self._obey() and not self._pipes and self._backlog.is_idle()):
            wait = self._backlog.retry()
            copied = 0
            for fd, _ in self._poller.poll(None if wait is None else wait * 1000):
                if fd == self._woken:
                    os.read(fd, 4096)
                elif fd in self._names:
                    copied += self._copy(self._names[fd])
            if 0 < copied < PIPE_BYTES // 16:
                time.sleep(_GATHER)  # Or each line of a chatty program would cost a round of its own.

    def _obey(self) -> bool:
        """Returns whether nobody holds the control pipe."""
        if self._control is None:
            return True
        try:
            said = os.read(self._control, PIPE_BYTES)
        except BlockingIOError:
            return False
        for verb, *arguments in (line.split() for line in os.fsdecode(said).splitlines() if line.strip()):
            if verb == SETTINGS and os.path.exists(SETTINGS):
                self._places.reload()
            elif verb in ("open", "ask"):
                self._attend(arguments[0])
            if verb == "ask":
                self._backlog.add(
                    arguments[0], b"", has_ended=arguments[0] not in self._pipes, ask=arguments[1]
                )
        if not said:
            self._open_control()
        return not said

    def _open_control(self) -> None:
        """Anew, since poll would go on reporting that the last writer has left."""
        before, self._control = self._control, None
        try:
            self._control = os.open(CONTROL, _READ)
            self._poller.register(self._control, select.POLLIN)
        except OSError:
            pass  # A cleaner has taken the folder. The pipes that are open go on.
        if before is not None:
            self._poller.unregister(before)
            os.close(before)

    def _attend(self, name: str) -> None:
        if name not in self._pipes:
            try:
                fd = self._pipes[name] = os.open(name + PIPE, _READ)
            except OSError:
                return
            self._names[fd] = name
            self._poller.register(fd, select.POLLIN)
        # Twice, because poll does not report the end of a pipe whose writers left before it was opened.
        if self._copy(name):
            self._copy(name)

    def _copy(self, name: str) -> int:
        fd = self._pipes[name]
        try:
            data = os.read(fd, PIPE_BYTES)
        except BlockingIOError:
            return 0
        if data:
            _copy_to_start(name, data)
        else:
            del self._pipes[name], self._names[fd]
            self._poller.unregister(fd)
            os.close(fd)
        self._backlog.add(name, data, has_ended=not data)
        return len(data)


def _copy_to_start(name: str, data: bytes) -> None:
    _, mark, since = data.rpartition(FRESH_LINE + MARK)
    try:
        with open(os.open(name + START, os.O_WRONLY | os.O_APPEND), "ab", buffering=0) as file:
            if mark or file.tell() > _MOST_OF_A_START:
                file.truncate(0)
            file.write(since.partition(b"\n")[2] if mark else data)
    except OSError:
        pass
