"""Keeping the copies of the plan and of the jobs' results current, for when .relight/ loses them."""

from __future__ import annotations

import time

from relight.state.errors import RelightError
from relight.supervisor.life import jobs, plan_copy
from relight.supervisor.life.job_memory import JobMemory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.daemon.runner import Runner

_SECONDS_AT_A_TIME = 0.1  # Many jobs on a slow mount must not hold up the loop.


class SecondRecords:
    def __init__(self, footing: Footing, runner: Runner) -> None:
        self._footing, self._runner = footing, runner
        self._plan_id = ""
        #: By job: the attempt that was last looked at, and whether its end was unknown.
        self._jobs: dict[str, tuple[int, bool]] = {}

    def start_over(self) -> None:
        self._plan_id, self._jobs = "", {}

    def update(self, seconds: float = _SECONDS_AT_A_TIME) -> None:
        project, plan = self._footing.project, self._runner.plan
        if plan["id"] != self._plan_id:
            self._plan_id = plan["id"]
            plan_copy.keep(project, self._footing.life, plan)
        states = {
            name: (job["attempt"]["number"], job["cut_off"]) for name, job in self._runner.seen.jobs.items()
        }
        changed = [name for name in states if name in plan["units"] and states[name] != self._jobs.get(name)]
        if not changed or not self._footing.has_mount():
            return
        if not self._footing.has_plan():
            # .relight/ is being cleaned away. An end cannot wait for its repair: a restart may come first.
            changed = [
                name for name in changed if self._runner.seen.jobs[name]["state"] in ("done", "failed")
            ]
        deadline = time.monotonic() + seconds
        try:
            memory = JobMemory(project)
            for name in reversed(changed):
                self._update_job(memory, name)
                self._jobs[name] = states[name]
                if time.monotonic() > deadline:
                    return
        except (OSError, RelightError):
            return  # The heartbeat names what is wrong with the mount, and this is tried again.

    def _update_job(self, memory: JobMemory, name: str) -> None:
        job = self._runner.seen.jobs[name]
        if job["state"] == "interrupted" and jobs.restore(self._footing.project, name, memory):
            self._runner.endings.reread_job(name)
            self._runner.hurry()
        else:
            memory.remember(name, job)
