"""From the text of relight.toml to a checked configuration, or an error with its line and fix."""

from __future__ import annotations

import re
import tomllib
from typing import TYPE_CHECKING, Any, cast

from relight.state.config import schema, settings, units
from relight.state.errors import BadInput

if TYPE_CHECKING:
    from relight.state.config.shapes import Config

_DOCUMENT = schema.table(settings.TABLES | units.KINDS | {"keep": settings.KEEP})
_LONGEST_STATEMENT = 20  # lines
_KEY_PART = r"""\s*("[^"]*"|'[^']*'|[\w-]+)\s*"""
_HEADER = re.compile(rf"\s*\[\[?((?:{_KEY_PART}\.)*{_KEY_PART})\]")
_ASSIGNMENT = re.compile(rf"((?:{_KEY_PART}\.)*{_KEY_PART})=")


def parse_config(text: str, file: str) -> Config:
    """Every table of settings, with its defaults, and `units`: the services, steps and jobs by name."""
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(str(error), text, file) from None
    except (RecursionError, ValueError):
        raise BadInput("nests too deeply or holds a huge number", file=file, fix="simplify it") from None
    try:
        config: dict[str, Any] = _DOCUMENT(document)
        config["units"] = units.gather(config)
    except schema.Invalid as error:
        problem = f"{'.'.join(error.keys)} {error.problem}"
        raise BadInput(problem, file=file, line=_line_of(error.keys, text), fix=error.fix) from None
    return cast("Config", {key: check({}) for key, check in settings.TABLES.items()} | config)


def _syntax_error(message: str, text: str, file: str) -> BadInput:
    lines = text.rstrip("\n").split("\n")
    place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", message)
    number = min(int(place[1]), len(lines)) if place and place[1] else len(lines)
    line = lines[number - 1]
    if "<<<<<<<" in text:
        fix = "resolve the merge conflict"
    elif re.search("[“”‘’\u00a0\u200b]", line):
        fix = "retype the line with straight quotes and plain spaces"
    elif _ends_in_a_clash(lines[:number]):
        fix = "remove or rename one of the two"
    elif "\\" in line:
        fix = "put a value that holds backslashes in single quotes"
    else:
        fix = 'write [table.name] or key = "value", and close every quote and bracket'
    problem = message.replace(place[0], "") if place else message
    return BadInput(f"is not valid TOML: {problem}", file=file, line=number, fix=fix)


def _ends_in_a_clash(lines: list[str]) -> bool:
    """Whether the last statement is fine alone, and so is all before it: then it names something again."""
    starts = range(len(lines))[-_LONGEST_STATEMENT:]
    return any(_is_toml(lines[start:]) and _is_toml(lines[:start]) for start in reversed(starts))


def _is_toml(lines: list[str]) -> bool:
    try:
        tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError):
        return False
    return True


def _line_of(keys: list[str], text: str) -> int:
    """The line that spells out most of this key path. tomllib keeps no positions."""
    wanted = _normal(keys)
    table: list[str] = []
    best, best_depth = 1, 0
    for number, line in enumerate(text.split("\n"), 1):
        if header := _HEADER.match(line[:500]):
            table = path = _normal(re.findall(_KEY_PART, header[1]))
        elif assignment := _ASSIGNMENT.match(line[:500]):
            path = table + _normal(re.findall(_KEY_PART, assignment[1]))
        else:
            continue
        depth = min(len(path), len(wanted))
        if depth > best_depth and path[:depth] == wanted[:depth]:
            best, best_depth = number, depth
    return best


def _normal(keys: list[str]) -> list[str]:
    return [key.strip("\"'").lower() for key in keys]
