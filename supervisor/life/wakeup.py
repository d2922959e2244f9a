"""How a command reaches the supervisor sooner than its next heartbeat. No socket is needed."""

from __future__ import annotations

import os
import select
import signal

from relight.state import quick_json
from relight.supervisor.host import proc
from relight.supervisor.life import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from relight.state.project import Project
    from relight.supervisor.shapes import Life, Record

#: Ignored by default, so it cannot kill a supervisor that is starting or replacing itself.
POKE = signal.SIGURG
_PATIENCE_MS = 2000


def poke(record: Record) -> None:
    proc.send(record["supervisor"]["pid"], record["supervisor"]["ticks"], POKE)


def hand_secrets(project: Project, life: Life, record: Record, secrets: Mapping[str, dict[str, str]]) -> None:
    """Through a pipe, so that they are never on any disk. Call it under `Writing(project, "plan")`."""
    pending = b"\n" + quick_json.dumps(secrets).encode() + b"\n"
    try:
        fd = os.open(_pipe_path(project, life), os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return  # No supervisor listens; the one that this caller starts inherits them.
    try:
        poller = select.poll()
        poller.register(fd, select.POLLOUT)
        while pending and poller.poll(_PATIENCE_MS):
            pending = pending[os.write(fd, pending) :]
            poke(record)
    except OSError:
        pass
    finally:
        os.close(fd)


class Inbox:
    """The supervisor's side: signals as bytes on a pipe, and the secrets that commands hand over."""

    def __init__(self, project: Project, life: Life, poller: select.poll, heard: Iterable[int]) -> None:
        self._path = _pipe_path(project, life)
        self._signals, self._nudges = os.pipe()
        os.set_blocking(self._nudges, False)
        signal.set_wakeup_fd(self._nudges, warn_on_full_buffer=False)
        numbers = (signal.SIGCHLD, POKE, *heard)
        for number in numbers:
            signal.signal(number, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
        poller.register(self._signals, select.POLLIN)
        self._secrets: int | None = None
        self._unread = b""
        self.open_pipe()

    def open_pipe(self) -> None:
        if self._secrets is not None:
            os.close(self._secrets)
            self._secrets = None
        try:
            if not os.path.exists(self._path):
                os.mkfifo(self._path, 0o600)
            self._secrets = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)
        except OSError:
            pass

    def nudge(self) -> None:
        """Wake the loop, from any thread."""
        try:
            os.write(self._nudges, b"\0")
        except BlockingIOError:
            pass

    def signals(self, readable: list[int]) -> set[int]:
        return set(os.read(self._signals, 1 << 16)) if self._signals in readable else set()

    def secrets(self) -> list[tuple[str, dict[str, str]]]:
        try:
            while self._secrets is not None:
                self._unread += os.read(self._secrets, 1 << 16)
        except BlockingIOError:
            pass
        *lines, self._unread = self._unread.split(b"\n")
        found: list[tuple[str, dict[str, str]]] = []
        for line in filter(None, lines):
            try:
                found += quick_json.loads(line).items()
            except ValueError:
                continue  # What a killed command left.
        return found


def _pipe_path(project: Project, life: Life) -> str:
    return records.local_file(project, life, "secrets")
