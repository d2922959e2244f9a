"""supervisord's %(name)s expressions, and commands that hold them.

A template is text in which a variable of the environment stays open, as its name between two NULs.
So a secret is never written out, and a variable that is unset now can still be set before `up`.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping

from relight.state.environment import OF_THIS_LIFE
from relight.state.importing.ini import MAX_VALUE, Setting
from relight.state.project import quote
from relight.state.redact import looks_secret

Names = Mapping[str, str | int]

#: relight sets it for every unit, so paths that begin with it survive a move of the mount.
PROJECT = "RELIGHT_PROJECT"
_EXPRESSION = re.compile(r"%(?:%|\((\w*)\)([-+0# ]{0,3}\d{0,2}[sdi])?)")
_PAIR = re.compile(r"""["']?([^\s=,"']+)["']?\s*=[ \t]*(?:"([^"]*)"|'([^']*)'|(?!["'])([^,\n]*))""")
_BETWEEN_PAIRS = re.compile(r"[\s,;\\]*")
_QUOTED_OR_VARIABLE = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*+"|\0(\w+)\0""", re.DOTALL)
_UNQUOTED = "*"  # before a name: supervisord splits this variable's value into words


def variable(name: str) -> str:
    return f"\0{name}\0"


def variables_in(template: str) -> list[str]:
    return [name.lstrip(_UNQUOTED) for name in template.split("\0")[1::2]]


def expand(setting: Setting, names: Names) -> str:
    """A % that begins no expression stays as it is."""
    size = 0

    def replace(match: re.Match[str]) -> str:
        nonlocal size
        name, style = match[1], match[2]
        if name is None:
            return "%"
        if style is None:
            raise setting.place.error(f"%({name}) has no format", f"write %({name})s")
        if name not in names and not re.fullmatch(r"ENV_[A-Za-z_][A-Za-z0-9_]*", name):
            known = ", ".join(known for known in names if not known.startswith("ENV_"))
            raise setting.place.error(f"%({name})s is not known here", f"use ENV_{name} or one of {known}")
        value = names.get(name, variable(name.removeprefix("ENV_")))
        text = f"%{style}" % value if isinstance(value, int) else value
        size += len(text)
        if size > MAX_VALUE:
            raise setting.place.error(f"expands past {MAX_VALUE:,} characters", "shorten it")
        return text

    return _EXPRESSION.sub(replace, setting.value)


def resolve(template: str, root: str) -> str | None:
    """With the variables as they are now; None if one is unset."""
    known, parts = {**os.environ, PROJECT: root}, template.split("\0")
    if any(name not in known for name in parts[1::2]):
        return None
    return "".join(known[part] if index % 2 else part for index, part in enumerate(parts))


def pairs(setting: Setting, names: Names) -> dict[str, str]:
    """The templates in KEY="value",OTHER=value."""
    found, position, text = {}, 0, setting.value
    while (gap := _BETWEEN_PAIRS.match(text, position)) and gap.end() < len(text):
        match = _PAIR.match(text, gap.end())
        if match is None:
            raise setting.place.error("is not a list of variables", 'write it like KEY="value",OTHER="value"')
        value = match[2] or match[3] or (match[4] or "").strip()
        found[match[1]], position = expand(Setting(value, setting.place), names), match.end()
    return found


def words(setting: Setting, names: Names) -> list[str]:
    """A command as supervisord splits it: with quotes, and with no other syntax of a shell."""

    def mark(match: re.Match[str]) -> str:
        return variable(_UNQUOTED + match[1]) if match[1] and match[1] != PROJECT else match[0]

    line = expand(setting, names)
    # Other INI files quote whole values. Here that would name one program, with spaces in its name.
    if re.fullmatch(r'"[^"]* [^"]*"', line) and not os.path.exists(line[1:-1]):
        line = line[1:-1]
    try:
        found = shlex.split(_QUOTED_OR_VARIABLE.sub(mark, line))
    except ValueError:
        raise setting.place.error("the command has an open quote or a last backslash", "close it") from None
    # What a backslash at the end of a line leaves behind; its author meant to continue the line.
    found = [word.removeprefix("\n") for word in found if word != "\n"]
    if not found or not found[0].strip():
        raise setting.place.error("the command is empty", "write it like command=python3 app.py")
    return found


def shell_word(template: str) -> str:
    """One word for sh, in which nothing but the template's variables is special."""
    parts = template.split("\0")
    pieces = (_reference(part) if index % 2 else quote(part) for index, part in enumerate(parts) if part)
    return "".join(pieces) or "''"


def _reference(marked: str) -> str:
    """The present value is the default, if it is plain and says nothing about this machine."""
    name = marked.lstrip(_UNQUOTED)
    value = os.environ.get(name, "")
    is_local = name in OF_THIS_LIFE or name.endswith("PATH") or value.startswith("/")
    has_default = quote(value) == value and not is_local and not looks_secret(name, value)
    reference = f"${{{name}:-{value}}}" if has_default else f"${{{name}}}"
    return reference if marked.startswith(_UNQUOTED) else f'"{reference}"'
