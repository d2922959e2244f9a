"""The facts that still hold, and those among them that bear on a failure."""

from __future__ import annotations

from relight.state import times, trace
from relight.state.files import markdown_names
from relight.state.layout import MemoryFolders
from relight.state.memory import facts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.cache import Problem
    from relight.state.config import Config
    from relight.state.memory.shapes import Fact
    from relight.state.project import Project

_SHOWN = 2
_FAILURE_TAIL = 2000


def living_facts(project: Project, places: MemoryFolders) -> tuple[list[tuple[Fact, float]], list[Problem]]:
    """Each fact that is not stale, with its confidence today; and the damaged files."""
    from relight.state.memory.strength import Strength

    stored, problems = facts.read_facts(project, places)
    strength = Strength(project, places)
    living = [
        (fact, strength.confidence(fact))
        for fact in map(strength.current, stored)
        if not strength.stale_because(fact) and not facts.is_quarantined(fact)
    ]
    return living, problems


def for_failure(project: Project, config: Config, session: str, command: str, output: str) -> list[str]:
    """Lines to show after a failed command. Reflection credits those memories if the command then passes."""
    places = MemoryFolders(project, config)
    if not markdown_names(places.facts):
        return []
    from relight.state.redact import redact

    matching = bearing_on([fact for fact, _ in living_facts(project, places)[0]], command, output)[:_SHOWN]
    if not matching:
        return []
    shown = {
        fact_id
        for event in trace.latest(project, times.day())
        if event["kind"] == "recalled" and event["session"] == session
        for fact_id in event.get("ids", ())
    }
    fresh = [fact for fact in matching if fact["id"] not in shown]
    if fresh:
        trace.record(project, session, "recalled", command, ids=[fact["id"] for fact in fresh])
    return [redact(f"Memory {fact['id']} {facts.describe(fact)}") for fact in fresh]


def bearing_on(known: list[Fact], command: str, output: str) -> list[Fact]:
    """The facts that share enough of their words with a failure, best first."""
    from relight.state.words import stems

    failure = set(stems(f"{command[:_FAILURE_TAIL]}\n{output[-_FAILURE_TAIL:]}"))
    scored = []
    for fact in known:
        # A lesson from a failure is known by that failure, whose output its own text must not repeat.
        seen = [item["quote"] for item in fact["evidence"] if item["how"] == "failed"]
        own = set(stems(seen[0] if seen else fact["text"]))
        common = len(own & failure)
        if common >= min(3, max(2, len(own))) and common >= (0.8 if seen else 0.3) * min(len(own), 20):
            scored.append((-common * common / len(own), fact["id"], fact))
    return [fact for _, _, fact in sorted(scored, key=lambda row: row[:2])]
