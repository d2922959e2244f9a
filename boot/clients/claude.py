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
from relight.state.files import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from relight.boot.checkpoint.shapes import Cursor
    from relight.boot.clients.protocol import Event

_TOOLS = {"monitor": "watch", "taskcreate": "task", "taskupdate": "task"}
_NEVER_RAN = ("PreToolUse:", "The user doesn't want to", "[Request interrupted", "<tool_use_error>")
_NO_MODEL = "<synthetic>"
_OBJECTION = "the user said:\n"
_CUT_SHORT = ("Command timed out", "Command did not complete", "Command running in", "Command was manually")
_PLAN_OPENS, _PLAN_ENDS = "Implement the following plan:", "If you need specific details from before"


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
            error = string(event.payload.get("error"))
            return None if event.payload.get("is_interrupt") else _outcome(False, error, {})[0], error
        response = event.payload.get("tool_response")
        fields = mapping(response)
        if "task" in fields:
            return True, f"Task #{mapping(fields['task']).get('id')}"
        if event.action and event.action.kind == "proposal" and not fields.get("plan"):
            fields = mapping(event.payload.get("tool_input"))
        output = text_of(response) or string(fields.get("stdout") or fields.get("result"))
        return _outcome(True, output, fields)

    def recorded_actions(self, event: Event, cursor: Cursor) -> Iterator[Action]:
        if event.subagent:
            return  # Its events name the parent's transcript.
        for record in new_records(event.transcript, cursor, _wanted):
            if record.get("isSidechain") or record.get("isMeta"):
                continue
            message = mapping(record.get("message"))
            content = message.get("content")
            if record.get("isCompactSummary"):
                yield Action("summary", _summary(text_of(content)))
            elif record.get("type") == "user":
                yield from _user_actions(record, content)
            elif record.get("type") == "queue-operation":
                yield from _queued(record, cursor)
            elif (attachment := mapping(record.get("attachment"))).get("commandMode") == "prompt":
                yield from _typed_meanwhile(prompt_action(attachment.get("prompt")).text, "attached", cursor)
            elif record.get("type") == "assistant":
                is_clients = record.get("isApiErrorMessage") or message.get("model") == _NO_MODEL
                yield reply_action("" if is_clients else content)
                for block in mappings(content):
                    if block.get("type") == "tool_use":
                        yield call_action(_TOOLS, block.get("name"), block.get("input"), block.get("id"))


def _wanted(line: bytes, skimming: bool) -> bool:
    if b'"queued_command"' in line or b'"queue-operation"' in line:
        return True
    if skimming:
        return b'"user"' in line and (b'"tool_result"' not in line or b"the user said:" in line)
    return b'"user"' in line or b'"assistant"' in line


def _user_actions(record: dict[str, Any], content: object) -> Iterator[Action]:
    results = [block for block in mappings(content) if block.get("type") == "tool_result"]
    if not results:
        prompt = prompt_action(content)
        if prompt.text.startswith(_PLAN_OPENS):  # A plan that was approved with a fresh context.
            prompt = Action("plan", prompt.text.removeprefix(_PLAN_OPENS).partition(_PLAN_ENDS)[0])
        yield prompt
    for block in results:
        output, failed = text_of(block.get("content")), bool(block.get("is_error"))
        result = Action("result", id=string(block.get("tool_use_id")))
        if record.get("toolDenialKind") or output.startswith(_NEVER_RAN):
            yield result
            if failed and output.startswith("The user doesn't want to"):
                yield Action("objection", prompt_action(output.partition(_OBJECTION)[2]).text)
        else:
            yield result.ended(*_outcome(not failed, output, mapping(record.get("toolUseResult"))))


def _outcome(ok: bool, output: str, fields: dict[str, Any]) -> tuple[bool | None, str]:
    """A command that runs out of time is killed, or goes on in the background and counts as a success."""
    if answers := mapping(fields.get("answers")):
        return ok, ", ".join(f'"{question}"="{answer}"' for question, answer in answers.items())
    if plan := string(fields.get("plan")):
        return ok, plan
    lines = output[:200].split("\n")[: 1 if ok else 2]
    is_cut_short = fields.get("interrupted") or fields.get("backgroundTaskId")
    return None if is_cut_short or any(line.startswith(_CUT_SHORT) for line in lines) else ok, output


def _summary(text: str) -> str:
    """Without the client's words around it, and without the notes that the model made first."""
    body = text.partition("\nSummary:")[2] or text.partition("<summary>")[2] or text
    for end in ("</summary>", _PLAN_ENDS, "\nPlease continue the conv", "\nContinue the conversation from"):
        body = body.rpartition(end)[0] or body
    return body


def _queued(record: dict[str, Any], cursor: Cursor) -> Iterator[Action]:
    """In older releases, only the queue shows a prompt that was typed while the agent worked."""
    queue, operation = cursor.setdefault("queue", []), record.get("operation")
    if operation == "enqueue":
        from relight.state.redact import redact

        queue.append(redact(prompt_action(record.get("content")).text[:20_000]))
        del queue[:-8]
    elif operation == "popAll":  # Taken back, to be edited.
        queue.clear()
    elif queue:
        text = queue.pop(0)
        if operation == "remove" and "content" not in record:  # After "dequeue" it has a record of its own.
            yield from _typed_meanwhile(text, "queued", cursor)


def _typed_meanwhile(text: str, way: str, cursor: Cursor) -> Iterator[Action]:
    """Some releases record it both ways."""
    taken, mark = cursor.setdefault("typed", {}), digest(text)
    if taken.pop(mark, way) == way:
        cursor["typed"] = dict([*taken.items(), (mark, way)][-8:])
        yield Action("prompt", text)


PROTOCOL = Claude()
