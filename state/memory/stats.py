"""Whether memory is working, by the project's own trace."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from relight.state import times, trace
from relight.state.compare import SAME, Statement, related_pairs
from relight.state.journal.replay import replay
from relight.state.lasting import sentences
from relight.state.memory import facts, sayings
from relight.state.memory.failures import failures, signature
from relight.state.memory.store import Store
from relight.state.project import Project
from relight.state.shapes import TraceEvent

if TYPE_CHECKING:
    from relight.state.config import Config

_COUNTS = (
    *("conversations", "failures", "repeated_failures"),
    *("reeducation_bytes", "context_bytes", "decisions", "decisions_reversed"),
)
#: Shorter sentences ("run the tests") are repeated because they are orders, not because they were forgotten.
_EXPLANATION_WORDS = 5


class _Tally:
    def __init__(self, since: str) -> None:
        self._since = since
        self.months: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, time: str, name: str, amount: int = 1) -> None:
        if time >= self._since and time:
            self.months[time[:7]][name] += amount


def stats(project: Project, config: Config, days: int | None = None) -> dict[str, Any]:
    """The last `days` days, or all. What came before them still tells what is a repeat."""
    tally = _Tally(times.day(days - 1) if days else "")
    conversations: dict[str, list[TraceEvent]] = {}
    spoken = []
    for event in trace.read_all(project):
        if event["kind"] == "delivered":
            tally.add(event["time"], "context_bytes", event.get("bytes", 0))
        elif event["kind"] != "web":
            conversations.setdefault(event["session"], []).append(event)
            spoken += [event] if event["kind"] in ("prompt", "reply", "remember") else []
    for events in conversations.values():
        tally.add(events[-1]["time"], "conversations")
    store = Store(project, config)
    _count_failures(tally, list(conversations.values()))
    _count_reeducation(tally, spoken)
    _count_decisions(tally, spoken, store)
    return {
        **_figures(sum(tally.months.values(), Counter())),
        "facts": len(store.living()),
        "candidates": len(store.candidates),
        "months": {month: _figures(counts) for month, counts in sorted(tally.months.items())},
    }


def _figures(counts: Counter[str]) -> dict[str, Any]:
    rate = round(counts["repeated_failures"] / counts["failures"], 4) if counts["failures"] else None
    return {"error_repeat_rate": rate, **{name: counts[name] for name in _COUNTS}}


def _count_failures(tally: _Tally, conversations: list[list[TraceEvent]]) -> None:
    failed = [failure.event for events in conversations for failure in failures(events)]
    first_in: dict[str, str] = {}
    for event in sorted(failed, key=lambda event: event["time"]):
        tally.add(event["time"], "failures")
        if first_in.setdefault(signature(event), event["session"]) != event["session"]:
            tally.add(event["time"], "repeated_failures")


def _count_reeducation(tally: _Tally, spoken: list[TraceEvent]) -> None:
    """The bytes of what the user explained in one conversation, and again in another."""
    first_said: dict[str, str] = {}
    said = []
    for event in spoken:
        for sentence in sentences(event["text"]) if event["kind"] == "prompt" else ():
            text = next((text for _, text in sayings.from_user(sentence)), "")
            if text or (len(Statement(sentence).words) >= _EXPLANATION_WORDS and not sentence.endswith("?")):
                said.append((event, sentence, text or sentence))
                first_said.setdefault(text or sentence, event["session"])
    texts = list(first_said)
    for earlier, later, relation in related_pairs([Statement(text) for text in texts]):
        if relation == SAME:
            first_said[texts[later]] = first_said[texts[earlier]]
    for event, sentence, text in said:
        if first_said[text] != event["session"]:
            tally.add(event["time"], "reeducation_bytes", len(sentence.encode("utf-8", "replace")))


def _count_decisions(tally: _Tally, spoken: list[TraceEvent], store: Store) -> None:
    """A decision is reversed when a later one contradicts, replaces or supersedes it."""
    decided: dict[str, str] = {}
    reversed_at: dict[str, str] = {}
    for event in spoken:
        for text in _decisions_in(event):
            decided.setdefault(text, event["time"])
    entries = {entry["id"]: entry for entry in replay(store.project, store.config)["entries"]}
    for entry in entries.values():
        if entry["kind"] == "decision":
            decided.setdefault(entry["summary"], entry["time"])
            for later in entry["superseded_by"]:
                reversed_at[entry["summary"]] = entries[later]["time"]
    for fact in store.retired.values():
        if fact["kind"] == "decision" and facts.retired_as(fact).startswith(facts.REPLACED_BY):
            decided.setdefault(fact["text"], fact["created"])
            reversed_at[fact["text"]] = fact["retired"][:10]
    texts = sorted(decided, key=decided.__getitem__)
    repeats = set()
    for earlier, later_index, relation in related_pairs([Statement(text) for text in texts]):
        if relation == SAME:
            repeats.add(texts[later_index])
        else:
            reversed_at.setdefault(texts[earlier], decided[texts[later_index]])
    for text in decided.keys() - repeats:
        tally.add(decided[text], "decisions")
        tally.add(reversed_at.get(text, ""), "decisions_reversed")


def _decisions_in(event: TraceEvent) -> list[str]:
    if event["kind"] == "remember":
        return [event["text"]] if event.get("about") == "decision" else []
    found = (sayings.from_user if event["kind"] == "prompt" else sayings.from_agent)(event["text"])
    return [text for kind, text in found if kind == "decision"]
