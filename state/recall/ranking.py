"""What moves an entry's rank besides its relevance. It is bounded: an old answer is still the answer."""

from __future__ import annotations

from relight.state import times
from relight.state.layout import MemoryFolders
from relight.state.memory import facts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.config import Config
    from relight.state.memory.shapes import Fact
    from relight.state.memory.strength import Strength
    from relight.state.project import Project
    from relight.state.recall.shapes import Row

KINDS = (
    *facts.KINDS,
    "note",
    "state",
    "handover",
    "memory",
    "log",
    "episode",
    "journal",
    "conversation",
    "document",
)
#: The kinds, and the statuses of notebook items, that each stage of an agent's loop needs most.
STAGES = {
    "perceive": ("state", "handover", "log", "journal", "fact"),
    "reason": ("fact", "decision", "constraint", "memory", "document"),
    "plan": ("pattern", "mistake", "decision", "note", "done", "failed"),
    "act": ("constraint", "preference", "pattern", "note"),
    "reflect": ("mistake", "episode", "log", "conversation", "failed"),
}
LOWEST, HIGHEST = 0.8, 1.25
_STAGE_FAVOUR = 1.5
_RECENCY, _HALF_LIFE_DAYS = 0.08, 30
_DOUBTFUL = {"unreviewed": 0.95, "quarantined": 0.85, "superseded": 0.8, "cancelled": 0.85}


class Standing:
    """Judges rows as of today. It reads the facts, or the journal, only when one is among them."""

    def __init__(self, project: Project, config: Config) -> None:
        self._project, self._config = project, config
        self._today = _day_number(times.day())
        self._strength: Strength | None = None
        self._facts: dict[str, Fact] = {}
        self._superseded: set[str] | None = None

    def factor(self, row: Row, stage: str) -> float:
        """What to multiply the row's score by; 0 for a fact that no longer holds. Sets its status."""
        factor = self._belief(row) if row["kind"] in facts.KINDS else 1.0
        if not factor:
            return 0.0
        if row["kind"] == "journal" and row["id"] in self._superseded_entries():
            row["status"] = "superseded"
        if times.day_in_name(row["time"]):
            factor += _RECENCY * 0.5 ** (max(0, self._today - _day_number(row["time"])) / _HALF_LIFE_DAYS)
        factor = min(HIGHEST, max(LOWEST, factor * _DOUBTFUL.get(row["status"], 1)))
        favoured = STAGES.get(stage, ())
        return factor * (_STAGE_FAVOUR if row["kind"] in favoured or row["status"] in favoured else 1)

    def _belief(self, row: Row) -> float:
        from relight.state.memory import strength

        if self._strength is None:
            places = MemoryFolders(self._project, self._config)
            self._strength = strength.Strength(self._project, places)
            known = (
                facts.read_facts(self._project, places)[0] + facts.read_candidates(self._project, places)[0]
            )
            self._facts = {fact["file"]: fact for fact in known}
        stored = self._facts.get(row["source"].rpartition(":")[0])
        if stored is None:
            return 0.0  # It went since the index was brought up to date.
        fact = self._strength.current(stored)
        if self._strength.stale_because(fact):
            return 0.0
        believed = 0.3 * (self._strength.confidence(fact) - 0.6)
        pinned = 0.1 * bool(fact["hold"] and not row["status"])
        return 1 + believed + 0.02 * min(strength.confirmations(fact), 5) + pinned

    def _superseded_entries(self) -> set[str]:
        if self._superseded is None:
            from relight.state.journal.entries import read_entries

            entries = read_entries(self._project, MemoryFolders(self._project, self._config))[0]
            self._superseded = {old for entry in entries for old in entry["supersedes"]}
        return self._superseded


def _day_number(day: str) -> float:
    """A date as a count of days, right to within three, which is enough here and needs no calendar."""
    return int(day[:4]) * 365.25 + int(day[5:7]) * 30.44 + int(day[8:10])
