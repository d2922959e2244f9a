"""OpenCode. It has plugins instead of hooks: opencode.js turns their calls into the common events."""

from __future__ import annotations

import os

from relight.boot.checkpoint.actions import Action, call_action, mapping, prompt_action, reply_action, string
from relight.boot.clients.protocol import Protocol
from relight.state import files
from relight.state.errors import BadInput
from relight.state.quick_json import parsed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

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
        return _outcome(event.action, mapping(event.payload.get("tool_response")))

    def recorded_actions(self, event: Event, cursor: Cursor) -> Iterator[Action]:
        """The plugin reports every action, so the store is read for what came before it, and a summary."""
        known = cursor.get("read")
        if event.subagent or (known and event.source != "compact"):
            return
        cursor["read"] = True
        data_home = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
        folder = os.path.join(data_home, "opencode")
        database = os.path.join(folder, os.environ.get("OPENCODE_DB") or "opencode.db")
        if os.path.isfile(database):
            parts = _rows(database, event.session)
        else:
            parts = _older_files(os.path.join(folder, "storage"), event.session)
        actions = (action for part, message in parts if (action := _part_action(part, message)))
        yield from [action for action in actions if action.kind == "summary"][-1:] if known else actions


def _rows(path: str, session: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    import sqlite3
    from urllib.parse import quote

    database = sqlite3.connect(f"file:{quote(path)}?mode=ro", uri=True, timeout=1)
    try:
        for part, message in database.execute(_LATEST_PARTS, [session]):
            yield parsed(part), parsed(message)
    except sqlite3.Error as error:
        raise BadInput(f"cannot be read as OpenCode's conversations ({error})", file=path) from None
    finally:
        database.close()


def _older_files(storage: str, session: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Before it had a database, each message and each part was a file. Their names sort by time."""
    if not session.isidentifier():  # It comes from outside, and goes into a path.
        return
    for name, message in _documents(os.path.join(storage, "message", session)):
        for _, part in _documents(os.path.join(storage, "part", name)):
            yield part, message


def _documents(folder: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for name in sorted(files.list_folder(folder))[-1000:]:
        if name.endswith(".json"):
            yield name[:-5], parsed(files.read_bytes(os.path.join(folder, name)) or b"")


def _part_action(part: dict[str, Any], message: dict[str, Any]) -> Action | None:
    if part.get("type") == "text" and not part.get("synthetic"):
        if message.get("role") == "user":
            return prompt_action(part.get("text"))
        is_summary = message.get("summary") is True
        return Action("summary", string(part.get("text"))) if is_summary else reply_action(part.get("text"))
    state = mapping(part.get("state"))
    if part.get("type") == "tool" and state.get("status") == "completed":
        call = call_action(_TOOLS, part.get("tool"), state.get("input"), part.get("callID"))
        return call.ended(*_outcome(call, state))
    return None


def _outcome(call: Action | None, state: dict[str, Any]) -> tuple[bool | None, str]:
    is_command = call is not None and call.kind == "shell"
    if state.get("error"):  # A command that ran and failed is no error of the tool's.
        return None if is_command else False, string(state["error"])
    metadata = mapping(state.get("metadata"))
    output = string(metadata.get("output") or state.get("output"))
    # A command that was killed for its time has no exit code.
    return None if is_command and metadata.get("exit") is None else not metadata.get("exit"), output


PROTOCOL = OpenCode()
