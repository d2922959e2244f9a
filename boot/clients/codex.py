"""Codex. Its hooks do not say whether a command failed; its transcript does."""

from __future__ import annotations

from relight.boot.checkpoint.steps import Step, call_step, mapping, prompt_step, reply_step, string, text_of
from relight.boot.checkpoint.transcript import new_records
from relight.boot.clients.protocol import Protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from relight.boot.clients.protocol import Event

_PLAN_CALL = "tools.update_plan("


class Codex(Protocol):
    name = "codex"

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        response = event.payload.get("tool_response")
        output = text_of(response) or text_of(mapping(response).get("content"))
        if event.step and event.step.kind == "shell":
            return None, output
        return not output.startswith("Exit code: ") or output.startswith("Exit code: 0"), output

    def recorded_steps(self, event: Event, cursor: dict[str, Any]) -> Iterator[Step]:
        for record in new_records(event.transcript, cursor, _wanted):
            payload = mapping(record.get("payload"))
            if payload.get("type") == "item_completed":
                step = _item_step(mapping(payload.get("item")))
            else:
                step = _plan_step(payload)
            if step and not (event.subagent and step.kind == "prompt"):
                yield step


def _wanted(line: bytes, skimming: bool) -> bool:
    if skimming:
        return b'"UserMessage"' in line
    return b'"item_completed"' in line or b"update_plan" in line


def _item_step(item: dict[str, Any]) -> Step | None:
    kind, status = item.get("type"), item.get("status")
    if kind == "UserMessage":
        return prompt_step(item.get("content"))
    if kind == "AgentMessage":
        return reply_step(item.get("content"))
    if kind == "CommandExecution" and status in ("completed", "failed"):
        ok = status == "completed" and not item.get("exit_code")
        return call_step("Bash", item, item.get("id")).ended(ok, string(item.get("aggregated_output")))
    if kind == "FileChange":
        paths = list(mapping(item.get("changes")))
        return Step("edit", "apply_patch", paths, string(item.get("id"))).ended(status == "completed")
    return None


def _plan_step(payload: dict[str, Any]) -> Step | None:
    """A plan leaves no item, only the call: direct, or inside a script where it may not be JSON."""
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
        return call_step("update_plan", json.JSONDecoder().raw_decode(arguments)[0]).ended(True)
    except (ValueError, RecursionError):
        return None


PROTOCOL = Codex()
