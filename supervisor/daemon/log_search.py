"""`ready.log`: searching a service's output for the user's pattern, in a bounded time whatever both are.

A regular expression can take hours, and holds the interpreter meanwhile, so a thread would not help. A timer
cuts the search short instead, and the text that was too much for it is tried again in halves.
"""

from __future__ import annotations

import os
import re
import signal

from relight.state.text import without_escapes

_CPU_SECONDS = 0.02  # for each call
_READ_BYTES = 1 << 20
# `re` looks for signals only every few thousand steps, and one step may scan a whole piece.
_PIECE = 8192
_OVERLAP = 500  # a match of this length is found even where a long line is cut
_MOST_PIECES = 256


class _OutOfTime(Exception):
    pass


class LogSearch:
    def __init__(self, pattern: str, path: str, offset: int) -> None:
        self._pattern, self._path, self._offset = re.compile(pattern, re.MULTILINE), path, offset
        self._tail = b""  # searched again with what follows, which may complete a match
        #: Text that is yet to be searched. The newest is last, and is tried first.
        self._pieces: list[str] = []

    @property
    def is_behind(self) -> bool:
        return bool(self._pieces)

    def search(self) -> bool:
        if len(self._pieces) < _MOST_PIECES:
            self._read()
        count = len(self._pieces)
        if not count:
            return False
        previous = signal.signal(signal.SIGVTALRM, _interrupt)
        try:
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
                while self._pieces and not self._pattern.search(self._pieces[-1]):
                    self._pieces.pop()
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                signal.signal(signal.SIGVTALRM, previous)
        except _OutOfTime:
            signal.signal(signal.SIGVTALRM, previous)
            if len(self._pieces) == count:
                self._pieces += _halves(self._pieces.pop())
            return False
        return bool(self._pieces)

    def _read(self) -> None:
        with open(self._path, "rb") as file:
            if file.seek(0, os.SEEK_END) < self._offset:
                self._offset = 0
            file.seek(self._offset)
            fresh = file.read(_READ_BYTES)
        if not fresh:
            return
        data, self._offset = self._tail + fresh, self._offset + len(fresh)
        tail = data[-_OVERLAP:]
        self._tail = tail[tail.find(b"\n") + 1 :] if len(data) > _OVERLAP else tail
        # A progress bar ends each of its frames with a carriage return.
        text = without_escapes(data.decode("utf-8", "replace")).replace("\r\n", "\n").replace("\r", "\n")
        rest = [text]
        while rest:
            piece = rest.pop()
            if len(piece) > _PIECE:
                rest += _halves(piece)[::-1]
            else:
                self._pieces.append(piece)


def _halves(text: str) -> list[str]:
    """Cut between lines if there are any. One short line that is too much for the pattern is given up."""
    middle = len(text) // 2
    cut = text.rfind("\n", 0, middle) + 1 or text.find("\n", middle, -1) + 1
    if cut:
        return [text[:cut], text[cut:]]
    return [text[: middle + _OVERLAP // 2], text[middle - _OVERLAP // 2 :]] if middle > _OVERLAP else []


def _interrupt(*_: object) -> None:
    raise _OutOfTime
