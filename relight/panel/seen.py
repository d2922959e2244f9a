"""What a person saw when they chose an action, as a digest that the page sends back with it."""

from __future__ import annotations

import json

from relight.state import files
from relight.state.memory.review import Waiting
from relight.state.shapes import Entry
from relight.supervisor.shapes import Status, UnitStatus


def of_unit(unit: UnitStatus, entry: Entry | None) -> str:
    asked = entry and (entry["digest"], entry["request"], entry["wanted"])
    if entry and entry["spec"]["kind"] == "service":
        # One that keeps crashing changes its state and PID all the time, and must still be stoppable.
        return _digest(asked, unit["state"] == "running" and not unit["loop"])
    return _digest(asked, unit["state"], unit["since"])


def of_supervisor(status: Status) -> str:
    return _digest(status["supervisor"]["state"], status["life"]["number"])


def of_memory(memory: Waiting) -> str:
    """More evidence for it changes nothing that a decision does."""
    return _digest({key: value for key, value in memory.items() if key not in ("evidence", "conversations")})


def _digest(*parts: object) -> str:
    return files.digest(json.dumps(parts))
