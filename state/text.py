"""Text made fit to show: shortened, and without a terminal's codes."""

from __future__ import annotations

_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
_CONTROL_CHARACTERS = dict.fromkeys([*range(9), *range(11, 32), 127])


def clip(text: str, limit: int) -> str:
    """At most `limit` characters and an ellipsis, cut between words where there are any."""
    if len(text) <= limit:
        return text
    space = text.rfind(" ", limit * 2 // 3, limit + 1)
    head = text[: space if space > 0 else limit].rstrip(" ,;:")
    return head + "…" + "`" * (head.count("`") % 2)


def shorten(text: str, limit: int) -> str:
    """On one line, and at most `limit` characters with its ellipsis."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def some(names: list[str], most: int = 20) -> str:
    """The first names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def without_escapes(text: str) -> str:
    """Without the sequences that set a terminal's colours, cursor, title and links."""
    if "\x1b" not in text:
        return text
    import re  # Here, because hooks pass every prompt through, and few have any.

    return re.sub(_ESCAPE_SEQUENCE, "", text)


def without_controls(text: str) -> str:
    """Without escape sequences, and without any control character but tab and newline."""
    return without_escapes(text).translate(_CONTROL_CHARACTERS)
