"""Why a memory is believed: its standing, and its evidence as the trace has it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from relight.state import times, trace
from relight.state.memory import facts
from relight.state.memory.store import Store
from relight.state.project import Project
from relight.state.redact import redact

if TYPE_CHECKING:
    from relight.state.config import Config


def why(project: Project, config: Config, memory_id: str) -> dict[str, Any]:
    """Each piece of evidence has its `event`; None where the trace is on another machine, or gone."""
    store = Store(project, config)
    fact, standing = store.find(memory_id)
    days = {times.day_in_name(evidence["ref"]) for evidence in fact["evidence"]} - {""}
    events = {event["ref"]: event for day in days for event in trace.read_day(project, day)[0]}
    return {
        **{key: value for key, value in fact.items() if key not in ("line", "other_lines")},
        "text": redact(fact["text"]),
        "standing": standing,
        "quarantined": facts.is_quarantined(fact),
        "confidence": round(store.strength.confidence(fact), 4),
        "stale": store.strength.stale_because(fact),
        "evidence": [{**evidence, "event": events.get(evidence["ref"])} for evidence in fact["evidence"]],
    }
