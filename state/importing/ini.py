"""supervisord's dialect of INI. configparser reads it too, but keeps no line numbers."""

from __future__ import annotations

import re
from typing import NamedTuple

from relight.state.importing.found import Place

MAX_VALUE = 32_768
_HEADER = re.compile(r"\[(.+)\]")
_OPTION = re.compile(r"([^=:]+)[=:](.*)")
_QUOTED_OR_COMMENT = re.compile(r"""("[^"]*"|'[^']*')|(?:^|\s)[;#].*""")


class Setting(NamedTuple):
    value: str
    place: Place


class Section(NamedTuple):
    kind: str  # "program" in [program:web]
    name: str
    place: Place
    settings: dict[str, Setting]

    @property
    def title(self) -> str:
        return f"[{self.kind}:{self.name}]" if self.name else f"[{self.kind}]"


Sections = dict[tuple[str, str], Section]


def read_into(sections: Sections, path: str, text: str) -> None:
    """A section that comes twice is one section, and the later value of a key wins."""
    section: Section | None = None
    key, key_indent = "", 0
    for number, raw in enumerate(text.split("\n"), 1):
        place = Place(path, number)
        _refuse_long(raw, place)
        line = _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", raw).strip()
        indent = len(raw) - len(raw.lstrip())
        if not line:
            continue
        if section and key and indent > key_indent:
            value, first = section.settings[key]
            _refuse_long(value, first)
            section.settings[key] = Setting(f"{value}\n{line}".strip(), first)
        elif header := _HEADER.match(line):
            kind, _, name = header[1].partition(":")
            kind, name, key = kind.strip().lower(), name.strip(), ""
            section = sections.setdefault((kind, name), Section(kind, name, place, {}))
        elif section and (option := _OPTION.fullmatch(line)):
            key, key_indent = option[1].strip().lower(), indent
            section.settings[key] = Setting(option[2].strip(), place)
        elif line.startswith("<<<<<<<"):
            raise place.error("holds a merge conflict", "resolve it")
        elif section:
            raise place.error("is not KEY=VALUE", "write KEY=VALUE; indent a line that continues a value")
        else:
            raise place.error("stands before any section", "put a header such as [program:web] above it")


def _refuse_long(text: str, place: Place) -> None:
    if len(text) > MAX_VALUE:
        raise place.error(f"is past the limit of {MAX_VALUE:,} characters", "move it into a script")
