"""The [notebook] and [validator.NAME] tables of relight.toml."""

from __future__ import annotations

from typing import Any

from relight.state.config import schema

_DAY = 86400.0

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
        "soft_after": 7 * _DAY,
        "hard_after": 30 * _DAY,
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


TABLES: dict[str, schema.Check] = {"notebook": _NOTEBOOK, "validator": schema.named(_validator)}
