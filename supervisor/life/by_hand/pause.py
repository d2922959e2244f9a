"""Stopping the servers that use a folder while it is moved, and starting them again."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from relight.state.errors import RelightError
from relight.state.project import Project
from relight.supervisor.host import activity, mounts, proc
from relight.supervisor.life import unmanaged, view
from relight.supervisor.life.by_hand import advice, returns, revive
from relight.supervisor.shapes import Life

if TYPE_CHECKING:
    from relight.supervisor.life.by_hand.shapes import Return, Sighting

_PATIENCE = 60.0
#: After SIGTERM it would wait for its clients to leave.
_STOP_SIGNALS = {"postgres": signal.SIGINT}


@contextmanager
def paused(project: Project, life: Life, path: str) -> Iterator[None]:
    """Only servers that can be started again are stopped, and none is killed: it may be saving."""
    runs, tracker = view.from_inside(project, life).runs, unmanaged.Tracker(project, life)
    tracker.settle(runs)
    users = [one for one in tracker.watch["noted"] if one["is_server"] and _uses(one, path)]
    for one in [one for one in users if not one["recipe"]["is_whole"]]:
        # It may hold no file open, and would go on in a folder that is no longer there.
        raise RelightError(f"{advice.label(one)} uses {path}; stop PID {one['pid']}, and try again")
    stopped: list[tuple[Return, dict[str, str]]] = []
    earlier = returns.so_far(project, life)
    try:
        for one in reversed(users):
            secrets = proc.environment(one["pid"])
            item: Return = {"server": one, "outcome": "due", "detail": "", "log": ""}
            # Should the sandbox die now, the next life must not take it for one that the agent stopped.
            returns.save(project, life, [*earlier, item, *(other for other, _ in stopped)])
            _stop(one)
            stopped.insert(0, (item, secrets))
        yield
    finally:
        for item, secrets in stopped:
            revive.start(project, life, item, secrets)
        tracker.settle(runs)
        if users:
            returns.save(project, life, earlier)
    if failed := [advice.on_return(project, item) for item, _ in stopped if item["outcome"] == "failed"]:
        raise RelightError("\n".join(failed))


def _uses(one: Sighting, path: str) -> bool:
    paths = list(one["data"])
    for member in _tree(one["pid"]):
        paths += [proc.working_directory(member.pid) or "/", *activity.written_files(member.pid)]
    return any(mounts.is_inside(used, path) for used in paths)


def _stop(one: Sighting) -> None:
    members, deadline = _tree(one["pid"]), time.monotonic() + _PATIENCE
    # The top first: it knows in which order its workers should end.
    for member in members:
        is_runner = member.name.startswith(("npm", "sh"))  # These pass no signal on.
        proc.send(member.pid, member.ticks, _STOP_SIGNALS.get(member.name, signal.SIGTERM))
        while not is_runner and proc.is_alive(member.pid, member.ticks):
            if time.monotonic() > deadline:
                raise RelightError(f"{advice.label(one)} did not stop within {_PATIENCE:g} s; stop it first")
            time.sleep(0.02)


def _tree(top: int) -> list[proc.Process]:
    everyone = list(filter(None, map(proc.look, proc.pids())))
    members = [process for process in everyone if process.pid == top]
    for member in members:
        members += [process for process in everyone if process.parent == member.pid]
    return members
