"""Claude Code."""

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
from relight.boot.checkpoint.transcript import new_records
from relight.boot.clients.protocol import Protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from relight.boot.checkpoint.shapes import Cursor
    from relight.boot.clients.protocol import Event

_TOOLS = {"monitor": "watch", "taskcreate": "task", "taskupdate": "task"}
_NEVER_RAN = ("PreToolUse:", "The user doesn't want to", "[Request interrupted")


class Claude(Protocol):
    name = "claude"
    aliases = ("claude-code",)
    hooks_file, system_file = ".claude/settings.json", "/etc/claude-code/managed-settings.json"
    mcp_files = (".mcp.json",)
    trust = "Claude Code asks once whether to trust this folder and its MCP server; `claude -p` does not ask."
    # It runs hooks where the agent last went, which may be outside the project.
    hook_prefix = 'cd "$CLAUDE_PROJECT_DIR" 2>/dev/null; '
    switch = (
        (system_file, ".claude/settings.local.json", hooks_file, "~/.claude/settings.json"),
        ("disableAllHooks",),
        True,
    )
    all_off = r"--bare|CLAUDE_CODE_SIMPLE=(1|true)"
    project_off = (
        r"--safe-mode|--restricted|CLAUDE_CODE_SAFE_MODE=(1|true)|--setting-sources[= ](?!\S*project)\S*"
        r'|--settings[= ]\{.*"disableAllHooks"\s*:\s*true.*'
    )

    tools = _TOOLS
    moments = Protocol.moments | {"PostToolUseFailure": "after_tool"}

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        if event.name == "PostToolUseFailure":
            return None if event.payload.get("is_interrupt") else False, string(event.payload.get("error"))
        response = event.payload.get("tool_response")
        fields = mapping(response)
        if "task" in fields:
            return True, f"Task #{mapping(fields['task']).get('id')}"
        return True, text_of(response) or string(fields.get("stdout") or fields.get("result"))

    def recorded_actions(self, event: Event, cursor: Cursor) -> Iterator[Action]:
        if event.subagent:
            return  # Its events name the parent's transcript.
        for record in new_records(event.transcript, cursor, _wanted):
            if record.get("isSidechain") or record.get("isMeta") or record.get("isCompactSummary"):
                continue
            content = mapping(record.get("message")).get("content")
            if record.get("type") == "user":
                yield from _user_actions(record, content)
            elif (attachment := mapping(record.get("attachment"))).get("commandMode") == "prompt":
                yield prompt_action(attachment.get("prompt"))  # Typed while the agent was working.
            elif record.get("type") == "assistant":
                yield reply_action("" if record.get("isApiErrorMessage") else content)
                for block in mappings(content):
                    if block.get("type") == "tool_use":
                        yield call_action(_TOOLS, block.get("name"), block.get("input"), block.get("id"))


def _wanted(line: bytes, skimming: bool) -> bool:
    if b'"queued_command"' in line:
        return True
    if skimming:
        return b'"user"' in line and b'"tool_result"' not in line
    return b'"user"' in line or b'"assistant"' in line


def _user_actions(record: dict[str, Any], content: object) -> Iterator[Action]:
    results = [block for block in mappings(content) if block.get("type") == "tool_result"]
    if not results:
        yield prompt_action(content)
    for block in results:
        output = text_of(block.get("content"))
        never_ran = record.get("toolDenialKind") or output.startswith(_NEVER_RAN)
        ok = None if never_ran else not block.get("is_error")
        yield Action("result", id=string(block.get("tool_use_id"))).ended(ok, output)


PROTOCOL = Claude()
