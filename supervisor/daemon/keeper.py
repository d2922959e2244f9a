"""The supervisor's part in keeping: hold every start until the restore is over, and notice changes.

The work itself is a child process. It inherits an inotify descriptor and arms it on the folders that it
has looked at, so an idle sandbox costs the supervisor nothing.
"""

from __future__ import annotations

import os
import select
import time

from relight.state import far
from relight.state.errors import RelightError, explain
from relight.supervisor.host import linux, sessions
from relight.supervisor.keep import disk, starting
from relight.supervisor.life import keep_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.daemon.exits import Exits
    from relight.supervisor.daemon.runner import Runner

_NEVER = float("inf")
_PAUSE = 1.5  # for the rest of an install
_REST = 4.0  # between two looks, so that a busy folder does not keep a core busy
_BLIND_REST = 10.0
_FAILURES_ALLOWED = 3
_GATE_EVERY = 0.05


class KeepWatch:
    def __init__(
        self, project: Project, life_id: str, poller: select.poll, exits: Exits, runner: Runner
    ) -> None:
        self._project, self._life_id, self._poller = project, life_id, poller
        self._exits, self._runner = exits, runner
        self._hint: linux.ChangeHint | None = None
        self._settings = keep_state.settings_of(runner.plan)
        self._is_working = False
        self._failures = 0
        self._rested = 0.0
        self._usage: object = None
        self._look_at = _NEVER
        if self._settings is not None:
            self._look_at = 0.0
        elif disk.is_wiped_by_restart(project):
            self._look_at = time.monotonic() + (far.QUIET_START if far.is_far(project.root) else _PAUSE)
        runner.seen.restoring = keep_state.is_restoring(project, runner.plan, life_id)

    @property
    def due(self) -> float:
        if self._runner.seen.restoring:
            return time.monotonic() + _GATE_EVERY
        return _NEVER if self._is_working else self._look_at

    def attend(self, readable: list[int], *, is_beat: bool) -> None:
        runner = self._runner
        try:
            if self._settings != keep_state.settings_of(runner.plan):
                self._settings = keep_state.settings_of(runner.plan)
                self._ask(0.0)
            if self._hint and self._hint.fd in readable:
                self._hint.clear()
                self._ask(_PAUSE)
            elif is_beat and self._hint and self._hint.fd < 0 and self._has_disk_changed():
                self._ask(_BLIND_REST)
            if not self._is_working and time.monotonic() >= self._look_at:
                self._start()
        except (OSError, RelightError) as error:
            self._fail(explain(error))
        if runner.seen.restoring and not keep_state.is_restoring(self._project, runner.plan, self._life_id):
            runner.seen.restoring, runner.due = False, 0.0

    def _ask(self, pause: float) -> None:
        self._look_at = min(self._look_at, max(time.monotonic() + pause, self._rested if pause else 0.0))
        keep_state.mark_due(self._project)

    def _has_disk_changed(self) -> bool:
        """Without inotify, the count of free blocks is the only cheap sign."""
        before, self._usage = self._usage, disk.usage()
        return before != self._usage

    def _start(self) -> None:
        self._look_at = _NEVER
        if self._hint is None:
            self._hint = linux.ChangeHint()
            if self._hint.fd >= 0:
                self._poller.register(self._hint.fd, select.POLLIN)
        watches = {starting.WATCHES_FD: self._hint.fd} if self._hint.fd >= 0 else {}
        argv = starting.worker_command(self._project, self._life_id, *(["--watch"] if watches else []))
        environment = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
        self._exits.expect(sessions.start(argv, environment, watches), self._on_exit)
        self._is_working = True

    def _on_exit(self, code: int | None) -> None:
        self._is_working, self._rested = False, time.monotonic() + _REST
        if code == starting.AGAIN:
            self._look_at = min(self._look_at, self._rested)
        elif code:
            self._fail(f"its process ended with code {code}")
        else:
            self._failures = 0

    def _fail(self, cause: str) -> None:
        """Try again; but in the end the services must start without what they wait for."""
        self._failures += 1
        if self._failures < _FAILURES_ALLOWED:
            self._look_at = 0.0
            return
        self._look_at = time.monotonic() + _BLIND_REST * self._failures
        self._runner.seen.restoring, self._runner.due = False, 0.0
        try:
            keep_state.give_up(self._project, self._life_id, cause)
        except (OSError, RelightError):
            pass  # Local storage is full, which the heartbeat tells.
