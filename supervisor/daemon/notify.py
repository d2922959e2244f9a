"""Word from a sandbox that nobody can reach: a pushed heartbeat, and a command on restarts and failures.

This half runs in the supervisor and only decides. Each delivery is a process of its own
(notify_delivery.py), so no slow server, name lookup or command can hold the supervisor up.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import relight
from relight.state import events
from relight.state.config import project_name
from relight.state.errors import explain
from relight.state.project import Project
from relight.supervisor.host import sessions
from relight.supervisor.life.findings import is_well

if TYPE_CHECKING:
    from relight.state.config import Config
    from relight.supervisor.shapes import Status

_DEFAULTS = {"every": 30.0, "on": ["restart", "failure", "finished"], "timeout": 30.0, "env_file": []}
_FAILURES = ("exited", "failed", "unhealthy", "interrupted", "stalled", "needs-key")
# A crash loop is one piece of news, and a thousand services that die together must not fork a thousand mails.
_QUIET_SECONDS = 300.0
_COMMANDS_PER_BEAT = 4
_MAX_NAMES = 200  # the task travels in one environment variable
_DELIVER = (
    "import sys; sys.path[:0] = sys.argv[1:]; "
    "from relight.supervisor.daemon.notify_delivery import main; main()"
)


class Notifier:
    def __init__(self, project: Project, config: Config, clock: Callable[[], float] = time.monotonic) -> None:
        self._project, self._clock = project, clock
        self._name = project_name(project, config)
        self._settings: dict[str, Any] = {**_DEFAULTS, **config["notify"]}
        self._next_push = clock()
        self._quiet_until: dict[tuple[str, str], float] = {}
        self._waiting: dict[tuple[str, str], dict[str, str]] = {}
        self._allowance = _COMMANDS_PER_BEAT

    def beat(self, read_status: Callable[[], Status]) -> None:
        """Call at every heartbeat. The status is read only when a push is due."""
        if "url" in self._settings and self._clock() >= self._next_push:
            self._next_push = self._clock() + self._settings["every"]
            timeout = min(self._settings["timeout"], max(self._settings["every"], 5.0))
            self._spawn(url=self._settings["url"], body=self._summary(read_status()), timeout=timeout)
        self._allowance = _COMMANDS_PER_BEAT
        self._run_waiting()

    def event(self, event: Mapping[str, Any]) -> None:
        """Call with every event; with that of a new life only if it follows a restart."""
        occasion = _occasion(event)
        if "command" not in self._settings or occasion not in self._settings["on"]:
            return
        key = (event["kind"], event["name"])
        if key in self._quiet_until and self._clock() < self._quiet_until[key]:
            return
        self._quiet_until[key] = self._clock() + _QUIET_SECONDS
        self._waiting[key] = {
            "RELIGHT_EVENT": str(occasion),
            "RELIGHT_PROJECT_NAME": self._name,
            "RELIGHT_NAME": event["name"],
            "RELIGHT_MESSAGE": event["text"][:4000].replace("\0", ""),
        }
        self._run_waiting()

    def _run_waiting(self) -> None:
        while self._waiting and self._allowance:
            self._allowance -= 1
            variables = self._waiting.pop(next(iter(self._waiting)))
            self._spawn(command=self._settings["command"], env=variables, timeout=self._settings["timeout"])

    def _summary(self, status: Status) -> dict[str, object]:
        """Names and states only: no command, path or note leaves the sandbox."""

        def states(units: Mapping[str, Any]) -> dict[str, str]:
            troubled_first = sorted(units, key=lambda name: units[name]["state"] in ("running", "done"))
            return {name: units[name]["state"] for name in troubled_first[:_MAX_NAMES]}

        return {
            "project": self._name,
            "time": time.time(),
            "healthy": is_well(status),
            "life": status["life"]["number"],
            "services": states(status["services"]),
            "jobs": states(status["jobs"]),
        }

    def _spawn(self, **task: object) -> None:
        """The supervisor reaps the child with all its others."""
        task |= {"root": self._project.root, "env_files": self._settings["env_file"]}
        # In the environment, not the arguments: the URL is often a secret, and `ps` shows arguments to all.
        environment = {**os.environ, "RELIGHT_DELIVERY": json.dumps(task)}
        environment.pop("NOTIFY_SOCKET", None)
        argv = [sys.executable, "-ISc", _DELIVER, os.path.dirname(relight.__path__[0])]
        try:
            sessions.start(argv + (_env_file_readers() if task["env_files"] else []), environment)
        except (OSError, ImportError) as error:
            events.record(self._project, events.event("trouble", f"could not notify: {explain(error)}"))


def _env_file_readers() -> list[str]:
    """The folders of the libraries that read an env_file. A delivery's bare Python would not find them."""
    from importlib.util import find_spec

    found = (find_spec(name) for name in ("dotenv", "charset_normalizer"))
    return [os.path.dirname(os.path.dirname(spec.origin)) for spec in found if spec and spec.origin]


def _occasion(event: Mapping[str, Any]) -> str | None:
    if event["kind"] == "life":
        return "restart"
    if event["kind"] == "done" and event.get("agent"):
        return "finished"
    if event["kind"] == "exited" and event.get("exit_code") == 0:
        return None
    return "failure" if event["kind"] in _FAILURES else None
