"""The [notify] table: a pushed heartbeat, and a command for restarts and failures."""

from __future__ import annotations

import re
from typing import Any

from relight.state.config import schema


def _occasions(value: object) -> list[str]:
    return [schema.choice("restart", "failure", "finished")(word) for word in schema.texts(value)]


def _url(value: object) -> str:
    """A URL, or a variable from env_file in its place, which keeps a secret out of the committed file."""
    return value if isinstance(value, str) and re.fullmatch(r"\$\{\w+\}", value) else schema.url(value)


# No defaults here: an empty table tells the supervisor that it need not load the notifier.
_FIELDS = schema.table(
    {
        "url": _url,
        "every": schema.interval,
        "command": schema.command,
        "on": _occasions,
        "env_file": schema.texts,
        "timeout": schema.interval,
    }
)


def _notify(value: object) -> Any:
    table = _FIELDS(value)
    for key, needed in (("every", "url"), ("on", "command")):
        if key in table and needed not in table:
            raise schema.Invalid(
                f"has no effect without {needed}", f'add {needed} = "...", or remove it', key
            )
    return table


TABLES: dict[str, schema.Check] = {"notify": _notify}
