"""What an item of the notebook is worth, and in which part of the context it stands."""

from __future__ import annotations

from relight.state.notebook.document import UNFINISHED, WITHDRAWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.boot.context.pieces import ItemPiece
    from relight.state.notebook.document import Item

    Ranks = tuple[float, float]

URGENT = 200.0
FRAME = 150.0
ASKED = 99.0
KEPT = 90.0  # from here up: the last to go
CLOSE = 4.0  # ranks this near count as equal
MANUAL_KINDS = ("identity", "rules", "manual", "truth")

# Class -> the ranks of an item's stub and of more of it; and how much of the stub's rank the
# class loses as its items add up, so that one long list does not push out all of the next.
_CLASSES: dict[str, tuple[float, float, float]] = {
    "pinned": (100, 92, 2),
    "blocker": (99, 86, 4),
    "work": (97, 82, 4),
    "constraint": (97, 82, 4),
    "objective": (97, 66, 14),
    "focus": (95, 66, 10),
    "idle work": (94, 50, 4),
    "lesson": (90, 74, 4),
    "later": (88, 64, 8),
    "detail": (85, 64, 24),
    "decision": (86, 64, 6),
    "loose end": (86, 62, 16),
    "manual": (82, 64, 24),
    "summary": (82, 52, 34),
    "problem": (79, 60, 8),
    "caution": (78, 52, 16),
    "fact": (74, 38, 14),
    "earlier plan": (84, 20, 16),
    "dependency": (68, 42, 16),
    "title": (62, 30, 0),
    "narrative": (58, 36, 20),
    "file": (56, 32, 20),
    "story": (60, 44, 10),
    "history": (50, 22, 26),
    "reference": (36, 20, 10),
    "withdrawn": (16, 6, 4),
    "repeat": (5, 3, 1),
}
OWN_PLACE = ("pinned", "blocker", "work", "idle work", "constraint", "objective", "focus", "lesson", "later")
_WORK = ("blocker", "work", "later", "detail", "loose end")
# Lying idle does not weaken these: an old rule is still the rule.
_LASTING = ("pinned", "blocker", "work", "later", "constraint", "objective", "lesson", "manual", "title")
# With these roles a heading names a section; with the others it is a task, a rule or a decision itself.
_OF_SECTIONS = ("reference", "narrative", "summary", "history", "objective", "focus", "file", "dependency")
_BARE_TITLES = ("current state", "handover", "field notes", "memory")
_TIER_FACTORS = {"active": 1.0, "soft": 0.75, "hard": 0.4}
# So many bytes of the decisions, and of the newest handover, pass any number of lessons.
_HEADS = {"decision": 800, "summary": 250, "problem": 250}
_HALF_CROWDED_SECTION, _HALF_CROWDED_CLASS = 700, 2500  # bytes
_STUB_COST = 130  # bytes
_SURPLUS = 88  # a rank that about 2,300 bytes of lessons pass, and no work for later


def class_of(item: Item, kind: str, has_children: bool) -> str:
    """No class for a line that only introduces others, and is given only with them."""
    if item.shape in ("heading", "label", "columns") and item.role in _OF_SECTIONS and not item.pinned:
        is_lone_sentence = not has_children and (item.shape != "heading" or item.text.count(" ") > 3)
        return "withdrawn" if item.status in WITHDRAWN else "narrative" if is_lone_sentence else ""
    if item.status in WITHDRAWN:
        return "withdrawn"
    if item.pinned and item.status != "done":
        return "pinned"
    if kind in MANUAL_KINDS:
        return "constraint" if item.role == "constraint" else "manual"
    if item.status in UNFINISHED and item.role != "detail":
        return "blocker" if item.status != "open" else "later" if item.role == "later" else "work"
    if item.shape == "title":
        return "" if item.text.lower() in _BARE_TITLES else "title"
    if item.role == "work":  # finished, but it names a loose end
        return "loose end"
    if item.role == "narrative" and kind == "memory" and item.shape == "item" and not item.age:
        return "fact"
    return "summary" if kind == "handover" and item.role == "narrative" else item.role or "reference"


def placed(kind: str, name: str, tier: str, age: int) -> tuple[str, str, Ranks, str]:
    """The class as time has left it, its part and ranks, and why. `age` counts a log's newer entries."""
    name = "idle work" if name == "work" and (tier == "hard" or age > 2) else name
    stub, full, _ = _CLASSES[name]
    if name in ("constraint", "objective") and age:
        factor = max(0.8, 0.9 - 0.01 * age)  # Said in an earlier entry, it may since have been dropped.
    elif name in _LASTING or name == "idle work":
        factor = 1.0
    else:
        by_age = max(0.5, 0.92 - 0.04 * age) if age else 1.0
        factor = max(min(by_age, _TIER_FACTORS[tier]), 0.85 * (name == "decision"))
    part = _part_of(name, kind, is_inactive=tier != "active" or age > 1 or bool(age and kind == "handover"))
    if part == "stubs" and name != "idle work":
        full = min(full, 18)
    return name, part, (stub * factor, full * factor), f"{name}, {tier}"


def _part_of(name: str, kind: str, *, is_inactive: bool) -> str:
    if kind in MANUAL_KINDS:
        return "frame"
    if name in ("withdrawn", "earlier plan", "idle work") or (
        is_inactive and name not in (*_LASTING, "story")
    ):
        return "stubs"
    if name == "history":
        return "recent"
    if name in ("lesson", "story") or (kind in ("notes", "memory") and name not in _WORK):
        return "digest"
    return "active"


def crowd(name: str, kind: str, alike: list[ItemPiece]) -> None:
    """Lower the ranks within one class: by doubt, and by how much of it, and of its section, comes before.

    The newest entry comes first, in it the surest items, and then the file's order; finished work is
    mostly added at the end.
    """
    if name == "history":
        alike.reverse()
    elif name in ("lesson", "constraint", "loose end", "fact"):
        # Some add them at the top and some at the end.
        alike[:] = [alike[~(n // 2) if n % 2 else n // 2] for n in range(len(alike))]
    alike.sort(
        key=lambda piece: (piece.item.age, piece.item.doubt, -piece.item.touched, -(piece.item.number or 0))
    )
    most, in_class = _CLASSES[name][2], 0
    head = _HEADS.get(name, 0) if kind == "handover" or name == "decision" else 0
    in_section: dict[int, int] = {}
    for piece in alike:
        item = piece.item
        before = in_section.get(item.parent, 0)
        share = in_class / (in_class + _HALF_CROWDED_CLASS)
        if name != "lesson":  # A lesson is worth no more for having a heading to itself.
            share = (share + before / (before + _HALF_CROWDED_SECTION)) / 2
        stub, full = piece.ranks
        stub -= item.doubt + share * (most + 2 * max(item.doubt, 0))
        full -= item.doubt + share
        if in_class < head and item.doubt <= 0 and piece.part != "stubs":
            stub, full = KEPT + 1 + (name == "decision"), KEPT - 1 if len(item.text) < head else full
        piece.ranks = (stub, full if full < stub else stub)
        size = min(len(item.text), _STUB_COST)
        in_section[item.parent], in_class = before + size, in_class + size


def hold_back_backlog(unfinished: list[ItemPiece], budget: int) -> None:
    """Open work beyond half of the budget waits for the facts from git and the first lessons."""
    room = budget // 2
    for piece in sorted(unfinished, key=lambda piece: -piece.ranks[0]):
        room -= min(len(piece.text), _STUB_COST) + len("- [ ] \n")
        if room < 0 and piece.ranks[0] > _SURPLUS and piece.why.startswith(("work", "idle work")):
            piece.ranks = (_SURPLUS + piece.ranks[0] / 1000, piece.ranks[1])
