"""What `run --agent` refuses, and what it warns of."""

from __future__ import annotations

import fcntl
import os
import sys
import termios
import time
from collections.abc import Mapping
from typing import Any

from relight.boot.agent import command, home
from relight.boot.agent.transcript import Shelf
from relight.boot.clients.connect.switches import hooks_off
from relight.state import environment
from relight.state.errors import RelightError
from relight.state.plan import load_plan
from relight.state.project import Project
from relight.supervisor.control import ensure
from relight.supervisor.host.spawn import Launch

_PATIENCE, _LOOK_EVERY = 10.0, 0.2


def check(values: Mapping[str, Any]) -> None:
    """Raise unless relight can resume this entry. Nothing is run."""
    if not values.get("resume"):
        command.understand(command.words_of(values["command"]), values["agent"])


def warnings(project: Project, name: str, *, wait: float | None) -> list[str]:
    """`wait` is the user's own limit. A mistyped flag or a bad key shows only once the client runs."""
    found = _foreseen(project, name)
    if trouble := _first_trouble(project, name, _PATIENCE if wait is None else wait):
        found.append(f"{name} is not at work: {trouble}. See `relight logs {name}`")
    if _has_unread_input():
        found.append(f'{name} does not get what was piped in. Put "$(cat FILE)" into its task')
    return found


def _foreseen(project: Project, name: str) -> list[str]:
    plan = load_plan(project)
    entry = plan["units"].get(name)
    if entry is None or "resume" in entry["spec"]:
        return []
    spec, kept = entry["spec"], plan["environments"][entry["environment"]]
    words = command.words_of(spec["command"])
    try:
        launch = Launch(project, spec, spec["command"], kept, environment.unstored(os.environ, kept))
    except RelightError:
        return []  # What runs first may create it.
    client, found = command.understand(words, spec["agent"]).client(launch.env, launch.cwd), []
    if cause := hooks_off(project, client.name, words, launch.env):
        found.append(
            f"{cause}, so {name} gets no context and no validator guards it. It is resumed all the same"
        )
    if not spec.get("env_file") and not kept["secrets"]:
        found.append(
            f"the login of {client.title} is never kept. If a restart takes it, {name} waits for a key: "
            "from the caller of `relight boot`, or from --env-file FILE"
        )
    shelf = Shelf(project)
    shelf.hide(home.known_keys(launch.env, [client]))
    return found + [
        f"{path} seems to hold a secret, so it is not kept. Take the secret from a variable, or {name} "
        "will resume without these settings"
        for path in home.unkept_settings(shelf, client)
    ]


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
