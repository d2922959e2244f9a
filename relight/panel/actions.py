"""The page's buttons. Each calls what the command of the same name calls, and returns a line to show."""

from __future__ import annotations

from relight.panel.watched import Watched
from relight.state.errors import BadInput, RelightError
from relight.state.memory import review
from relight.supervisor.control import commands
from relight.supervisor.control.ensure import ensure


def perform(watched: Watched, action: str, target: str) -> str:
    if action in ("approve", "reject"):
        decide = review.approve if action == "approve" else review.reject
        return decide(watched.project, watched.config(), target, by="panel")
    if action not in ("resume", "restart", "stop"):
        raise BadInput(f"there is no action {action!r}", fix="use resume, restart, stop, approve or reject")
    status = watched.status()
    if watched.outside and status["supervisor"]["state"] != "alive":
        raise RelightError(
            "This panel runs outside the sandbox, so it would start the services in the wrong place. "
            "Run `sh .relight/relight boot` inside."
        )
    if action == "resume":
        return _resume(watched)
    if target not in (*status["services"], *status["jobs"], *status["steps"]):
        raise BadInput(f"this project has no service, step or job called {target!r}")
    outcome = (commands.restart if action == "restart" else commands.down)(watched.project, [target])
    message = "\n".join([*outcome.lines, *outcome.warnings])
    if not outcome.ok:
        raise RelightError(message)
    return message


def _resume(watched: Watched) -> str:
    resumed = ensure(watched.project)
    outcomes = ", ".join(f"{name} {outcome}" for name, outcome in resumed["services"].items())
    if resumed["trouble"] or "failed" in resumed["services"].values():
        raise RelightError("\n".join([outcomes, *resumed["trouble"]]).strip())
    return f"Resumed: {outcomes}." if outcomes else "There was nothing to resume."
