"""What whoever starts an agent must hear before they walk away."""

from __future__ import annotations

import fcntl
import sys
import termios
import time

from relight.state.project import Project
from relight.supervisor.control import ensure

_PATIENCE, _LOOK_EVERY = 10.0, 0.2


def warnings(project: Project, name: str, *, wait: float | None) -> list[str]:
    """`wait` is the user's own limit. A mistyped flag or a bad key shows only once the client runs."""
    found = []
    if trouble := _first_trouble(project, name, _PATIENCE if wait is None else wait):
        found.append(f"{name} is not at work: {trouble}. See `relight logs {name}`")
    if _has_unread_input():
        found.append(f'{name} does not get what was piped in. Put "$(cat FILE)" into its task')
    return found


def _first_trouble(project: Project, name: str, seconds: float) -> str:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        job = ensure.observe(project)["status"]["jobs"].get(name)
        if job is None or "agent" not in job:
            break
        agent = job["agent"]
        if agent["note"] and agent["phase"] not in ("starting", "finished"):
            return agent["note"].rstrip(".")
        if agent["note"] or agent["activity"] or job["state"] != "running":
            break
        time.sleep(_LOOK_EVERY)
    return ""


def _has_unread_input() -> bool:
    """Without reading it: it may be the rest of the caller's script, or a pipe that never closes."""
    try:
        return not sys.stdin.isatty() and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    except (OSError, AttributeError):
        return False
