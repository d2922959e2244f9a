"""The tables of relight.toml for agent clients: [clients] for hooks, and [mcp]."""

from __future__ import annotations

from relight.state.config import schema

#: The wired stop hook is given more than this, so a client never throws its answer away.
LONGEST_STOP = 540.0


def _stop_timeout(value: object) -> float:
    seconds = schema.duration(value)
    if seconds > LONGEST_STOP:
        raise schema.Invalid("is longer than clients wait for a hook", 'use "9m" or less')
    return seconds


TABLES: dict[str, schema.Check] = {
    "clients": schema.table({"stop_timeout": _stop_timeout}, {"stop_timeout": 60.0}),
    "mcp": schema.table(
        {"allow_run": schema.flag, "projects": schema.texts}, {"allow_run": False, "projects": []}
    ),
}
