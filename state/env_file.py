"""Files of NAME=value lines, read by python-dotenv. Nothing in them is ever run."""

from __future__ import annotations

import io
from collections.abc import Mapping

from relight.state import files
from relight.state.encoding import decode_text
from relight.state.errors import BadInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dotenv.parser import Binding

MAX_BYTES = 1 << 20


def read_env_file(path: str, known: Mapping[str, str]) -> dict[str, str]:
    """The file's variables. ${NAME} and ${NAME:-default} expand from its earlier lines and `known`."""
    # Not dotenv_values: that expands from this process's environment, and without a limit.
    from dotenv.variables import parse_variables

    scope: dict[str, str | None] = dict(known)
    variables: dict[str, str] = {}
    total = 0
    for binding in _bindings(path):
        if binding.key is None or binding.value is None or _is_unusable(binding):
            continue
        pieces = [atom.resolve(scope) for atom in parse_variables(binding.value)]
        total += sum(map(len, pieces))
        if total > MAX_BYTES:
            raise BadInput("expands past 1 MiB", file=path, line=_line(binding), fix="shorten its values")
        scope[binding.key] = variables[binding.key] = "".join(pieces)
    return variables


def skipped_lines(path: str) -> list[int]:
    """The numbers of the lines that are not NAME=value. The lines themselves may hold secrets."""
    return [_line(binding) for binding in _bindings(path) if _is_unusable(binding)]


def _bindings(path: str) -> list[Binding]:
    from dotenv.parser import parse_stream

    data = files.read_bytes(path, MAX_BYTES)
    if data is None:
        raise BadInput("is missing", file=path, fix="create it, or remove it from env_file")
    return list(parse_stream(io.StringIO(decode_text(data, path), newline=None)))


def _is_unusable(binding: Binding) -> bool:
    return binding.error or "=" in (binding.key or "") or "\0" in binding.original.string


def _line(binding: Binding) -> int:
    """The parser counts from the blank lines before a binding."""
    text = binding.original.string
    return binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
