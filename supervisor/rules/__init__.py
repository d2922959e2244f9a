"""Every decision of the supervisor, as pure functions of the plan, what was observed, and the time.

`reconcile` says what to do next, `endings` what an ended run becomes, `loops` how one that keeps restarting
is calmed, and `trees` who is who among its processes. This file has what they and the commands share.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Literal

    from relight.state.shapes import Entry, Plan, Spec
    from relight.supervisor.shapes import Job, Phase, Run, Why

#: A process stands behind these phases, and nobody has asked it to end.
ACTIVE = ("unless", "before", "forking", "starting", "running")
#: A service with no `ready` counts as started once it has lived this long.
SETTLE = 1.0
STOP_TIMEOUT = 10.0
#: A job that was running at this many restarts in a row may be what causes them.
MAX_RESUMES = 3
KILLED = (128 + 9, 128 + 15)
_FORK_TIMEOUT = 30.0
_IDLE_AFTER = 15.0
NO_REASON: Why = ("", "")


def has_processes(run: Run) -> bool:
    return run["phase"] in ACTIVE or run["phase"] == "stopping"


def is_idle(plan: Plan, runs: Mapping[str, Run], quiet_for: float) -> bool:
    """Whether the heartbeat may slow down, given the seconds since any process of the sandbox started.

    Not while others go by its pace: `[notify]` does, and so does a sandbox that waits for a job or for an
    exclusive service.
    """
    return (
        quiet_for > _IDLE_AFTER
        and not plan["settings"].get("notify")
        and not any(run["kind"] == "job" and has_processes(run) for run in runs.values())
        and not any(entry["spec"].get("exclusive") for entry in plan["units"].values())
    )


def is_outdated(entry: Entry, run: Run) -> bool:
    """Whether the run is of an earlier entry. An edit never ends or repeats a job: only a request does."""
    return run["request"] != entry["request"] or (
        run["digest"] != entry["digest"] and not run["kind"] == entry["spec"]["kind"] == "job"
    )


def job_start(entry: Entry, job: Job | None) -> Literal["start", "resume"] | None:
    """Which command a wanted job must run next; None if it has had its turn."""
    if job is None:
        return "start"
    if entry["spec"].get("agent"):
        # Its driver keeps the limits, and ends with 0 or 1. Any other end was done to it.
        if job["attempt"]["number"] < entry.get("attempt", 0):
            return "resume" if entry.get("from_checkpoint") else "start"
        return "resume" if job["state"] == "interrupted" or job["exit_code"] in KILLED else None
    can_resume = job["state"] == "interrupted" and "resume" in entry["spec"]
    if job["attempt"]["number"] < entry.get("attempt", 0):
        return "resume" if can_resume and entry.get("from_checkpoint") else "start"
    may_be_the_cause = job["cut_off"] and job["attempt"]["resumes"] >= MAX_RESUMES
    return "resume" if can_resume and not may_be_the_cause else None


def new_run(entry: Entry, previous: Run | None) -> Run:
    """A run that has not started yet, with the counts that carry over."""
    spec = entry["spec"]
    goes_on = previous is not None and not is_outdated(entry, previous)
    run: Run = {
        "kind": spec["kind"],
        "phase": "waiting",
        "digest": entry["digest"],
        "request": entry["request"],
        "pid": None,
        "ticks": 0,
        "since": None,
        "began": None,
        "deadline": None,
        "restarts": previous["restarts"] + (previous["began"] is not None) if previous else 0,
        "failures": previous["failures"] if previous and goes_on else 0,
        "sick": 0,
        "exit_code": previous["exit_code"] if previous and goes_on else None,
        "reason": "",
        "detail": "",
        "last_end": previous["detail"] if previous and previous["phase"] == "backoff" else "",
        "after": spec.get("after", []),
        "stop_signal": spec.get("stop_signal", "TERM"),
        "stop_timeout": spec.get("stop_timeout", STOP_TIMEOUT),
        "stop_group": spec.get("stop_group", True),
        "daemon": is_daemon(spec),
    }
    if spec.get("agent"):
        run["agent"] = "loop" if "resume" in spec else "client"
    if previous and goes_on and "loop" in previous:
        run["loop"] = previous["loop"]
    return run


def at_rest(run: Run) -> Run:
    resting = run.copy()
    resting["phase"], resting["pid"], resting["ticks"], resting["deadline"] = "stopped", None, 0, None
    resting["known"], resting["crashed"], resting["by_hand"] = [], False, False
    resting.pop("restart_at", None)
    return resting


def put_aside(run: Run) -> Run:
    """The run of a unit that is no longer wanted, whose next start is a first one."""
    resting = explain(at_rest(run), NO_REASON)
    resting["began"], resting["failures"] = None, 0
    resting.pop("loop", None)
    return resting


def explain(run: Run, why: Why) -> Run:
    run["reason"], run["detail"] = why
    return run


def next_phase(spec: Spec, finished: str = "") -> Phase:
    """A start goes through `unless`, `before` and the command, and a daemon's through its fork."""
    if "unless" in spec and not finished:
        return "unless"
    if "before" in spec and finished in ("", "unless"):
        return "before"
    if is_daemon(spec) and finished != "forking":
        return "forking"
    return "starting" if "ready" in spec else "running"


def is_daemon(spec: Spec) -> bool:
    return spec.get("daemon", False) or "pid_file" in spec


def time_to_start(spec: Spec) -> float:
    return spec["ready"]["timeout"] if "ready" in spec else _FORK_TIMEOUT


def needs_exit_code(spec: Spec) -> bool:
    return spec["kind"] != "service" or spec.get("restart", "always") != "always"
