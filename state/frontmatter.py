"""The file format of facts and journal entries: Markdown under a head of `key: value` lines.

What is written is valid YAML. Reading needs only that subset, so no hook pays for a YAML parser.
"""

from __future__ import annotations

import json

from relight.state import files
from relight.state.encoding import decode_text
from relight.state.errors import BadInput, FormatTooNew

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

FORMAT = 1
MAX_BYTES = 256 << 10
_RESERVED_WORDS = ("true", "false", "null", "yes", "no", "on", "off")


class HeadedFile:
    """`values` and `line_of` hold the known keys; the lines of all others are in `other_lines`."""

    def __init__(self, path: str, shown_as: str, known: Iterable[str]) -> None:
        self.file = shown_as
        self.values: dict[str, Any] = {}
        self.line_of: dict[str, int] = {}
        self.other_lines: list[str] = []
        text = decode_text(files.read_bytes(path, MAX_BYTES) or b"", shown_as)
        lines = text.split("\n")
        for number, line in enumerate(lines, 1):
            if line.startswith("<<<<<<< "):
                raise BadInput("holds a merge conflict", file=shown_as, line=number, fix="resolve it")
        body_start = self._read_head(lines, {"format", *known})
        while body_start < len(lines) and not lines[body_start].strip():
            body_start += 1
        self.body = "\n".join(lines[body_start:]).strip()
        self.body_line = body_start + 1

    def problem(self, key: str, problem: str, fix: str) -> BadInput:
        return BadInput(f"{key} {problem}", file=self.file, line=self.line_of.get(key, 1), fix=fix)

    def text(self, key: str, default: str = "") -> str:
        value = self.values.get(key) or default
        if not isinstance(value, str):
            raise self.problem(key, "must be one value", f"write it on one line, as {key}: value")
        return value

    def words(self, key: str) -> list[str]:
        value = self.values.get(key) or []
        if isinstance(value, str):
            return value.strip("[]").replace(",", " ").split()
        return [str(word) for word in value]

    def _read_head(self, lines: list[str], known: set[str]) -> int:
        """Returns the index of the first line after the head."""
        first = next((index for index, line in enumerate(lines) if line.strip()), 0)
        if lines[first].strip() != "---":
            return 0
        key = ""
        for number, line in enumerate(lines[first + 1 :], first + 2):
            if line.rstrip() == "---":
                return number
            if line.strip():
                key = self._read_line(line, number, key, known)
        raise BadInput("has a head that never ends", file=self.file, line=first + 1, fix="close it with ---")

    def _read_line(self, line: str, number: int, key: str, known: set[str]) -> str:
        """Returns the key that a following list item would belong to."""
        nested = line[0].isspace() or line[0] in "-#"
        name, colon, value = line.partition(":")
        if not nested:
            if not colon:
                raise BadInput("is not `key: value`", file=self.file, line=number, fix="mend the line")
            key = name.strip().lower()
        if key not in known or line.lstrip().startswith("#"):
            self.other_lines.append(line)
        elif not nested:
            self.values[key], self.line_of[key] = _value(value) or [], number
            if key == "format" and str(self.values[key]).isdecimal() and float(self.values[key]) > FORMAT:
                raise FormatTooNew(self.file, self.values[key], FORMAT)
        elif line.lstrip().startswith("- ") and isinstance(self.values[key], list):
            self.values[key].append(_value(line.lstrip()[2:]))
        else:
            raise BadInput(f"does not continue {key}", file=self.file, line=number, fix="remove the indent")
        return key


def render(values: Mapping[str, object], body: str, other_lines: Iterable[str] = ()) -> str:
    """Empty values are left out."""
    lines = ["---", f"format: {FORMAT}"]
    for key, value in values.items():
        if isinstance(value, list) and value:
            lines += [f"{key}:", *(f"  - {_spell(item)}" for item in value)]
        elif value or isinstance(value, float):
            lines.append(f"{key}: {_spell(value)}")
    return "\n".join([*lines, *other_lines, "---", body]) + "\n"


def storable(text: str) -> str:
    """Text that reads back as it was written, and cannot move a terminal's cursor."""
    plain = "".join(c if c.isprintable() or c in "\n\t\u200c\u200d" else " " for c in text)
    return plain.replace("<<<<<<< ", "<<<<<< ").strip()


def _value(spelled: str) -> Any:
    text = spelled.strip()
    if text.startswith(('"', "{", "[")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            pass
    return text.partition(" #")[0].strip().strip("'\"‘’“”")


def _spell(value: object) -> str:
    if isinstance(value, str) and value not in _RESERVED_WORDS and ": " not in value:
        inner = all(character.isalnum() or character in " -_.:/" for character in value)
        if inner and value[:1].isalnum() and value[-1].isalnum():
            return value
    return json.dumps(value, ensure_ascii=False)
