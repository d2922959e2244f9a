"""Change a JSON text only where its value changes, so that layout and comments stay as the user left them."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

# A string that never closes is matched too, or each of its quotes would start another search.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_SPACE = re.compile(r"\s*")
_GONE = object()


def without_comments(text: str) -> str:
    """Blanked, not cut, so that every position and line number still holds."""
    return re.sub(rf"(?s)({_STRING}|/\*(?!.*?\*/).*)|//[^\n]*|/\*.*?\*/", _blank, text)


def without_trailing_commas(text: str) -> str:
    return re.sub(rf"({_STRING}|[\[{{,]\s*,)|,(?=\s*[\]}}])", _blank, text)


def rewrite(text: str, document: dict[str, Any]) -> str:
    """`text` must hold a JSON object, which may have comments and trailing commas."""
    source = _Source(text)
    start = source.skip_space(0)
    old, end = source.value_at(start)
    return text[:start] + source.patched(start, end, old, document, "") + text[end:]


@dataclass
class _Member:
    """Offsets: the space and comments before it, its key, its value, and its comma."""

    key: str | None
    value: Any
    lead: int
    start: int
    value_start: int
    value_end: int
    comma: int | None


class _Source:
    def __init__(self, text: str) -> None:
        self._text = text
        self._syntax = without_comments(text)
        self._strict = without_trailing_commas(self._syntax)
        indent = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
        self._action = indent[0] if indent else "  "

    def skip_space(self, position: int) -> int:
        space = _SPACE.match(self._syntax, position)
        return space.end() if space else position

    def value_at(self, position: int) -> tuple[Any, int]:
        return json.JSONDecoder().raw_decode(self._strict, position)

    def patched(self, start: int, end: int, old: Any, new: Any, margin: str) -> str:
        if old == new:
            return self._text[start:end]
        if type(old) is not type(new) or not isinstance(new, dict | list):
            return self._spelled(new, margin)
        members, tail = self._members(start, end)
        closing = self._text[tail : end - 1]
        if not members and "\n" not in closing:
            closing += "\n" + margin
        body = self._body(members, new, margin + self._action, closing)
        return self._text[start] + (body if body.strip() else "") + self._text[end - 1]

    def _body(self, members: list[_Member], new: Any, margin: str, closing: str) -> str:
        text, trailing_comma = self._text, bool(members) and members[-1].comma is not None
        remaining, unseen = len(new), len(members)
        pieces, orphaned = [], ""
        for member, key, value in _paired(members, new):
            if member:
                unseen -= 1
                lead = text[member.lead : member.start]
                margin = _margin_after(lead, margin)
            else:
                # A comment after the last old member stays beside it.
                lead = ("" if unseen else closing.rstrip()) + "\n" + margin
                closing = closing if unseen else closing[len(closing.rstrip()) :]
            if value is _GONE:
                orphaned = _joined(orphaned, lead).rstrip()
                continue
            remaining -= 1
            comma = "," if remaining or trailing_comma else ""
            pieces += [_joined(orphaned, lead), self._member_text(member, key, value, margin), comma]
            orphaned = ""
        return "".join(pieces) + _joined(orphaned, closing)

    def _member_text(self, member: _Member | None, key: str | None, value: Any, margin: str) -> str:
        if member is None:
            return ("" if key is None else f"{json.dumps(key)}: ") + self._spelled(value, margin)
        spelled = self.patched(member.value_start, member.value_end, member.value, value, margin)
        after = self._text[member.value_end : member.comma or member.value_end]
        return self._text[member.start : member.value_start] + spelled + after

    def _members(self, start: int, end: int) -> tuple[list[_Member], int]:
        """The members of the object or list that opens at `start`, and where the last one ends."""
        members, lead = [], start + 1
        while (position := self.skip_space(lead)) < end - 1:
            key, value_start = None, position
            if self._text[start] == "{":
                key, key_end = self.value_at(position)
                value_start = self.skip_space(self.skip_space(key_end) + 1)
            value, value_end = self.value_at(value_start)
            following = self.skip_space(value_end)
            comma = following if self._syntax[following] == "," else None
            members.append(_Member(key, value, lead, position, value_start, value_end, comma))
            lead = comma + 1 if comma else value_end
        return members, lead

    def _spelled(self, value: Any, margin: str) -> str:
        return json.dumps(value, indent=self._action, ensure_ascii=False).replace("\n", "\n" + margin)


def _paired(members: list[_Member], new: Any) -> list[tuple[_Member | None, str | None, Any]]:
    """Each old member with its new value or _GONE, and each new value that has no old member."""
    if isinstance(new, dict):
        known = {member.key for member in members}
        kept = [(member, member.key, new.get(member.key, _GONE)) for member in members]
        return [*kept, *((None, key, value) for key, value in new.items() if key not in known)]
    matcher = SequenceMatcher(None, [repr(member.value) for member in members], [repr(item) for item in new])
    return [
        (member if isinstance(member, _Member) else None, None, value)
        for _, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        for member, value in zip_longest(members[old_start:old_end], new[new_start:new_end], fillvalue=_GONE)
    ]


def _joined(comments: str, following: str) -> str:
    """A line comment that lost the member after it must not swallow what comes next."""
    swallows = "//" in comments and not following.lstrip(" \t").startswith("\n")
    return comments + ("\n" if swallows else "") + following


def _margin_after(lead: str, otherwise: str) -> str:
    _, newline, last_line = lead.rpartition("\n")
    return last_line if newline and not last_line.strip() else otherwise


def _blank(match: re.Match[str]) -> str:
    return match[1] or re.sub(r"[^\n]", " ", match[0])
