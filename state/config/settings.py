"""The tables of relight.toml that hold settings. Those of services, steps and jobs are in `units`."""

from __future__ import annotations

import re
from typing import Any

from relight.state.config import schema
from relight.state.plan import DEFAULT_SETTINGS
from relight.state.times import DAY

#: The wired stop hook is given more than this, so a client never throws its answer away.
LONGEST_STOP = 540.0
KEEP_DEFAULTS = {"installs": True, "servers": True, "conversations": True}

_PROJECT = schema.table(
    {"name": schema.text, "boot_wait": schema.duration, "log_size": schema.size, "reload": schema.flag},
    DEFAULT_SETTINGS,
)

_NOTEBOOK = schema.table(
    dict.fromkeys(("dir", "state", "handover", "notes", "memory", "identity", "manual", "truth"), schema.text)
    | {
        "also": schema.texts,
        "rules": schema.texts,
        "budget": schema.integer(1, 100_000_000),
        "soft_after": schema.duration,
        "hard_after": schema.duration,
    },
    {
        "dir": "notebook",
        "also": [],
        "rules": [],
        "soft_after": 7.0 * DAY,
        "hard_after": 30.0 * DAY,
    },
)


def _pattern(value: object) -> str:
    if len(schema.text(value)) > 2000:
        raise schema.Invalid("is longer than 2,000 characters", "split it into several validators")
    return schema.pattern(value)


_VALIDATOR_KEYS = schema.table(
    {
        "deny": _pattern,
        "allow_mentions": schema.flag,
        "command": schema.command,
        "on": schema.choice("command", "path", "handover", "check"),
        "reason": lambda value: value if value == "" else schema.text(value),
        "note": schema.integer(0, 999_999),
        "action": schema.choice("block", "warn"),
        "timeout": schema.duration,
    },
    {"action": "block", "reason": ""},
)


def _validator(value: object) -> dict[str, Any]:
    given = _VALIDATOR_KEYS(value)
    if ("deny" in given) == ("command" in given):
        raise schema.Invalid("needs either deny or command", "write deny = 'PATTERN' or command = \"CHECK\"")
    moments, timeout = (("command", "path"), 0.25) if "deny" in given else (("handover", "check"), 60.0)
    validator: dict[str, Any] = {"on": moments[0], "timeout": timeout} | given
    if validator["on"] not in moments:
        raise schema.Invalid(f"cannot be {validator['on']!r} here", f"use {' or '.join(moments)}", "on")
    if not validator["timeout"]:
        raise schema.Invalid("must be more than zero", 'write it like "30s"', "timeout")
    return validator


def _stop_timeout(value: object) -> float:
    seconds = schema.duration(value)
    if seconds > LONGEST_STOP:
        raise schema.Invalid("is longer than clients wait for a hook", 'use "9m" or less')
    return seconds


_MEMORY = schema.table(
    {
        "promote": schema.choice("review", "evidence"),
        "sleep_every": schema.interval,
        "keep_days": schema.integer(30, 90),
        "daily": schema.text,
        "folders": schema.texts,
        "summariser": schema.command,
        "summariser_timeout": schema.duration,
        "semantic": schema.flag,
        "models": schema.text,
    },
    {"promote": "review", "keep_days": 60, "folders": [], "summariser_timeout": 120.0},
)


def _occasions(value: object) -> list[str]:
    return [schema.choice("restart", "failure", "finished")(word) for word in schema.texts(value)]


def _url(value: object) -> str:
    """A URL, or a variable from env_file in its place, which keeps a secret out of the committed file."""
    return value if isinstance(value, str) and re.fullmatch(r"\$\{\w+\}", value) else schema.url(value)


# No defaults here: an empty table tells the supervisor that it need not load the notifier.
_NOTIFY_KEYS = schema.table(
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
    table = _NOTIFY_KEYS(value)
    for key, needed in (("every", "url"), ("on", "command")):
        if key in table and needed not in table:
            raise schema.Invalid(
                f"has no effect without {needed}", f'add {needed} = "...", or remove it', key
            )
    return table


def _paths(value: object) -> list[str]:
    paths = schema.texts(value)
    for path in paths:
        if not path.startswith(("/", "~/")):
            raise schema.Invalid(
                f"holds {path!r}, which is relative", 'write it like "/srv/data" or "~/data"'
            )
    return paths


# No defaults for the lists: `relight keep` writes the table back, and should add no empty lines.
KEEP = schema.table(
    {
        **dict.fromkeys(KEEP_DEFAULTS, schema.flag),
        "paths": _paths,
        "skip": schema.texts,
        "limit": schema.size,
    },
    KEEP_DEFAULTS,
)

#: These are always there, with their defaults. [keep] is off when it is absent.
TABLES: dict[str, schema.Check] = {
    "project": _PROJECT,
    "notebook": _NOTEBOOK,
    "validator": schema.named(_validator),
    "clients": schema.table({"stop_timeout": _stop_timeout}, {"stop_timeout": 60.0}),
    "mcp": schema.table(
        {"allow_run": schema.flag, "projects": schema.texts}, {"allow_run": False, "projects": []}
    ),
    "memory": _MEMORY,
    "notify": _notify,
}
