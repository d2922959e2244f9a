"""The status and role of a list item, paragraph or table row, within its section."""

from __future__ import annotations

import re
from dataclasses import replace

from relight.state.notebook.document import UNFINISHED, WITHDRAWN, Item
from relight.state.notebook.read import marks
from relight.state.notebook.read.sections import MEANING, Scope
from relight.state.notebook.read.tone import ORDERS, Tone, names_open_work, tone_of
from relight.state.notebook.read.vocabulary import plain, section_of

_FIELD = re.compile(r"priority|tasks?|plan|scope|purpose|active|bugs|missing|next review|requirements|policy")
_SAYS_VERIFIED = re.compile(r"(?<!not )(?<!yet )(?<!be )\b(?:verified|tested)\b", re.IGNORECASE)


def read_statement(item: Item, scope: Scope, stated: str, *, boxed: bool) -> Scope:
    if item.shape in ("code", "comment", "columns"):
        is_detail = item.shape == "code" and MEANING[scope.section][1] in ("work", "constraint")
        item.role = "detail" if is_detail else "reference"
        return scope
    label = marks.LABEL.match(item.text) if item.shape != "row" else None
    body = item.text[label.end() :] if label else item.text
    section = _labelled_section(label[1], body, scope) if label and not boxed and stated != "info" else ""
    if section:
        scope = replace(scope, section=section, status="", in_task=False)
    status, item.role = MEANING[scope.section]
    if item.text[:1] in "❌✗⛔✅✓" and scope.section in ("lessons", "constraints", "decisions", "failed"):
        stated = ""  # There they mark the wrong and the right way.
    elif item.text.startswith(("❌", "✗")) and scope.section == "completed" and stated == "open":
        stated = "failed"
    elif boxed and stated == "open" and status in UNFINISHED and not marks.stated_status(item.text, ""):
        stated = status  # An empty box under "Blocked" says only that it is not done.
    item.status = stated or scope.status or status
    if marks.says_nothing(body) and not boxed and not marks.tagged_status(item.text):
        item.status, item.role = "info", "reference"
        return scope
    tone = Tone("", 0) if stated == "info" else tone_of(item.text)
    if item.status in UNFINISHED and not stated:
        stated = _doubt_open(item, scope, tone)
    if item.status in UNFINISHED:
        _settle_unfinished(item, scope, tone, bool(stated))
    else:
        _settle_other(item, scope, tone)
    if item.status == "info" and item.paths and not item.verified and item.role == "file":
        item.verified = "?" if _SAYS_VERIFIED.search(item.text) else ""
    inherited = item.status if stated or scope.status else ""
    is_marked = boxed or marks.tagged_status(item.text)
    if item.status == "done" and not is_marked and names_open_work(item.text):
        item.status = "info"  # Part of it is finished and part is not, so neither mark is true.
    return replace(scope, status=inherited, in_task=item.status in UNFINISHED)


def _doubt_open(item: Item, scope: Scope, tone: Tone) -> str:
    """Only its section calls it open, and its own words may disagree. Returns the status that they state."""
    if tone.name not in ("work", "loose end") and marks.reports_done(item.text, item.shape):
        item.status, item.role = "done", "history"
        return "done"
    if not scope.in_task and marks.PAST_TENSE.match(item.text):
        item.status, item.role = "info", "summary"  # "In progress" often lists what has been done.
    elif marks.SOUNDS_DONE.search(item.text, 0, 100):
        item.status, item.role = "info", "loose end"
    return ""


def _labelled_section(label: str, body: str, scope: Scope) -> str:
    """The section that a label such as "Blocked:" opens for its own item. Alone, it counts as a heading."""
    section = section_of(label) if not body or plain(label).count(" ") < 3 else ""
    if (
        _FIELD.fullmatch(plain(label))
        or scope.section == "lessons"
        or section in ("history", "summary", "files", "dependencies")
    ):
        return ""
    if scope.section and section in ("problems", "objectives", "later"):
        return ""
    return section


def _settle_unfinished(item: Item, scope: Scope, tone: Tone, stated: bool) -> None:
    if not stated and tone.name == "constraint" and item.shape == "paragraph" and tone.position < 20:
        item.status, item.role = "info", "constraint"
    elif scope.in_task and not stated and tone.name != "work":
        item.role = "detail"
    elif item.role != "later":
        item.role = "work"


def _settle_other(item: Item, scope: Scope, tone: Tone) -> None:
    """Finished work and plain statements, whose words may hold more than their section says."""
    if item.status in WITHDRAWN:
        item.role = "history"
    elif item.status == "failed":
        item.role = "problem"
    elif tone.name == "work" and scope.section != "lessons":
        item.role = "work"
        item.status = "open" if item.status == "info" else item.status
    elif item.role in ("constraint", "decision", "lesson", "objective", "focus"):
        return
    elif item.status == "done" and tone.name == "constraint":  # The work is over; the order stands.
        item.role = "constraint"
    elif item.status == "done":
        item.role = "caution" if tone.name in ("requirement", "loose end") else "history"
    else:
        _settle_by_tone(item, tone)


def _settle_by_tone(item: Item, tone: Tone) -> None:
    is_logged = item.role == "history"
    if tone.name in ORDERS and not is_logged and item.shape != "row":
        item.role = "constraint"
    elif tone.name == "decision":
        item.role = "decision"
    elif tone.name == "loose end" and not is_logged:
        item.role = "loose end"
    elif tone.name and item.role not in ("problem", "loose end"):
        item.role = "caution"
    elif item.shape == "row" and item.role in ("narrative", "summary"):
        item.role = "reference"
