"""GitHub Copilot CLI. Hooks with the event names of Claude Code get payloads much like that one's."""

from __future__ import annotations

import os

from relight.boot.checkpoint.actions import call_action, mapping, prompt_action, reply_action, string
from relight.boot.checkpoint.transcript import new_records
from relight.boot.clients.protocol import Protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, ClassVar

    from relight.boot.checkpoint.actions import Action
    from relight.boot.checkpoint.shapes import Cursor
    from relight.boot.clients.protocol import Event

_TOOLS = {"create": "edit", "web_fetch": "web", "web_search": "web"}
_ENDED = " with exit code "


class Copilot(Protocol):
    name = "copilot"
    aliases = ("copilot-cli", "github-copilot")
    hooks_file, system_file = ".github/hooks/relight.json", "/etc/github-copilot/policy.d/relight.json"
    mcp_files = (".github/mcp.json",)
    is_flat = True
    trust = (
        "Copilot CLI runs hooks only in a folder that you trust, and looks for them at the top of the git"
        " repository. Give `copilot -p` the option --trust-folder."
    )
    switch = (
        (".github/copilot/settings.local.json", ".github/copilot/settings.json", "~/.copilot/settings.json"),
        ("disableAllHooks",),
        True,
    )

    tools = _TOOLS
    announces_compactions = False
    # Its SubagentStart has another shape. A subagent's first prompt serves as well.
    moments: ClassVar[dict[str, str]] = {
        name: moment for name, moment in Protocol.moments.items() if name != "SubagentStart"
    } | {"PostToolUseFailure": "after_tool"}

    def hook_entry(self, command: str, seconds: int) -> dict[str, Any]:
        # In a machine-wide file it reads only its own keys, and a hook without them blocks every prompt.
        own = {"bash": command, "timeoutSec": seconds} if " --system" in command else {}
        return super().hook_entry(command, seconds) | own

    def parse(self, payload: dict[str, Any]) -> Event | None:
        event = super().parse(payload)
        if event is None or (event.subagent and event.moment == "stop"):
            return None
        if event.subagent:
            event.session = string(payload.get("parent_agent_id")) or event.session
        elif event.session.replace("-", "").isalnum():  # Only some events name the transcript.
            home = os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")
            event.transcript = event.transcript or f"{home}/session-state/{event.session}/events.jsonl"
        if event.action and mapping(payload.get("tool_input")).get("mode") == "async":
            event.action.in_background = True
        return event

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        if event.name == "PostToolUseFailure":
            return False, string(event.payload.get("error"))
        text = string(mapping(event.payload.get("tool_result")).get("text_result_for_llm"))
        return _read_output(text) if event.action and event.action.kind == "shell" else (True, text)

    def recorded_actions(self, event: Event, cursor: Cursor) -> Iterator[Action]:
        """Hooks report every prompt and call, so only what came before the first hook is taken from here."""
        if event.subagent or (cursor.get("read") and event.moment != "stop"):
            return
        is_past, cursor["read"] = not cursor.get("read"), True
        calls: dict[str, Action] = {}
        for record in new_records(event.transcript, cursor, _wanted):
            kind, data = record.get("type"), mapping(record.get("data"))
            call_id = string(data.get("toolCallId"))
            if record.get("agentId") or not (is_past or kind == "assistant.message"):
                continue
            if kind == "assistant.message":
                yield reply_action(data.get("content"))
            elif kind == "user.message":
                yield prompt_action(data.get("content"))
            elif kind == "tool.execution_start":
                calls[call_id] = call_action(_TOOLS, data.get("toolName"), data.get("arguments"), call_id)
            elif (call := calls.pop(call_id, None)) and data.get("success"):
                result = mapping(data.get("result"))  # `content` may end in a hook's text.
                text = string(result.get("detailedContent") or result.get("content"))
                yield call.ended(*(_read_output(text) if call.kind == "shell" else (True, text)))

    def say(self, event: Event, text: str) -> dict[str, Any]:
        return {"additionalContext": text}

    def deny(self, event: Event, reason: str) -> dict[str, Any]:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}


def _wanted(line: bytes, skimming: bool) -> bool:
    kinds = (b'"user.message"', b'"assistant.message"', b'"tool.execution_')
    return any(kind in line[:60] for kind in kinds[: 1 if skimming else 3])


def _read_output(text: str) -> tuple[bool | None, str]:
    """A command's output ends in a line such as <shellId: 1 completed with exit code 2>."""
    output, _, last = text.rstrip().rpartition("\n")
    if last.startswith("<") and _ENDED in last:
        return last.endswith(f"{_ENDED}0>"), output
    return True if last.startswith("<command started in") else None, text


PROTOCOL = Copilot()
