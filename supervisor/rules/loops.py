"""A service that keeps restarting: when it counts as such, and how long its next start is held back."""

from __future__ import annotations

from relight.supervisor.rules import SETTLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.shapes import Loop, Run, Why

FIRST_BACKOFF = 0.1
MAX_BACKOFF = 30.0
STEADY_AFTER = 10.0
#: A slow loop is calmed down to one start in this time. One that is slower still needs no calming.
CALM_PERIOD = 60.0
_LONGEST_TURN = 3600.0
# By whether the ends are the service's own fault. Kills, clean exits and edits are often meant.
_NAMED_AT = {True: 3, False: 5}
_FREE_TURNS = {True: 1, False: 9}
_SOON_AFTER_START = 3.0


def backoff(failures: int) -> float:
    """No wait after a first death. Capped, or a night of crashes would delay the fix by hours."""
    return 0.0 if failures <= 1 else min(FIRST_BACKOFF * 2.0 ** min(failures - 2, 20), MAX_BACKOFF)


def turn(run: Run, why: Why, now: float, *, is_fault: bool) -> Loop:
    """The run's loop with one more restart in it, or a new one if the run has outlived that."""
    lived, earlier = now - (now if run["began"] is None else run["began"]), run.get("loop")
    if earlier and (earlier["reason"] == "watch") != (why[0] == "watch"):
        goes_on = False
    elif earlier and why[0] == "watch":
        # A person's edits come at odd times. A service's own writes come at once, or like clockwork.
        goes_on = lived < _SOON_AFTER_START or abs(lived - earlier["last"]) < max(1.0, lived / 10)
    else:
        goes_on = bool(earlier and lived < min(max(STEADY_AFTER, 2 * earlier["longest"]), _LONGEST_TURN))
    count, longest = (earlier["count"], earlier["longest"]) if earlier and goes_on else (0, 0.0)
    return {
        "count": count + 1,
        "longest": round(max(longest, lived), 1),
        "last": round(lived, 1),
        "reason": why[0],
        "cause": why[1],
        "is_fault": is_fault,
        "was_hurried": bool(earlier and goes_on and earlier["was_hurried"]),
    }


def pause(loop: Loop) -> float:
    turns = loop["count"] - _FREE_TURNS[loop["is_fault"]] + 1
    return max(0.0, min(backoff(turns), CALM_PERIOD - loop["last"]))


def present(run: Run, age: float) -> Loop | None:
    """The loop that the run is in, until it has lived clearly longer than any turn of it."""
    loop = run.get("loop")
    if loop is None or loop["count"] < _NAMED_AT[loop["is_fault"]]:
        return None
    is_between_turns = run["phase"] not in ("starting", "running") or "restart_at" in run
    return loop if is_between_turns or age < 2 * loop["longest"] + SETTLE else None


def is_outage(loop: Loop) -> bool:
    """Whether the service is of little use even at the moments when it runs."""
    return loop["is_fault"] and loop["longest"] < 2 * CALM_PERIOD


def in_words(loop: Loop) -> str:
    verb = "crashing" if loop["is_fault"] else "restarting"
    within = f"each within {max(loop['longest'], 0.1):g} s"
    return f"keeps {verb} ({loop['count']} times in a row, {within}): {loop['cause']}"


def after_change(run: Run, why: Why, now: float) -> Run | None:
    """The run after a file that it watches has changed; None if its next start is due anyway."""
    loop, changed = run.get("loop"), run.copy()
    if run["phase"] == "stopping" or "restart_at" in run:
        return None
    if run["pid"] is not None:
        changed["loop"] = turn(run, why, now, is_fault=False)
        changed["restart_at"] = now + pause(changed["loop"])
        return changed
    # A write that comes with a crash may be a fix. If that happens again, it is the service's own.
    if loop and now - (run["began"] or 0) < loop["last"] + 2:
        if loop["was_hurried"]:
            return None
        changed["loop"] = loop | {"was_hurried": True}
    changed["phase"], changed["deadline"] = "stopped", None
    return changed
