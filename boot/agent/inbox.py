"""What reaches a driver from outside: a signal to stop, and keys that the supervisor passes on."""

from __future__ import annotations

import os
import select
import signal
from collections.abc import Sequence

from relight.state.quick_json import parsed

_KEYS = 0


class Stopped(Exception):
    """The driver was told to stop, and its client has."""


class DriverInbox:
    def __init__(self) -> None:
        self.variables = dict(os.environ)
        self.stop_signal = 0
        self._unread = b""
        self._signals, writer = os.pipe()
        self._sources = [self._signals, _KEYS]
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
            signal.signal(number, self._note)

    def wait(self, seconds: float, others: Sequence[int] = ()) -> list[int]:
        """Until something happens. Returns those of `others` that can be read."""
        readable = select.select([*self._sources, *others], [], [], max(seconds, 0))[0]
        if self._signals in readable:
            os.read(self._signals, 4096)
        if _KEYS in readable:
            self._take(os.read(_KEYS, 1 << 16))
        return [fd for fd in readable if fd in others]

    def rest(self, seconds: float) -> None:
        """As `wait`, while no client runs."""
        self.wait(0 if self.stop_signal else seconds)
        if self.stop_signal:
            raise Stopped

    def _note(self, number: int, _: object) -> None:
        self.stop_signal = number

    def _take(self, data: bytes) -> None:
        if not data:
            self._sources.remove(_KEYS)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            self.variables |= parsed(line)
