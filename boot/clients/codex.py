"""Codex. Its hooks do not say whether a command failed; its transcript does."""

from __future__ import annotations

from relight.boot.checkpoint.actions import (
    Action,
    call_action,
    mapping,
    prompt_action,
    reply_action,
    string,
    text_of,
)
from relight.boot.checkpoint.transcript import new_records
from relight.boot.clients.protocol import Protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from relight.boot.checkpoint.shapes import Cursor
    from relight.boot.clients.protocol import Event

_TOOLS = {"exec_command": "shell", "shell_command": "shell", "update_plan": "todos"}
_PLAN_CALL = "tools.update_plan("


class Codex(Protocol):
    name = "codex"
    aliases = ("codex-cli",)
    hooks_file, system_file = ".codex/hooks.json", "/etc/codex/hooks.json"
    mcp_files, mcp_key = (".codex/config.toml",), "mcp_servers"
    trust = (
        "Codex skips hooks without a word until you trust them: trust this project, then approve them in"
        " /hooks. It keeps that trust in $HOME/.codex/config.toml; where a restart wipes $HOME, run"
        " `relight connect codex --system` in the sandbox's image, which needs no approval."
    )
    switch = (".codex/config.toml", "~/.codex/config.toml"), ("features.hooks", "features.codex_hooks"), False
    all_off = r"--disable[= ](codex_)?hooks|(-c|--config)[= ]?features\.(codex_)?hooks\s*=\s*false"

    tools = _TOOLS

    def mcp_entry(self, command: list[str]) -> dict[str, Any]:
        # Codex passes a server few variables, and after a restart the SDK must first be unpacked.
        return super().mcp_entry(command) | {"env_vars": ["RELIGHT_AGENT"], "startup_timeout_sec": 60}

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        response = event.payload.get("tool_response")
        output = text_of(response) or text_of(mapping(response).get("content"))
        if event.action and event.action.kind == "shell":
            return None, output
        return not output.startswith("Exit code: ") or output.startswith("Exit code: 0"), output

    def recorded_actions(self, event: Event, cursor: Cursor) -> Iterator[Action]:
        for record in new_records(event.transcript, cursor, _wanted):
            payload = mapping(record.get("payload"))
            if payload.get("type") == "item_completed":
                action = _item_action(mapping(payload.get("item")))
            else:
                action = _plan_action(payload)
            if action and not (event.subagent and action.kind == "prompt"):
                yield action


def _wanted(line: bytes, skimming: bool) -> bool:
    if skimming:
        return b'"UserMessage"' in line
    return b'"item_completed"' in line or b"update_plan" in line


def _item_action(item: dict[str, Any]) -> Action | None:
    kind, status = item.get("type"), item.get("status")
    if kind == "UserMessage":
        return prompt_action(item.get("content"))
    if kind == "AgentMessage":
        return reply_action(item.get("content"))
    if kind == "CommandExecution" and status in ("completed", "failed"):
        ok = status == "completed" and not item.get("exit_code")
        return call_action(_TOOLS, "Bash", item, item.get("id")).ended(
            ok, string(item.get("aggregated_output"))
        )
    if kind == "FileChange":
        paths = list(mapping(item.get("changes")))
        return Action("edit", "apply_patch", paths, string(item.get("id"))).ended(status == "completed")
    return None


def _plan_action(payload: dict[str, Any]) -> Action | None:
    """The plan in an `update_plan` call, which leaves no item. In a script its argument may not be JSON."""
    if payload.get("name") == "update_plan":
        arguments = string(payload.get("arguments"))
    elif payload.get("name") == "exec":
        arguments = string(payload.get("input")).partition(_PLAN_CALL)[2]
    else:
        return None
    if not arguments:
        return None
    import json

    try:
        return call_action(_TOOLS, "update_plan", json.JSONDecoder().raw_decode(arguments)[0]).ended(True)
    except (ValueError, RecursionError):
        return None


PROTOCOL = Codex()
