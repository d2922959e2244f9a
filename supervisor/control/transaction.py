"""One change of the plan, from the lock to the report: what every command that starts or stops shares."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from relight.state import events
from relight.state.errors import Damaged, RelightError
from relight.state.locks import Writing
from relight.state.plan import empty_plan, load_plan, plan_file, save_plan
from relight.state.project import Project
from relight.state.redact import redact
from relight.supervisor.control import apply, foresight
from relight.supervisor.control.wait import Waiter, is_work_left
from relight.supervisor.host import conditions
from relight.supervisor.life import identity, launch, lives, logs, plan_copy, view, wakeup
from relight.supervisor.life.status import report, summary
from relight.supervisor.runtime import install

if TYPE_CHECKING:
    from relight.supervisor.control.wait import Progress
    from relight.supervisor.shapes import Run, UnitStatus

LONGEST_WAIT = 300.0
_LOG_LINES = 10


class Outcome(NamedTuple):
    """What a command achieved. `ok` is false if something that was asked for is not so."""

    ok: bool
    lines: list[str]
    warnings: list[str]


class Change:
    def __init__(self, project: Project, *, resident: bool = False) -> None:
        self.project = project
        self._folder = identity.folder_of(project)
        self.plan = empty_plan()
        self.seen = view.look(project)
        self.units: dict[str, UnitStatus] = {}  # as they were before the change
        self.touched: list[str] = []  # to wait for and report on
        self.warnings: list[str] = []
        self._guest = launch.why_guest(project, self.seen, resident=resident)

    @contextmanager
    def editing(self, what: str, *, installs: bool = False) -> Iterator[None]:
        """Inside, change `plan`. It is saved at the end, unless that raises."""
        launch.refuse_tracked_state(self.project)
        if self.seen.is_copy and self._guest is None:
            lives.enter(self.project, take_copy=True)
        self._await_rewrite()
        if self.seen.here and self.seen.life:
            plan_copy.restore(self.project, self.seen.life)
        with Writing(self.project, "plan"):
            try:
                self.plan = load_plan(self.project)
            except Damaged:
                if not installs:
                    raise
                os.replace(plan_file(self.project), plan_file(self.project) + ".damaged")
                self.warnings.append(
                    "the plan was damaged, so it is written anew; plan.json.damaged is the old one"
                )
            self.seen = view.look(self.project)
            self.units = apply.unit_statuses(report(self.project, self.plan, self.seen))
            yield
            if installs:
                install.install(self.project)
            self._hand_secrets()
            if identity.folder_of(self.project) != self._folder:
                raise RelightError(identity.moved_notice(self.project))
            save_plan(self.project, self.plan)
            if self.seen.here and self.seen.life:
                plan_copy.keep(self.project, self.seen.life, self.plan)
        events.record(self.project, events.event("plan", redact(what)))

    def finish(self, wait: float | None, progress: Progress | None) -> Outcome:
        """Have the supervisor act on it, wait, and say what became of each unit that was touched."""
        self.warnings += foresight.warnings(self.project, self.plan, self.touched)
        if self._guest is None:
            self._replace_cramped_supervisor()
            self.seen = view.from_inside(self.project, lives.enter(self.project)[0])
        elif not self.seen.is_watched and is_work_left(self.plan, self.seen):
            raise RelightError(f"the plan is saved, but no supervisor is alive, and {self._guest}")
        if self.seen.here and self.seen.record:
            wakeup.poke(self.seen.record)
        waiter = Waiter(self.project, self.plan, self.seen, eager=False, may_launch=self._guest is None)
        late = waiter.wait(self.touched, LONGEST_WAIT if wait is None else wait, progress)
        after = apply.unit_statuses(report(self.project, waiter.plan, waiter.seen))
        ok, lines = not late or wait == 0, []
        for name in self.touched:
            run = waiter.seen.runs.get(name)
            unit = after.get(name)
            has_failed = bool(unit and unit["wanted"] and run and waiter.has_failed(run))
            is_fine, line = self._describe(name, unit, has_failed)
            ok &= is_fine or (wait == 0 and not has_failed) or _is_job_that_ran(run)
            lines.append(redact(line))
            if has_failed:
                lines += [f"  | {redact(text)}" for text in logs.last_output(self.project, name, _LOG_LINES)]
        return Outcome(ok, lines, self.warnings + waiter.seen.trouble)

    def _describe(self, name: str, unit: UnitStatus | None, has_failed: bool) -> tuple[bool, str]:
        if unit is None:
            return True, f"{name}: removed"
        state, before = unit["state"], self.units.get(name)
        if has_failed:
            return False, f"{name}: failed: {unit['detail'] or 'it keeps exiting'}"
        if state == "running" and (not unit["detail"] or unit["loop"] or "agent" in unit):
            how = "already running" if before and before["pid"] == unit["pid"] else "running"
            return True, f"{name}: {how}" + (f" (PID {unit['pid']})" if unit["pid"] else "")
        is_fine = state == "done" or (not unit["wanted"] and state != "running")
        return is_fine or unit["reason"] == "elsewhere", summary(name, unit)

    def _replace_cramped_supervisor(self) -> None:
        """One that began under `ulimit` or `nice` cannot give more than it has. Its successor adopts all."""
        record, units = self.seen.record, self.plan["units"]
        if (
            not (record and self.seen.here and self.seen.state == "alive")
            or record["supervisor"]["foreground"]
        ):
            return
        theirs, own = conditions.of_process(record["supervisor"]["pid"]), conditions.of_process()
        for name in self.touched:
            wanted = name in units and units[name]["wanted"]
            needed = (
                self.plan["environments"][units[name]["environment"]].get("conditions") if wanted else None
            )
            if (
                theirs
                and own
                and needed
                and conditions.can_give(own, needed)
                and not conditions.can_give(theirs, needed)
            ):
                events.record(
                    self.project,
                    events.event(
                        "supervisor", f"the supervisor is replaced: its limits are tighter than {name}'s"
                    ),
                )
                launch.kill_supervisor(record)
                return

    def _hand_secrets(self) -> None:
        names = [name for name in self.touched if name in self.plan["units"]]
        secrets = apply.secrets_at_hand(self.plan, names)
        if secrets and self.seen.here and self.seen.life and self.seen.record:
            wakeup.hand_secrets(self.project, self.seen.life, self.seen.record, secrets)

    def _await_rewrite(self) -> None:
        """Wait until the supervisor has put back a plan that `git clean` took.

        Otherwise this change would start from an empty plan, and so stop all that runs.
        """
        record, deadline = self.seen.record, time.monotonic() + 5
        while self.seen.here and self.seen.state == "alive" and record and record["plan"]:
            if os.path.exists(plan_file(self.project)) or time.monotonic() > deadline:
                return
            wakeup.poke(record)
            time.sleep(0.02)


def _is_job_that_ran(run: Run | None) -> bool:
    """A job that has ended already still counts as started, which is all that the command asked for."""
    return run is not None and "attempt" in run and run["exit_code"] not in (None, 126, 127)
