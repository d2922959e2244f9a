"""How a client is wired and how it speaks: the common way, which each client's file overrides in part."""

from __future__ import annotations

from relight.boot.checkpoint.actions import Action, call_action, prompt_action, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, ClassVar

    from relight.boot.checkpoint.shapes import Cursor


#: The time that `connect` wires for a conversation's last hook.
END_SECONDS = 3


class Event:
    """One payload, parsed.

    Moments: start, prompt, before_model, before_tool, after_tool, before_compaction, stop, end.
    """

    def __init__(self, name: str, moment: str, payload: dict[str, Any]) -> None:
        self.name, self.moment, self.payload = name, moment, payload
        self.session = string(payload.get("session_id"))
        self.subagent = string(payload.get("agent_id"))
        self.source = string(payload.get("source"))
        self.transcript = string(payload.get("transcript_path"))
        self.last_words = string(payload.get("last_assistant_message") or payload.get("prompt_response"))
        self.action: Action | None = None


class Protocol:
    name = ""

    # What `connect` and `doctor` need. Paths are relative to the project.
    aliases: tuple[str, ...] = ()
    hooks_file = system_file = ""
    #: The first that exists is used, or else the first.
    mcp_files: tuple[str, ...] = ()
    mcp_key = "mcpServers"
    #: Its hooks file has a version, and lists an event's hooks without groups around them.
    is_flat = False
    #: It withdraws its trust from a hook whose command changes.
    trusts_by_text = False
    #: What the user must do before the client runs the hooks.
    trust = ""
    #: What its JSON files may hold beyond the standard: "comments", "trailing commas".
    json_allows: tuple[str, ...] = ()
    #: Shell text in front of the hook's command.
    hook_prefix = ""
    #: For a client without hooks: the template of its plugin, and the file that lists machine-wide plugins.
    plugin = system_plugin_list = ""
    #: The files that can turn hooks off (the one that wins first), the setting's names, the value for off.
    switch: tuple[tuple[str, ...], tuple[str, ...], bool] = ((), (), False)
    #: Patterns for what turns hooks off in its command line, and for variables that do: those that turn
    #: off all, and those that leave the machine-wide hooks on.
    all_off = project_off = ""

    # What a hook needs.
    #: The kind of each tool that only this client has (see Action), by its name in lower case.
    tools: ClassVar[dict[str, str]] = {}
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

    #: Whether a compaction shows once it is over. If not, the event before it stands for it.
    announces_compactions = True
    #: Whether the texts of several hooks of one event all arrive.
    joins_replies = True

    def hook_entry(self, command: str, seconds: int) -> dict[str, Any]:
        return {"type": "command", "command": command, "timeout": seconds}

    def mcp_entry(self, command: list[str]) -> dict[str, Any]:
        return {"command": command[0], "args": command[1:]}

    def parse(self, payload: dict[str, Any]) -> Event | None:
        name = string(payload.get("hook_event_name"))
        if name not in self.moments:
            return None
        event = Event(name, self.moments[name], payload)
        if event.moment == "prompt" and not event.subagent:
            event.action = prompt_action(payload.get("prompt"))
        elif event.moment in ("before_tool", "after_tool"):
            event.action = call_action(
                self.tools, payload.get("tool_name"), payload.get("tool_input"), payload.get("tool_use_id")
            )
            if event.action.kind == "edit" and not event.action.items:
                from relight.boot.clients.reach import paths_of

                event.action.items = paths_of(event.action.text, payload.get("tool_input"))
            if event.moment == "after_tool":
                event.action.ended(*self.outcome(event))
        return event

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        """Whether the tool call succeeded (None if the payload does not say), and what it printed."""
        raise NotImplementedError

    def recorded_actions(self, event: Event, cursor: Cursor) -> Iterable[Action]:
        """What the client's own record holds after `cursor`, which moves on."""
        return ()

    def is_delegated(self, event: Event, cursor: Cursor) -> bool:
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

    def silence(self, name: str) -> dict[str, Any] | None:
        """The reply to an event of this name when there is nothing to say."""
        return None


def protocol_of(client: str) -> Protocol:
    """The protocol of a client in the table. Only its module is imported, which keeps a hook quick."""
    protocol: Protocol = __import__(f"relight.boot.clients.{client}", fromlist=["PROTOCOL"]).PROTOCOL
    return protocol
