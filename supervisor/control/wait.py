"""Waiting until the supervisor has acted, and each start has either held or failed."""

from __future__ import annotations

import time

from relight.state.errors import RelightError
from relight.state.locks import Busy
from relight.state.plan import load_plan
from relight.supervisor import rules
from relight.supervisor.host import proc
from relight.supervisor.life import launch, view, wakeup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    from relight.state.project import Project
    from relight.state.shapes import Plan
    from relight.supervisor.shapes import Run

    Progress = Callable[[list[str]], None]  # with the names still waited for

_RELAUNCHES = 3
_SLOWEST_LAUNCH = 60.0


class Waiter:
    """Polls the record. With `eager`, a service counts as started once all its processes sleep."""

    def __init__(
        self, project: Project, plan: Plan, seen: view.View, *, eager: bool, may_launch: bool
    ) -> None:
        self._project, self.plan, self.seen = project, plan, seen
        self._eager, self._launches_left = eager, _RELAUNCHES if may_launch else 0
        self._plan_ids = {plan["id"]}
        self._outdated = ""  # The plan is read once for each that the supervisor reports, not at every poll.
        self._held: set[tuple[int | None, int]] = set()

    def wait(self, names: Collection[str], seconds: float, progress: Progress | None = None) -> list[str]:
        """Returns the names that were still on their way when the time was up."""
        began = time.monotonic()
        while True:
            has_acted = self._look()
            pending = self._pending(names) if has_acted else list(names)
            waited = time.monotonic() - began
            if (has_acted and not pending and not self._is_leaving()) or waited >= seconds:
                return pending
            if progress:
                progress(pending)
            time.sleep(min(0.002 + waited / 20 + len(self.plan["units"]) / 20_000, 0.1))

    def has_failed(self, run: Run) -> bool:
        is_late = run["phase"] in ("forking", "starting") and run.get("reason") == "late"
        is_looping = run["failures"] > 1 and rules.has_processes(run) and self._age(run) < rules.SETTLE
        return run["phase"] in ("backoff", "failed") or is_late or is_looping

    def _look(self) -> bool:
        """Whether the supervisor has acted on this plan, or on a later one."""
        life = self.seen.life
        if life is None:
            return True
        self.seen = (view.from_inside if self.seen.here else view.from_outside)(self._project, life)
        record = self.seen.record
        if record and record["plan"] not in {*self._plan_ids, self._outdated, ""}:
            self.plan, self._outdated = load_plan(self._project), record["plan"]
            self._plan_ids.add(self.plan["id"])
        if self.seen.state != "alive" and is_work_left(self.plan, self.seen):
            self._launch()
            return False
        return not self.seen.is_watched or (record is not None and record["plan"] in self._plan_ids)

    def _launch(self) -> None:
        life = self.seen.life
        if life is None or not self.seen.here or not self._launches_left:
            if self.seen.is_watched:
                return
            raise RelightError("the supervisor ended before it had done this; `relight events` may say why")
        try:
            if launch.start_supervisor(self._project, life):
                self._launches_left -= 1
                launch.await_supervisor(self._project, life, _SLOWEST_LAUNCH)
            elif self.seen.record:
                wakeup.poke(self.seen.record)
        except Busy:
            pass  # A supervisor is slow to start, and the caller's own limit decides how long to wait.

    def _is_leaving(self) -> bool:
        return self.seen.is_watched and not self.plan["active"]

    def _pending(self, names: Collection[str]) -> list[str]:
        runs, units = self.seen.runs, self.plan["units"]
        pending = {name for name in runs if self._is_on_its_way(name, runs[name])}
        # One that waits is on its way only while something that it waits for is.
        waiting = {name for name in runs if runs[name]["phase"] == "waiting" and name in units}
        busy = pending | {
            name for name in runs if rules.has_processes(runs[name]) and runs[name]["kind"] == "job"
        }
        while more := {name for name in waiting if not busy.isdisjoint(runs[name]["after"])}:
            pending, busy, waiting = pending | more, busy | more, waiting - more
        return [name for name in names if name in pending]

    def _is_on_its_way(self, name: str, run: Run) -> bool:
        entry = self.plan["units"].get(name)
        if not self.seen.is_watched:
            return False
        if not rules.has_processes(run):
            return run["phase"] == "waiting" and run.get("reason") == "restore"
        if entry is None or not (self.plan["active"] and entry["wanted"]) or run["phase"] == "stopping":
            return True
        if self.has_failed(run):
            return False
        if run["phase"] != "running" or run["kind"] == "step" or run["pid"] is None:
            return True
        return "ready" not in entry["spec"] and not self._has_held(run)

    def _has_held(self, run: Run) -> bool:
        identity = (run["pid"], run["ticks"])
        if identity in self._held or run.get("by_hand"):
            return True
        is_quick = self.seen.here and (self._eager or run["kind"] == "job")
        if is_quick and not run["failures"] and _is_asleep(run["pid"] or 0):
            self._held.add(identity)
            return True
        return self._age(run) >= rules.SETTLE and (not self.seen.here or proc.is_alive(*identity))

    def _age(self, run: Run) -> float:
        if self.seen.here:
            return time.monotonic() - (run["began"] or 0)
        return abs(time.time() - (run["since"] or 0))


def is_work_left(plan: Plan, seen: view.View) -> bool:
    """Whether a supervisor is needed: to run the plan, or to stop what an earlier one left running."""
    return plan["active"] or (seen.here and any(rules.has_processes(run) for run in seen.runs.values()))


def _is_asleep(pid: int) -> bool:
    """Whether the whole tree sleeps. A started program waits for work; a failing one is busy to its end."""
    process = proc.look(pid)
    if process is None or process.state != "S":
        return False
    children = proc.children(pid)
    if children is None or not all(_is_asleep(child) for child in children):
        return False
    # A shell sleeps while its child runs; it may have woken between the two looks.
    again = proc.look(pid)
    return again is not None and again.state == "S"
