"""The hook protocol that the clients share. Each client's module overrides what it does differently."""

from __future__ import annotations

from relight.boot.checkpoint.steps import Step, call_step, prompt_step, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, ClassVar

CLIENTS = ("claude", "codex", "gemini", "opencode")


class Event:
    """Moments: start, prompt, before_model, before_tool, after_tool, before_compaction, stop, end."""

    def __init__(self, name: str, moment: str, payload: dict[str, Any]) -> None:
        self.name, self.moment, self.payload = name, moment, payload
        self.session = string(payload.get("session_id"))
        self.subagent = string(payload.get("agent_id"))
        self.source = string(payload.get("source"))
        self.transcript = string(payload.get("transcript_path"))
        self.last_words = string(payload.get("last_assistant_message") or payload.get("prompt_response"))
        self.step: Step | None = None


class Protocol:
    name = ""
    #: In UTF-8 bytes. Claude Code and Codex replace a longer text with a part of it and a file's path.
    cap = 9_900
    moments: ClassVar[dict[str, str]] = {
        "SessionStart": "start",
        "SubagentStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_tool",
        "PostToolUse": "after_tool",
        "PreCompact": "before_compaction",
        "Stop": "stop",
        "SessionEnd": "end",
    }
    #: The moments whose text reaches the model and stays in its history.
    heard: tuple[str, ...] = ("start", "prompt", "before_tool", "after_tool")

    def parse(self, payload: dict[str, Any]) -> Event | None:
        name = string(payload.get("hook_event_name"))
        if name not in self.moments:
            return None
        event = Event(name, self.moments[name], payload)
        if event.moment == "prompt" and not event.subagent:
            event.step = prompt_step(payload.get("prompt"))
        elif event.moment in ("before_tool", "after_tool"):
            event.step = call_step(
                payload.get("tool_name"), payload.get("tool_input"), payload.get("tool_use_id")
            )
            if event.moment == "after_tool":
                event.step.ended(*self.outcome(event))
        return event

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        """Whether the tool call succeeded (None if the payload does not say), and what it printed."""
        raise NotImplementedError

    def recorded_steps(self, event: Event, cursor: dict[str, Any]) -> Iterable[Step]:
        """What the client's own record holds after `cursor`, which moves on."""
        raise NotImplementedError

    def is_delegated(self, event: Event, cursor: dict[str, Any]) -> bool:
        """Whether a subagent sent this event under its parent's name."""
        return False

    def say(self, event: Event, text: str) -> dict[str, Any]:
        # No permissionDecision: "allow" would skip a question that the client would have asked.
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}

    def deny(self, event: Event, reason: str) -> dict[str, Any]:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": event.name, **decision}}

    def hold(self, reason: str) -> dict[str, Any]:
        return {"decision": "block", "reason": reason}


def protocol_of(client: str) -> Protocol:
    """Each client's module is imported alone: a hook pays for one."""
    protocol: Protocol = __import__(f"relight.boot.clients.{client}", fromlist=["PROTOCOL"]).PROTOCOL
    return protocol
