"""What to do next with each unit: at any moment, when a process ends, and when a new supervisor finds it."""

from __future__ import annotations

from relight.supervisor.rules import (
    ACTIVE,
    NO_REASON,
    endings,
    explain,
    has_processes,
    is_outdated,
    job_start,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Literal

    from relight.state.shapes import Entry, Plan, Spec
    from relight.supervisor.shapes import Job, Run, Why

    Action = Literal[
        "start",
        "resume",  # a job, by its `resume` command
        "wait",
        "advance",  # from `unless` or `before` to the next stage
        "seek",  # the daemon that a process left as it ended
        "adopt",
        "clear",  # stop what a finished job left running
        "stop",
        "crash",  # stop what is left of a run that nobody asked to end
        "fail",  # the same, for one that is alive but unhealthy
        "kill",
        "late",
        "close",  # a step that has ended
        "rest",
        "forget",
    ]
    Decision = tuple[Action, Why]

_CHANGED: Why = ("changed", "it changed")
#: What a unit waits for, in its detail, until the restore is over.


class Observed:
    """All that the decisions may know besides the plan and the time."""

    def __init__(self, runs: dict[str, Run], jobs: dict[str, Job]) -> None:
        self.runs, self.jobs = runs, jobs
        #: Units that another sandbox may be running, or has the first right to.
        self.elsewhere: set[str] = set()
        #: Exclusive services that an older live sandbox does run.
        self.yielded: set[str] = set()
        #: Installs and data folders are being put back, and any unit may need them.
        self.restoring = False


def decide(plan: Plan, seen: Observed, now: float) -> dict[str, Decision]:
    """What to do next, by unit. Once it has all been done, asking again gives nothing."""
    units, runs = plan["units"], seen.runs
    wanted = {name for name, entry in units.items() if plan["active"] and entry["wanted"]}
    # Stop in reverse order: what a leaving unit needs stays until that unit has gone.
    still_needed = {
        needed
        for name, run in runs.items()
        if name not in wanted and has_processes(run)
        for needed in run["after"]
    }
    decisions = {}
    for name in units | runs:
        run = runs.get(name)
        decision: Decision | None
        if run and run["phase"] == "stopping":
            decision = ("kill", ("late", "it did not stop in time")) if _is_past(run, now) else None
        elif run and run.get("left") and (name not in wanted or _idle(name, units, seen, now)):
            decision = "clear", ("asked", "asked to run again" if name in wanted else "asked to stop")
        elif name not in wanted:
            decision = _unwanted(run, name in units, name in still_needed)
        elif run and run["phase"] in ACTIVE:
            decision = _active(units[name], run, name in seen.yielded, now)
        else:
            decision = _idle(name, units, seen, now)
        if decision:
            decisions[name] = decision
    return decisions


def after_exit(entry: Entry | None, run: Run, code: int | None) -> Decision:
    """What to do when an active run's process has ended. A code of None is unknown."""
    phase = run["phase"]
    goes_on = entry is not None and entry["wanted"] and not is_outdated(entry, run)
    if code is None and (phase in ("unless", "before") or run["kind"] == "step"):
        return "stop", ("lost", "its result was lost, so it starts over")
    if run.get("daemon") and phase != "before" and (code == 0 or (code is None and phase == "forking")):
        return "seek", NO_REASON
    if goes_on and (phase, code == 0) in (("unless", False), ("before", True)):
        return "advance", NO_REASON
    if phase == "before" and code == 0:
        return "stop", _CHANGED
    # What a step leaves running is what it was for: a mount, an agent, a daemon.
    return "close" if run["kind"] == "step" else "crash", endings.exit_reason(run, code)


def without_daemon(spec: Spec | None, run: Run, *, has_members: bool) -> Decision | None:
    """What to do when a search found no main process; None to search again."""
    if run["phase"] != "forking":
        return "crash", endings.exit_reason(run, 0)
    if spec and has_members and "pid_file" in spec:
        return None  # Many daemons write it only after their command has returned.
    if has_members:
        return "crash", ("no-daemon", "left several processes that cannot be told apart; give it a pid_file")
    hint = "if it was running already, stop it or use `relight adopt`"
    return "crash", ("no-daemon", f"returned and left nothing running; {hint}")


def after_probe(run: Run, passed: bool) -> Run | None:
    """The run with a probe's result taken in; None if that changes nothing."""
    probed = run.copy()
    if run["phase"] == "starting" and passed:
        probed["phase"], probed["deadline"] = "running", None
    elif run["phase"] == "running" and (run["sick"] or not passed):
        probed["sick"] = 0 if passed else run["sick"] + 1
    else:
        return None
    return explain(probed, NO_REASON if passed else ("unhealthy", "its health check fails"))


def on_recovery(
    entry: Entry | None, run: Run, *, is_alive: bool, has_members: bool, code: int | None
) -> Decision | None:
    """What a new supervisor does with a run of the last one. `code` is what its wrapper wrote, if any."""
    if run["phase"] == "stopping":
        return "crash" if run.get("crashed") else "stop", (run.get("reason", ""), run["detail"])
    if run["phase"] not in ACTIVE:
        may_leave_some = "left" in run or (run["kind"] == "step" and run["phase"] in ("done", "failed"))
        return (
            ("stop", ("lost", "it was started but never recorded"))
            if has_members and not may_leave_some
            else None
        )
    if is_alive:
        return "adopt", NO_REASON
    if run["pid"] is None and code is None and not (run["phase"] == "forking" and run["ticks"]):
        return "crash" if "attempt" in run else "stop", ("lost", "it was cut off as it started")
    return after_exit(entry, run, code)


def _unwanted(run: Run | None, in_plan: bool, still_needed: bool) -> Decision | None:
    if run is None:
        return None
    if run["phase"] in ACTIVE:
        return None if still_needed else ("stop", ("asked", "asked to stop" if in_plan else "removed"))
    if not in_plan:
        return "forget", NO_REASON
    is_step_done = run["kind"] == "step" and run["phase"] == "done"
    is_resting = run["phase"] == "stopped" and run["began"] is None
    return None if is_step_done or is_resting else ("rest", NO_REASON)


def _active(entry: Entry, run: Run, yielded: bool, now: float) -> Decision | None:
    if is_outdated(entry, run):
        return "stop", ("asked", "asked to restart") if run["request"] != entry["request"] else _CHANGED
    if yielded:
        return "stop", ("elsewhere", "another sandbox runs it")
    if now >= run.get("restart_at", now + 1):
        return "stop", ("watch", run["loop"]["cause"])
    if run["phase"] == "forking" and _is_past(run, now):
        if run["pid"] is None:
            return "fail", ("no-daemon", f"did not write its PID to {entry['spec'].get('pid_file')}")
        return "late", ("late", "still in its command; one that stays in the foreground is no `daemon`")
    health = entry["spec"].get("health")
    if health and run["sick"] >= health["failures"]:
        return "fail", ("unhealthy", f"failed {run['sick']} health checks")
    if run["phase"] == "starting" and _is_past(run, now):
        # Left running unless it has a health check: killed, a database in a long recovery never finishes.
        timeout = entry["spec"]["ready"]["timeout"]
        return "fail" if health else "late", ("late", f"not ready after {timeout:g} s")
    return None


def _idle(name: str, units: Mapping[str, Entry], seen: Observed, now: float) -> Decision | None:
    entry, run = units[name], seen.runs.get(name)
    is_due = run is None or run["phase"] in ("stopped", "waiting") or is_outdated(entry, run)
    action: Action | None = "start" if is_due or (run and _is_past(run, now)) else None
    if action and entry["spec"]["kind"] == "job":
        action = job_start(entry, seen.jobs.get(name))
    if action is None:
        return ("rest", NO_REASON) if run and run["phase"] == "waiting" else None
    unmet = [needed for needed in entry["spec"].get("after", ()) if not _is_met(needed, units, seen)]
    if name in seen.elsewhere:
        unmet.append("the heartbeat of another sandbox to stop")
    if seen.restoring:
        unmet.append("what was kept to be restored")
    if not unmet:
        return action, NO_REASON
    detail = "waits for " + ", ".join(unmet)
    why: Why = ("elsewhere" if name in seen.elsewhere else "restore" if seen.restoring else "after", detail)
    is_told = run and run["phase"] == "waiting" and (run.get("reason"), run["detail"]) == why
    return None if run and is_told and not is_outdated(entry, run) else ("wait", why)


def _is_met(name: str, units: Mapping[str, Entry], seen: Observed) -> bool:
    entry, run = units.get(name), seen.runs.get(name)
    if entry is None:
        return False
    if entry["spec"]["kind"] == "job":
        job = seen.jobs.get(name)
        return job is not None and job["state"] == "done" and not (entry["wanted"] and job_start(entry, job))
    if run is None or is_outdated(entry, run):
        return False
    return run["phase"] == "done" or (
        run["phase"] == "running" and run["kind"] == "service" and entry["wanted"]
    )


def _is_past(run: Run, now: float) -> bool:
    return run["deadline"] is not None and now >= run["deadline"]
