"""What an item of the notebook is worth, and in which part of the context it stands."""

from __future__ import annotations

from relight.state.notebook.document import UNFINISHED, WITHDRAWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.notebook.document import Item

    Ranks = tuple[float, float, float]

URGENT = 200.0
FRAME = 150.0
ASKED = 99.0
KEPT = 90.0  # from here up: the last to go
MANUAL_KINDS = ("identity", "rules", "manual", "truth")

# The ranks of an item's stub, its short form and its full text. Items of one class lose up to
# CROWDING as they add up, so that one long list does not push out all of the next.
CROWDING = 4.0
_RANKS: dict[str, Ranks] = {
    "pinned": (99, 98, 88),
    "blocker": (98, 87, 76),
    "work": (96, 85, 72),
    "constraint": (96, 86, 74),
    "objective": (96, 80, 58),
    "idle work": (94, 62, 40),
    "lesson": (89, 78, 62),
    "later": (86, 64, 46),
    "decision": (84, 70, 52),
    "detail": (83, 69, 54),
    "summary": (75, 60, 46),
    "problem": (79, 66, 50),
    "manual": (77, 68, 56),
    "caution": (67, 59, 44),
    "dependency": (64, 52, 42),
    "title": (57, 30, 30),
    "file": (48, 40, 32),
    "narrative": (45, 41, 34),
    "story": (40, 36, 28),
    "history": (38, 26, 20),
    "reference": (33, 25, 19),
    "withdrawn": (14, 8, 6),
    "repeat": (5, 4, 3),
}
# Time does not weaken these: an old rule is still the rule.
_LASTING = ("pinned", "blocker", "constraint", "objective", "lesson", "manual", "title")
_TIER_FACTORS = {"active": 1.0, "soft": 0.7, "hard": 0.35}


def class_of(item: Item, kind: str) -> str:
    if item.status in WITHDRAWN:
        return "withdrawn"
    if item.pinned and item.status != "done":
        return "pinned"
    if kind in MANUAL_KINDS:
        return "constraint" if item.role == "constraint" else "manual"
    if item.status in UNFINISHED and item.role != "detail":
        return "blocker" if item.status != "open" else "later" if item.role == "later" else "work"
    if item.shape == "title":
        return "title"
    if item.role == "work":  # finished, but it names a loose end
        return "detail"
    if kind == "handover" and not item.age and item.role == "narrative" and item.shape != "row":
        return "summary"
    return item.role or "reference"


def placed(name: str, kind: str, tier: str, age: int) -> tuple[str, str, Ranks]:
    """The class as time has left it, the part and the ranks."""
    if name == "work" and (tier == "hard" or age > 2):
        return "idle work", "stubs", _RANKS["idle work"]
    stub, short, full = _RANKS[name]
    fades = name not in _LASTING and name not in ("work", "later")
    # A rule from an old entry of a log may since have been dropped, so it is not among the last to go.
    factor = (
        max(0.45, 0.85 - 0.04 * age)
        if age and fades
        else 0.8
        if age and name != "pinned" and name in _LASTING and name not in ("blocker", "lesson")
        else 1.0
    )
    if fades:
        factor = min(factor, max(_TIER_FACTORS[tier], 0.75 * (name == "decision")))
    if kind in MANUAL_KINDS:
        part = "frame"
    elif name == "withdrawn" or (fades and (tier != "active" or age > 1 or (age and kind == "handover"))):
        part = "stubs"
        short, full = min(short, 24), min(full, 18)
    elif name == "history":
        part = "recent"
    elif name in ("lesson", "story") or (
        kind in ("notes", "memory") and name not in ("blocker", "work", "later", "detail")
    ):
        part = "digest"
    else:
        part = "active"
    return name, part, (stub * factor, short * factor, full * factor)
