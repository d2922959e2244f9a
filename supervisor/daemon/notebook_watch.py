"""Noticing edits of the notebook and of relight.toml, and when memory is due its `sleep`."""

from __future__ import annotations

import os
import select
import time

from relight.state import far, files, stored
from relight.state.layout import watched_files
from relight.supervisor.host import linux, mounts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.state.config import Config
    from relight.supervisor.daemon.mount_guard import Footing

_REST_OF_AN_EDIT = 0.2
_REST_OF_A_FAR_EDIT = 5.0  # The command that made it may be waiting for this supervisor.
_BEATS_PER_ROUND = 12  # Events are only hints: someone outside the sandbox may write to the mount.
_BEATS_PER_FAR_ROUND = 48


class NotebookWatch:
    def __init__(self, footing: Footing, poller: select.poll, run: Callable[[str], None]) -> None:
        self._footing, self._project, self._run = footing, footing.project, run
        self._hint = linux.ChangeHint()
        has_hints = self._hint.fd >= 0 and mounts.has_events(self._project.root)
        # On a far mount a look costs thirty round trips. Edits made in this sandbox still give hints there.
        self._round = _BEATS_PER_ROUND if has_hints else 1
        if far.is_far(self._project.root):
            self._round = _BEATS_PER_FAR_ROUND
        if self._hint.fd >= 0:
            poller.register(self._hint.fd, select.POLLIN)
        self._beats = 0
        self._stamps: dict[str, object] = {}
        self._config: Config | None = None
        self.due = time.monotonic() + far.QUIET_START if far.is_far(self._project.root) else 0.0

    def look_soon(self) -> None:
        self.due = 0.0

    def is_due(self, readable: list[int], *, is_beat: bool) -> bool:
        now = time.monotonic()
        if self._hint.fd in readable:
            self._hint.clear()
            rest = _REST_OF_A_FAR_EDIT if far.is_far(self._project.root) else _REST_OF_AN_EDIT
            self.due = min(self.due, now + rest)
        self._beats += is_beat
        is_round = is_beat and self._beats % self._round == 0
        return is_round or now >= self.due

    def look(self, *, reloads: bool) -> None:
        """After an edit, refresh BOOT.md; with `reloads`, also apply a changed relight.toml."""
        project, self.due = self._project, float("inf")
        if not self._footing.has_mount():
            return
        # The child processes parse relight.toml; their copy spares this process the parser.
        kept = stored.load_or_none(project.state("config.json"))
        self._config = kept["config"] if kept else self._config
        paths = [project.config_file, *(watched_files(project, self._config) if self._config else ())]
        for folder in {os.path.dirname(path) for path in paths}:
            self._hint.arm(folder)
        before, self._stamps = self._stamps, {path: files.stamp(path) for path in paths}
        # The first look comes late on a far mount, so an edit may have come before it.
        is_same = before == self._stamps if before else not far.is_far(project.root)
        if is_same or self._stamps[project.config_file] is None:
            return
        self._run("boot --refresh")
        if reloads and before and before[project.config_file] != self._stamps[project.config_file]:
            self._run("up --reload")

    def sleep_if_due(self) -> None:
        interval = self._config["memory"].get("sleep_every") if self._config else None
        if interval and self._footing.has_mount():
            marker = self._project.state("slept")
            if not os.path.exists(marker) or abs(time.time() - os.stat(marker).st_mtime) >= interval:
                files.write_atomic(marker, b"", durable=False)
                self._run("sleep")
