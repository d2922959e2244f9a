"""Field notes: numbered lessons. A number is given once, and never again."""

from __future__ import annotations

import re
import time
from typing import TYPE_CHECKING, Any

from relight.state.config import current_config
from relight.state.errors import BadInput
from relight.state.layout import WORK_KINDS, path_of
from relight.state.notebook import items
from relight.state.notebook.document import WITHDRAWN, Item
from relight.state.notebook.edit.draft import Draft, as_typed, log_change, one_line, secret_warnings
from relight.state.notebook.edit.write import Done, NotebookEdit
from relight.state.notebook.read import marks
from relight.state.notebook.read.lessons import rule_of
from relight.state.project import Project
from relight.state.text import clip
from relight.state.words import stems

if TYPE_CHECKING:
    from relight.state.config import Config

TITLE = "# Field notes"
_NEAR_DUPLICATE = 0.6  # shared words, as a share of all the words of the two rules


def add(
    project: Project,
    rule: str,
    *,
    episode: str = "",
    pinned: bool = False,
    supersedes: int | None = None,
    author: str | None = None,
) -> Done:
    rule = one_line(rule, "the note")
    story = one_line(episode) if episode.strip() else ""
    with NotebookEdit(project, f"note: {clip(rule, 60)}", author) as change:
        draft = Draft(change, "notes", path_of(project, change.config, "notes"))
        standing = [item for item in draft.items if item.role == "lesson" and item.status not in WITHDRAWN]
        others = [item for item in standing if supersedes is None or item.number != supersedes]
        same = next((item for item in others if item.number and rule_of(item) == rule), None)
        if same and not (story or pinned or supersedes):
            message = f"Field note {same.number} already says this, so the duplicate was not added."
            return change.done(message, str(same.number))
        warnings = _near_duplicates(draft, others, rule) + secret_warnings(rule, story)
        number = draft.highest_number + 1
        if supersedes is not None:
            draft.set_status(_numbered(draft, supersedes), "superseded", successor=f"#{number}")
        if not "".join(draft.lines).strip():
            draft.append([TITLE])
        heading = f"## FIELD_NOTE #{number}: {as_typed(rule)}" + " (pinned)" * pinned
        told = [as_typed(f"Episode, {time.strftime('%Y-%m-%d', time.gmtime())}: {story}")] if story else []
        line = draft.append([heading, *told])
        draft.save()
        if draft.at(line).status != "info":
            draft.set_status(draft.at(line), "info")
    log_change(change, f"field note {number}: {rule}")
    return change.done(f"Added field note {number}: {draft.file}:{line}", str(number), warnings)


def pin(project: Project, number: int, pinned: bool = True, author: str | None = None) -> Done:
    verb = "Pinned" if pinned else "Unpinned"
    with NotebookEdit(project, f"{verb.lower()} field note {number}", author) as change:
        draft = Draft(change, "notes", path_of(project, change.config, "notes"))
        item = _numbered(draft, number)
        if item.status in WITHDRAWN:
            raise BadInput(f"field note {number} is no longer in force", fix="add it again, as a new note")
        if item.pinned != pinned:
            draft.lines[item.line - 1] = marks.PIN.sub("", draft.lines[item.line - 1])
            draft.rewrite_end(item, marks.PIN, " (pinned)" * pinned)
            draft.save()
    return change.done(f"{verb} field note {number}.", str(number))


def retire(project: Project, number: int, reason: str = "", author: str | None = None) -> Done:
    remark = ": " + one_line(reason)[:1900].translate(str.maketrans("()", "[]")) if reason.strip() else ""
    with NotebookEdit(project, f"retire field note {number}", author) as change:
        draft = Draft(change, "notes", path_of(project, change.config, "notes"))
        old_marks = re.compile(f"{marks.TAG.pattern}|(?i:{marks.PIN.pattern})")
        draft.rewrite_end(_numbered(draft, number), old_marks, f" (retired{remark})")
        draft.save()
    log_change(change, f"retired field note {number}{remark}")
    citing = [
        name for name, validator in change.config["validator"].items() if validator.get("note") == number
    ]
    warnings = [f"Validator {name} still enforces it; remove that from relight.toml." for name in citing]
    return change.done(f"Retired field note {number}.", str(number), warnings)


def list_notes(project: Project, config: Config | None = None) -> list[dict[str, Any]]:
    """Each lesson's rule. `status` is "active", "superseded" or "retired"."""
    config = config or current_config(project, remember=False)[0]
    return [
        {
            "number": item.number,
            "id": item.id,
            "rule": rule_of(item),
            "status": {"cancelled": "retired", "superseded": "superseded"}.get(item.status, "active"),
            "pinned": item.pinned,
            "file": document.file,
            "line": item.line,
        }
        for document in items.documents(project, config, *WORK_KINDS)
        for item in document.items
        if item.role == "lesson"
    ]


def _numbered(draft: Draft, number: int) -> Item:
    found = [item for item in draft.items if item.number == number]
    if not found:
        raise BadInput(f"has no field note {number}", file=draft.file, fix="`relight note list` lists them")
    if len(found) > 1:
        problem = f"has the number {number} twice, also in line {found[0].line}"
        raise BadInput(problem, file=draft.file, line=found[1].line, fix="edit the one that you mean by hand")
    return found[0]


def _near_duplicates(draft: Draft, others: list[Item], rule: str) -> list[str]:
    words = set(stems(rule))

    def likeness(item: Item) -> float:
        theirs = set(stems(rule_of(item)))
        return len(words & theirs) / (len(words | theirs) or 1)

    nearest = max(others, key=likeness, default=None)
    if nearest is None or likeness(nearest) < _NEAR_DUPLICATE:
        return []
    name = f"field note {nearest.number}" if nearest.number else f"{draft.file}:{nearest.line}"
    return [
        f"This is a near-duplicate of {name}: {clip(rule_of(nearest), 200)}\n"
        "If the older one says it well enough, take this one back: `relight undo`"
    ]
