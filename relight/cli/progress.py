"""A line on standard error that says what a command is waiting for."""

from __future__ import annotations

import shutil
import sys
import time

_QUIET_FOR = 0.4
_PIPED_EVERY = 15.0
_SPINNER = "|/-\\"


class Waiting:
    """`with Waiting() as progress:` redraws one line on a terminal; elsewhere it adds one now and then."""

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
            line = f"{_SPINNER[int(now * 8) % 4]} {text}"[: shutil.get_terminal_size().columns - 1]
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> Waiting:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
