"""What a heading makes of all that stands under it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

from relight.state.notebook.document import UNFINISHED, WITHDRAWN, Item
from relight.state.notebook.read import marks
from relight.state.notebook.read.entries import DatedHeading
from relight.state.notebook.read.tone import ORDERS, tone_of
from relight.state.notebook.read.vocabulary import plain, section_of

# Section -> the status and role of an item in it that says nothing of itself.
MEANING = {
    "pending": ("open", "work"),
    "later": ("open", "later"),
    "blocked": ("blocked", "work"),
    "waiting": ("waiting", "work"),
    "completed": ("done", "history"),
    "cancelled": ("cancelled", "history"),
    "failed": ("failed", "problem"),
    "objectives": ("info", "objective"),
    "focus": ("info", "focus"),  # It lists what was just done as often as what is to do.
    "constraints": ("info", "constraint"),
    "decisions": ("info", "decision"),
    "dependencies": ("info", "dependency"),
    "lessons": ("info", "lesson"),
    "problems": ("info", "problem"),
    "files": ("info", "file"),
    "history": ("info", "history"),
    "summary": ("info", "summary"),
    "": ("info", "narrative"),
}
_SECTION_FOR = {"open": "pending", "done": "completed", "superseded": "cancelled"}


@dataclass(frozen=True)
class Scope:
    """What an item inherits."""

    section: str = ""
    status: str = ""  # of the task or heading above, where that has its own
    entry: DatedHeading | None = None
    age: int = 0
    in_task: bool = False


def read_heading(items: list[Item], index: int, scope: Scope, stated: str, *, is_entry: bool) -> Scope:
    item = items[index]
    words = plain(item.text).count(" ") + 1
    is_statement = item.shape == "label" and words > 4 and item.text.rstrip("*_").endswith(".")
    section, stated = _heading_says(
        item, scope, "" if is_entry or is_statement else section_of(item.text), stated, words
    )
    if not section and not stated and scope.section != "lessons":
        stated = status_below(items, index)
    # "Roadmap CLOSED" is done. In "✅ Next steps" the tick is a picture.
    is_said = words > 3 or not marks.leading_symbol(item.text)
    is_overruled = stated == "done" and is_said and MEANING[section][0] in UNFINISHED
    if stated and (not section or is_overruled or marks.tagged_status(item.text)):
        item.status, item.role = stated, "work" if stated in UNFINISHED else "history"
        if scope.section == "lessons":
            return replace(scope, status=stated)
        section = _SECTION_FOR.get(stated, stated)
        return replace(scope, section=section, status=stated, in_task=stated in UNFINISHED)
    if section:
        is_order = section == "constraints" and words > 4 and tone_of(item.text).name in ORDERS
        item.role = "constraint" if is_order else "reference"
        section = "later" if (scope.section, section) == ("later", "pending") else section
        return replace(scope, section=section, status="", in_task=False)
    return _read_subheading(items, index, scope, is_entry=is_entry)


def boxes_below(items: list[Item]) -> dict[int, set[str]]:
    """By index: the statuses of the checkboxes that stand under that item."""
    boxes: dict[int, set[str]] = defaultdict(set)
    for index in reversed(range(len(items))):
        box = marks.split_checkbox(items[index].text)[0]
        boxes[items[index].parent] |= boxes[index] | ({box} if box else set())
    return boxes


def is_task(heading: Item, scope: Scope) -> bool:
    """Whether its checklist tells if it is done. A short "Pending" stays what it is when its list is."""
    section = section_of(heading.text)
    return section == "pending" and heading.text.count(" ") > 3 if section else scope.section == "pending"


def _heading_says(item: Item, scope: Scope, section: str, stated: str, words: int) -> tuple[str, str]:
    """The section and the status that a heading's words and symbols really give it."""
    is_title = (item.shape == "title" and words > 3) or (item.marker == "#" and words > 6)
    if is_title and section != "lessons":
        return "", ""  # "Shop: status and next steps" says nothing about any one part.
    if scope.section == "lessons" and stated not in WITHDRAWN:
        # The title of a lesson may hold any word, and its parts are called "Problem" or "Next time".
        is_plan = item.shape != "label" and words < 4 and section in ("pending", "blocked")
        return section if is_plan and "time" not in item.text else "", ""
    if stated == "open" and item.text.lstrip("* ")[:1] in "🔄❌" and "progress" not in item.text.lower():
        return section, ""  # On a heading these are more often a picture than a status.
    return section, stated


def _read_subheading(items: list[Item], index: int, scope: Scope, *, is_entry: bool) -> Scope:
    """A heading that says nothing of itself: a task or a decision of its section, or a group of them."""
    item = items[index]
    if scope.status == "done":  # A milestone is over, but its notes and its review may hold anything.
        scope = replace(scope, section="" if scope.entry else "history", status="")
    status, item.role = MEANING[scope.section]
    tone = tone_of(item.text).name if not is_entry and scope.section in ("", "summary") else ""
    if tone in ORDERS:
        item.role = "constraint" if item.text.count(" ") > 3 else "reference"
        return replace(scope, section="constraints")
    has_list = any(
        below.parent == index and below.shape in ("item", "columns") for below in items[index + 1 : index + 2]
    )
    if item.shape == "heading" and not has_list and not is_entry:
        item.status = scope.status or status
        item.role = "detail" if scope.in_task and status in UNFINISHED else item.role
        return replace(scope, in_task=status in UNFINISHED)
    if item.role in ("work", "later", "narrative"):
        item.role = "reference"
    return scope


def status_below(items: list[Item], index: int) -> str:
    """A heading's status from a line such as "**Status:** done" right under it."""
    if items[index].shape == "heading":
        for below in items[index + 1 : index + 4]:
            label = marks.LABEL.match(below.text)
            if below.parent == index and label and marks.STATUS_TITLE.fullmatch(plain(label[1])):
                return marks.cell_status(below.text[label.end() :])
    return ""
