"""What becomes of a new statement: a candidate, or evidence for or against what is already known."""

from __future__ import annotations

from relight.state import files, frontmatter
from relight.state.compare import OPPOSED, SAME
from relight.state.memory import facts
from relight.state.memory.shapes import Evidence, Fact
from relight.state.memory.store import Store
from relight.state.shapes import TraceEvent
from relight.state.text import shorten
from relight.state.words import STOP_WORDS, words

CANDIDATE_CONFIDENCE = 0.5
_QUOTE_LIMIT = 300
_ID_WORDS = 3


def evidence_from(event: TraceEvent, how: str, quote: str) -> Evidence:
    return {
        "how": how,
        "time": event["time"],
        "session": event["session"],
        "ref": event["ref"],
        "quote": shorten(frontmatter.storable(quote), _QUOTE_LIMIT),
    }


def draft(text: str, kind: str, source: str, evidence: list[Evidence]) -> Fact:
    """A candidate that is not stored yet. Its first evidence is the stating of it."""
    text = frontmatter.storable(text)
    telling = [word[:12] for word in words(text) if word.isascii() and word not in STOP_WORDS]
    name = "-".join([*(telling[:_ID_WORDS] or [kind]), files.digest(text + evidence[0]["ref"])[:6]])
    return {
        "id": name,
        "file": f"{name}.md",
        "line": 1,
        "text": text,
        "kind": kind,
        "source": source,
        "shelf": "standing",
        "hold": "",
        "confidence": CANDIDATE_CONFIDENCE,
        "created": evidence[0]["time"],
        "assessed": evidence[0]["time"],
        "consolidated": False,
        "approved": "",
        "retired": "",
        "replaces": [],
        "disputes": [],
        "beside": [],
        "evidence": evidence,
        "other_lines": [],
    }


def propose(store: Store, new: Fact, *, asked: bool = False) -> tuple[str, Fact]:
    """The outcome (candidate, quarantined, confirmed, known or rejected), and the memory concerned.

    `asked`: someone said `remember`, so what was once rejected goes to review again.
    """
    trusted = not facts.is_quarantined(new)
    stated = new["evidence"][0]
    living = store.living()
    if trusted:
        for opposed in store.related(new["text"], living, OPPOSED):
            store.weigh(opposed, {**stated, "how": "contradicted"})
    for known in store.related(new["text"], [*living, *store.candidates.values()], SAME):
        if asked and not _covers(known, new):
            continue
        counted = trusted and store.weigh(known, {**stated, "how": "restated"})
        return "confirmed" if counted else "known", known
    if not asked and (rejected := store.related(new["text"], store.rejected.values(), SAME)):
        return "rejected", rejected[0]
    store.save_candidate(new)
    return "candidate" if trusted else "quarantined", new


def _covers(known: Fact, new: Fact) -> bool:
    """Whether the known memory asks for as much. A new pin, date or constraint needs a review."""
    return (
        new["hold"] in ("", known["hold"])
        and new["shelf"] in ("standing", known["shelf"])
        and (new["kind"] != "constraint" or known["kind"] == "constraint")
    )
