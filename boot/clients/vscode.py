"""The agent of VS Code's chat. Written from its documentation and source; it was never run."""

from __future__ import annotations

from relight.boot.checkpoint.actions import mapping, text_of
from relight.boot.clients.protocol import Protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from relight.boot.clients.protocol import Event

_EDITORS = (
    "create_file replace_string_in_file multi_replace_string_in_file insert_edit_into_file"
    " edit_notebook_file createfile editfiles"
)
_FAILED = "Command exited with code "


class VSCode(Protocol):
    name = "vscode"
    aliases = ("vs-code",)
    hooks_file = ".github/hooks/relight-vscode.json"
    mcp_files, mcp_key = (".vscode/mcp.json",), "servers"
    is_flat = True
    json_allows = ("comments", "trailing commas")
    trust = "VS Code runs hooks only in a workspace that you trust, and your organization can turn them off."

    tools: ClassVar[dict[str, str]] = {
        **dict.fromkeys(_EDITORS.split(), "edit"),
        **dict.fromkeys(("run_in_terminal", "runterminalcommand"), "shell"),
        "fetch_webpage": "web",
    }
    announces_compactions = False
    moments: ClassVar[dict[str, str]] = {
        name: moment for name, moment in Protocol.moments.items() if name != "SessionEnd"
    }
    heard = ("start", "before_tool", "after_tool")

    def parse(self, payload: dict[str, Any]) -> Event | None:
        # Its documentation spells two keys in another way than its source does.
        documented = {"hook_event_name": payload.get("hookEventName"), "session_id": payload.get("sessionId")}
        event = super().parse(documented | payload)
        arguments = mapping(payload.get("tool_input"))
        if event and event.action and (arguments.get("isBackground") or arguments.get("mode") == "async"):
            event.action.in_background = True
        return event

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        output = text_of(event.payload.get("tool_response"))
        if not event.action or event.action.kind != "shell":
            return True, output
        # It gives no exit code, except in words for some commands that failed.
        code = output.rstrip().rpartition("\n")[2].partition(_FAILED)[2]
        return code == "0" if code else None, output

    def hold(self, reason: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": "Stop", **super().hold(reason)}}


PROTOCOL = VSCode()
