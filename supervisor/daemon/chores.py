"""What the supervisor does on the side. Anything slow is a child process, and no failure stops the loop."""

from __future__ import annotations

import os
import select
import time

# Some are imported only to have them at hand: once the mount is gone, so is relight's code.
from relight.state import env_file, files, redact, stored  # noqa: F401
from relight.state.errors import RelightError, explain
from relight.state.layout import watched_files
from relight.supervisor import rules
from relight.supervisor.host import linux, mounts, ports, sessions  # noqa: F401
from relight.supervisor.life import by_hand, logs, unmanaged  # noqa: F401
from relight.supervisor.runtime import install

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from relight.state.config import Config
    from relight.supervisor.daemon.loop import Supervisor
    from relight.supervisor.daemon.notify import Notifier
    from relight.supervisor.daemon.source_watch import Watcher
    from relight.supervisor.shapes import Run

_NEVER = float("inf")
_NOTEBOOK_PAUSE = 0.2  # for the rest of an edit
_LOG_PAUSE, _BUSY_LOG_PAUSE = 0.25, 0.02
_BEATS_PER_ROUND = 12  # Events are only hints: someone outside the sandbox may write to the mount.


class Chores:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor, self._project, self._ledger = supervisor, supervisor.project, supervisor.ledger
        self._beats, self._plan_id = 0, ""
        self._notebook_hint, self._log_hint = linux.ChangeHint(), linux.ChangeHint()
        self._has_hints = mounts.has_events(self._project.root) and self._log_hint.fd >= 0
        for hint in (self._notebook_hint, self._log_hint):
            if hint.fd >= 0:
                supervisor.poller.register(hint.fd, select.POLLIN)
        self._due = {self._look_at_notebook: 0.0, self._trim_logs: time.monotonic() + _LOG_PAUSE}
        self._stamps: dict[str, object] = {}
        self._config: Config | None = None
        self._children: dict[str, bool] = {}  # command -> whether it must run once more
        self._tracker = unmanaged.Tracker(self._project, supervisor.footing.life)
        self._watcher: Watcher | None = None
        self._notifier: Notifier | None = None
        self._notify_settings: object = None
        self._has_trimmed = False
        self._reserved: dict[str, int] = {}  # by log
        self._tell_systemd("READY=1")
        self._try("plan", self._follow_plan)
        self._announce_restart()

    @property
    def due(self) -> float:
        return min(self._due.values())

    def attend(self, readable: list[int], *, is_beat: bool) -> None:
        now = time.monotonic()
        log_pause = _BUSY_LOG_PAUSE if self._has_trimmed else _LOG_PAUSE
        hints = (
            (self._notebook_hint, self._look_at_notebook, _NOTEBOOK_PAUSE),
            (self._log_hint, self._trim_logs, log_pause),
        )
        self._beats += is_beat
        is_round = is_beat and (not self._has_hints or self._beats % _BEATS_PER_ROUND == 0)
        for hint, chore, pause in hints:
            if hint.fd in readable:
                hint.clear()
                self._due[chore] = min(self._due[chore], now + pause)
            if is_round or now >= self._due[chore]:
                self._due[chore] = _NEVER
                self._try(chore.__name__, chore)
        if self._plan_id != self._supervisor.runner.plan["id"]:
            self._try("plan", self._follow_plan)
        for name, path in self._watcher.changes() if self._watcher else ():
            self._supervisor.runner.restart(name, f"{self._project.relative(path)} changed")
            self._supervisor.runner.due = 0.0
        if is_beat:
            self._tell_systemd("WATCHDOG=1")
            self._try("beat", self._on_beat)

    def end(self) -> None:
        self._tell_systemd("STOPPING=1")

    def _try(self, subject: str, chore: Callable[[], None]) -> None:
        try:
            chore()
        except (OSError, RelightError, ImportError) as error:
            self._ledger.set_trouble(f"chore {subject}", explain(error))
        else:
            self._ledger.set_trouble(f"chore {subject}", None)

    def _on_beat(self) -> None:
        runner = self._supervisor.runner
        runner.endings.save_ends()
        if self._notifier:
            from relight.supervisor.life.status import read_status

            self._notifier.beat(lambda: read_status(self._project))
        if self._tracker.is_worth_a_look() and self._supervisor.footing.has_mount():
            self._tracker.look(runner.runs)
        interval = self._config["memory"].get("sleep_every") if self._config else None
        if interval and self._supervisor.footing.has_mount():
            marker = self._project.state("slept")
            if not os.path.exists(marker) or abs(time.time() - os.stat(marker).st_mtime) >= interval:
                files.write_atomic(marker, b"", durable=False)
                self._run_child("sleep")

    def _follow_plan(self) -> None:
        plan = self._supervisor.runner.plan
        self._plan_id = plan["id"]
        if plan["settings"].get("notify") != self._notify_settings:
            self._notify_settings, self._notifier = plan["settings"].get("notify"), None
            if self._notify_settings:
                from relight.supervisor.daemon.notify import Notifier

                config: Any = {"project": plan["settings"], "notify": self._notify_settings}
                self._notifier = Notifier(self._project, config)
            self._ledger.notify = self._notifier.event if self._notifier else None
        globs = {
            name: entry["spec"]["watch"]
            for name, entry in plan["units"].items()
            if entry["wanted"] and entry["spec"].get("watch")
        }
        if globs != (self._watcher.globs if self._watcher else {}):
            from relight.supervisor.daemon.source_watch import Watcher

            if self._watcher:
                self._watcher.stop()
            self._watcher = Watcher(self._project, globs, self._supervisor.inbox.nudge) if globs else None

    def _announce_restart(self) -> None:
        """What happened before the notifier was loaded."""
        life = self._supervisor.footing.life
        if self._notifier and self._supervisor.is_first_of_life and life["restart"]:
            text = f"life {life['number']} began: {', '.join(life['evidence'])}"
            self._notifier.event({"kind": "life", "name": "", "text": text, "number": life["number"]})
        for event in self._ledger.take_early_events():
            if self._notifier:
                self._notifier.event(event)

    def _look_at_notebook(self) -> None:
        project = self._project
        if not self._supervisor.footing.has_mount():
            return
        # The child processes parse relight.toml; their copy spares this process the parser.
        kept = stored.load_or_none(project.state("config.json"))
        self._config = kept["config"] if kept else self._config
        paths = [project.config_file, *(watched_files(project, self._config) if self._config else ())]
        for folder in {os.path.dirname(path) for path in paths}:
            self._notebook_hint.arm(folder)
        before, self._stamps = self._stamps, {path: files.stamp(path) for path in paths}
        if not before or before == self._stamps or self._stamps[project.config_file] is None:
            return
        self._run_child("boot --refresh")
        wants_reload = self._supervisor.runner.plan["settings"]["reload"]
        if wants_reload and before[project.config_file] != self._stamps[project.config_file]:
            self._run_child("up --reload")

    def _trim_logs(self) -> None:
        runner = self._supervisor.runner
        folders = [self._project.local("logs")]
        if self._supervisor.footing.has_mount():
            folders.append(self._project.state("logs"))
        paths = [run["log"] for run in runner.runs.values() if _writes_to_deleted_log(run)]
        for folder in folders:
            self._log_hint.arm(folder)
            paths += [
                os.path.join(folder, name) for name in files.list_folder(folder) if name.endswith(".log")
            ]
        self._has_trimmed = False
        limit = runner.plan["settings"]["log_size"]
        for path in paths:
            try:
                self._has_trimmed |= logs.trim(path, limit)
                if self._has_hints:  # A local disk; a network or FUSE mount reserves nothing.
                    self._reserved[path] = logs.keep_room(path, self._reserved.get(path, -1), limit)
            except FileNotFoundError:
                continue

    def _run_child(self, command: str) -> None:
        """One at a time for each command; one that is asked for meanwhile follows."""
        if command in self._children:
            self._children[command] = True
            return
        argv = [*install.own_command(self._project), *command.split()]
        environment = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
        pid = sessions.start(argv, environment)
        self._children[command] = False

        def on_exit(_: int | None) -> None:
            self._due[self._look_at_notebook] = 0.0
            if self._children.pop(command):
                self._try(command, lambda: self._run_child(command))

        self._supervisor.exits.expect(pid, on_exit)

    def _tell_systemd(self, message: str) -> None:
        if "NOTIFY_SOCKET" in os.environ:
            from relight.supervisor.host import sdnotify

            sdnotify.send(message)


def _writes_to_deleted_log(run: Run) -> bool:
    return run.get("log", "").startswith("/proc/") and rules.has_processes(run)
