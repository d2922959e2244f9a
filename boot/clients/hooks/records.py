"""What hooks leave for `doctor` and the panel: their own failures, and the context last delivered."""

from __future__ import annotations

import time
from typing import Any

from relight.state import stored
from relight.state.errors import RelightError, explain
from relight.state.project import Project
from relight.state.redact import redact

FAILURES = "hook-failures.json"
_KEPT_FAILURES = 20


def log_failure(project: Project, client: str, event: str, error: BaseException) -> None:
    """Record a hook's failure, on local storage if the mount refuses it. Never raises."""
    failure = {"time": time.time(), "client": client, "event": event, "text": redact(_describe(error))[:500]}
    for prepare, place in ((project.make_state_dir, project.state), (project.make_local, project.local)):
        try:
            prepare()
            earlier = stored.load_or_none(place(FAILURES)) or []
            others = [one for one in earlier if (one["client"], one["text"]) != (client, failure["text"])]
            stored.save(place(FAILURES), [*others, failure][-_KEPT_FAILURES:])
        except (OSError, RelightError):
            continue
        return


def failures(project: Project) -> list[dict[str, Any]]:
    """The latest of each distinct failure, oldest first."""
    found = [
        one for place in (project.state, project.local) for one in stored.load_or_none(place(FAILURES)) or []
    ]
    return sorted(found, key=lambda failure: failure["time"])


def save_delivery(project: Project, client: str, event: str, context: str, outgrown: bool = False) -> None:
    project.make_state_dir()
    delivery = {
        "time": time.time(),
        "client": client,
        "event": event,
        "context": context,
        "outgrown": outgrown,
    }
    stored.save(project.state("delivered.json"), delivery)


def last_delivery(project: Project) -> dict[str, Any] | None:
    delivery: dict[str, Any] | None = stored.load_or_none(project.state("delivered.json"))
    return delivery


def _describe(error: BaseException) -> str:
    if isinstance(error, RelightError | OSError):
        return explain(error)
    if not isinstance(error, Exception):
        return str(error)
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    place = f" ({frame.tb_frame.f_globals.get('__name__')}, line {frame.tb_lineno})" if frame else ""
    return f"{type(error).__name__}: {error}{place}"
