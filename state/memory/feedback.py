"""Say that a memory was useful, was no help, or is wrong."""

from __future__ import annotations

from typing import TYPE_CHECKING

from relight.state import trace
from relight.state.errors import BadInput
from relight.state.memory.propose import evidence_from
from relight.state.memory.store import editing
from relight.state.project import Project

if TYPE_CHECKING:
    from relight.state.config import Config

VERDICTS = {"useful": "useful", "unhelpful": "unhelpful", "wrong": "contradicted"}


def feedback(project: Project, config: Config, memory_id: str, verdict: str, session: str = "") -> str:
    if verdict not in VERDICTS:
        raise BadInput(f"the verdict cannot be {verdict!r}", fix="use one of: " + ", ".join(VERDICTS))
    with editing(project, config) as store:
        fact, standing = store.find(memory_id)
        if standing not in ("fact", "candidate"):
            raise BadInput(
                f"{fact['id']} is {standing}", fix=f"`relight review approve {fact['id']}` brings it back"
            )
        event = trace.record(project, session, "feedback", verdict, ids=[fact["id"]])
        if not store.weigh(fact, evidence_from(event, VERDICTS[verdict], f"marked {verdict}")):
            return f"{fact['id']} was already marked {verdict} in this conversation."
        before, after = map(store.strength.confidence, (fact, store.find(fact["id"])[0]))
    return f"{fact['id']}: confidence {before:.2f} -> {after:.2f}"
