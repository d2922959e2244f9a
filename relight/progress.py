"""A line on standard error that says what a slow command is doing."""

from __future__ import annotations

import _thread  # threading would be one more import for every recall
import sys
import time

_QUIET_FOR, _REDRAW_EVERY = 0.4, 0.2
_PIPED_EVERY = 15.0
_SPINNER = "|/-\\"


class ProgressLine:
    """As a context manager, it redraws one line on a terminal; elsewhere it adds one now and then."""

    def __init__(self) -> None:
        self._began = self._last = time.monotonic()
        self._is_drawn = False

    def __call__(self, names: list[str]) -> None:
        now = time.monotonic()
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        text = f"waiting for {', '.join(names[:5]) or 'the supervisor'}{more} ({now - self._began:.0f} s)"
        if not sys.stderr.isatty():
            if now - self._last >= _PIPED_EVERY:
                self._last = now
                print(text, file=sys.stderr, flush=True)
        elif now - self._began >= _QUIET_FOR and now - self._last >= 0.1:
            self._last, self._is_drawn = now, True
            _redraw(f"{_SPINNER[int(now * 8) % 4]} {text}")

    def __enter__(self) -> ProgressLine:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_drawn:
            _redraw("")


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
                _redraw(line)
            if line:
                _redraw("")
        finally:
            self._drawing.release()


def _redraw(line: str) -> None:
    import shutil

    print(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr, flush=True)
