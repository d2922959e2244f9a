"""Reading a project in threads, so that a slow or hung mount stalls no request and no other project."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any, Generic, TypeVar

from relight.state import far
from relight.state.errors import RelightError

Result = TypeVar("Result")

PATIENCE, _PROBE_PATIENCE = 3.0, 2.0
#: With nothing to stand in, so many times the patience. That is still within Prometheus's 10 s for a scrape.
_AT_FIRST = 3
_STANDS_IN_FOR = 60.0
_RESTS, _LONGEST_REST = 5, 30.0
_PROBE = object()


class Hung(RelightError):
    """The mount does not answer at all."""


class Slow(RelightError):
    """The mount answers, but the first reading is not over."""


class _Reading(Generic[Result]):
    def __init__(self, read: Callable[[], Result], earlier: _Reading[Result] | None) -> None:
        self.future: Future[Result] = Future()
        self.began = time.monotonic()
        self.ended: float | None = None
        self.earlier = earlier
        if earlier:
            earlier.earlier = None
        threading.Thread(target=self._run, args=[read], daemon=True).start()

    def _run(self, read: Callable[[], Result]) -> None:
        try:
            result = read()
        except Exception as error:
            self.ended = time.monotonic()
            self.future.set_exception(error)
        else:
            self.ended = time.monotonic()
            self.future.set_result(result)

    def ends_within(self, seconds: float) -> bool:
        """Counted from its start, so that only the first callers wait for one that hangs."""
        return bool(wait([self.future], max(self.began + seconds - time.monotonic(), 0)).done)

    def is_old(self) -> bool:
        return self.ended is not None and time.monotonic() - self.ended > _STANDS_IN_FOR


class Readings:
    """One reading of each thing at a time, which all who ask meanwhile share."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._lock = threading.Lock()
        self._latest: dict[Hashable, _Reading[Any]] = {}
        self._spared: dict[Hashable, tuple[float, Any]] = {}

    def read(self, what: Hashable, read: Callable[[], Result], patience: float = PATIENCE) -> Result:
        """If the result is late on a mount that still answers, the one before stands in."""
        reading = self._begin(what, read)
        if not reading.ends_within(patience):
            self.require_answer()
            earlier = reading.earlier
            if earlier and not earlier.is_old() and not reading.future.done():
                return earlier.future.result()
            if not reading.ends_within(_AT_FIRST * patience):
                raise Slow(f"{self.root} is still being read; its mount is slow")
        return reading.future.result()

    def sparingly(self, what: Hashable, read: Callable[[], Result]) -> Result:
        """For the less urgent part of a reading: on a far mount it is used again, the longer it took."""
        spared, began = self._spared, time.monotonic()
        if what not in spared or spared[what][0] < began:
            result = read()
            took = time.monotonic() - began
            rest = min(_RESTS * took, _LONGEST_REST) if far.is_far(self.root) else 0
            spared[what] = began + took + rest, result
        kept: Result = spared[what][1]
        return kept

    def require_answer(self) -> None:
        if not self._begin(_PROBE, lambda: far.latency(self.root)).ends_within(_PROBE_PATIENCE):
            raise Hung(f"{self.root} does not answer; its mount may hang")

    def forget(self) -> None:
        """After an action, nothing that was read before it may be shown."""
        with self._lock:
            self._latest, self._spared = {}, {}

    def _begin(self, what: Hashable, read: Callable[[], Result]) -> _Reading[Result]:
        with self._lock:
            self._latest = {key: each for key, each in self._latest.items() if not each.is_old()}
            last = self._latest.get(what)
            if last is None or last.ended is not None:
                self._latest[what] = _Reading(read, last)
            return self._latest[what]
