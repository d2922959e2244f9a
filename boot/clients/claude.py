"""Claude Code."""

from __future__ import annotations

from relight.boot.checkpoint.steps import (
    Step,
    call_step,
    mapping,
    mappings,
    prompt_step,
    reply_step,
    string,
    text_of,
)
from relight.boot.checkpoint.transcript import new_records
from relight.boot.clients.protocol import Protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from relight.boot.clients.protocol import Event

_NEVER_RAN = ("PreToolUse:", "The user doesn't want to", "[Request interrupted")


class Claude(Protocol):
    name = "claude"
    moments = Protocol.moments | {"PostToolUseFailure": "after_tool"}

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        if event.name == "PostToolUseFailure":
            return None if event.payload.get("is_interrupt") else False, string(event.payload.get("error"))
        response = event.payload.get("tool_response")
        fields = mapping(response)
        if "task" in fields:
            return True, f"Task #{mapping(fields['task']).get('id')}"
        return True, text_of(response) or string(fields.get("stdout") or fields.get("result"))

    def recorded_steps(self, event: Event, cursor: dict[str, Any]) -> Iterator[Step]:
        if event.subagent:
            return  # Its events name the parent's transcript.
        for record in new_records(event.transcript, cursor, _wanted):
            if record.get("isSidechain") or record.get("isMeta") or record.get("isCompactSummary"):
                continue
            content = mapping(record.get("message")).get("content")
            if record.get("type") == "user":
                yield from _user_steps(record, content)
            elif (attachment := mapping(record.get("attachment"))).get("commandMode") == "prompt":
                yield prompt_step(attachment.get("prompt"))  # Typed while the agent was working.
            elif record.get("type") == "assistant":
                yield reply_step("" if record.get("isApiErrorMessage") else content)
                for block in mappings(content):
                    if block.get("type") == "tool_use":
                        yield call_step(block.get("name"), block.get("input"), block.get("id"))


def _wanted(line: bytes, skimming: bool) -> bool:
    if b'"queued_command"' in line:
        return True
    if skimming:
        return b'"user"' in line and b'"tool_result"' not in line
    return b'"user"' in line or b'"assistant"' in line


def _user_steps(record: dict[str, Any], content: object) -> Iterator[Step]:
    results = [block for block in mappings(content) if block.get("type") == "tool_result"]
    if not results:
        yield prompt_step(content)
    for block in results:
        output = text_of(block.get("content"))
        never_ran = record.get("toolDenialKind") or output.startswith(_NEVER_RAN)
        ok = None if never_ran else not block.get("is_error")
        yield Step("result", id=string(block.get("tool_use_id"))).ended(ok, output)


PROTOCOL = Claude()
