"""Cursor. Written from its documentation; it was never run."""

from __future__ import annotations

from relight.boot.checkpoint.actions import mapping, string
from relight.boot.clients.protocol import Protocol
from relight.state import quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from relight.boot.clients.protocol import Event


class Cursor(Protocol):
    name = "cursor"
    aliases = ("cursor-agent", "cursor-cli")
    hooks_file, system_file = ".cursor/hooks.json", "/etc/cursor/hooks.json"
    mcp_files = (".cursor/mcp.json",)
    is_flat = True
    trust = "Cursor runs hooks only in a workspace that you trust."
    hook_prefix = 'cd "$CURSOR_PROJECT_DIR" 2>/dev/null; '  # Machine-wide hooks start in /etc/cursor.

    tools: ClassVar[dict[str, str]] = {"delete": "edit", "strreplace": "edit"}
    announces_compactions = joins_replies = False
    moments: ClassVar[dict[str, str]] = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before_tool",
        "postToolUse": "after_tool",
        "postToolUseFailure": "after_tool",
        "preCompact": "before_compaction",
        "stop": "stop",
        "sessionEnd": "end",
    }
    heard = ("start", "after_tool")

    def hook_entry(self, command: str, seconds: int) -> dict[str, Any]:
        return {"command": command, "timeout": seconds}

    def parse(self, payload: dict[str, Any]) -> Event | None:
        roots = payload.get("workspace_roots")
        common = {
            "session_id": payload.get("conversation_id") or payload.get("session_id"),
            "cwd": payload.get("cwd") or (roots[0] if roots and isinstance(roots, list) else ""),
            "stop_hook_active": payload.get("status") in ("aborted", "error"),  # Such a stop is not held.
        }
        return super().parse(payload | common)

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        if event.name == "postToolUseFailure":
            is_known = event.payload.get("failure_type") == "error" and not event.payload.get("is_interrupt")
            return False if is_known else None, string(event.payload.get("error_message"))
        text = string(event.payload.get("tool_output"))
        if not event.action or event.action.kind != "shell":
            return True, text
        try:
            result = mapping(quick_json.loads(text.encode(errors="replace")))
        except (ValueError, RecursionError):
            return None, text
        output = "\n".join(filter(None, (string(result.get(key)) for key in ("output", "stdout", "stderr"))))
        return result["exitCode"] == 0 if "exitCode" in result else None, output

    def say(self, event: Event, text: str) -> dict[str, Any]:
        return {"additional_context": text}

    def deny(self, event: Event, reason: str) -> dict[str, Any]:
        return {"permission": "deny", "user_message": reason, "agent_message": reason}

    def hold(self, reason: str) -> dict[str, Any]:
        return {"followup_message": reason}

    def silence(self, name: str) -> dict[str, Any] | None:
        # It blocks a call on a reply that is no JSON. "allow" would be a permission.
        return {"continue": True} if name == "beforeSubmitPrompt" else {} if name in self.moments else None


PROTOCOL = Cursor()
