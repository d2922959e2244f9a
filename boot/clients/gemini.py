"""Gemini CLI. It has no event after a compaction, and none for subagents: both are inferred."""

from __future__ import annotations

from relight.boot.checkpoint.actions import (
    Action,
    call_action,
    mapping,
    mappings,
    prompt_action,
    reply_action,
    string,
    text_of,
)
from relight.boot.checkpoint.transcript import new_records, whole_document
from relight.boot.clients.protocol import Protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, ClassVar

    from relight.boot.checkpoint.shapes import Cursor
    from relight.boot.clients.protocol import Event

_TOOLS = {
    **dict.fromkeys(("write_file", "replace"), "edit"),
    **dict.fromkeys(("web_fetch", "google_web_search"), "web"),
    "run_shell_command": "shell",
    "write_todos": "todos",
}
_DELEGATE = "invoke_agent"
_CUT_SHORT = ("Command was automatically cancelled", "Command was cancelled", "Command moved to background")
_OWN_PROMPTS = ("Please continue.", "System: Please continue.")


class Gemini(Protocol):
    name = "gemini"
    aliases = ("gemini-cli",)
    hooks_file, system_file = ".gemini/settings.json", "/etc/gemini-cli/settings.json"
    mcp_files = (hooks_file,)
    trust = (
        "Gemini CLI runs hooks only in a folder that you trust. It keeps that trust in"
        " $HOME/.gemini/trustedFolders.json, which a restart may wipe."
    )
    json_allows = ("comments",)
    switch = (system_file, hooks_file, "~/.gemini/settings.json"), ("hooksConfig.enabled",), False

    tools = _TOOLS
    cap = 60_000
    # PreCompress fires before every model turn, compaction or not, so BeforeModel serves for both.
    moments: ClassVar[dict[str, str]] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeModel": "before_model",
        "BeforeTool": "before_tool",
        "AfterTool": "after_tool",
        "AfterAgent": "stop",
        "SessionEnd": "end",
    }
    # Text from SessionStart makes a resumed run drop the user's prompt.
    heard = ("prompt", "after_tool")

    def hook_entry(self, command: str, seconds: int) -> dict[str, Any]:
        return super().hook_entry(command, seconds * 1000)  # Its unit is the millisecond.

    def parse(self, payload: dict[str, Any]) -> Event | None:
        if payload.get("hook_event_name") == "PreCompress":
            # Not wired by `connect`, but a fine time to bring the checkpoint up to date.
            payload = payload | {"hook_event_name": "BeforeModel", "llm_request": None}
        event = super().parse(payload)
        if event and event.moment == "start":
            event.transcript = ""  # On a resume this names a file that is never written.
        return event

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        response = mapping(event.payload.get("tool_response"))
        output = text_of(response.get("llmContent"))
        if response.get("error"):
            return False, string(mapping(response["error"]).get("message")) or output
        return _read_output(output, bool(event.action and event.action.kind == "shell"))

    def recorded_actions(self, event: Event, cursor: Cursor) -> Iterator[Action]:
        if event.transcript.endswith(".json"):
            yield from _older_actions(event.transcript, cursor)
            return
        # A compaction writes its summary and the kept messages as if the user had just sent them.
        unconfirmed: list[Action] = []
        for record in new_records(event.transcript, cursor, _wanted):
            if mapping(record.get("$patch")).get("removeIds"):
                yield from (Action("summary", first.text) for first in unconfirmed[:1])
                unconfirmed.clear()
                yield Action("compaction")
            elif record.get("type") == "user":
                action = prompt_action(record.get("displayContent") or record.get("content"))
                if "<state_snapshot>" in action.text:
                    yield from unconfirmed
                    unconfirmed[:] = [Action("summary", action.text)]
                elif action.text and action.text not in _OWN_PROMPTS:
                    unconfirmed.append(action)
            elif "$set" in record or "tokens" in record:
                yield from unconfirmed
                unconfirmed.clear()
                yield from _finished_calls(record, cursor)
        yield from unconfirmed

    def is_delegated(self, event: Event, cursor: Cursor) -> bool:
        running = 0 if event.moment in ("start", "prompt", "stop") else cursor.get("delegated", 0)
        if event.action and event.action.text == _DELEGATE:
            cursor["delegated"] = running + 1 if event.moment == "before_tool" else max(running - 1, 0)
            return False
        cursor["delegated"] = running
        return running > 0

    def say(self, event: Event, text: str) -> dict[str, Any]:
        if event.moment != "before_model":
            return super().say(event, text)
        messages = mappings(mapping(event.payload["llm_request"]).get("messages"))
        request = {"messages": [*messages, {"role": "user", "content": text}]}
        return {"hookSpecificOutput": {"hookEventName": event.name, "llm_request": request}}

    def deny(self, event: Event, reason: str) -> dict[str, Any]:
        return {"decision": "deny", "reason": reason}


def _wanted(line: bytes, skimming: bool) -> bool:
    if b'"$set"' in line or b'"$patch"' in line:
        return True
    if b'"functionResponse"' in line:
        return not skimming and b'"toolCalls"' in line
    return b'"user"' in line or (b'"tokens"' in line and not skimming)


def _older_actions(path: str, cursor: Cursor) -> Iterator[Action]:
    """Older releases keep one JSON document, and add the results of calls to its last message."""
    messages = mappings(whole_document(path, cursor).get("messages"))
    read = cursor.get("messages", 0)
    for place, message in enumerate(messages):
        if message.get("type") == "user" and place >= read:
            action = prompt_action(message.get("displayContent") or message.get("content"))
            if action.text not in _OWN_PROMPTS:
                yield action
        elif message.get("type") == "gemini" and place >= read - 1:
            yield from _finished_calls(message, cursor)
        cursor["messages"] = place + 1


def _finished_calls(record: dict[str, Any], cursor: Cursor) -> Iterator[Action]:
    if record.get("type") == "gemini":
        yield reply_action(record.get("content"))
    for call in mappings(record.get("toolCalls")):
        if call.get("status") not in ("success", "error"):
            continue
        action = call_action(_TOOLS, call.get("name"), call.get("args"), call.get("id"))
        result = next(iter(mappings(call.get("result"))), {})
        response = mapping(mapping(result.get("functionResponse")).get("response"))
        error = string(response.get("error"))
        if call["status"] == "success":
            yield action.ended(*_read_output(string(response.get("output")), action.kind == "shell"))
        elif action.text == _DELEGATE:
            cursor["delegated"] = 0  # A refused call gets no AfterTool.
        elif not error.startswith("Tool execution blocked"):
            yield action.ended(False, error)


def _read_output(text: str, of_shell: bool) -> tuple[bool | None, str]:
    """Whether it succeeded, and what it printed. Only the last lines of the text tell of a failed command."""
    lines = text.partition("<hook_context>")[0].strip().split("\n")
    lines = [line for line in lines if not line.endswith("untrusted_context>")]
    if of_shell and lines and lines[0].startswith(_CUT_SHORT):
        return None, "\n".join(lines)
    ok = True
    while (
        of_shell and lines and lines[-1].startswith(("Exit Code:", "Signal:", "Background", "Process Group"))
    ):
        label, _, value = lines.pop().partition(": ")
        ok = ok and (label not in ("Exit Code", "Signal") or value in ("0", "(none)"))
    return ok, "\n".join(lines).removeprefix("Output: ")


PROTOCOL = Gemini()
