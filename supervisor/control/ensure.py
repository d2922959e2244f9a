"""`ensure`: resume the plan. With nothing to do it reads a few small files and starts nothing."""

from __future__ import annotations

import os
import time

from relight.state import files
from relight.state.errors import RelightError, explain
from relight.state.plan import empty_plan, load_plan
from relight.supervisor import rules
from relight.supervisor.life import keep_state, lives, unmanaged, view
from relight.supervisor.life.findings import held_up_by
from relight.supervisor.life.status import report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.control.wait import Progress
    from relight.supervisor.shapes import Resumed, Run, Status


def ensure(project: Project, *, wait: float | None = None, resident: bool = False) -> Resumed:
    """`resident`: the caller is known to outlive this command's sandbox, as a hook is."""
    return begin(project, resident=resident).finish(wait)


def observe(project: Project, *, brief: bool = True) -> Resumed:
    """What `ensure` would find. Starts nothing and writes nothing."""
    return Resumption(project).finish(0, brief=brief)


def begin(project: Project, *, resident: bool = False) -> Resumption:
    """Start the supervisor if need be, without waiting for it."""
    resumption = Resumption(project)
    resumption.start(resident)
    return resumption


class Resumption:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._plan, self._seen = empty_plan(), view.View(None, None, here=False)
        self._trouble: list[str] = []
        self._restarted = self._launched = self._may_launch = False
        try:
            self._seen = view.look(project)
            self._plan = load_plan(project)
        except (OSError, RelightError) as error:
            self._trouble.append(explain(error))
        self._before = self._seen.runs if self._seen.here else {}

    def start(self, resident: bool) -> None:
        seen = self._seen
        if self._trouble or (seen.is_copy and self._plan["active"]):
            return
        if seen.here and seen.life and seen.record and seen.life["root"] != self._project.root:
            from relight.supervisor.life import launch

            seen = self._seen = launch.await_end_of_deleted(self._project, seen.life, seen.record)
        is_idle = not self._plan["active"] and not any(map(rules.has_processes, seen.runs.values()))
        if seen.here and seen.life and is_idle and not seen.is_watched:
            unmanaged.note_now_and_then(self._project, seen.life, seen.runs)
        elif seen.here and seen.state == "alive":
            self._may_launch = resident
            if not resident:
                self._hand_keys()
        else:
            try:
                self._launch(resident)
            except (OSError, RelightError) as error:
                self._trouble.append(explain(error))
        if is_idle and self._seen.here and self._seen.life and not self._seen.is_watched:
            from relight.supervisor.keep import starting

            starting.nudge(self._project, self._seen.life["id"])

    def finish(
        self,
        wait: float | None = None,
        progress: Progress | None = None,
        *,
        restore_wait: float | None = None,
        brief: bool = True,
    ) -> Resumed:
        """Wait until the services have started, but no longer than `wait` after the supervisor did.

        They start after what was kept is restored; `restore_wait` is the time allowed for that.
        """
        seconds = self._plan["settings"]["boot_wait"] if wait is None else wait
        try:
            seconds = self._await_restore(seconds, seconds if restore_wait is None else restore_wait)
            self._wait(seconds, progress)
            # A hook on a far mount is mostly silent. `boot` asks for the rest, if it comes to a context.
            phases = {run["phase"] for run in self._seen.runs.values()}
            brief = brief and bool(files.mirror) and "waiting" not in phases
            status = report(self._project, self._plan, self._seen, brief=brief)
        except (OSError, RelightError) as error:
            self._trouble.append(explain(error))
            status = report(self._project, empty_plan(), view.View(None, None, here=False))
        life = self._seen.life
        return {
            "restarted": self._restarted,
            "life_id": life["id"] if life and (self._seen.here or self._seen.is_watched) else "",
            "restart": life["restart"] if life and (self._seen.here or self._seen.is_watched) else None,
            "services": {name: self._outcome(name, status) for name in status["services"]},
            "status": status,
            "trouble": self._trouble,
        }

    def _hand_keys(self) -> None:
        """An agent may be waiting for a key that this caller has, and the supervisor has not."""
        life, record, plan = self._seen.life, self._seen.record, self._plan
        for name, run in self._seen.runs.items():
            entry = plan["units"].get(name)
            if (
                life
                and record
                and entry
                and entry["spec"].get("agent")
                and run["phase"] in ("waiting", "running")
            ):
                from relight.state.environment import unstored
                from relight.supervisor.life import wakeup

                if secrets := unstored(os.environ, plan["environments"][entry["environment"]]):
                    wakeup.hand_secrets(self._project, life, record, {name: secrets})

    def _launch(self, resident: bool) -> None:
        from relight.supervisor.control.wait import is_work_left
        from relight.supervisor.life import launch, plan_copy

        reason = launch.why_guest(self._project, self._seen, resident=resident)
        if reason:
            if self._plan["active"] and not self._seen.is_watched:
                self._trouble.append(f"no supervisor is alive, and {reason}")
            return
        life, is_new = lives.enter(self._project)
        self._restarted = is_new and life["restart"] is not None
        self._seen = view.from_inside(self._project, life)
        if not self._plan["id"] and self._seen.runs:
            plan_copy.restore(self._project, life)
            self._plan = load_plan(self._project)
        if is_work_left(self._plan, self._seen):
            self._launched = launch.start_supervisor(self._project, life)
            self._may_launch = True
            self._seen = view.from_inside(self._project, life)

    def _await_restore(self, seconds: float, restore_wait: float) -> float:
        """Returns the time that is left for the services."""
        life = self._seen.life
        if not (life and self._seen.here and keep_state.settings_of(self._plan)):
            return seconds
        if keep_state.await_restore(self._project, life["id"], 0):
            return seconds
        if not keep_state.await_restore(self._project, life["id"], restore_wait):
            return 0.0
        self._seen = view.from_inside(self._project, life)
        if self._launched or self._seen.record is None:
            return seconds
        return seconds + time.monotonic() - self._seen.record["supervisor"]["began"]

    def _wait(self, seconds: float, progress: Progress | None) -> None:
        seen = self._seen
        if not seen.here or seen.life is None or not (self._may_launch or seen.state == "alive"):
            return
        if seen.state == "alive" and seen.record and not self._launched:
            seconds -= time.monotonic() - seen.record["supervisor"]["began"]
            if seconds <= 0 or (seen.record["plan"] and all(map(_is_settled, seen.runs.values()))):
                return
        from relight.supervisor.control.wait import Waiter
        from relight.supervisor.life import launch

        waiter = Waiter(self._project, self._plan, seen, eager=True, may_launch=self._may_launch)
        try:
            if self._launched and not launch.await_supervisor(self._project, seen.life, seconds):
                # On a starved machine: its process is there, and its first beat is late.
                seen.state = "stale"
                return
            waiter.wait(list(self._plan["units"]), seconds, progress)
        except RelightError as error:
            self._trouble.append(str(error))
        self._plan, self._seen = waiter.plan, waiter.seen

    def _outcome(self, name: str, status: Status) -> str:
        unit = status["services"][name]
        state = unit["state"]
        is_looping = state == "starting" and unit["failures"] > 1
        if state == "stopped" and not unit["wanted"]:
            return "stopped"
        if (
            state not in ("waiting", "starting", "running")
            or is_looping
            or (state == "waiting" and held_up_by(status, name))
        ):
            return "failed"
        if not self._launched:
            return "kept"
        before = self._before.get(name)
        return "adopted" if before and unit["pid"] and before["pid"] == unit["pid"] else "started"


def _is_settled(run: Run) -> bool:
    if run["phase"] == "running" and run["kind"] != "step":
        return time.monotonic() - (run["began"] or 0) >= rules.SETTLE
    return run["phase"] in ("done", "failed", "stopped", "backoff")
