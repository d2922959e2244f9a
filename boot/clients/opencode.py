"""OpenCode. It has plugins instead of hooks: opencode.js turns their calls into the common events."""

from __future__ import annotations

import os

from relight.boot.checkpoint.actions import call_action, mapping, prompt_action, string
from relight.boot.clients.protocol import Protocol
from relight.state import quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from relight.boot.checkpoint.actions import Action
    from relight.boot.checkpoint.shapes import Cursor
    from relight.boot.clients.protocol import Event

_TOOLS = {"patch": "edit"}
_LATEST_PARTS = """
SELECT part, message FROM (
    SELECT part.data AS part, message.data AS message, part.time_created AS created
    FROM part JOIN message ON message.id = part.message_id
    WHERE part.session_id = ? AND length(part.data) < 1000000 ORDER BY created DESC LIMIT 5000
) ORDER BY created
"""


class OpenCode(Protocol):
    name = "opencode"
    aliases = ("open-code",)
    hooks_file, system_file = ".opencode/plugins/relight.js", "/etc/opencode/plugins/relight.js"
    mcp_files, mcp_key = ("opencode.json", "opencode.jsonc"), "mcp"
    json_allows = ("comments", "trailing commas")
    plugin, system_plugin_list = "opencode.js", "/etc/opencode/opencode.json"
    all_off = r"--pure|OPENCODE_PURE=(1|true)"

    tools = _TOOLS
    cap = 60_000
    heard = ("start", "prompt", "after_tool")

    def mcp_entry(self, command: list[str]) -> dict[str, Any]:
        return {"type": "local", "command": command}

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        return _outcome(mapping(event.payload.get("tool_response")))

    def recorded_actions(self, event: Event, cursor: Cursor) -> Iterator[Action]:
        """The plugin reports every action, so the database is read once, for what came before it."""
        if cursor.get("read") or event.subagent:
            return
        cursor["read"] = True
        data_home = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
        path = os.path.join(data_home, "opencode", "opencode.db")
        if not os.path.isfile(path):
            return
        import sqlite3
        from urllib.parse import quote

        database = sqlite3.connect(f"file:{quote(path)}?mode=ro", uri=True, timeout=1)
        try:
            for part, message in database.execute(_LATEST_PARTS, [event.session]):
                if action := _part_action(part, message):
                    yield action
        finally:
            database.close()


def _part_action(part_json: str, message_json: str) -> Action | None:
    try:
        part, message = (
            mapping(quick_json.loads(part_json.encode())),
            mapping(quick_json.loads(message_json.encode())),
        )
    except (ValueError, RecursionError):
        return None
    if part.get("type") == "text" and message.get("role") == "user" and not part.get("synthetic"):
        return prompt_action(part.get("text"))
    state = mapping(part.get("state"))
    if part.get("type") == "tool" and state.get("status") == "completed":
        return call_action(_TOOLS, part.get("tool"), state.get("input"), part.get("callID")).ended(
            *_outcome(state)
        )
    return None


def _outcome(state: dict[str, Any]) -> tuple[bool, str]:
    if state.get("error"):
        return False, string(state["error"])
    metadata = mapping(state.get("metadata"))
    return not metadata.get("exit"), string(metadata.get("output") or state.get("output"))


PROTOCOL = OpenCode()
