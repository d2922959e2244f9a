"""`wait`: until a job or step has ended, or a service is ready."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from relight.state.plan import load_plan
from relight.state.project import Project
from relight.supervisor import apply, jobs, resume, rules

if TYPE_CHECKING:
    from relight.supervisor.reports import UnitStatus
    from relight.supervisor.waiting import Progress


def wait_for(
    project: Project, name: str, timeout: float | None, progress: Progress | None = None
) -> tuple[UnitStatus, bool]:
    """The unit, and whether it got there. Returns early if it never will unasked."""
    apply.refuse_unknown([name], load_plan(project)["units"])
    began = time.monotonic()
    while True:
        status = resume.ensure(project, wait=0)["status"]
        units = apply.unit_statuses(status)
        apply.refuse_unknown([name], units)
        unit, waited = units[name], time.monotonic() - began
        if name in status["services"]:
            goes_on = unit["state"] in ("waiting", "starting", "backoff")
        else:
            goes_on = unit["state"] in ("waiting", "running") or _will_resume(project, name, unit)
        is_watched = status["supervisor"]["state"] == "alive" or unit["state"] == "running"
        if not (goes_on and is_watched) or (timeout is not None and waited >= timeout):
            return unit, unit["state"] == ("running" if name in status["services"] else "done")
        if progress:
            progress([name])
        time.sleep(min(0.02 + waited / 20, 0.5))


def _will_resume(project: Project, name: str, unit: UnitStatus) -> bool:
    entry = load_plan(project)["units"].get(name)
    if unit["state"] != "interrupted" or not unit["wanted"] or entry is None:
        return False
    return rules.job_start(entry, jobs.latest(project, name)) is not None
