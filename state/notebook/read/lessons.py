"""Tell each lesson's rule from its story, in field notes of any shape."""

from __future__ import annotations

import re
from collections import Counter, defaultdict

from relight.state.notebook.document import UNFINISHED, WITHDRAWN, Item
from relight.state.notebook.read import marks
from relight.state.notebook.read.blocks import HEADINGS
from relight.state.notebook.read.tone import ORDERS, tone_of
from relight.state.notebook.read.vocabulary import plain

_NUMBERED = re.compile(
    r"[^\w#]{0,6}(?i:field[ _-]?note|lesson|note|learning|FN|L)[ _-]?#?(\d{1,6})(?![\d/-]\d)\b"
)
_BARE_NUMBER = re.compile(r"\W{0,4}?#?(\d{1,6})[.:)]\W{0,2} ")
_RULE_WORDS = (
    r"(?:\w+ )?(?:rules?|lessons?(?: learned)?|takeaways?|prevention|principle|guardrail"
    r"|learning|tip|insight|guideline|advice|regel|regla|regra|regle|erkenntnis|правило)(?: for \w+"
    r"| of thumb| patterns?| going forward| to \w+)?|how to (?:apply|avoid)|next time|going forward"
    r"|do instead|教訓"
    r"|教训|规则|규칙"
)
_REMEDY_WORDS = (
    r"(?:the )?(?:fix|solution|correction|remedy|resolution|workaround|action|do|correct \w+"
    r"|korrektur|losung|solucion|solucao|soluzione|решение|解法|解决方案|修复|対策|해결)"
)
_STORY_WORDS = (
    r"(?:the |root )?(?:symptoms?|cause|context|problem|mistake|what (?:happened|went wrong)"
    r"|why|episode|date|example|impact|evidence|trigger|pattern|issue|error|kontext|fehler"
    r"|ursache)(?: \w+){0,2}"
)
_PART = re.compile(f"(?P<rule>{_RULE_WORDS})|(?P<remedy>{_REMEDY_WORDS})|(?P<story>{_STORY_WORDS})")
_INLINE_RULE = re.compile(r"(?i)(?<=[.*] )\**(?:rule|lesson|takeaway|prevention|regel)\**:")
_MAXIM = re.compile(r"\*\*(?:[^*\s]+ ){2}[^*]{1,200}(?:[.!]\*\*|\*\*[.,]? [^:\s])")  # a sentence in bold
_MOST_DOUBT = 10
_PREFIX = re.compile(r"[*_:.)—–-]*\s*(?:[:—–-]\s+)?")


def mark_lessons(items: list[Item], in_lessons: list[bool], kind: str) -> None:
    children: dict[int, list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        if item.shape not in ("code", "comment"):
            children[item.parent].append(index)
            item.number = _number(item, kind)
            if item.number is not None and kind != "notes" and not in_lessons[index]:
                item.number = item.number if "field" in item.text[:20].lower() else None
    within: dict[int, int] = {}  # by index: the heading of the lesson that the item is part of
    rules: Counter[int] = Counter()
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
        lesson = within.get(item.parent, -1) if item.number is None else -1
        item.role = _role(items, index, children, lesson)
        if item.number is None and item.shape != "heading" and marks.says_nothing(item.text):
            item.role = "story"
        is_opening = item.shape == "heading" and item.role == "lesson" and not _part(item)
        within[index] = index if is_opening and lesson < 0 else lesson
        item.pinned = item.pinned or bool(parent and parent.pinned and item.role == "lesson")
        inline = _INLINE_RULE.search(item.text)
        item.gist = item.text[inline.end() :].strip("* ") if inline else ""
        item.role = "lesson" if inline else item.role
        if item.role == "lesson" and lesson >= 0:  # Each lesson gets a word in before any gets its second.
            rules[lesson] += 1
            item.doubt = min(2 * rules[lesson], _MOST_DOUBT)
        elif item.role == "lesson" and item.number is None and not is_opening:
            item.doubt = 0 if inline else _unstressed(item)
    _withdraw_superseded(items)


def rule_of(item: Item) -> str:
    """A note's text without its number and its pin."""
    number = _NUMBERED.match(item.text) or _BARE_NUMBER.match(item.text)
    text = item.text[number.end() :] if number and item.number is not None else item.text
    lead = _PREFIX.match(text) if number else None
    return marks.PIN.sub("", text[lead.end() :] if lead else text).removesuffix(" (in force)")


def _number(item: Item, kind: str) -> int | None:
    match = _NUMBERED.match(item.text)
    if not match and kind == "notes" and (item.shape in HEADINGS or item.text.lstrip("*").startswith("#")):
        match = _BARE_NUMBER.match(item.text)
    return int(match[1]) if match else None


def _label(item: Item) -> str:
    """The words before its colon, if they may name a part of a lesson. Of "Problem/Context", the first."""
    label, *rest = re.split(r"[:：]|\.\*\*", item.text[:60], maxsplit=1)
    if item.number is not None or (not rest and item.shape not in ("heading", "label")):
        return ""
    if item.shape == "heading" and rest and rest[0].strip("* "):
        return ""
    return plain(re.split(r"[/(→]", label)[0])


def _part(item: Item) -> str:
    """Which part of a lesson the item's label says it is: "rule", "remedy", "story" or none."""
    match = _PART.fullmatch(_label(item))
    return match.lastgroup or "" if match else ""


def _unstressed(item: Item) -> int:
    """Points of doubt: none for an order, most for a remark that its writer did not even put in bold."""
    tone = tone_of(item.text).name
    return 0 if tone in ORDERS else 1 if tone or _MAXIM.match(item.text) else 2


def _role(items: list[Item], index: int, children: dict[int, list[int]], lesson: int) -> str:
    """`lesson` is the heading of the lesson that the item stands under, or -1."""
    item = items[index]
    parent = items[item.parent] if item.parent >= 0 else None
    if item.number is not None:
        return "lesson"
    if parent and parent.shape != "title" and plain(parent.text) not in ("lessons", "lessons learned"):
        if part := _part(parent):
            return _role_of_part(items, _part(item) or part, children[parent.parent])
        if parent.role == "story":
            return "lesson" if _part(item) == "rule" else "story"
    if item.shape == "title" or (item.shape in ("heading", "label") and children.get(index)):
        return _role_of_heading(items, index, children, lesson)
    if part := _part(item):
        return _role_of_part(items, part, children[item.parent])
    if parent is None or parent.shape == "title":
        return "lesson"
    return _role_of_text(items, index, children[item.parent], is_deep=lesson not in (-1, item.parent))


def _role_of_heading(items: list[Item], index: int, children: dict[int, list[int]], lesson: int) -> str:
    """One that is a sentence is the rule in brief, unless it only groups other lessons."""
    item, below = items[index], [items[child] for child in children.get(index, [])]
    if item.shape == "title" or _part(item) or plain(item.text).count(" ") < 3:
        return "reference"
    parts = [each for each in below if each.shape == "heading"]
    is_group = (parts or sum(each.shape == "item" for each in below) > 6) and not any(map(_part, below))
    return "reference" if is_group or (lesson >= 0 and item.shape == "label") else "lesson"


def _role_of_text(items: list[Item], index: int, siblings: list[int], *, is_deep: bool) -> str:
    item, parent = items[index], items[items[index].parent]
    is_order = tone_of(item.text).name in ORDERS
    if parent.shape in ("item", "paragraph"):
        return "lesson" if len(parent.text) < 50 and parent.number is None else "story"
    if len(siblings) < 30 and any(_part(items[n]) == "rule" for n in siblings):
        return "story"
    if item.shape == "item" and _MAXIM.match(item.text):
        return "lesson"
    if is_deep:
        return "lesson" if is_order else "story"
    if item.shape in ("item", "row", "heading"):
        return "lesson"
    if parent.role == "lesson" or (index != siblings[0] and items[siblings[0]].shape == "paragraph"):
        return "lesson" if is_order or item.text.startswith("**") else "story"
    return "lesson"


def _role_of_part(items: list[Item], part: str, siblings: list[int]) -> str:
    """The fix is the rule, unless the lesson also states one."""
    if part == "remedy" and not any(_part(items[n]) == "rule" for n in siblings[:30]):
        return "lesson"
    return "lesson" if part == "rule" else "story"


def _withdraw_superseded(items: list[Item]) -> None:
    replaced = {
        int(number)
        for item in items
        if item.shape != "code"
        for number in marks.SUPERSEDES.findall(item.text)
    }
    for item in items:
        above = items[item.parent] if item.parent >= 0 else None
        if item.number in replaced or (above and item.number is None and above.number in replaced):
            item.status, item.is_stated = "superseded", True
