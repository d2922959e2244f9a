"""Give each block of a file its status and its role, from its own marks and from the headings above it.

Roles: work, later (work for some day), detail (of work), loose end, objective, focus, constraint, decision,
lesson (its rule), story (of a lesson), caution, problem, dependency, file, summary, history, narrative,
reference, earlier plan.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from relight.state import files
from relight.state.dates import find_time
from relight.state.notebook.document import UNFINISHED, Item
from relight.state.notebook.read import lessons, marks
from relight.state.notebook.read.blocks import HEADINGS, cells, read_blocks
from relight.state.notebook.read.entries import find_entries
from relight.state.notebook.read.sections import Scope, boxes_below, is_task, read_heading, status_below
from relight.state.notebook.read.statements import read_statement
from relight.state.notebook.read.vocabulary import plain
from relight.state.redact import redact

_PATH = re.compile(
    r"(?<![\w/.~$:*@\\{}<>-])(?:\./)?((?:[\w.-]{1,80}/){0,12}[\w-][\w.-]{0,80}\.[A-Za-z]\w{0,5})(?![\w/*(<{-])"
)
_SOURCE_FILE = re.compile(
    r".*\.(?:py|[jt]sx?|[mc]js|go|rs|rb|php|java|kt|swift|c|h|cc|cpp|cs|sh|sql|md"
    r"|toml|ya?ml|json|html|s?css|vue|dart|txt|csv|ini|cfg|conf)"
)
_VERIFIED = re.compile(r" ?<!-- relight:verified (\w+) -->")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")


def read_items(text: str, kind: str, file: str) -> list[Item]:
    """`touched` is relative here: minus the seconds by which an item's entry precedes the newest one."""
    items = read_blocks(text)
    entries = find_entries(items)
    scopes = {-1: Scope("lessons" if kind == "notes" else "")}
    planned: list[tuple[Item, bool]] = []
    names = []
    boxes = boxes_below(items)
    for index, item in enumerate(items):
        scope = scopes[item.parent]
        if entry := entries.get(index):
            scope = replace(scope, entry=entry, age=max(scope.age, entry.age))
            if scope.section == "history" and not entry.age:
                scope = replace(scope, section="")
        item.age, item.touched = scope.age, -int(scope.entry.behind) if scope.entry else 0
        own_box, box = item.shape == "item" and marks.OWN_BOX.match(item.text), _clean(item)
        stated, name = _own_status(items, item, box, scope)
        names.append(name)
        said = "" if marks.opens_with(stated, item.text) else stated or status_below(items, index)
        if not stated and boxes[index] == {"done"}:
            if item.shape == "heading" and is_task(item, scope):
                stated = "done"
            elif item.shape == "item" and scope.section == "pending":
                stated = "info"  # Its steps are ticked, but they may not be all of it.
        if item.shape in (*HEADINGS, "label"):
            scope = read_heading(items, index, scope, stated, is_entry=bool(entry))
        else:
            scope = read_statement(item, scope, stated, boxed=bool(box))
        scopes[index], item.is_stated = scope, not own_box and (bool(box) or item.status == said)
        item.marker += f" {own_box[0]}" if own_box else ""
        following = items[min(index + 1, len(items) - 1)]
        if item.shape == "label" and following.shape == "heading" and following.parent == item.parent >= 0:
            scopes[item.parent] = scope  # It introduces the headings that follow.
        if item.status in UNFINISHED and scope.entry and scope.entry.is_session:
            # A handover is rewritten as a whole; elsewhere an unticked box is kept up to date.
            planned.append((item, bool(marks.tagged_status(item.text) or (box and kind != "handover"))))
    _set_earlier_plans_aside(planned)
    lessons.mark_lessons(items, [scopes[index].section == "lessons" for index in range(len(items))], kind)
    _date_lessons(items)
    _name(items, names, file)
    return items


def status_column(header: str, row: list[str]) -> int | None:
    titles = [plain(title) for title in cells(header)]
    named = (n for n, title in enumerate(titles[: len(row)]) if marks.STATUS_TITLE.fullmatch(title))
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


def _own_status(items: list[Item], item: Item, box: str, scope: Scope) -> tuple[str, str]:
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
    cell = row.pop(column) if column is not None else ""
    # A status in unknown words may be any, whatever the heading says.
    is_unknown = bool(plain(cell)) and scope.section in ("pending", "later")
    status = marks.cell_status(cell) or ("info" if is_unknown else "")
    struck = next((marks.stated_status(cell, "") for cell in row[:2] if cell.startswith("~~")), "")
    return marks.tagged_status(item.text) or box or struck or status, " ".join(row)


def _set_earlier_plans_aside(planned: list[tuple[Item, bool]]) -> None:
    """What a session meant to do before the newest plan was made may be done, dropped or still open."""
    newest = min((item.age for item, _ in planned), default=0)
    for item, is_kept_up in planned:
        if item.age > newest and not is_kept_up:
            item.status, item.role = "info", "earlier plan"


def _date_lessons(items: list[Item]) -> None:
    """In a list of lessons that each begin or end with their date, that tells which are the newest."""
    lessons = [item for item in items if item.role == "lesson" and item.shape == "item" and not item.age]
    times = [find_time(f"{item.text[:24]} … {item.text[-24:]}") for item in lessons]
    known = [time for time in times if time]
    if len(known) * 2 > len(lessons):
        newest = max(known)
        for item, time in zip(lessons, times, strict=True):
            item.touched = int((time or newest) - newest)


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
