"""Give each block of a file its status and its role, from its own marks and from the headings above it.

Roles: work, later (work for some day), detail (of work), loose end, objective, constraint, decision, lesson
(its rule), story (of a lesson), caution, problem, dependency, file, summary, history, narrative, reference.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from relight.state import files
from relight.state.notebook import lessons, marks
from relight.state.notebook.blocks import HEADINGS, cells, read_blocks
from relight.state.notebook.document import UNFINISHED, WITHDRAWN, Item
from relight.state.notebook.entries import Entry, find_entries
from relight.state.notebook.tone import Tone, gist, tone_of
from relight.state.notebook.vocabulary import plain, section_of
from relight.state.redact import redact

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
# Points of doubt about a role.
_PER_SUBHEADING, _FROM_TITLE, _LONG_HEADING, _IN_PROSE, _IN_TABLE, _MID_TEXT = 2, 2, 5, 3, 6, 7
_STRESSED = 6  # and points in favour of what its writer began with a sentence in bold
_HEADLINE = re.compile(r"\*\*(?:[^*\s]+ ){2}[^*]{1,200}\*\*")
_WORK_SECTIONS = ("pending", "blocked", "waiting", "later")
_SEVERAL_TOPICS = re.compile(r"\w(?:,| &| and| y| und) \w")
_LABEL = re.compile(r"[^\w`]{0,8}([^:：`.]{1,40}?)(?:\*\*|__)?[:：](?:\*\*|__)?(?:\s+|$)")
_STATUS_COLUMN = re.compile(
    r"(?:\w+ )?(?:status|state|done|progress|estado|stand|statut|stato|статус)|状態|状态|상태"
)
_FIELD = re.compile(r"priority|tasks?|plan|scope|purpose|active|bugs|missing|next review|requirements|policy")
_PATH = re.compile(
    r"(?<![\w/.~$:*@\\{}<>-])(?:\./)?((?:[\w.-]{1,80}/){0,12}[\w-][\w.-]{0,80}\.[A-Za-z]\w{0,5})(?![\w/*(<{-])"
)
_SOURCE_FILE = re.compile(
    r".*\.(?:py|[jt]sx?|[mc]js|go|rs|rb|php|java|kt|swift|c|h|cc|cpp|cs|sh|sql|md|toml|ya?ml|json|html|s?css|vue|dart|txt|csv|ini|cfg|conf)"
)
_VERIFIED = re.compile(r" ?<!-- relight:verified (\w+) -->")
_SAYS_VERIFIED = re.compile(r"(?<!not )(?<!yet )(?<!be )\b(?:verified|tested)\b", re.IGNORECASE)
_CONTROL = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")


@dataclass(frozen=True)
class _Scope:
    """What an item inherits."""

    section: str = ""
    status: str = ""  # of the task or heading above, where that has its own
    entry: Entry | None = None
    age: int = 0
    in_task: bool = False
    doubt: int = 0  # grows with the distance from the heading that named the section


def read_items(text: str, kind: str, file: str) -> list[Item]:
    """`touched` is relative here: minus the seconds by which an item's entry precedes the newest one."""
    items = read_blocks(text)
    entries = find_entries(items)
    scopes = {-1: _Scope("lessons" if kind == "notes" else "")}
    planned: list[tuple[Item, Entry]] = []
    names = []
    ticked_off = _ticked_off(items)
    for index, item in enumerate(items):
        scope = scopes[item.parent]
        if entry := entries.get(index):
            scope = replace(scope, entry=entry, age=max(scope.age, entry.age))
            if scope.section == "history" and not entry.age:
                scope = replace(scope, section="")
        item.age, item.touched = scope.age, -int(scope.entry.behind) if scope.entry else 0
        box = _clean(item)
        stated, name = _own_status(items, item, box)
        names.append(name)
        if index in ticked_off and not stated and _may_be_task(item, scope):
            stated = "done"
        if item.shape in (*HEADINGS, "label"):
            scope = _read_heading(items, index, scope, stated, is_entry=bool(entry and entry.index == index))
        else:
            scope = _read_statement(item, scope, stated, boxed=bool(box))
        scopes[index] = scope
        if item.shape == "label" and any(
            _is_heading_beside(item, each) for each in items[index + 1 : index + 2]
        ):
            scopes[item.parent] = scope  # It introduces the headings that follow.
        if item.status in UNFINISHED and scope.entry and scope.entry.is_session:
            # A handover is rewritten as a whole; elsewhere an unticked box is kept up to date.
            is_kept_up = marks.tagged_status(item.text) or (box and kind != "handover")
            planned += [] if is_kept_up and scope.entry.age else [(item, scope.entry)]
    _supersede_old_plans(planned, kind)
    lessons.mark_lessons(items, [scopes[index].section == "lessons" for index in range(len(items))], kind)
    _name(items, names, file)
    return items


def status_column(header: str, row: list[str]) -> int | None:
    titles = [plain(title) for title in cells(header)]
    named = (n for n, title in enumerate(titles[: len(row)]) if _STATUS_COLUMN.fullmatch(title))
    # Without such a title, only a cell that holds nothing but a status counts, at either end of the row.
    ends = (
        n
        for n in (len(row) - 1, 0)
        if len(row[n]) < 20 and (marks.status_word(row[n]) or marks.CHECKBOX.fullmatch(row[n]))
    )
    return next(named, next(ends, None))


def _ticked_off(items: list[Item]) -> set[int]:
    """The headings that have checkboxes under them, all of them ticked."""
    boxes: dict[int, set[str]] = defaultdict(set)
    for index in reversed(range(len(items))):
        box = marks.split_checkbox(items[index].text)[0]
        boxes[items[index].parent] |= boxes[index] | ({box} if box else set())
    return {index for index, item in enumerate(items) if item.shape == "heading" and boxes[index] == {"done"}}


def _may_be_task(heading: Item, scope: _Scope) -> bool:
    """Unlike a standing "Pending", which stays what it is when its list is done."""
    section = section_of(heading.text)
    return section == "pending" and heading.text.count(" ") > 3 if section else scope.section == "pending"


def _is_heading_beside(item: Item, following: Item) -> bool:
    return following.shape == "heading" and following.parent == item.parent >= 0


def _clean(item: Item) -> str:
    """Take out of the text what is not for the reader, and return the status of its checkbox."""
    text = _CONTROL.sub(" ", item.text)
    if mark := _VERIFIED.search(text):
        text, item.verified = text.replace(mark[0], ""), mark[1]
    box, text = marks.split_checkbox(text)
    item.text = redact(text)
    if item.shape not in ("code", "comment"):
        item.pinned = bool(marks.PIN.search(text)) and not (item.shape in HEADINGS and "📌" in text)
        named = (path for path in _PATH.findall(item.text[:4000]) if _SOURCE_FILE.fullmatch(path))
        item.paths = list(dict.fromkeys(p for p in named if "/" in p or f"`{p}`" in text or p.islower()))[:8]
        if item.verified:
            item.paths = text.split("`")[1:2]
    return box


def _own_status(items: list[Item], item: Item, box: str) -> tuple[str, str]:
    """The status that it states, and its text without that, so that its id outlives a change of status."""
    if item.shape in ("code", "comment", "columns"):
        return "", item.text
    name = marks.PIN.sub("", item.text)
    if name.endswith(")"):
        name = marks.TAG.sub("", name)
    if item.shape != "row":
        return marks.stated_status(item.text, box), name
    row = cells(name)
    column = status_column(items[item.parent].text, row)
    status = marks.cell_status(row.pop(column)) if column is not None else ""
    struck = next((marks.stated_status(cell, "") for cell in row[:2] if cell.startswith("~~")), "")
    return marks.tagged_status(item.text) or box or struck or status, " ".join(row)


def _read_heading(items: list[Item], index: int, scope: _Scope, stated: str, *, is_entry: bool) -> _Scope:
    item = items[index]
    words = plain(item.text).count(" ") + 1
    section, stated = _heading_says(item, scope, "" if is_entry else section_of(item.text), stated, words)
    if not section and not stated and scope.section != "lessons":
        stated = _status_below(items, index)
    is_overruled = stated == "done" and section in ("pending", "blocked") and words > 3
    if stated and (not section or is_overruled or marks.tagged_status(item.text)):
        item.status, item.role = stated, "work" if stated in UNFINISHED else "history"
        if scope.section == "lessons":
            return replace(scope, status=stated)
        section = _SECTION_FOR.get(stated, stated)
        return replace(scope, section=section, status=stated, in_task=stated in UNFINISHED, doubt=0)
    if section:
        item.role = "reference"
        section = "later" if (scope.section, section) == ("later", "pending") else section
        # In a long or mixed heading, or in the file's title, the telling word may be about something else.
        is_mixed = section not in _WORK_SECTIONS and bool(_SEVERAL_TOPICS.search(item.text))
        doubt = _LONG_HEADING * (words > 8 or is_mixed) + _FROM_TITLE * (
            item.shape == "title" and section != "lessons"
        )
        return replace(scope, section=section, status="", in_task=False, doubt=doubt)
    return _read_subheading(items, index, scope, is_entry=is_entry)


def _heading_says(item: Item, scope: _Scope, section: str, stated: str, words: int) -> tuple[str, str]:
    """The section and the status that a heading's words and symbols really give it."""
    if item.shape == "title" and words > 3 and section != "lessons":
        return "", ""  # "Shop: status and next steps" says nothing about any one part.
    if scope.section == "lessons" and stated not in WITHDRAWN:
        # The title of a lesson may hold any word, and its parts are called "Problem" or "Next time".
        is_plan = item.shape != "label" and words < 4 and section in ("pending", "blocked")
        return section if is_plan and "time" not in item.text else "", ""
    if stated == "open" and item.text.lstrip("* ")[:1] in "🔄❌" and "progress" not in item.text.lower():
        return section, ""  # On a heading these are more often a picture than a status.
    return section, stated


def _read_subheading(items: list[Item], index: int, scope: _Scope, *, is_entry: bool) -> _Scope:
    """A heading that says nothing of itself: a task or a decision of its section, or a group of them."""
    item = items[index]
    status, item.role = MEANING[scope.section]
    item.doubt = scope.doubt
    if item.shape == "heading" and scope.section != "lessons":
        scope = replace(
            scope, doubt=scope.doubt + _PER_SUBHEADING * (1 if scope.section in _WORK_SECTIONS else 2)
        )
    if not is_entry and not scope.section and tone_of(item.text).name == "constraint":
        item.role = "constraint" if item.shape == "heading" and item.text.count(" ") > 3 else "reference"
        return replace(scope, section="constraints", doubt=_PER_SUBHEADING)
    has_list = any(below.parent == index and below.shape == "item" for below in items[index + 1 : index + 2])
    if item.shape == "heading" and not has_list and not is_entry:
        item.status = scope.status or status
        item.role = "detail" if scope.in_task and status in UNFINISHED else item.role
        return replace(scope, in_task=status in UNFINISHED)
    if item.role in ("work", "later", "narrative"):
        item.role = "reference"
    return scope


def _status_below(items: list[Item], index: int) -> str:
    """A heading's status from a line such as "**Status:** done" right under it."""
    if items[index].shape == "heading":
        for below in items[index + 1 : index + 4]:
            label = _LABEL.match(below.text)
            if below.parent == index and label and _STATUS_COLUMN.fullmatch(plain(label[1])):
                return marks.cell_status(below.text[label.end() :])
    return ""


def _read_statement(item: Item, scope: _Scope, stated: str, *, boxed: bool) -> _Scope:
    if item.shape in ("code", "comment", "columns"):
        is_detail = item.shape == "code" and MEANING[scope.section][1] in ("work", "constraint")
        item.role = "detail" if is_detail else "reference"
        return scope
    label = _LABEL.match(item.text) if item.shape != "row" else None
    body = item.text[label.end() :] if label else item.text
    section = _labelled_section(label[1], scope) if label and not boxed and stated != "info" else ""
    if section:
        scope = replace(scope, section=section, status="", in_task=False, doubt=0)
    status, item.role = MEANING[scope.section]
    if item.text[:1] in "❌✗⛔✅✓" and scope.section in (
        "lessons",
        "constraints",
        "decisions",
        "failed",
        "completed",
    ):
        stated = ""  # There they mark the wrong and the right way.
    item.status = stated or scope.status or status
    if marks.says_nothing(body) and not boxed and not marks.tagged_status(item.text):
        item.status, item.role = "info", "reference"
        return scope
    if label and scope.in_task and _STATUS_COLUMN.fullmatch(plain(label[1])):
        stated = ""  # It is the status of the task above.
    tone = Tone("", 0) if stated == "info" else tone_of(item.text)
    if item.status in UNFINISHED:
        _settle_unfinished(item, scope, tone, bool(stated))
    else:
        _settle_other(item, scope, tone)
    if item.status == "info" and item.paths and not item.verified and item.role == "file":
        item.verified = "?" if _SAYS_VERIFIED.search(item.text) else ""
    inherited = item.status if stated or scope.status else ""
    return replace(scope, status=inherited, in_task=item.status in UNFINISHED)


def _labelled_section(label: str, scope: _Scope) -> str:
    """The section that a label such as "Blocked:" opens for its own item."""
    section = section_of(label) if plain(label).count(" ") < 3 else ""
    if (
        _FIELD.fullmatch(plain(label))
        or scope.section == "lessons"
        or section in ("history", "summary", "files", "dependencies")
    ):
        return ""
    if scope.section and section in ("problems", "objectives", "later"):
        return ""
    return section


def _settle_unfinished(item: Item, scope: _Scope, tone: Tone, stated: bool) -> None:
    if not stated and tone.name == "constraint" and item.shape == "paragraph" and tone.position < 20:
        item.status, item.role = "info", "constraint"
    elif scope.in_task and not stated and tone.name != "work":
        item.role = "detail"
        item.gist = gist(item.text, tone.position)
    elif item.role != "later":
        item.role = "work"
    if not stated:
        item.doubt = scope.doubt + _doubt_by_shape(item, tone)


def _settle_other(item: Item, scope: _Scope, tone: Tone) -> None:
    """Finished work and plain statements, whose words may hold more than their section says."""
    inherited = item.role
    if item.status in WITHDRAWN:
        item.role = "history"
    elif item.status == "failed":
        item.role = "problem"
    elif tone.name == "work" and scope.section != "lessons":
        item.role = "work"
        item.status = "open" if item.status == "info" else item.status
    elif item.role in ("constraint", "decision", "lesson", "objective"):
        is_plain = item.role == "constraint" and tone.name != "constraint"
        item.doubt = scope.doubt + _doubt_by_shape(item, tone) if is_plain else 0
    elif item.status == "done":
        item.role = {"constraint": "caution", "loose end": "caution"}.get(tone.name, "history")
    elif tone.name == "constraint" and item.role != "history" and item.shape != "row":
        item.role, item.doubt = "constraint", _MID_TEXT * (tone.position > 70)
    elif tone.name and item.role != "problem":
        item.role = "loose end" if tone.name == "loose end" and item.role != "history" else "caution"
    elif item.shape == "row" and item.role in ("narrative", "summary"):
        item.role = "reference"
    if item.role in ("narrative", "summary", "problem", "caution") and _HEADLINE.match(item.text):
        item.doubt = -_STRESSED
    if tone.name and (item.role != inherited or item.role in ("problem", "lesson")):
        item.gist = gist(item.text, tone.position)


def _doubt_by_shape(item: Item, tone: Tone) -> int:
    """Tasks and rules are kept in lists. The prose and the tables around them mostly explain."""
    return 0 if tone.name or item.shape == "item" else _IN_TABLE if item.shape == "row" else _IN_PROSE


def _supersede_old_plans(planned: list[tuple[Item, Entry]], kind: str) -> None:
    """What an earlier session meant to do next is replaced by what the newest one says."""
    if kind == "handover" or any(not item.age for item, _ in planned):
        for item, entry in planned:
            item.status = "superseded" if entry.age else item.status


def _name(items: list[Item], names: list[str], file: str) -> None:
    """Ids come from the text, so they outlive edits elsewhere in the file."""
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    for item, name in zip(items, names, strict=True):
        while not item.id or item.id in taken:
            repeats[name] += 1
            digits = files.digest(f"{file} {repeats[name]} {name}")
            item.id = "abcdef"[int(digits[-2:], 16) % 6] + digits[:5]  # Never a number: that names a note.
        taken.add(item.id)
