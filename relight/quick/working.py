"""A line on a terminal that shows that a long call is still at work."""

from __future__ import annotations

import _thread  # threading would be one more import for every recall
import sys
import time

_QUIET_FOR, _REDRAW_EVERY = 0.5, 0.2


class Working:
    """`with Working("indexing"):` around a block that prints nothing. Off a terminal it does nothing."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._busy, self._drawing = _thread.allocate_lock(), _thread.allocate_lock()

    def __enter__(self) -> None:
        self._busy.acquire()
        if sys.stderr.isatty():
            self._drawing.acquire()
            _thread.start_new_thread(self._draw, ())

    def __exit__(self, *_: object) -> None:
        self._busy.release()
        self._drawing.acquire()

    def _draw(self) -> None:
        began, line = time.monotonic(), ""
        try:
            while not self._busy.acquire(timeout=_REDRAW_EVERY if line else _QUIET_FOR):
                line = f"{self._what} ({time.monotonic() - began:.0f} s)"
                print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
            if line:
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        finally:
            self._drawing.release()
