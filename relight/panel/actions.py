"""The page's buttons. Each calls what the command of the same name calls, unless the state has changed.

`saw` is a digest from seen.py. A script may leave it out, and then acts as the command would.
"""

from __future__ import annotations

from typing import NamedTuple

from relight.panel import seen
from relight.panel.watched import Watched
from relight.state.errors import BadInput, RelightError
from relight.state.memory import review, sleep
from relight.state.memory.store import Store
from relight.state.shapes import Entry
from relight.supervisor.control import commands
from relight.supervisor.control.ensure import ensure
from relight.supervisor.control.transaction import Change
from relight.supervisor.shapes import Status, UnitStatus

_ACTIONS = ("resume", "restart", "continue", "stop", "approve", "reject", "undo")
_NOW = {
    "running": "is already running",
    "starting": "is already starting",
    "waiting": "is already waiting to start",
    "stopped": "is stopped now",
    "done": "has run to its end meanwhile",
    "failed": "has failed meanwhile",
    "backoff": "has crashed meanwhile",
    "interrupted": "was interrupted meanwhile",
}


class ActionResult(NamedTuple):
    message: str
    undo: int | None = None  # the number of a change to memory


class Changed(RelightError):
    def __init__(self, news: str) -> None:
        super().__init__(f"Nothing was done: {news}.")


def perform(watched: Watched, action: str, target: str, saw: str | None) -> ActionResult:
    if action not in _ACTIONS:
        raise BadInput(f"there is no action {action!r}", fix=f"use one of {', '.join(_ACTIONS)}")
    if action in ("approve", "reject"):
        return _decide(watched, action, target, saw)
    if action == "undo":
        return _undo(watched, target)
    status = watched.status()
    if watched.outside and status["supervisor"]["state"] != "alive":
        raise RelightError(
            "This panel runs outside the sandbox, so it would start the services in the wrong place. "
            "Run `sh .relight/relight boot` inside."
        )
    if action == "resume":
        return _resume(watched, status, saw)
    if target not in (*status["services"], *status["jobs"], *status["steps"]):
        raise BadInput(f"this project has no service, step or job called {target!r}")
    return _steer(watched, action, target, saw)


def can_continue(unit: UnitStatus, entry: Entry | None) -> bool:
    """Whether a job could go on from where it stopped."""
    if entry and entry["spec"].get("agent"):
        return unit["state"] in ("interrupted", "failed")
    return entry is not None and "resume" in entry["spec"] and unit["state"] == "interrupted"


def _steer(watched: Watched, action: str, name: str, saw: str | None) -> ActionResult:
    def check(change: Change) -> None:
        unit, entry = change.units.get(name), change.plan["units"].get(name)
        if unit is None:
            raise Changed(f"{name} has been removed")
        if saw is not None and saw != seen.of_unit(unit, entry):
            if action == "stop" and unit["state"] in ("running", "starting", "waiting"):
                raise Changed(f"{name} was started or changed since you looked")
            raise Changed(f"{name} {_NOW.get(unit['state'], 'has changed since you looked')}")
        if action == "continue" and not can_continue(unit, entry):
            raise Changed(f"{name} has nothing to continue from")

    if action == "stop":
        outcome = commands.down(watched.project, [name], check=check)
    else:
        outcome = commands.restart(watched.project, [name], check=check, from_checkpoint=action == "continue")
    message = "\n".join([*outcome.lines, *outcome.warnings])
    if not outcome.ok:
        raise RelightError(message)
    return ActionResult(message)


def _resume(watched: Watched, status: Status, saw: str | None) -> ActionResult:
    if saw is not None and saw != seen.of_supervisor(status):
        raise Changed(f"the supervisor is {status['supervisor']['state']} now")
    resumed = ensure(watched.project)
    outcomes = ", ".join(f"{name} {outcome}" for name, outcome in resumed["services"].items())
    if resumed["trouble"] or "failed" in resumed["services"].values():
        raise RelightError("\n".join([outcomes, *resumed["trouble"]]).strip())
    return ActionResult(f"Resumed: {outcomes}." if outcomes else "There was nothing to resume.")


def _decide(watched: Watched, action: str, memory_id: str, saw: str | None) -> ActionResult:
    edited: list[Store] = []

    def check(store: Store) -> None:
        edited.append(store)
        if saw is None:
            return
        memory = next((each for each in review.waiting_in(store) if each["id"] == memory_id), None)
        if memory is None:
            raise Changed("this memory has already been decided")
        if saw != seen.of_memory(memory):
            raise Changed("this memory, or what it contradicts, has changed. Read it again")

    decide = review.approve if action == "approve" else review.reject
    message = decide(watched.project, watched.config(), memory_id, by="panel", check=check)
    return ActionResult(message, edited[0].change_number or None)


def _undo(watched: Watched, number: str) -> ActionResult:
    if not (number.isdecimal() and len(number) < 10):
        raise BadInput(f"{number!r} is not the number of a change", fix="`relight sleep --log` lists them")
    undone = sleep.undo(watched.project, watched.config(), int(number))
    if undone["problems"]:
        raise RelightError("\n".join(["Not all of it was undone.", *undone["problems"]]))
    return ActionResult("Undone.")
