"""The keys that make a job an agent."""

from __future__ import annotations

from typing import Any

from relight.state.config import schema

#: The clients whose resume relight knows. Each has a file of its name in boot/agent/.
RESUMABLE = ("claude", "codex", "gemini", "opencode")
LIMITS: dict[str, schema.Check] = {
    "stall_after": schema.interval,
    "max_tries": schema.integer(1, 1_000_000),
    "max_resumes": schema.integer(0, 1_000_000),
    "max_time": schema.interval,
}


def client(value: object) -> bool | str:
    if not isinstance(value, bool | str):
        raise schema.wrong_type(value, "true or a client's name", 'true or "claude"')
    return value if isinstance(value, bool) else schema.choice(*RESUMABLE)(value)


def check(name: str, spec: dict[str, Any]) -> None:
    if spec.get("agent") and "user" in spec:
        raise schema.Invalid("is not for an agent", "run relight itself as that user", "job", name, "user")
    for key in () if spec.get("agent") else LIMITS:
        if key in spec:
            raise schema.Invalid("is only for an agent", "add `agent = true`, or remove it", "job", name, key)
