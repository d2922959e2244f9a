"""Give each block of a file its status and its role, from its own marks and from the headings above it.

Roles: work, later (work for some day), detail (of work), objective, constraint, decision, lesson (its
rule), story (of a lesson), caution, problem, dependency, file, summary, history, narrative, reference.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace

from relight.state import files
from relight.state.notebook import lessons, marks
from relight.state.notebook.blocks import HEADINGS, cells, read_blocks
from relight.state.notebook.document import UNFINISHED, WITHDRAWN, Item, clip
from relight.state.notebook.entries import Entry, find_entries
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
_LABEL = re.compile(r"[^\w`]{0,8}([^:：`.]{1,40}?)(?:\*\*|__)?[:：](?:\*\*|__)?(?:\s+|$)")
_STATUS_COLUMN = re.compile(
    r"(?:\w+ )?(?:status|state|done|progress|estado|stand|statut|stato|статус)|状態|状态|상태"
)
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


def read_items(text: str, kind: str, file: str) -> list[Item]:
    """`touched` is relative here: minus the seconds by which an item's entry precedes the newest one."""
    items = read_blocks(text)
    entries = find_entries(items)
    scopes = {-1: _Scope("lessons" if kind == "notes" else "")}
    implied: list[tuple[Item, _Scope]] = []
    names = []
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
        if item.shape in (*HEADINGS, "label"):
            scope = _read_heading(items, index, scope, stated, is_entry=bool(entry and entry.index == index))
        else:
            scope = _read_statement(item, scope, stated, boxed=bool(box))
        scopes[index] = scope
        if item.status in UNFINISHED and scope.entry:
            implied += (
                [(item, scope)] if kind == "handover" or not (box or marks.tagged_status(item.text)) else []
            )
    _supersede_old_plans(implied, kind)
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
    section = "" if is_entry else section_of(item.text)
    is_short = plain(item.text).count(" ") < 3
    if item.shape == "title" and not is_short and section != "lessons":
        section = stated = ""  # "Shop: status and next steps" says nothing about any one part.
    if scope.section == "lessons" and stated not in WITHDRAWN:
        # The title of a lesson may hold any word, and its parts are called "Problem" or "Next time".
        is_plan = (
            item.shape != "label"
            and is_short
            and section in ("pending", "blocked")
            and "time" not in item.text
        )
        section, stated = section if is_plan else "", ""
    if not section and not stated:
        stated = _status_below(items, index) if scope.section != "lessons" else ""
    if stated and (
        not section
        or marks.tagged_status(item.text)
        or (stated == "done" and section in ("pending", "blocked") and not is_short)
    ):
        item.status, item.role = stated, "work" if stated in UNFINISHED else "history"
        if scope.section == "lessons":
            return replace(scope, status=stated)
        return replace(
            scope, section=_SECTION_FOR.get(stated, stated), status=stated, in_task=stated in UNFINISHED
        )
    if section:
        item.role = "reference"
        keeps_rank = scope.section == "later" and section == "pending"
        return replace(scope, section="later" if keeps_rank else section, status="", in_task=False)
    status, item.role = MEANING[scope.section]
    has_list = any(below.parent == index and below.shape == "item" for below in items[index + 1 : index + 2])
    if item.shape == "heading" and not has_list and not is_entry:
        item.status = scope.status or status
        return replace(scope, in_task=status in UNFINISHED)
    if item.role in ("work", "later", "narrative"):
        item.role = "reference"
        if marks.tone(item.text)[0] == "constraint" and not scope.section and not is_entry:
            return replace(scope, section="constraints")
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
    section = _labelled_section(label[1], scope) if label and not boxed else ""
    if section:
        scope = replace(scope, section=section, status="", in_task=False)
    status, item.role = MEANING[scope.section]
    if item.text[:1] in "❌✗⛔✅✓" and scope.section in ("lessons", "constraints", "decisions", "failed"):
        stated = ""  # There they mark the wrong and the right way.
    item.status = stated or scope.status or status
    if marks.says_nothing(body) and not boxed:
        item.status, item.role = "info", "reference"
        return scope
    _settle_role(item, scope, bool(stated))
    if item.status == "info" and item.paths and not item.verified and item.role == "file":
        item.verified = "?" if _SAYS_VERIFIED.search(item.text) else ""
    inherited = item.status if stated or scope.status else ""
    return replace(scope, status=inherited, in_task=item.status in UNFINISHED)


def _labelled_section(label: str, scope: _Scope) -> str:
    """The section that a label such as "Blocked:" opens for its own item."""
    section = section_of(label) if plain(label).count(" ") < 3 else ""
    if scope.section == "lessons" or section in ("history", "summary", "files", "dependencies"):
        return ""
    if scope.section and section in ("problems", "objectives", "later"):
        return ""
    return section


def _settle_role(item: Item, scope: _Scope, stated: bool) -> None:
    tone, position = marks.tone(item.text)
    if item.status in UNFINISHED:
        if not stated and tone == "constraint" and item.shape == "paragraph" and position < 20:
            item.status, item.role = "info", "constraint"
        elif scope.in_task and not stated:
            item.role = "detail"
        elif item.role != "later":
            item.role = "work"
        if tone != "work":
            return
    elif item.status in WITHDRAWN:
        item.role = "history"
    elif item.status == "failed":
        item.role = "problem"
    elif tone == "work" and scope.section != "lessons":
        item.role = "work"  # A loose end in the account of something else.
        item.status = "open" if item.status == "info" else item.status
    elif item.status == "done" and item.role != "decision":
        item.role = "caution" if tone == "constraint" else "history"
    elif tone and item.role in ("narrative", "summary", "history", "problem", "file", "dependency"):
        if tone == "constraint" or item.role in ("narrative", "history"):
            item.role = "caution" if item.role == "history" or item.shape == "row" else tone
    elif item.shape == "row" and item.role == "narrative":
        item.role = "reference"
    if tone and position > 90:
        item.gist = _gist(item.text, position)


def _gist(text: str, position: int) -> str:
    """The beginning, to say what it is about, and then the sentence at `position`."""
    start = max(text.rfind(end, 0, position) for end in (". ", "; ", "! ", ".** "))
    return f"{clip(text[: start + 1], 45)} {text[start + 1 :].lstrip('* ')}" if start > 60 else ""


def _supersede_old_plans(planned: list[tuple[Item, _Scope]], kind: str) -> None:
    """What an earlier session meant to do next is replaced by what the newest one says."""
    newest_has_plan = any(not scope.age and scope.entry and scope.entry.is_session for _, scope in planned)
    if kind == "handover" or newest_has_plan:
        for item, scope in planned:
            if (
                scope.entry
                and scope.entry.age
                and scope.entry.is_session
                and not marks.tagged_status(item.text)
            ):
                item.status = "superseded"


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
