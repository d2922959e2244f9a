"""Output that waits for its log, and the threads that write it, so that no program waits for the mount."""

from __future__ import annotations

import _thread
import os
import time

from relight.supervisor.life.keeper.log_file import Chunk
from relight.supervisor.life.keeper.unit_log import LATEST_BYTES, LogPlaces, UnitLog, gap

_MOST_THREADS = 8
_MOST_BYTES = 64 << 20  # for each unit, however large `log_size` is
_SLICE = 64 << 10
_SLOW_SLICE = 0.02


class _Queue:
    def __init__(self, log: UnitLog) -> None:
        self.log = log
        self.chunks: list[Chunk] = []
        self.size = 0
        self.has_gap = self.is_taken = self.has_ended = False
        #: Files to remove once so many more bytes are written; someone waits for that.
        self.asks: dict[str, int] = {}

    def take(self, most: int) -> list[Chunk]:
        count = size = 0
        while count < len(self.chunks) and size < most:
            size += len(self.chunks[count][1])
            count += 1
        taken, self.chunks[:count] = self.chunks[:count], []
        self.size -= size
        self.asks = {path: left - size for path, left in self.asks.items()}
        return taken


class Backlog:
    def __init__(self, places: LogPlaces, wake: int) -> None:
        """`wake` is written to whenever the main thread may have something to decide."""
        self._places, self._wake = places, wake
        self._lock = _thread.allocate_lock()
        self._queues: dict[str, _Queue] = {}
        self._due: dict[str, None] = {}  # in order
        self._threads = 0
        _thread.stack_size(256 << 10)

    def add(self, name: str, data: bytes, *, has_ended: bool = False, ask: str = "") -> None:
        second = int(time.time())
        with self._lock:
            queue = self._queues.get(name) or self._queues.setdefault(
                name, _Queue(UnitLog(name, self._places))
            )
            start = 0
            while start < len(data):  # In slices that end a line, and so never cut a mark.
                end = data.find(b"\n", start + _SLICE) + 1 or len(data)
                queue.chunks.append((second, data[start:end]))
                start = end
            queue.size, queue.has_ended = queue.size + len(data), has_ended
            if ask:
                queue.asks[ask] = queue.size
            # What is dropped here would be rotated away as soon as the rest was written.
            excess = queue.size - min(self._places.half * 2 + (8 * _SLICE), _MOST_BYTES)
            if excess > 0:
                queue.has_gap = bool(queue.take(excess))
            self._schedule(name)

    def is_idle(self) -> bool:
        return not self._threads

    def retry(self) -> float | None:
        """Give the mount another try where one is due. Returns the seconds until the next."""
        now, waits = time.monotonic(), []
        with self._lock:
            for name, queue in self._queues.items():
                if (moment := queue.log.retry_at) is not None and not queue.is_taken:
                    if moment <= now:
                        self._schedule(name)
                    else:
                        waits.append(moment - now)
        return min(waits, default=None)

    def _schedule(self, name: str) -> None:
        self._due[name] = None
        if not self._queues[name].is_taken and self._threads < _MOST_THREADS:
            try:
                _thread.start_new_thread(self._work, ())
                self._threads += 1
            except RuntimeError:
                pass  # No thread can be had now; the next output tries again.

    def _work(self) -> None:
        while True:
            with self._lock:
                name = next((name for name in self._due if not self._queues[name].is_taken), None)
                if name is None:
                    self._threads -= 1
                    break
                del self._due[name]
                queue = self._queues[name]
                chunks = queue.take(_SLICE)
                if queue.has_gap and chunks:
                    chunks.insert(0, gap(chunks[0][0]))
                answered = [path for path, left in queue.asks.items() if left <= 0]
                queue.asks = {path: left for path, left in queue.asks.items() if left > 0}
                queue.is_taken, queue.has_gap = True, False
            try:
                self._write(queue, chunks, answered)
            finally:
                with self._lock:
                    queue.is_taken = False
                    if queue.chunks:
                        self._due[name] = None
        try:
            os.write(self._wake, b"\0")
        except BlockingIOError:
            pass

    def _write(self, queue: _Queue, chunks: list[Chunk], answered: list[str]) -> None:
        began = time.monotonic()
        queue.log.write(chunks, checks=bool(answered))
        with self._lock:
            is_behind = queue.size > _SLICE and time.monotonic() - began > _SLOW_SLICE
            newest = b"".join(data[-LATEST_BYTES:] for _, data in queue.chunks[-256:]) if is_behind else b""
            is_done = not queue.chunks
        if is_behind or is_done:
            queue.log.keep_latest(newest)
        if is_done and queue.has_ended:
            queue.log.close()
        for path in answered:
            try:
                os.unlink(path)
            except OSError:
                continue
