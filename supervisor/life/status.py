"""What runs, and what should but does not. Reads files and changes nothing."""

from __future__ import annotations

import time

from relight.state.config import current_config
from relight.state.errors import Damaged
from relight.state.plan import empty_plan, load_plan
from relight.supervisor import rules
from relight.supervisor.host import proc
from relight.supervisor.life import findings, jobs, keep_state, unmanaged, view
from relight.supervisor.rules import loops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.state.shapes import Entry, Plan
    from relight.supervisor.shapes import (
        Job,
        LifeStatus,
        Loop,
        Run,
        Status,
        SupervisorStatus,
        UnitStatus,
        Why,
    )

_HOPELESS_AFTER = 5  # quick deaths in a row; it is still tried again


def read_status(project: Project) -> Status:
    seen, damage = view.look(project), None
    try:
        plan = load_plan(project)
    except Damaged as error:
        plan, damage = empty_plan(), str(error)
        seen.trouble.append(damage)
    status = report(project, plan, seen)
    findings.judge(status, plan=damage, config=current_config(project, remember=False)[1])
    if seen.here and seen.life and not seen.is_watched:
        status["unmanaged"] = unmanaged.running(project, seen.life, seen.runs, afresh=True)
    return status


def summary(name: str, unit: UnitStatus) -> str:
    return f"{name}: {unit['state']}" + (f": {unit['detail']}" if unit["detail"] else "")


def report(project: Project, plan: Plan, seen: view.View, *, brief: bool = False) -> Status:
    """`brief` leaves out what only the mount knows: other sandboxes, and the attempts of jobs."""
    supervisor, others = _supervisor(seen), [] if brief else view.others(project, seen)
    is_unresumed = seen.record is None and not seen.is_watched and plan["active"]
    if is_unresumed and seen.life and seen.life["restart"]:
        supervisor["state"] = "orphan"  # The life has been noticed, but nothing was resumed.
    status: Status = {
        "supervisor": supervisor,
        "life": _life(seen),
        "services": _units(plan, seen, "service"),
        "steps": _units(plan, seen, "step"),
        "jobs": _units(plan, seen, "job"),
        "unmanaged": unmanaged.running(project, seen.life, seen.runs, afresh=False)
        if seen.here and seen.life and not brief
        else [],
        "others": [
            {
                "life": _life(other),
                "supervisor": _supervisor(other),
                "services": _units(plan, other, "service"),
            }
            for other in others
        ],
        "findings": [],
        "keep": {"state": keep_state.state(project, plan, seen.life, here=seen.here)},
        "broken": {},
        "verdict": {"level": "idle", "headline": ""},
    }
    for name, unit in () if brief else status["jobs"].items():
        job = jobs.latest(project, name)
        # Its lock cannot be seen from another kernel.
        if job and job["cut_off"] and any(_is_attempt(other.runs.get(name), job) for other in others):
            job["state"] = "running"
        _add_attempt(unit, plan["units"].get(name), job, seen, seen.runs.get(name))
        if name in plan["units"] and plan["units"][name]["spec"].get("agent"):
            from relight.supervisor.life import agents

            agents.add_to(unit, project, name, plan["units"][name], job)
    findings.judge(status)
    return status


def _is_attempt(run: Run | None, job: Job) -> bool:
    return run is not None and rules.has_processes(run) and run.get("attempt") == job["attempt"]["number"]


def _supervisor(seen: view.View) -> SupervisorStatus:
    return {
        "state": seen.state,
        "pid": seen.record["supervisor"]["pid"] if seen.record and seen.is_watched else None,
        "heartbeat_age": None if seen.heartbeat_age is None else round(seen.heartbeat_age, 2),
        "trouble": seen.trouble,
    }


def _life(seen: view.View) -> LifeStatus:
    life = seen.life
    return {
        "number": life["number"] if life else 0,
        "boot_id": life["fingerprint"]["boot_id"] if life else None,
        "started": life["started"] if life else None,
        "here": seen.here,
    }


def _units(plan: Plan, seen: view.View, kind: str) -> dict[str, UnitStatus]:
    runs = seen.runs
    wanted = {
        name: plan["active"] and entry["wanted"]
        for name, entry in plan["units"].items()
        if entry["spec"]["kind"] == kind
    }
    for name, run in runs.items():
        if run["kind"] == kind and name not in plan["units"] and rules.has_processes(run):
            wanted[name] = False
    after = {name: entry["spec"].get("after", []) for name, entry in plan["units"].items()}
    return {name: _unit(runs.get(name), wanted[name], after.get(name, []), seen) for name in wanted}


def _unit(run: Run | None, wanted: bool, after: list[str], seen: view.View) -> UnitStatus:
    state = _state(run, wanted, seen)
    has_pid = state in ("starting", "running", "unhealthy")
    is_over = run is not None and run["kind"] == "service" and run["phase"] == "done"
    reason, detail = _why(run) if run and state != "orphan" else rules.NO_REASON
    loop = _loop(run) if run and wanted and state not in ("orphan", "stopped", "waiting") else None
    if loop and reason != "cannot-start":
        reason, detail = "restarting", loops.in_words(loop)
    return {
        "state": state,
        "wanted": wanted and not is_over,
        "pid": run["pid"] if run and has_pid else None,
        "restarts": run["restarts"] if run else 0,
        "failures": run["failures"] if run else 0,
        "since": run["since"] if run else None,
        "exit_code": run["exit_code"] if run else None,
        "reason": reason,
        "detail": detail,
        "loop": loop if reason == "restarting" else None,
        "after": after,
    }


def _state(run: Run | None, wanted: bool, seen: view.View) -> str:
    phase = run["phase"] if run else "stopped"
    if run and rules.has_processes(run):
        if not seen.is_watched and not (seen.here and proc.is_alive(run["pid"], run["ticks"])):
            return "orphan" if wanted else "stopped"
        return _live_state(run)
    if run and phase == "done" and (seen.is_watched or seen.here or run["kind"] == "service"):
        return "stopped" if run["kind"] == "service" else "done"
    if not wanted:
        return "stopped"
    if not seen.is_watched and not (phase == "failed" and seen.here):
        return "stopped" if seen.state == "stopped" and seen.record else "orphan"
    if run and phase == "backoff":
        return "failed" if run["failures"] >= _HOPELESS_AFTER or run["exit_code"] in (126, 127) else "backoff"
    return "failed" if phase == "failed" else "waiting"


def _live_state(run: Run) -> str:
    if run["kind"] != "service":
        return "running"
    if run["phase"] == "stopping":
        return "backoff" if run.get("crashed") else "running"
    if _is_on_trial(run):
        return "starting"
    if run["phase"] == "running":
        loop = _loop(run)
        return "unhealthy" if run["sick"] or (loop and loops.is_outage(loop)) else "running"
    return "unhealthy" if run.get("reason") == "late" else "starting"


def _loop(run: Run) -> Loop | None:
    return loops.present(run, abs(time.time() - (run["since"] or 0)))


def _is_on_trial(run: Run) -> bool:
    """Whether this start follows quick deaths, and is too young to count as a success."""
    is_new = abs(time.time() - (run["since"] or 0)) < rules.SETTLE
    return run["failures"] > 1 and run["phase"] in ("starting", "running") and is_new


def _why(run: Run) -> Why:
    if _is_on_trial(run):
        return "exited", run["last_end"]
    if run["phase"] in ("unless", "before"):
        return "", f"runs its `{run['phase']}` command"
    return run.get("reason", ""), ("stopping: " if run["phase"] == "stopping" else "") + run["detail"]


def _add_attempt(
    unit: UnitStatus, entry: Entry | None, job: Job | None, seen: view.View, run: Run | None
) -> None:
    """A job's state spans lives, so its last attempt has the say unless this life knows better."""
    if job is None or job["attempt"]["number"] < (entry.get("attempt", 0) if entry and unit["wanted"] else 0):
        if unit["state"] in ("orphan", "done"):
            unit["state"] = "waiting"
        return
    attempt = job["attempt"]
    is_this_run = run is not None and run.get("attempt") == attempt["number"]
    unit["restarts"] = attempt["resumes"]
    if job["cut_off"] and (
        unit["state"] == "running" or (is_this_run and unit["state"] in ("done", "failed"))
    ):
        return
    if is_this_run and seen.is_watched and unit["state"] == "running":
        return  # Its command has ended, but the result waits for what becomes of the rest of its tree.
    if unit["state"] == "failed" and not is_this_run:
        return  # Its resume could not start.
    is_being_started = (
        seen.is_watched and seen.life and attempt["life"] == seen.life["number"] and not is_this_run
    )
    is_fresh = job["cut_off"] and is_being_started and abs(time.time() - attempt["started"]) < 1
    unit["state"] = "running" if is_fresh else job["state"]
    unit["pid"], unit["exit_code"], unit["since"] = None, job["exit_code"], job["ended"] or attempt["started"]
    if job["state"] == "running":
        unit["reason"], unit["detail"] = "elsewhere", f"in life {attempt['life']}"
    elif job["state"] == "done" and not is_this_run:
        unit["reason"], unit["detail"] = rules.NO_REASON
    elif entry and entry["spec"].get("agent"):
        if job["exit_code"] in rules.KILLED:
            unit["state"] = "interrupted"
    elif job["state"] == "interrupted" and job["cut_off"] and attempt["resumes"] >= rules.MAX_RESUMES:
        unit["reason"] = "too-many-resumes"
        unit["detail"] = f"cut off again after {attempt['resumes']} resumes, so it may be the cause"
