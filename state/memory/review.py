"""The gate of durable memory: what waits for a person, why it is believed, and their decisions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from relight.state import times, trace
from relight.state.compare import OPPOSED, SAME, UNSURE
from relight.state.errors import BadInput
from relight.state.memory import facts
from relight.state.memory.remember import checked_text
from relight.state.memory.settle import replace, settle
from relight.state.memory.shapes import Evidence, Fact
from relight.state.memory.store import Store, editing
from relight.state.memory.strength import conversations, last_stated
from relight.state.project import Project
from relight.state.redact import redact

if TYPE_CHECKING:
    from relight.state.config import Config

CONVERSATIONS_TO_PROMOTE = 2


class Waiting(TypedDict):
    """A candidate, or a fact that is in dispute with another."""

    id: str
    text: str
    kind: str
    source: str
    shelf: str
    hold: str
    created: str
    quarantined: bool
    disputed: bool
    conversations: int
    contradicts: list[dict[str, str]]
    evidence: list[Evidence]


def queue(project: Project, config: Config) -> list[Waiting]:
    return waiting_in(Store(project, config))


def waiting_in(store: Store) -> list[Waiting]:
    """Disputes first, then the candidates with the most evidence; the quarantined come last."""
    living = store.living()
    unapproved = [*store.candidates.values(), *filter(facts.is_quarantined, store.facts.values())]
    waiting = [
        _item(fact, rivals, disputed=True)
        for fact in living
        if fact["disputes"] and (rivals := _disputed(store, fact))
    ]
    waiting += [_item(fact, store.related(fact["text"], living, OPPOSED, UNSURE)) for fact in unapproved]
    return sorted(
        waiting,
        key=lambda item: (not item["disputed"], item["quarantined"], -item["conversations"], item["created"]),
    )


def approve(project: Project, config: Config, memory_id: str, *, by: str = "review", **choices: Any) -> str:
    return " ".join(approve_many(project, config, [memory_id], by=by, **choices))


def approve_many(
    project: Project,
    config: Config,
    memory_ids: Sequence[str] | None,
    *,
    by: str = "review",
    text: str = "",
    hold: str = "",
    rivals: str = "",
    check: Callable[[Store], None] | None = None,
) -> list[str]:
    """Promote candidates, bring back what was retired, or let disputed facts win: all of them, or none.

    None means every candidate that is not quarantined. `rivals` says what becomes of the facts that
    one contradicts: "replace", "keep", or "" for sleep's rules. `check` runs under the lock, and raises
    to refuse.
    """
    with editing(project, config, "review") as store:
        if check:
            check(store)
        if memory_ids is None:
            clean = [fact for fact in store.candidates.values() if not facts.is_quarantined(fact)]
            memory_ids = [
                fact["id"] for fact in sorted(clean, key=last_stated) if not _has_lapsed(store, fact)
            ]
        for memory_id in memory_ids:
            fact, standing = store.find(memory_id)
            fact = {
                **fact,
                "text": checked_text(text) if text else fact["text"],
                "hold": hold or fact["hold"],
            }
            if standing != "fact" or facts.is_quarantined(fact) or store.strength.stale_because(fact):
                _promote(store, fact, by, rivals)
            elif disputed := _disputed(store, fact):
                store.save_fact(fact)
                _decide(store, fact["id"], disputed, rivals or "replace")
            elif fact != store.facts[fact["id"]]:
                store.save_fact(fact)
                store.lines.append(f"Changed {fact['id']}.")
        lines = store.lines.copy() or ["Nothing to approve."]
        store.refresh_index()
    return lines


def reject(
    project: Project,
    config: Config,
    memory_id: str,
    *,
    by: str = "review",
    check: Callable[[Store], None] | None = None,
) -> str:
    with editing(project, config, "review") as store:
        if check:
            check(store)
        fact, standing = store.find(memory_id)
        if standing in ("retired", "rejected"):
            return f"{fact['id']} is already {standing}."
        if standing == "candidate" or facts.is_quarantined(fact):
            store.reject(fact, f"rejected by {by}")
            store.lines.append(f"Rejected {fact['id']}.")
        elif disputed := _disputed(store, fact):
            replace(store, disputed[0], fact, f"{by} said so")
        else:
            raise BadInput(
                f"{fact['id']} is an approved fact", fix=f"`relight forget {fact['id']}` removes it"
            )
        message = " ".join(store.lines)
        store.refresh_index()
    return message


def promote_on_evidence(store: Store) -> bool:
    """Where the project chose so, promote what several conversations said. Returns whether any was."""
    if store.config["memory"]["promote"] != "evidence":
        return False
    promoted = False
    for candidate in sorted(store.candidates.values(), key=last_stated):
        rivals = store.related(candidate["text"], store.living(), OPPOSED, UNSURE)
        if (
            conversations(candidate) >= CONVERSATIONS_TO_PROMOTE
            and not facts.is_quarantined(candidate)
            and not store.strength.stale_because(candidate)
            # No policy overrules a person: neither their refusal, nor what they hold fast.
            and not store.related(candidate["text"], store.rejected.values(), SAME)
            and not any(rival["hold"] or rival["kind"] == "constraint" for rival in rivals)
        ):
            _promote(store, candidate, "evidence", "")
            promoted = True
    return promoted


def _promote(store: Store, fact: Fact, by: str, rivals: str) -> None:
    others = [other for other in store.living() if other["id"] != fact["id"]]
    promoted: Fact = {
        **fact,
        "approved": f"{times.day()} by {by}",
        "retired": "",
        "confidence": max(facts.APPROVED_CONFIDENCE, store.strength.confidence(fact)),
        "assessed": times.instant(),
    }
    if reason := _has_lapsed(store, promoted):
        raise BadInput(f"{fact['id']} has lapsed: {reason}", fix="`relight remember` it anew")
    store.save_fact(promoted)
    store.lines.append(f"Approved {fact['id']}" + (" on evidence." if by == "evidence" else "."))
    if rivals:
        _decide(store, fact["id"], store.related(fact["text"], others, OPPOSED, UNSURE), rivals)
    for relation in (SAME,) if rivals else (OPPOSED, UNSURE, SAME):
        for other in store.related(fact["text"], others, relation):
            if fact["id"] in store.facts and other["id"] in store.facts:
                settle(store, store.facts[other["id"]], store.facts[fact["id"]], relation, keep_newer=True)


def _has_lapsed(store: Store, fact: Fact) -> str:
    """Why an approval could not revive it: its date has passed."""
    return store.strength.stale_because({**fact, "confidence": 1.0, "assessed": times.instant()})


def _decide(store: Store, fact_id: str, others: list[Fact], rivals: str) -> None:
    for other in others:
        fact = store.facts[fact_id]
        if rivals == "replace":
            replace(store, fact, other, "the review said so")
            continue
        for one, another in ((fact, other), (other, fact)):
            disputes = [rival for rival in one["disputes"] if rival != another["id"]]
            store.save_fact({**one, "disputes": disputes, "beside": [*one["beside"], another["id"]]})
        store.lines.append(f"{fact_id} and {other['id']} both stay.")


def _disputed(store: Store, fact: Fact) -> list[Fact]:
    """Its rivals, whichever of the two files records the dispute."""
    return [
        other
        for other in store.facts.values()
        if other["id"] in fact["disputes"] or fact["id"] in other["disputes"]
    ]


def _item(fact: Fact, rivals: list[Fact], disputed: bool = False) -> Waiting:
    return {
        "id": fact["id"],
        "text": redact(fact["text"]),
        "kind": fact["kind"],
        "source": fact["source"],
        "shelf": fact["shelf"],
        "hold": fact["hold"],
        "created": fact["created"],
        "quarantined": facts.is_quarantined(fact),
        "disputed": disputed,
        "conversations": conversations(fact),
        "contradicts": [{"id": rival["id"], "text": redact(rival["text"])} for rival in rivals],
        "evidence": fact["evidence"],
    }


def why(project: Project, config: Config, memory_id: str) -> dict[str, Any]:
    """A memory's standing and evidence. Each piece has its `event`, or None where that trace is gone."""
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
