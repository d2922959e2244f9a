"""Files of NAME=value lines, as dotenv tools and shells write them. Nothing in them is ever run."""

from __future__ import annotations

import re
from collections.abc import Mapping

from relight.state import files
from relight.state.encoding import decode_text
from relight.state.errors import BadInput

MAX_BYTES = 1 << 20
_SKIPPED = re.compile(r"(?:\s+|#[^\n]*)*+")
_ASSIGNMENT = re.compile(
    r"""(?:export[ \t]+)?(?P<name>[A-Za-z_][\w.-]*)[ \t]*=
        (?: [ \t]*'(?P<single>[^']*)'[ \t]*(?:\#[^\n]*)?
          | [ \t]*"(?P<double>(?:[^"\\]|\\.)*+)"[ \t]*(?:\#[^\n]*)?
          | (?![ \t]*['"])(?P<bare>[^\n]*)
        )(?=\n|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_REFERENCE = r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "\\": "\\", "$": "$"}


def read_env_file(path: str, known: Mapping[str, str]) -> dict[str, str]:
    """The file's variables. ${NAME} and ${NAME:-default} expand from its earlier lines and `known`."""
    data = files.read_bytes(path, MAX_BYTES)
    if data is None:
        raise BadInput("is missing", file=path, fix="create it, or remove it from env_file")
    text = decode_text(data, path)
    variables: dict[str, str] = {}

    def expand(match: re.Match[str]) -> str:
        if match["name"] is None:
            return _ESCAPES.get(match[0][1], match[0])
        return variables.get(match["name"]) or known.get(match["name"]) or match["default"] or ""

    position = total = 0
    while (position := _skip(text, position)) < len(text):
        match = _ASSIGNMENT.match(text, position)
        if match is None or total > MAX_BYTES:
            # The line itself is not quoted: it may hold a secret.
            problem = "expands past 1 MiB" if match else "is not NAME=value"
            line = text.count("\n", 0, position) + 1
            raise BadInput(problem, file=path, line=line, fix="write NAME=value and close every quote")
        if match["single"] is not None:
            value = match["single"]
        elif match["double"] is not None:
            value = re.sub(rf"\\.|{_REFERENCE}", expand, match["double"])
        else:
            value = re.sub(_REFERENCE, expand, re.split(r"\s#", match["bare"])[0].strip())
        variables[match["name"]] = value
        position, total = match.end(), total + len(value)
    return variables


def _skip(text: str, position: int) -> int:
    blank = _SKIPPED.match(text, position)
    return blank.end() if blank else position
