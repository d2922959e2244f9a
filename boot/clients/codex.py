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
from relight.state.quick_json import parsed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from relight.boot.checkpoint.shapes import Cursor
    from relight.boot.clients.protocol import Event

_TOOLS = {"exec_command": "shell", "shell_command": "shell", "update_plan": "todos"}
_PLAN_CALL = "tools.update_plan("
_SUMMARY_OPENS = "Another language model"
_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_EXIT_LINES = ("Process exited with code ", "Exit code: ")
_RUNS_ON = "Process running with session ID "
_TIMED_OUT = 124


class Codex(Protocol):
    name = "codex"
    aliases = ("codex-cli",)
    hooks_file, system_file = ".codex/hooks.json", "/etc/codex/hooks.json"
    mcp_files, mcp_key = (".codex/config.toml",), "mcp_servers"
    trusts_by_text = True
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
            kind, item = payload.get("type"), mapping(payload.get("item"))
            if record.get("type") == "compacted":
                action: Action | None = _summary_action(string(payload.get("message")))
            elif kind == "item_completed":
                cursor["items"] = cursor.get("items") or item.get("type") == "UserMessage"
                action = _item_action(item)
            else:
                action = _plan_action(payload) or _raw_action(payload, cursor)
            if action and not (event.subagent and action.kind == "prompt"):
                yield action


def _wanted(line: bytes, skimming: bool) -> bool:
    head = line[:400]
    if b'"UserMessage"' in line or b'"user_message"' in head or b'"compacted"' in head:
        return True
    signs = (b'"item_completed"', b'"agent_message"', b'_call"', b'_call_output"')
    return not skimming and any(sign in line for sign in signs)


def _summary_action(text: str) -> Action:
    """It is empty where the provider compacts, and keeps the summary to itself."""
    return Action("summary", text.partition("\n")[2] if text.startswith(_SUMMARY_OPENS) else text)


def _raw_action(payload: dict[str, Any], cursor: Cursor) -> Action | None:
    """Releases that write no items, such as 0.140, have only the model's own calls and their results."""
    kind, name, call_id = payload.get("type"), payload.get("name"), string(payload.get("call_id"))
    if name == "request_user_input" or (kind in _CALLS and not cursor.get("items")):
        arguments = parsed(string(payload.get("arguments"))) or {"input": payload.get("input")}
        if name != "write_stdin":
            return call_action(_TOOLS, name, arguments, call_id)
        # It waits for a command that ran on, so its result is that command's.
        _remember(cursor, call_id, cursor.get("waits", {}).get(str(arguments.get("session_id")), ""))
    elif kind in _RESULTS:
        return _result_action(call_id, text_of(payload.get("output")), cursor)
    elif kind in ("user_message", "agent_message") and not cursor.get("items"):
        return (prompt_action if kind == "user_message" else reply_action)(payload.get("message"))
    return None


def _result_action(call_id: str, text: str, cursor: Cursor) -> Action | None:
    result = Action("result", id=cursor.get("waits", {}).pop(call_id, call_id))
    fields = parsed(text) if text.startswith("{") else {}
    if "answers" in fields:
        return result.ended(True, text)
    if cursor.get("items"):
        return None
    if "exit_code" in (metadata := mapping(fields.get("metadata"))):
        return result.ended(_is_ok(metadata["exit_code"]), string(fields.get("output")))
    head, _, output = text.partition("\nOutput:\n")
    # A patch that was run as a command has its exit code at the top of the output.
    for line in [*head.split("\n")[:5], output.partition("\n")[0]]:
        number = line.rpartition(" ")[2]
        if line.startswith(_RUNS_ON):
            _remember(cursor, number, result.id)
            return result.ended(None, output)
        if line.startswith(_EXIT_LINES):
            return result.ended(_is_ok(int(number) if number.isdecimal() else -1), output)
    return result.ended(True, text) if text.startswith("Success.") else result


def _remember(cursor: Cursor, name: str, call_id: str) -> None:
    cursor["waits"] = dict([*cursor.get("waits", {}).items(), (name, call_id)][-16:])


def _is_ok(code: object) -> bool | None:
    return None if code in (None, -1, _TIMED_OUT) else code == 0


def _item_action(item: dict[str, Any]) -> Action | None:
    kind, status = item.get("type"), item.get("status")
    if kind == "UserMessage":
        return prompt_action(item.get("content"))
    if kind in ("AgentMessage", "Plan"):
        return reply_action(item.get("content") or item.get("text"))
    if kind == "CommandExecution" and status in ("completed", "failed"):
        ok = _is_ok(item.get("exit_code", int(status == "failed")))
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
