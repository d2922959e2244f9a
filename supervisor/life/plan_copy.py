"""A copy of the plan on local storage, for the time from a `git clean` until the plan is written again."""

from __future__ import annotations

import os

from relight.state import locks, stored
from relight.state.plan import empty_plan, plan_file, save_plan
from relight.supervisor.life import identity, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.state.shapes import Plan
    from relight.supervisor.shapes import Life


def keep(project: Project, life: Life, plan: Plan) -> None:
    try:
        stored.save(records.local_file(project, life, "plan.json"), plan)
    except OSError:
        pass


def in_force(project: Project, life: Life) -> Plan:
    """For work in the background, which must not take a missing plan for one that wants nothing."""
    plan: Plan | None = stored.load(plan_file(project))
    return plan or stored.load_or_none(records.local_file(project, life, "plan.json")) or empty_plan()


def restore(project: Project, life: Life) -> None:
    """Write a missing plan again while anything runs, which would otherwise be stopped as removed."""
    if os.path.exists(plan_file(project)):
        return
    plan: Plan | None = stored.load_or_none(records.local_file(project, life, "plan.json"))
    if plan and identity.processes(project, life):
        with locks.Writing(project, "plan"):
            if not os.path.exists(plan_file(project)):
                save_plan(project, plan)
