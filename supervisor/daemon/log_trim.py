"""Keeping the logs that processes append to within `log_size`."""

from __future__ import annotations

import os
import select
import time

from relight.state import files
from relight.supervisor import rules
from relight.supervisor.host import linux, mounts
from relight.supervisor.life import logs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.shapes import Run

_PAUSE, _BUSY_PAUSE = 0.25, 0.02


class LogTrim:
    def __init__(self, footing: Footing, poller: select.poll) -> None:
        self._footing, self._project = footing, footing.project
        self._hint = linux.ChangeHint()
        self._has_hints = self._hint.fd >= 0 and mounts.has_events(self._project.root)
        if self._hint.fd >= 0:
            poller.register(self._hint.fd, select.POLLIN)
        self._has_trimmed = False
        self._reserved: dict[str, int] = {}  # by log
        self.due = time.monotonic() + _PAUSE

    def is_due(self, readable: list[int], *, is_beat: bool) -> bool:
        now = time.monotonic()
        if self._hint.fd in readable:
            self._hint.clear()
            self.due = min(self.due, now + (_BUSY_PAUSE if self._has_trimmed else _PAUSE))
        return is_beat or now >= self.due

    def trim(self, runs: Iterable[Run], limit: int) -> None:
        self.due, self._has_trimmed = float("inf"), False
        folders = [self._project.local("logs")]
        if self._footing.has_mount():
            folders.append(self._project.state("logs"))
        paths = [
            run["log"] for run in runs if run.get("log", "").startswith("/proc/") and rules.has_processes(run)
        ]
        for folder in folders:
            self._hint.arm(folder)
            paths += [
                os.path.join(folder, name) for name in files.list_folder(folder) if name.endswith(".log")
            ]
        for path in paths:
            try:
                self._has_trimmed |= logs.trim(path, limit)
                if self._has_hints:  # A local disk; a network or FUSE mount reserves nothing.
                    self._reserved[path] = logs.keep_room(path, self._reserved.get(path, -1), limit)
            except FileNotFoundError:
                continue
