"""Tell each lesson's rule from its story, in field notes of any shape."""

from __future__ import annotations

import re
from collections import defaultdict

from relight.state.notebook import marks
from relight.state.notebook.blocks import HEADINGS
from relight.state.notebook.document import UNFINISHED, WITHDRAWN, Item
from relight.state.notebook.tone import gist, tone_of
from relight.state.notebook.vocabulary import plain

_NUMBERED = re.compile(
    r"[^\w#]{0,6}(?i:field[ _-]?note|lesson|note|learning|FN|L)[ _-]?#?(\d{1,6})(?![\d/-]\d)\b"
)
_BARE_NUMBER = re.compile(r"\W{0,4}?#?(\d{1,6})[.:)]\W{0,2} ")
_RULE_WORDS = (
    r"(?:\w+ )?(?:rules?|lessons?(?: learned)?|takeaways?|prevention|principle|guardrail|learning|regel|regla|regra"
    r"|regle|erkenntnis|правило)(?: \w+){0,3}|how to (?:apply|avoid)|next time|going forward|do instead|教訓|教训|规则|규칙"
)
_REMEDY_WORDS = r"(?:the )?(?:fix|solution|correction|remedy|resolution|workaround|action|do|correct \w+|korrektur|losung)"
_STORY_WORDS = (
    r"(?:the |root )?(?:symptoms?|cause|context|problem|mistake|what (?:happened|went wrong)|why|episode|date|example"
    r"|impact|evidence|trigger|pattern|issue|error|kontext|fehler|ursache)(?: \w+){0,2}"
)
_PART = re.compile(f"(?P<rule>{_RULE_WORDS})|(?P<remedy>{_REMEDY_WORDS})|(?P<story>{_STORY_WORDS})")
_INLINE_RULE = re.compile(r"(?i)(?<=[.*] )\**(?:rule|lesson|takeaway|prevention|regel)\**:")
_SUPERSEDES = re.compile(r"(?i)\b(?:supersedes|replaces) (?:field[ _]?note |note )?#(\d{1,6})")
_PREFIX = re.compile(r"[\s*_:.)—–-]*")


def mark_lessons(items: list[Item], in_lessons: list[bool], kind: str) -> None:
    children: dict[int, list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        if item.shape not in ("code", "comment"):
            children[item.parent].append(index)
            item.number = _number(item, kind)
            if item.number is not None and kind != "notes" and not in_lessons[index]:
                item.number = item.number if "field" in item.text[:20].lower() else None
    for index, item in enumerate(items):
        if item.shape in ("code", "comment", "columns") or not (in_lessons[index] or item.number is not None):
            continue
        if item.status in UNFINISHED and item.number is None:
            continue
        parent = items[item.parent] if item.parent >= 0 else None
        if item.number is not None:  # It stands alone, whatever became of the note above it.
            own = marks.stated_status(item.text, "")
            item.status = own if own in WITHDRAWN else "info"
        elif item.status not in WITHDRAWN:
            item.status = "info"
        item.role = _role(items, index, children)
        item.pinned = item.pinned or bool(parent and parent.pinned and item.role == "lesson")
        inline = _INLINE_RULE.search(item.text)
        item.gist = gist(item.text, inline.end()) if inline else item.gist if item.role == "story" else ""
        item.role = "lesson" if inline else item.role
    _withdraw_superseded(items)


def rule_of(item: Item) -> str:
    """A note's text without its number and its pin."""
    number = _NUMBERED.match(item.text) or _BARE_NUMBER.match(item.text)
    text = item.text[number.end() :] if number and item.number is not None else item.text
    lead = _PREFIX.match(text) if number else None
    return marks.PIN.sub("", text[lead.end() :] if lead else text)


def _number(item: Item, kind: str) -> int | None:
    match = _NUMBERED.match(item.text)
    if not match and kind == "notes" and (item.shape in HEADINGS or item.text.lstrip("*").startswith("#")):
        match = _BARE_NUMBER.match(item.text)
    return int(match[1]) if match else None


def _part(item: Item) -> str:
    """ "rule", "remedy" or "story", if the item's label says which part of a lesson it is."""
    label, *rest = re.split(r"[:：]|\.\*\*", item.text[:60], maxsplit=1)
    if item.number is not None or (not rest and item.shape not in ("heading", "label")):
        return ""
    if item.shape == "heading" and rest and rest[0].strip("* "):
        return ""
    match = _PART.fullmatch(plain(label))
    return match.lastgroup or "" if match else ""


def _role(items: list[Item], index: int, children: dict[int, list[int]]) -> str:
    item = items[index]
    below = children.get(index, [])
    if item.number is not None:
        return "lesson"
    if item.shape == "title" or (item.shape in ("heading", "label") and below):
        is_statement = item.shape != "title" and plain(item.text).count(" ") >= 3 and not _part(item)
        return "lesson" if is_statement and items[below[0]].shape != "heading" else "reference"
    if part := _part(item):
        return _role_of_part(items, part, children[item.parent])
    if item.parent < 0:
        return "lesson"
    parent = items[item.parent]
    if (
        parent.shape != "title"
        and (part := _part(parent))
        and plain(parent.text) not in ("lessons", "lessons learned")
    ):
        return _role_of_part(items, part, children[parent.parent])
    if parent.shape in ("item", "paragraph"):
        return "lesson" if len(parent.text) < 50 and parent.number is None else "story"
    siblings = children[item.parent]
    if parent.shape != "title" and len(siblings) < 30 and any(_part(items[n]) == "rule" for n in siblings):
        return "story"
    if item.shape in ("item", "row", "heading") or parent.shape == "title":
        return "lesson"
    if parent.role == "lesson" or (index != siblings[0] and items[siblings[0]].shape == "paragraph"):
        return "lesson" if tone_of(item.text).name == "constraint" or item.text.startswith("**") else "story"
    return "lesson"


def _role_of_part(items: list[Item], part: str, siblings: list[int]) -> str:
    """The fix is the rule, unless the lesson also states one."""
    if part == "remedy" and not any(_part(items[n]) == "rule" for n in siblings[:30]):
        return "lesson"
    return "lesson" if part == "rule" else "story"


def _withdraw_superseded(items: list[Item]) -> None:
    replaced = {
        int(number) for item in items if item.shape != "code" for number in _SUPERSEDES.findall(item.text)
    }
    for item in items:
        above = items[item.parent] if item.parent >= 0 else None
        if item.number in replaced or (above and item.number is None and above.number in replaced):
            item.status = "superseded"
