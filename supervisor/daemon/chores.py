"""Giving each of the supervisor's side jobs its turn. One that fails is reported, and the loop goes on."""

from __future__ import annotations

import os
import time

from relight.state.errors import RelightError, explain
from relight.supervisor.daemon import log_trim
from relight.supervisor.daemon.agent_watch import AgentWatch
from relight.supervisor.daemon.announcements import Announcements
from relight.supervisor.daemon.notebook_watch import NotebookWatch
from relight.supervisor.daemon.side_commands import SideCommands
from relight.supervisor.life import conversation_watch, keep_state, unmanaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.supervisor.daemon.parts import Parts
    from relight.supervisor.daemon.source_watch import Watcher

# Imported on first use elsewhere. They are loaded ahead, because their files may be gone by then.
_NEEDED_LATER = ("state.env_file", "state.redact", "supervisor.host.ports", "supervisor.life.by_hand.search")
_BEATS_PER_LOG_ROUND = 4


class Chores:
    def __init__(self, supervisor: Parts) -> None:
        for module in _NEEDED_LATER:
            __import__(f"relight.{module}")
        self._project, self._footing, self._ledger = supervisor.project, supervisor.footing, supervisor.ledger
        self._runner, self._wake = supervisor.runner, supervisor.inbox.nudge
        self._commands = SideCommands(self._project, supervisor.exits, lambda: self._notebook.look_soon())
        self._notebook: NotebookWatch = NotebookWatch(self._footing, supervisor.poller, self._commands.ask)
        self._output, self._next_trim = self._runner.starter.output, 0.0
        self._announcements = Announcements(self._project, self._ledger)
        self._tracker = unmanaged.Tracker(self._project, self._footing.life)
        self._agents = AgentWatch(self._project, self._runner)
        self._watcher: Watcher | None = None
        self._plan_id, self._beats = "", 0
        _tell_systemd("READY=1")
        self._try("plan", self._follow_plan)
        self._announcements.catch_up(self._footing.life if supervisor.is_first_of_life else None)

    @property
    def due(self) -> float:
        return min(self._notebook.due, self._output.due, self._next_trim)

    @property
    def quiet_for(self) -> float:
        return self._tracker.quiet_for

    def attend(self, readable: list[int], *, is_beat: bool) -> None:
        runner, settings = self._runner, self._runner.plan["settings"]
        if self._notebook.is_due(readable, is_beat=is_beat):
            self._try("notebook", lambda: self._notebook.look(reloads=settings["reload"]))
        self._beats += is_beat
        # The keeper's end and a new pipe make the output due, so a round only finds what a cleaner did.
        is_round = is_beat and self._beats % _BEATS_PER_LOG_ROUND == 0
        is_due = time.monotonic() >= min(self._output.due, self._next_trim)
        if is_round or is_due or self._plan_id != runner.plan["id"]:
            self._try("logs", self._tend_logs)
        if self._plan_id != runner.plan["id"]:
            self._try("plan", self._follow_plan)
        for name, path in self._watcher.changes() if self._watcher else ():
            runner.restart(name, f"{self._project.relative(path)} changed")
        if is_beat:
            _tell_systemd("WATCHDOG=1")
            self._try("beat", self._on_beat)
        self._try("commands", self._commands.start_asked)

    def end(self) -> None:
        _tell_systemd("STOPPING=1")
        self._output.end(self._runner.runs)

    def _try(self, subject: str, chore: Callable[[], None]) -> None:
        try:
            chore()
        except (OSError, RelightError, ImportError) as error:
            self._ledger.set_trouble(f"chore {subject}", explain(error))
        else:
            self._ledger.set_trouble(f"chore {subject}", None)

    def _tend_logs(self) -> None:
        plan, runs, self._next_trim = self._runner.plan, self._runner.runs, float("inf")
        self._output.attend(plan, runs)
        limit = plan["settings"]["log_size"]
        self._next_trim = log_trim.trim_all(self._footing, runs, self._output.has_pipe, limit)

    def _on_beat(self) -> None:
        self._runner.endings.save_ends()
        self._announcements.beat()
        self._agents.look()
        is_resting = self._footing.is_idle and self._beats % 2  # Two idle beats are well within 15 s.
        if (
            not is_resting
            and keep_state.keeps_conversations(self._runner.plan)
            and conversation_watch.state(self._project) != "current"
        ):
            self._commands.ask("conversations")
        # A shutdown ends an agent's servers with its job, and they must not read as stopped on purpose.
        if not self._runner.is_ending and self._tracker.is_worth_a_look() and self._footing.has_mount():
            self._tracker.look(self._runner.runs)
        self._notebook.sleep_if_due()

    def _follow_plan(self) -> None:
        plan = self._runner.plan
        self._plan_id = plan["id"]
        self._announcements.follow(plan)
        globs = {
            name: entry["spec"]["watch"]
            for name, entry in plan["units"].items()
            if entry["wanted"] and entry["spec"].get("watch")
        }
        if globs != (self._watcher.globs if self._watcher else {}):
            from relight.supervisor.daemon.source_watch import Watcher

            if self._watcher:
                self._watcher.stop()
            self._watcher = Watcher(self._project, globs, self._wake) if globs else None


def _tell_systemd(message: str) -> None:
    if "NOTIFY_SOCKET" in os.environ:
        from relight.supervisor.host import sdnotify

        sdnotify.send(message)
