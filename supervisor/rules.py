"""The decisions of the reconcile loop: pure functions of the plan, what was observed, and the time."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Literal

    from relight.state.shapes import Entry, Plan
    from relight.supervisor.shapes import Job, Run

    Action = Literal["start", "resume", "wait", "stop", "fail", "kill", "late", "rest", "forget"]
    Decision = tuple[Action, str]  # and the reason, for the user

#: A process stands behind these phases, and nobody has asked it to end.
ACTIVE = ("unless", "before", "starting", "running")
#: A service with no `ready` counts as started once it has lived this long.
SETTLE = 1.0
STOP_TIMEOUT = 10.0
#: A job that was running at this many restarts in a row may be what causes them.
MAX_RESUMES = 3
FIRST_BACKOFF = 0.1
MAX_BACKOFF = 30.0
STEADY_AFTER = 10.0
# A kill from outside says little about the service's own health, so it is forgiven sooner.
STEADY_AFTER_IF_KILLED = 1.0
_KILLED = (None, 128 + 9, 128 + 15)
ELSEWHERE = "another sandbox"


class Observed:
    """All that the decisions may know besides the plan and the time."""

    def __init__(self, runs: dict[str, Run]) -> None:
        self.runs = runs
        self.jobs: dict[str, Job] = {}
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
            decision = ("kill", "it did not stop in time") if _is_past(run, now) else None
        elif name not in wanted:
            decision = _unwanted(run, name in units, name in still_needed)
        elif run and run["phase"] in ACTIVE:
            decision = _active(units[name], run, name in seen.yielded, now)
        else:
            decision = _idle(name, units, seen, now)
        if decision:
            decisions[name] = decision
    return decisions


def has_processes(run: Run) -> bool:
    return run["phase"] in ACTIVE or run["phase"] == "stopping"


def is_outdated(entry: Entry, run: Run) -> bool:
    """An edit never ends or repeats a job: only a request does."""
    return run["request"] != entry["request"] or (
        run["digest"] != entry["digest"] and not run["kind"] == entry["spec"]["kind"] == "job"
    )


def job_start(entry: Entry, job: Job | None) -> Action | None:
    """How a wanted job is owed a start, if it is."""
    if job is None:
        return "start"
    can_resume = job["state"] == "interrupted" and "resume" in entry["spec"]
    if job["attempt"]["number"] < entry.get("attempt", 0):
        return "resume" if can_resume and entry.get("from_checkpoint") else "start"
    may_be_the_cause = job["cut_off"] and job["attempt"]["resumes"] >= MAX_RESUMES
    return "resume" if can_resume and not may_be_the_cause else None


def new_run(entry: Entry, previous: Run | None) -> Run:
    """A run that has not started yet, with the counts that carry over."""
    spec = entry["spec"]
    goes_on = previous is not None and not is_outdated(entry, previous)
    return {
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
        "detail": "",
        "last_end": previous["detail"] if previous and previous["phase"] == "backoff" else "",
        "after": spec.get("after", []),
        "stop_signal": spec.get("stop_signal", "TERM"),
        "stop_timeout": spec.get("stop_timeout", STOP_TIMEOUT),
    }


def after_exit(entry: Entry | None, run: Run, code: int | None, now: float) -> Run:
    """The run once its processes have ended unasked. A code of None is unknown, and counts as a failure."""
    ended = at_rest(run)
    ended["exit_code"] = code
    policy = entry["spec"].get("restart", "always") if entry and run["kind"] == "service" else "never"
    if policy == "never" or (policy == "on-failure" and code == 0):
        ended["phase"] = "done" if code == 0 else "failed"
        return ended
    steady_after = STEADY_AFTER_IF_KILLED if code in _KILLED else STEADY_AFTER
    was_steady = run["began"] is not None and now - run["began"] >= steady_after
    ended["failures"] = 1 if was_steady else run["failures"] + 1
    ended["phase"], ended["deadline"] = "backoff", now + backoff(ended["failures"])
    return ended


def after_refusal(run: Run, reason: str, now: float) -> Run:
    """The run after it could not be started. A service is tried again: the cause may pass."""
    refused = at_rest(run)
    refused["phase"], refused["detail"], refused["failures"] = "failed", reason, run["failures"] + 1
    if run["kind"] == "service":
        refused["deadline"] = now + max(1.0, backoff(refused["failures"]))
    return refused


def at_rest(run: Run) -> Run:
    resting = run.copy()
    resting["phase"], resting["pid"], resting["ticks"], resting["deadline"] = "stopped", None, 0, None
    resting["known"], resting["crashed"], resting["by_hand"] = [], False, False
    return resting


def backoff(failures: int) -> float:
    """No wait after a first death. Capped, or a night of crashes would delay the fix by hours."""
    return 0.0 if failures <= 1 else min(FIRST_BACKOFF * 2.0 ** min(failures - 2, 20), MAX_BACKOFF)


def _unwanted(run: Run | None, in_plan: bool, still_needed: bool) -> Decision | None:
    if run is None:
        return None
    if run["phase"] in ACTIVE:
        return None if still_needed else ("stop", "asked to stop" if in_plan else "removed")
    if not in_plan:
        return "forget", ""
    is_step_done = run["kind"] == "step" and run["phase"] == "done"
    is_resting = run["phase"] == "stopped" and run["began"] is None
    return None if is_step_done or is_resting else ("rest", "")


def _active(entry: Entry, run: Run, yielded: bool, now: float) -> Decision | None:
    if is_outdated(entry, run):
        return "stop", "asked to restart" if run["request"] != entry["request"] else "it changed"
    if yielded:
        return "stop", f"{ELSEWHERE} runs it"
    health = entry["spec"].get("health")
    if health and run["sick"] >= health["failures"]:
        return "fail", f"failed {run['sick']} health checks"
    if run["phase"] == "starting" and _is_past(run, now):
        # Left running unless it has a health check: killed, a database in a long recovery never finishes.
        return "fail" if health else "late", f"not ready after {entry['spec']['ready']['timeout']:g} s"
    return None


def _idle(name: str, units: Mapping[str, Entry], seen: Observed, now: float) -> Decision | None:
    entry, run = units[name], seen.runs.get(name)
    is_due = run is None or run["phase"] in ("stopped", "waiting") or is_outdated(entry, run)
    action: Action | None = "start" if is_due or (run and _is_past(run, now)) else None
    if action and entry["spec"]["kind"] == "job":
        action = job_start(entry, seen.jobs.get(name))
    if action is None:
        return ("rest", "") if run and run["phase"] == "waiting" else None
    unmet = [needed for needed in entry["spec"].get("after", ()) if not _is_met(needed, units, seen)]
    if name in seen.elsewhere:
        unmet.append(f"the heartbeat of {ELSEWHERE} to stop")
    if seen.restoring:
        unmet.append("what was kept to be restored")
    if not unmet:
        return action, ""
    reason = "waits for " + ", ".join(unmet)
    is_told = run and run["phase"] == "waiting" and run["detail"] == reason and not is_outdated(entry, run)
    return None if is_told else ("wait", reason)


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
