"""Two facts that say the same become one; of two that contradict, one goes, or a person is asked."""

from __future__ import annotations

from relight.state import times
from relight.state.compare import OPPOSED, SAME, related_pairs
from relight.state.memory import facts
from relight.state.memory.shapes import Fact
from relight.state.memory.store import Store
from relight.state.memory.strength import confirmations, is_held, is_news, last_stated

#: By how many confirmations a judgment must lead to win without a review.
_CLEAR_LEAD = 2


def settle_all(store: Store) -> None:
    living = sorted(store.living(), key=lambda fact: (last_stated(fact), fact["id"]))
    for first, second, relation in related_pairs([store.statement(fact["text"]) for fact in living]):
        older, newer = store.facts.get(living[first]["id"]), store.facts.get(living[second]["id"])
        if older and newer:
            settle(store, older, newer, relation)
    for fact in list(store.facts.values()):
        if (standing := [rival for rival in fact["disputes"] if rival in store.facts]) != fact["disputes"]:
            store.save_fact({**fact, "disputes": standing})
            store.lines.append(f"{fact['id']} is no longer in dispute.")


def settle(store: Store, older: Fact, newer: Fact, relation: str, *, keep_newer: bool = False) -> None:
    """Merge, retire or mark as disputed two related facts. `keep_newer` saves one that was just approved."""
    if older["id"] in newer["beside"] or newer["id"] in older["beside"]:
        return
    if "event" in (older["shelf"], newer["shelf"]):
        return  # What happened once neither repeats nor contradicts anything.
    if relation == SAME:
        _merge(store, older, newer)
        return
    verdict = _verdict(older, newer) if relation == OPPOSED else None
    if verdict and not (keep_newer and verdict[0] is older):
        replace(store, *verdict)
    elif older["id"] not in newer["disputes"] and newer["id"] not in older["disputes"]:
        store.save_fact({**newer, "disputes": [*newer["disputes"], older["id"]]})
        store.lines.append(f"{newer['id']} may contradict {older['id']}: both stay until `relight review`.")


def replace(store: Store, winner: Fact, loser: Fact, reason: str) -> None:
    store.retire(loser, facts.REPLACED_BY + winner["id"])
    disputes = [rival for rival in winner["disputes"] if rival != loser["id"]]
    store.save_fact({**winner, "replaces": [*winner["replaces"], loser["id"]], "disputes": disputes})
    store.lines.append(f"{winner['id']} replaces {loser['id']}: {reason}.")


def _verdict(older: Fact, newer: Fact) -> tuple[Fact, Fact, str] | None:
    """The winner, the loser and why; None if a person must say."""
    if older["shelf"] != "standing" or newer["shelf"] != "standing":
        return None  # What holds for a while can be an exception to what holds in general.
    lead = confirmations(newer) - confirmations(older)
    if older["kind"] == newer["kind"] == "fact":
        dated = "" < last_stated(older) < last_stated(newer)
        verdict = (newer, older, "it is more recent") if dated else None
    elif abs(lead) >= _CLEAR_LEAD:
        verdict = (*((newer, older) if lead > 0 else (older, newer)), "it has more evidence")
    else:
        verdict = None
    return None if verdict and is_held(verdict[1]) else verdict


def _merge(store: Store, older: Fact, newer: Fact) -> None:
    """The fuller wording stays, with the evidence of both, the stronger hold and the longer shelf life."""
    by_detail = sorted((older, newer), key=lambda fact: -len(store.statement(fact["text"]).words))
    kept, dropped = by_detail
    merged = kept.copy()
    merged["confidence"] = max(map(store.strength.confidence, by_detail))
    merged["assessed"] = times.instant()
    for evidence in dropped["evidence"]:
        if is_news(merged, evidence):
            how = "restated" if evidence["how"] == "stated" else evidence["how"]
            merged["evidence"] = [*merged["evidence"], {**evidence, "how": how}]
    merged["hold"] = kept["hold"] or dropped["hold"]
    merged["kind"] = "constraint" if dropped["kind"] == "constraint" else kept["kind"]
    merged["consolidated"] = kept["consolidated"] or dropped["consolidated"]
    shelves = (kept["shelf"], dropped["shelf"])
    merged["shelf"] = "standing" if "standing" in shelves else max(shelves)
    merged["replaces"] = [*kept["replaces"], dropped["id"]]
    if dropped["source"] not in facts.UNTRUSTED and kept["source"] in facts.UNTRUSTED:
        merged["source"] = dropped["source"]
    store.retire(dropped, facts.MERGED_INTO + kept["id"])
    store.save_fact(merged)
    store.lines.append(f"Merged {dropped['id']} into {kept['id']}.")
