"""What an ended run becomes, when it is tried again, and the words for it."""

from __future__ import annotations

import signal

from relight.supervisor.rules import KILLED, NO_REASON, at_rest, explain, loops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.shapes import Entry
    from relight.supervisor.shapes import Job, Run, Why

    #: The run, and the kind and text of the event that tells of it, if any does.
    Ending = tuple[Run, tuple[str, str] | None]

# A kill from outside says little about the service's own health, so it is forgiven sooner.
STEADY_AFTER_IF_KILLED = 1.0
_STRAYS_GRACE = 2.0
# When a sandbox goes down, a job may die a moment before the supervisor. That is no failure of the job.
_SHUTDOWN_MOMENT = 0.5
_DAEMONIZED = (
    " and left processes behind, which were stopped; "
    "set daemon = true (`relight run --daemon`), or run it in the foreground"
)


class Leftovers:
    """What was still there when a run's leader had gone, in words."""

    def __init__(self) -> None:
        self.stopped = self.spared = ""
        self.was_detached = False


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


def time_to_finish(run: Run) -> float:
    """How long what a job left behind may go on unsignalled: a `tee` flushes, a `nohup` takes hold."""
    has_exited = "attempt" in run and run.get("crashed") and run["exit_code"] in range(128)
    return _STRAYS_GRACE if has_exited else 0.0


def of_stopped(name: str, run: Run, left: Leftovers) -> Ending:
    ended = explain(at_rest(run), NO_REASON)
    if "left" not in run:
        return ended, ("stopped", f"{name} stopped: {run['detail']}")
    text = f"what job {name} had left running was stopped, as it was {run['detail']}: {left.stopped}"
    return ended, ("stopped", text) if left.stopped else None


def of_crashed(entry: Entry | None, run: Run, now: float, left: Leftovers) -> Run:
    """The run once its processes have ended unasked. An unknown exit code counts as a failure."""
    ended, code, reason = at_rest(run), run["exit_code"], run.get("reason", "")
    policy = entry["spec"].get("restart", "always") if entry and run["kind"] == "service" else "never"
    lived = now - (now if run["began"] is None else run["began"])
    if code == 0 and left.stopped and run["kind"] == "service" and not run.get("daemon"):
        explain(ended, ("daemonized", run["detail"] + _DAEMONIZED))
        if left.was_detached and lived < loops.CALM_PERIOD:
            ended["phase"] = "failed"  # Another try would only start and stop a database again.
            return ended
    if policy == "never" or (policy == "on-failure" and code == 0):
        ended["phase"] = "done" if code == 0 else "failed"
        return ended
    was_killed = code in (None, *KILLED) and reason in ("exited", "killed")
    is_steady = lived >= (STEADY_AFTER_IF_KILLED if was_killed else loops.STEADY_AFTER)
    ended["failures"] = 1 if is_steady else run["failures"] + 1
    if code == 0 and ended["failures"] > 1 and not left.stopped and not run.get("daemon"):
        ended["detail"] += "; if it is meant to end, make it a --job or a --step"
    why = ended.get("reason", ""), ended["detail"]
    ended["loop"] = loops.turn(run, why, now, is_fault=not is_steady or not (was_killed or code == 0))
    pause = max(loops.backoff(ended["failures"]), loops.pause(ended["loop"]))
    ended["phase"], ended["deadline"] = "backoff", now + pause
    return ended


def needs_a_cause(ended: Run) -> bool:
    """Whether a crash is lasting enough to search the log for its cause."""
    return ended["exit_code"] != 0 and (ended["failures"] > 1 or ended["phase"] == "failed")


def crash_event(name: str, ended: Run, now: float, left: Leftovers) -> tuple[str, str]:
    pause = round((ended["deadline"] or now) - now, 1)
    again = f"; next start in {pause:g} s" if pause else "; started again"
    text = f"{name} {ended['detail']}" + (again if ended["phase"] == "backoff" else "")
    return "exited", text + (f". Stopped with it: {left.stopped}" if left.stopped else "")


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
        refused["deadline"] = now + max(1.0, loops.backoff(refused["failures"]))
    return refused, ("failed", f"{name} cannot start: {cause}") if run["failures"] < 2 else None


def job_result(run: Run, job: Job) -> Job:
    """The attempt, with what the supervisor saw of its end where the wrapper recorded nothing."""
    result = job.copy()
    if job["cut_off"] and (run["exit_code"] is not None or not run.get("crashed")):
        result["exit_code"], result["cut_off"] = run["exit_code"] if run.get("crashed") else None, False
    code = result["exit_code"]
    result["state"] = "interrupted" if code is None else "done" if code == 0 else "failed"
    return result


def of_agent(name: str, ending: Ending, last_words: str) -> Ending:
    """A job's ending, for one that is an agent. `last_words` is "" unless its driver came to an end."""
    ended, event = ending
    if ended["exit_code"] in KILLED:
        text = f"agent {name} {ended['detail']}, and will resume"
        return explain(at_rest(ended), NO_REASON), ("interrupted", text)
    return ended, (event[0], f"agent {name} {last_words}") if event and last_words else event


def of_job(name: str, run: Run, result: Job, left: Leftovers) -> Ending:
    ended, code = at_rest(run), result["exit_code"]
    ended["exit_code"] = code
    notes = (
        [f"cut off {left.stopped}, which it did not wait for"] if left.stopped and code is not None else []
    )
    if left.spared:
        ended["left"] = True
        notes.append(f"left {left.spared} running")
    if code is None:
        kind, text = (
            ("interrupted", "was cut off") if run.get("crashed") else ("stopped", f"stopped: {run['detail']}")
        )
        return explain(ended, NO_REASON), (kind, "; ".join([f"job {name} {text}", *notes]))
    reason, text = exit_reason(run, code)
    ended["phase"] = "failed" if code else "done"
    explain(
        ended,
        (reason, "; ".join([text, *notes])) if code else ("leftovers" if notes else "", "; ".join(notes)),
    )
    return ended, (ended["phase"], "; ".join([f"job {name} {text if code else 'is done'}", *notes]))
