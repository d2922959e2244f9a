"""What a caller tells memory: something to keep, which becomes a candidate, or feedback on what was kept."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from relight.state import frontmatter, times, trace
from relight.state.compare import OPPOSED, UNSURE
from relight.state.dates import normal_instant
from relight.state.errors import BadInput
from relight.state.memory import facts
from relight.state.memory.origin import Origins, source_of
from relight.state.memory.propose import draft, evidence_from, propose
from relight.state.memory.store import editing
from relight.state.project import Project
from relight.state.redact import redact

if TYPE_CHECKING:
    from relight.state.config import Config

VERDICTS = {"useful": "useful", "unhelpful": "unhelpful", "wrong": "contradicted"}
MAX_CHARACTERS = 2000
_MESSAGES = {
    "candidate": "{id} is a candidate: it can be recalled, and reaches the context after `relight review`.",
    "quarantined": "{id} is quarantined, as it came from the {source}: only a person can approve it.",
    "confirmed": "{id} already says so, and has gained confidence.",
    "known": "{id} already says so.",
}


class Remembered(TypedDict):
    id: str
    outcome: str
    message: str


def remember(
    project: Project,
    config: Config,
    text: str,
    *,
    kind: str = "fact",
    source: str = "agent",
    until: str = "",
    event: bool = False,
    hold: str = "",
    session: str = "",
) -> Remembered:
    text, shelf = checked_text(text), _shelf(until, event)
    kind, source = _one_of("kind", kind, facts.KINDS), _one_of("source", source, facts.SOURCES)
    hold = hold and _one_of("hold", hold, facts.HOLDS)
    said = trace.record(project, session, "remember", text, about=kind)
    evidence = [evidence_from(said, "stated", text)]
    if source not in facts.UNTRUSTED and (
        output := Origins(trace.read_all(project, since=times.day(1))).copied_from(text)
    ):
        source = source_of(output)
        evidence.append(evidence_from(output, "copied", output["text"]))
    new = draft(text, kind, source, evidence)
    new["shelf"], new["hold"] = shelf, hold
    with editing(project, config) as store:
        outcome, memory = propose(store, new, asked=True)
        rivals = store.related(text, store.living(), OPPOSED, UNSURE)
    message = _MESSAGES[outcome].format(id=memory["id"], source=source)
    if rivals:
        message += f" It may contradict {', '.join(rival['id'] for rival in rivals[:3])}."
    return {"id": memory["id"], "outcome": outcome, "message": message}


def checked_text(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise BadInput(
            f"the text has {len(text):,} characters; a memory holds up to {MAX_CHARACTERS:,}",
            fix="remember one thing at a time, and keep longer texts in a folder that recall searches",
        )
    plain = redact(frontmatter.storable(text.replace("\r\n", "\n")))
    if not plain:
        raise BadInput("there is nothing to remember", fix="say it in a sentence")
    return plain


def _one_of(name: str, word: str, options: tuple[str, ...]) -> str:
    if word.strip().lower() not in options:
        raise BadInput(f"the {name} cannot be {word!r}", fix="use one of: " + ", ".join(options))
    return word.strip().lower()


def _shelf(until: str, event: bool) -> str:
    if not until:
        return "event" if event else "standing"
    if event:
        raise BadInput("a memory is either an event or holds until a date", fix="give only one of the two")
    try:
        day = normal_instant(until)[:10]
    except ValueError as error:
        raise BadInput(f"until {until!r} {error}", fix="write it as YYYY-MM-DD") from None
    if day < times.day():
        raise BadInput(f"until {day} is in the past", fix="give a later day, or remember it as an event")
    return f"until {day}"


def feedback(project: Project, config: Config, memory_id: str, verdict: str, session: str = "") -> str:
    """Record that a memory was useful, was no help, or is wrong."""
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
