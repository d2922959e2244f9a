"""Gemini CLI. It has no event after a compaction, and none for subagents: both are inferred."""

from __future__ import annotations

from relight.boot.checkpoint.steps import Step, call_step, mapping, mappings, prompt_step, string, text_of
from relight.boot.checkpoint.transcript import new_records
from relight.boot.clients.protocol import Protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, ClassVar

    from relight.boot.clients.protocol import Event

_DELEGATE = "invoke_agent"
_OWN_PROMPTS = ("Please continue.", "System: Please continue.")


class Gemini(Protocol):
    name = "gemini"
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
        return _read_output(output, bool(event.step and event.step.kind == "shell"))

    def recorded_steps(self, event: Event, cursor: dict[str, Any]) -> Iterator[Step]:
        # A compaction writes its summary and the kept messages as if the user had just sent them.
        unconfirmed: list[Step] = []
        for record in new_records(event.transcript, cursor, _wanted):
            if mapping(record.get("$patch")).get("removeIds"):
                unconfirmed.clear()
                yield Step("compaction")
            elif record.get("type") == "user":
                step = prompt_step(record.get("displayContent") or record.get("content"))
                if step.text not in _OWN_PROMPTS and "<state_snapshot>" not in step.text:
                    unconfirmed.append(step)
            elif "$set" in record or "tokens" in record:
                yield from unconfirmed
                unconfirmed.clear()
                yield from _finished_calls(record, cursor)
        yield from unconfirmed

    def is_delegated(self, event: Event, cursor: dict[str, Any]) -> bool:
        running = 0 if event.moment in ("start", "prompt", "stop") else cursor.get("delegated", 0)
        if event.step and event.step.text == _DELEGATE:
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
    return b'"user"' in line


def _finished_calls(record: dict[str, Any], cursor: dict[str, Any]) -> Iterator[Step]:
    for call in mappings(record.get("toolCalls")):
        if call.get("status") not in ("success", "error"):
            continue
        step = call_step(call.get("name"), call.get("args"), call.get("id"))
        result = next(iter(mappings(call.get("result"))), {})
        response = mapping(mapping(result.get("functionResponse")).get("response"))
        error = string(response.get("error"))
        if call["status"] == "success":
            yield step.ended(*_read_output(string(response.get("output")), step.kind == "shell"))
        elif step.text == _DELEGATE:
            cursor["delegated"] = 0  # A refused call gets no AfterTool.
        elif not error.startswith("Tool execution blocked"):
            yield step.ended(False, error)


def _read_output(text: str, of_shell: bool) -> tuple[bool, str]:
    """A failed command counts as a success, with its exit code among the last lines."""
    lines = text.partition("<hook_context>")[0].strip().split("\n")
    lines = [line for line in lines if not line.endswith("untrusted_context>")]
    ok = True
    while (
        of_shell and lines and lines[-1].startswith(("Exit Code:", "Signal:", "Background", "Process Group"))
    ):
        label, _, value = lines.pop().partition(": ")
        ok = ok and (label not in ("Exit Code", "Signal") or value in ("0", "(none)"))
    return ok, "\n".join(lines).removeprefix("Output: ")


PROTOCOL = Gemini()
