"""How much a memory is believed: it fades as the project is used, and evidence moves it.

Decay is computed, not written, so a quiet day changes no file and no sleep can apply it twice.
"""

from __future__ import annotations

import os
from _bisect import bisect_right

from relight.state import stored, times, trace
from relight.state.layout import ARCHIVE, dated_logs
from relight.state.memory import facts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.state.layout import MemoryFolders
    from relight.state.memory.shapes import Evidence, Fact
    from relight.state.project import Project

DECAY_PER_DAY = 0.05
CONSOLIDATED_DECAY_PER_DAY = DECAY_PER_DAY / 10
FADED_BELOW = 0.1
EVENT_DAYS = 14
#: The share of the remaining doubt that a confirmation removes, and of the confidence that a doubt does.
GAINS = {"restated": 0.4, "useful": 0.4, "helped": 0.5}
LOSSES = {"contradicted": 0.5, "recurred": 0.3, "unhelpful": 0.3}


class Strength:
    """Judges facts as of today, in one project."""

    def __init__(self, project: Project, places: MemoryFolders) -> None:
        daily = places.daily
        logs = dated_logs(daily) + dated_logs(os.path.join(daily, ARCHIVE))
        self._days_of_use = sorted({*trace.days(project), *map(times.day_in_name, logs)})
        self._today = times.day()
        self._signals: dict[str, list[Any]] = {}
        for signal in stored.read_records(places.signals)[0]:
            if facts.is_evidence(signal.get("evidence")):
                self._signals.setdefault(str(signal.get("fact")), []).append(signal["evidence"])

    def current(self, fact: Fact) -> Fact:
        """The fact with the evidence that has come in since its file was written."""
        for evidence in self._signals.get(fact["id"], ()):
            fact = self.weigh(fact, evidence)
        return fact

    def weigh(self, fact: Fact, evidence: Evidence) -> Fact:
        """The fact with one more piece of evidence. Each sort counts once in a conversation."""
        if not is_news(fact, evidence):
            return fact
        fact = fact.copy()
        confidence = self.confidence(fact, evidence["time"][:10])
        gain, loss = GAINS.get(evidence["how"], 0), LOSSES.get(evidence["how"], 0)
        fact["confidence"] = round(confidence + (1 - confidence) * gain - confidence * loss, 4)
        fact["assessed"] = max(fact["assessed"], evidence["time"])
        fact["evidence"] = [*fact["evidence"], evidence]
        return fact

    def confidence(self, fact: Fact, day: str = "") -> float:
        if is_held(fact) or not fact["created"]:
            return fact["confidence"]
        days = self._days_of_use
        used = bisect_right(days, day or self._today) - bisect_right(days, fact["assessed"][:10])
        decay = CONSOLIDATED_DECAY_PER_DAY if fact["consolidated"] else DECAY_PER_DAY
        return fact["confidence"] * (1 - decay) ** max(used, 0)

    def stale_because(self, fact: Fact) -> str:
        """Why the fact no longer holds; "" while it does."""
        if fact["shelf"].startswith("until ") and fact["shelf"][6:] < self._today:
            return f"it held {fact['shelf']}"
        if is_held(fact):
            return ""
        if fact["shelf"] == "event" and "" < fact["created"][:10] < times.day(EVENT_DAYS):
            return f"the event is over {EVENT_DAYS} days old"
        return f"its confidence fell below {FADED_BELOW}" if self.confidence(fact) < FADED_BELOW else ""


def is_held(fact: Fact) -> bool:
    """Whether it is exempt from decay: it is pinned, or a constraint, whose use leaves no trace."""
    return bool(fact["hold"]) or fact["kind"] == "constraint"


def is_news(fact: Fact, evidence: Evidence) -> bool:
    same = ("stated", "restated") if evidence["how"] in ("stated", "restated") else (evidence["how"],)
    return not any(old["how"] in same and old["session"] == evidence["session"] for old in fact["evidence"])


def confirmations(fact: Fact) -> int:
    return sum(evidence["how"] in GAINS for evidence in fact["evidence"])


def support(fact: Fact) -> int:
    """The evidence for a fact, less that against it. A recurrence that the fact then mended is no doubt."""
    mended = {("recurred", item["session"]) for item in fact["evidence"] if item["how"] == "helped"}
    doubts = [item for item in fact["evidence"] if item["how"] in LOSSES]
    return confirmations(fact) - sum((item["how"], item["session"]) not in mended for item in doubts)


def last_stated(fact: Fact) -> str:
    """When it was last said, as text that sorts by time; "" for a fact without any date."""
    said = (item for item in fact["evidence"] if item["how"] in ("stated", "restated"))
    return max((fact["created"], *(item["time"] + trace.milliseconds(item["ref"]) for item in said)))


def conversations(fact: Fact) -> int:
    """In how many conversations it was said."""
    return len({item["session"] for item in fact["evidence"] if item["how"] in ("stated", "restated")})
