"""What an ended run becomes, when it is tried again, and the words for it."""

from __future__ import annotations

import signal

from relight.supervisor.rules import NO_REASON, at_rest, explain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.shapes import Entry
    from relight.supervisor.shapes import Job, Run, Why

    #: The run, and the kind and text of the event that tells of it, if any does.
    Ending = tuple[Run, tuple[str, str] | None]

FIRST_BACKOFF = 0.1
MAX_BACKOFF = 30.0
STEADY_AFTER = 10.0
# A kill from outside says little about the service's own health, so it is forgiven sooner.
STEADY_AFTER_IF_KILLED = 1.0
_KILLED = (None, 128 + 9, 128 + 15)
_STRAYS_GRACE = 2.0
# When a sandbox goes down, a job may die a moment before the supervisor. That is no failure of the job.
_SHUTDOWN_MOMENT = 0.5


def exit_reason(run: Run, code: int | None) -> Why:
    subject = "its `before` command " if run["phase"] == "before" else ""
    if code is None:
        return "exited", f"{subject}ended"
    if code - 128 in set(signal.Signals):
        return "killed", f"{subject}was killed by {signal.Signals(code - 128).name}"
    hints = {126: " (not executable)", 127: " (command not found)"}
    return "exited", f"{subject}exited with code {code}{hints.get(code, '')}"


def time_to_stop(run: Run, *, is_alive: bool) -> float:
    """How long until SIGKILL. What a dead leader left behind must not delay the restart for long."""
    return run["stop_timeout"] if is_alive else min(run["stop_timeout"], _STRAYS_GRACE)


def time_to_judge(run: Run) -> float:
    """How long after a witnessed exit the run may be closed."""
    return _SHUTDOWN_MOMENT if run["kind"] == "job" and (run["exit_code"] or 0) > 128 else 0.0


def of_stopped(name: str, run: Run) -> Ending:
    return explain(at_rest(run), NO_REASON), ("stopped", f"{name} stopped: {run['detail']}")


def of_crashed(entry: Entry | None, run: Run, now: float, *, left_processes: bool = False) -> Run:
    """The run once its processes have ended unasked. An unknown exit code counts as a failure."""
    ended, code = at_rest(run), run["exit_code"]
    policy = entry["spec"].get("restart", "always") if entry and run["kind"] == "service" else "never"
    if policy == "never" or (policy == "on-failure" and code == 0):
        ended["phase"] = "done" if code == 0 else "failed"
    else:
        steady_after = STEADY_AFTER_IF_KILLED if code in _KILLED else STEADY_AFTER
        was_steady = run["began"] is not None and now - run["began"] >= steady_after
        ended["failures"] = 1 if was_steady else run["failures"] + 1
        ended["phase"], ended["deadline"] = "backoff", now + backoff(ended["failures"])
    if code == 0 and left_processes and run["kind"] == "service":
        ended["detail"] += " and left processes behind, which were stopped; run it in the foreground"
    elif code == 0 and ended["failures"] > 1:
        ended["detail"] += "; if it is meant to end, make it a --job or a --step"
    return ended


def needs_a_cause(ended: Run) -> bool:
    """Whether a crash is lasting enough to search the log for its cause."""
    return ended["exit_code"] != 0 and (ended["failures"] > 1 or ended["phase"] == "failed")


def crash_event(name: str, ended: Run, now: float) -> tuple[str, str]:
    pause = round((ended["deadline"] or now) - now, 1)
    again = f"; next start in {pause:g} s" if pause else "; started again"
    return "exited", f"{name} {ended['detail']}" + (again if ended["phase"] == "backoff" else "")


def of_step(name: str, run: Run, why: Why) -> Ending:
    ended, code = at_rest(run), run["exit_code"]
    if run["phase"] == "unless" and code != 0:
        return ended, None
    ended["phase"] = "done" if code == 0 else "failed"
    if code != 0:
        return explain(ended, why), ("failed", f"step {name} {why[1]}")
    explain(ended, ("skipped", "skipped: its `unless` passed") if run["phase"] == "unless" else NO_REASON)
    return ended, ("ready", f"step {name} {ended['detail'] or 'is done'}")


def of_refused(name: str, run: Run, cause: str, now: float) -> Ending:
    """The run after it could not be started. A service is tried again, since the cause may pass."""
    refused = explain(at_rest(run), ("cannot-start", cause))
    refused.pop("attempt", None)
    refused["phase"], refused["failures"] = "failed", run["failures"] + 1
    if run["kind"] == "service":
        refused["deadline"] = now + max(1.0, backoff(refused["failures"]))
    return refused, ("failed", f"{name} cannot start: {cause}") if run["failures"] < 2 else None


def job_result(run: Run, job: Job) -> Job:
    """The attempt, with what the supervisor saw of its end where the wrapper recorded nothing."""
    result = job.copy()
    if job["cut_off"] and (run["exit_code"] is not None or not run.get("crashed")):
        result["exit_code"], result["cut_off"] = run["exit_code"] if run.get("crashed") else None, False
    code = result["exit_code"]
    result["state"] = "interrupted" if code is None else "done" if code == 0 else "failed"
    return result


def of_job(name: str, run: Run, result: Job) -> Ending:
    ended, code = at_rest(run), result["exit_code"]
    ended["exit_code"] = code
    explain(ended, exit_reason(run, code) if code else NO_REASON)
    if code is not None:
        ended["phase"] = "done" if code == 0 else "failed"
        return ended, (ended["phase"], f"job {name} {ended['detail'] or 'is done'}")
    if run.get("crashed"):
        return ended, ("interrupted", f"job {name} was cut off")
    return ended, ("stopped", f"job {name} stopped: {run['detail']}")


def backoff(failures: int) -> float:
    """No wait after a first death. Capped, or a night of crashes would delay the fix by hours."""
    return 0.0 if failures <= 1 else min(FIRST_BACKOFF * 2.0 ** min(failures - 2, 20), MAX_BACKOFF)
