"""The commands on the current state: add an item, change its status, supersede it, verify a file."""

from __future__ import annotations

import os
import re

from relight.state import files
from relight.state.config.schema import suggestion
from relight.state.errors import BadInput
from relight.state.layout import WORK_KINDS, path_of, sources
from relight.state.notebook import items
from relight.state.notebook.document import MAX_VERIFIED_BYTES, STATUSES, UNFINISHED, Item
from relight.state.notebook.edit.draft import Draft, as_typed, log_change, one_line, secret_warnings
from relight.state.notebook.edit.write import Done, NotebookEdit
from relight.state.notebook.read import marks
from relight.state.notebook.read.sections import MEANING
from relight.state.notebook.read.vocabulary import plain, section_of
from relight.state.project import Project
from relight.state.text import clip

# Section -> its heading, where the file has none for it.
SECTIONS = {
    "objectives": "Objectives",
    "pending": "Pending",
    "blocked": "Blocked",
    "waiting": "Waiting for approval",
    "completed": "Completed",
    "failed": "Tried and failed",
    "decisions": "Decisions",
    "constraints": "Constraints",
    "dependencies": "Dependencies",
    "files": "Modified files",
}
_BOXES = {"pending": "[ ] ", "completed": "[x] "}
_LIST_START = re.compile(r"( {0,3})(?:([-*+])|(\d{1,8})([.)]))\s")
_VERIFICATION = re.compile(r" \((?:not verified|verified(?:: [^()]*)?)\)$")


def add(project: Project, section: str, text: str, *, why: str = "", author: str | None = None) -> Done:
    name, line = _section_named(section), _with_reason(text, why)
    if name == "files":
        path, _, remark = line.partition(" ")
        line = f"`{path.strip('`:')}` {remark}".rstrip() + " (not verified)"
    with NotebookEdit(project, f"add to {name}: {clip(line, 60)}", author) as change:
        draft = Draft(change, "state", path_of(project, change.config, "state"))
        status = MEANING[name][0]
        alike = (item for item in draft.items if item.text in (line, as_typed(line, status)))
        if same := next((item for item in alike if item.status == status), None):
            return change.done(f"It is already there: {draft.file}:{same.line} [{same.id}]", same.id)
        item = _put(draft, name, line)
    log_change(change, f"{name}: {line}")
    return change.done(
        f"Added to {name}: {draft.file}:{item.line} [{item.id}]", item.id, secret_warnings(line)
    )


def mark(project: Project, wanted: str, status: str, reason: str = "", author: str | None = None) -> Done:
    """Give the item with this id, or these words, another status."""
    if status not in STATUSES:
        raise BadInput(f"there is no status {status!r}", fix=suggestion(status, STATUSES))
    with NotebookEdit(project, f"mark as {status}: {clip(wanted, 60)}", author) as change:
        others = tuple(other for other in STATUSES if other != "open")
        draft, item = _find(change, wanted, others if status == "open" else UNFINISHED)
        draft.set_status(item, status, one_line(reason) if reason.strip() else "")
    text = clip(marks.TAG.sub("", item.text), 200)
    log_change(change, f"{status}: {text}" + (f" ({reason})" if reason else ""))
    return change.done(f"Now {status}: {text}", item.id, secret_warnings(reason))


def supersede(project: Project, wanted: str, text: str, *, why: str = "", author: str | None = None) -> Done:
    """Put a new item in the place of an old one, which stays in the file, marked."""
    line = _with_reason(text, why)
    with NotebookEdit(project, f"supersede: {clip(wanted, 60)}", author) as change:
        draft, old = _find(change, wanted, (*UNFINISHED, "info"))
        roles = {
            role: name for name, (status, role) in MEANING.items() if status == "info" and name in SECTIONS
        }
        section = roles.get(old.role, "pending" if old.status != "info" else "decisions")
        draft.set_status(old, "superseded")
        new = _put(Draft(change, "state", path_of(project, change.config, "state")), section, line)
    log_change(change, f"superseded: {clip(old.text, 120)}; now: {line}")
    return change.done(
        f"Superseded by [{new.id}] in {section}: {clip(old.text, 120)}", new.id, secret_warnings(line)
    )


def verify(project: Project, path: str, how: str = "", author: str | None = None) -> Done:
    """Record that the file, as it is now, was checked. The context tells when it has changed since."""
    absolute = os.path.abspath(path) if os.path.exists(path) else project.path(project.tree, path)
    name = project.in_tree(absolute)
    data = files.read_bytes(absolute, MAX_VERIFIED_BYTES)
    if data is None or "`" in name or not name.isprintable():
        raise BadInput("is not a file that can be listed", file=name, fix="name a file of the project")
    remark = ": " + one_line(how).translate(str.maketrans("()", "[]")) if how.strip() else ""
    ending = f" (verified{remark}) <!-- relight:verified {files.digest(data)} -->"
    with NotebookEdit(project, f"verify {name}", author) as change:
        draft = Draft(change, "state", path_of(project, change.config, "state"))
        listed = (item for item in draft.items if item.shape == "item" and item.text.startswith(f"`{name}`"))
        item = next((each for each in listed if _VERIFICATION.search(each.text) or each.role == "file"), None)
        if item is None:
            item = _put(draft, "files", f"`{name}`{ending}")
        else:
            at = draft.last_line(item) - 1
            draft.lines[at] = _VERIFICATION.sub("", draft.lines[at].partition(" <!-- relight:")[0]) + ending
            draft.save()
    log_change(change, f"verified {name}{remark}")
    return change.done(f"Verified: {name}", item.id)


def _section_named(word: str) -> str:
    name = word.lower() if word.lower() in SECTIONS else section_of(word)
    if name not in SECTIONS:
        raise BadInput(f"the state has no section {word!r}", fix=suggestion(word, SECTIONS))
    return name


def _with_reason(text: str, why: str) -> str:
    line = one_line(re.sub(r"^\s*(?:[-*] )?\[[ xX]\] ", "", text))
    return f"{line.rstrip('.')}. Why: {one_line(why)}" if why.strip() else line


def _find(change: NotebookEdit, wanted: str, preferred: tuple[str, ...]) -> tuple[Draft, Item]:
    listed = sources(change.project, change.config)
    documents = [change.load(kind, path) for kind, path in listed if kind in WORK_KINDS]
    document, found = items.find(documents, wanted, preferred)
    draft = Draft(change, document.kind, document.path)
    return draft, items.find([draft], found.id)[1]


def _put(draft: Draft, section: str, text: str) -> Item:
    """Add a list item at the end of the section, in the manner of the list that is there."""
    status = MEANING[section][0]
    text = _BOXES.get(section, "") + (as_typed(text, status) if marks.LOOKS_MARKED.search(text) else text)
    heading = _heading_for(draft, section)
    if heading is None:
        line = draft.append([f"## {SECTIONS[section]}", "", f"- {text}"]) + 2
    else:
        own = [n for n, item in enumerate(draft.items) if item.parent == heading and item.shape != "heading"]
        last = draft.items[own[-1] if own else heading]
        tail = draft.family(own[-1])[-1] if own else last
        after = tail.end if tail is last and not own else draft.last_line(tail)
        start = _LIST_START.match(draft.lines[last.line - 1]) if last.shape == "item" else None
        marker = start[1] + (start[2] or f"{int(start[3]) + 1}{start[4]}") if start else "-"
        # A label would pass its own meaning on to the list below it; a rule ends that.
        lines = [] if start else ["", "---", ""] if last.shape == "label" else [""]
        line = after + len(lines) + 1
        follows = draft.lines[after : after + 1]
        draft.insert(after, [*lines, f"{marker} {text}", *([""] if follows and follows[0].strip() else [])])
    draft.save()
    if draft.at(line).status != status:  # Its own words suggest another status.
        draft.set_status(draft.at(line), status)
    return draft.at(line)


def _heading_for(draft: Draft, section: str) -> int | None:
    """The heading to add under. A standing one wins over one in a dated entry, which will be replaced."""
    fitting = [
        index
        for index, item in enumerate(draft.items)
        if item.shape in ("heading", "title")
        and item.status == "info"
        and not item.age
        and section_of(item.text) == section
        and plain(item.text).count(" ") < (5 if item.shape == "heading" else 3)
        and all(up.shape == "title" for up in draft.ancestors(item))
    ]
    standard = [index for index in fitting if plain(draft.items[index].text) == plain(SECTIONS[section])]
    return next(iter(standard or fitting), None)
