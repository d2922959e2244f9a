"""Checks for the values in relight.toml. Each takes a value and returns it in its one normal form."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

Check = Callable[[Any], Any]

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}\Z")
_DURATION = re.compile(r"(\d+(?:\.\d+)?|\.\d+)\s*([a-z]*)\s*")
_SECONDS_PER = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
    "ms": 0.001,
}
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmg])i?)?b?")
#: What other tools call these keys.
_OTHER_NAMES = {"cmd": "command", "directory": "cwd", "environment": "env", "depends_on": "after"}


class Invalid(Exception):
    """A bad value. `keys` is the path to it, from which the loader finds the line."""

    def __init__(self, problem: str, fix: str, *keys: str) -> None:
        super().__init__(problem)
        self.problem, self.fix, self.keys = problem, fix, list(keys)


def wrong_type(value: object, wanted: str, example: str) -> Invalid:
    found = "a table" if isinstance(value, dict) else repr(value)[:60]
    return Invalid(f"must be {wanted}, not {found}", f"write it like {example}")


def suggestion(word: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    meant = _OTHER_NAMES.get(word.lower())
    near = [meant] if meant in choices else difflib.get_close_matches(word.lower(), choices, n=1)
    if near:
        return f"did you mean {near[0]!r}?"
    return "use one of: " + ", ".join(choices[:30]) if choices else "remove it"


def text(value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(value, "a string", '"text"')
    if "\0" in value or not value.strip():
        raise Invalid("is empty or holds a NUL character", "give it a value, or remove the line")
    return value


def texts(value: object) -> list[str]:
    """A list of strings; a single one may stand without brackets."""
    if not isinstance(value, str | list):
        raise wrong_type(value, "a list of strings", '["one", "two"]')
    return [text(item) for item in ([value] if isinstance(value, str) else value)]


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(value, "true or false", "true")
    return value


def integer(lowest: int, highest: int) -> Check:
    def check(value: object) -> int:
        if isinstance(value, bool) or not isinstance(value, int):
            raise wrong_type(value, "a whole number", f"{lowest}, without quotes")
        if not lowest <= value <= highest:
            raise Invalid(f"is out of range: {value}", f"use a number from {lowest} to {highest}")
        return value

    return check


def duration(value: object) -> float:
    """Seconds, from a number or from text such as "500ms", "30s" or "1h 30m"."""
    seconds = math.nan
    if isinstance(value, int | float) and not isinstance(value, bool):
        seconds = float(value)
    elif isinstance(value, str) and len(value) < 100:
        spelled = value.strip().lower()
        parts = _DURATION.findall(spelled)
        if parts and not _DURATION.sub("", spelled):
            seconds = sum(float(amount) * _SECONDS_PER.get(unit, math.nan) for amount, unit in parts)
    if not 0 <= seconds <= 10 * 365 * 86400:
        raise wrong_type(value, "a duration", '"30s", "500ms" or "5m"')
    return seconds


def interval(value: object) -> float:
    """A duration for something that repeats."""
    seconds = duration(value)
    if seconds < 1:
        raise Invalid("is shorter than a second", 'write it like "30s" or "24h"')
    return seconds


def size(value: object) -> int:
    """Bytes, from a number or from text such as "10MB" (in units of 1,024)."""
    match = _SIZE.fullmatch(str(value).strip().lower())
    if not match:
        raise wrong_type(value, "a size", '"10MB"')
    return int(float(match[1]) * 1024 ** " kmg".index(match[2] or " "))


def choice(*options: str) -> Check:
    def check(value: object) -> str:
        word = text(value).strip().lower().replace("_", "-")
        if word not in options:
            raise Invalid(f"cannot be {value!r}", suggestion(word, options))
        return word

    return check


def command(value: object) -> str | list[str]:
    """A string runs under sh -c; a list runs as it is."""
    if isinstance(value, str):
        return text(value)
    if isinstance(value, list) and value and all(isinstance(w, str) and "\0" not in w for w in value):
        text(value[0])
        return value
    raise wrong_type(value, "a string or a list of strings", '"python3 app.py" or ["python3", "app.py"]')


def pattern(value: object) -> str:
    source = text(value)
    try:
        re.compile(source)
    except (re.error, RecursionError, OverflowError) as error:
        raise Invalid(f"is not a regular expression: {error}", "escape ( [ * + ? with a backslash") from None
    return source


def url(value: object) -> str:
    address = text(value).strip()
    match = re.fullmatch(r"(?i)https?://([^\s/@]+@)?(\[[0-9a-f:]+\]|[^\s/:?#]+)(:\d+)?([/?#]\S*)?", address)
    if not match or int((match[3] or ":1")[1:]) > 65535:
        raise wrong_type(value, "an http or https URL", '"http://127.0.0.1:8000/"')
    return address


def name(value: object) -> str:
    """A unit's or validator's name. It becomes a file name, so it can hold no path."""
    if not isinstance(value, str) or not _NAME.match(value):
        raise Invalid(
            f"{value!r} is not a valid name",
            "use up to 64 letters, digits, '_', '-' and '.', starting with a letter or digit",
        )
    return value


def table(
    fields: Mapping[str, Check], defaults: Mapping[str, object] | None = None, required: Iterable[str] = ()
) -> Check:
    """A table of known keys, in any letter case and with - or _."""

    def check(value: object) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise wrong_type(value, "a table", f"{{ {next(iter(fields), 'key')} = ... }}")
        given: dict[str, Any] = {}
        for spelled, item in value.items():
            key = spelled.lower().replace("-", "_")
            if key not in fields:
                raise Invalid("is not a known key", suggestion(key, fields), spelled)
            checked = _under(spelled, fields[key], item)
            if key in given:
                # [service.a] and [Service.b] are two tables to TOML, and one to their author.
                if not isinstance(checked, dict) or checked.keys() & given[key].keys():
                    raise Invalid("is given twice", "remove one of the two", spelled)
                checked = given[key] | checked
            given[key] = checked
        for key in required:
            if key not in given:
                raise Invalid(f"has no {key}", f'add a line such as {key} = "..."')
        return {**(defaults or {}), **given}

    return check


def named(entry: Check) -> Check:
    """Tables whose keys the user chooses, such as [service.NAME]."""

    def check(value: object) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise wrong_type(value, "a group of named tables", "[service.web], with single brackets")
        return {_under(key, name, key): _under(key, entry, item) for key, item in value.items()}

    return check


def _under(key: str, check: Check, value: object) -> Any:
    try:
        return check(value)
    except Invalid as error:
        error.keys.insert(0, key)
        raise
