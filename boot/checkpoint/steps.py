"""What happens in a conversation, in one shape for every client, and for hooks and transcripts alike."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: Opens relight's messages. Clients hand a held stop back as if the user had typed it.
OWN_MARK = "[relight]"

_KINDS = {
    **dict.fromkeys(("bash", "shell", "run_shell_command", "exec_command"), "shell"),
    **dict.fromkeys(
        ("write", "edit", "multiedit", "notebookedit", "write_file", "replace", "apply_patch"), "edit"
    ),
    **dict.fromkeys(("todowrite", "write_todos", "update_plan"), "todos"),
    **dict.fromkeys(("taskcreate", "taskupdate"), "task"),
    **dict.fromkeys(("webfetch", "websearch", "web_fetch", "google_web_search"), "web"),
}
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_CLIENT_TAGS = (
    "hook_context",
    "session_context",
    "system-reminder",
    "ide_selection",
    "ide_opened_file",
    "task-notification",
    "local-command-stdout",
    "local-command-caveat",
    "command-message",
    "bash-stdout",
    "bash-stderr",
    "hook_prompt",
)
_NOT_THE_USERS = ("[Request interrupted", "Stop hook feedback:", "<hook_prompt")


class Step:
    """Kinds: prompt, shell, edit, todos, task, web, tool (any other), result (of the call `id`), compaction.

    `text` is the prompt, the command, or a tool's name; `items` are paths, or [id, text, status] of
    to-dos. `ok` is None until the outcome is known.
    """

    def __init__(self, kind: str, text: str = "", items: list[Any] | None = None, id: str = "") -> None:
        self.kind, self.text, self.items, self.id = kind, text, items or [], id
        self.ok: bool | None = None
        self.output = ""

    def ended(self, ok: bool | None, output: str = "") -> Step:
        self.ok, self.output = ok, output
        return self


def prompt_step(content: object) -> Step:
    """The user's own words in a message: empty if the client or relight wrote all of it."""
    text = text_of(content)
    if "<" in text:
        for tag in _CLIENT_TAGS:
            text = _without(text, tag)
        for tag in ("command-name", "command-args"):
            text = text.replace(f"<{tag}>", "").replace(f"</{tag}>", "")
    text = ("\n" + text).partition("\n" + OWN_MARK)[0].strip()
    return Step("prompt", "" if text.startswith(_NOT_THE_USERS) else text)


def call_step(name: object, arguments: object, call_id: object = "") -> Step:
    tool, given = string(name), mapping(arguments)
    step = Step(_KINDS.get(tool.lower(), "tool"), tool, id=string(call_id))
    if step.kind == "shell":
        step.text = _command_line(given.get("command") or given.get("cmd"))
    elif step.kind == "edit":
        step.items = _edited_paths(given)
    elif step.kind == "todos":
        step.items = [_todo(entry) for entry in mappings(given.get("todos") or given.get("plan"))]
    elif step.kind == "task":
        step.items = [_todo(given)]
    elif tool.startswith("mcp_") and not tool.lstrip("mcp_").startswith("relight_"):
        step.kind = "web"
    return step


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(content: object) -> str:
    """Content is a string, or a list of parts of which some have text."""
    return string(content) or "\n".join(filter(None, (string(p.get("text")) for p in mappings(content))))


def _without(text: str, tag: str) -> str:
    first, *rest = text.split(f"<{tag}>")
    closing = f"</{tag}>"
    return first + "".join(
        part.partition(closing)[2] if closing in part else f"<{tag}>{part}" for part in rest
    )


def _command_line(command: object) -> str:
    if not isinstance(command, list):
        return string(command)
    words = [string(word) for word in command]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)


def _edited_paths(given: dict[str, Any]) -> list[str]:
    if path := string(given.get("file_path") or given.get("filePath") or given.get("notebook_path")):
        return [path]
    patch = string(given.get("command") or given.get("patchText") or given.get("input"))
    return [line.partition(": ")[2].strip() for line in patch.split("\n") if line.startswith(_PATCH_HEADERS)]


def _todo(entry: dict[str, Any]) -> list[str]:
    text = entry.get("subject") or entry.get("content") or entry.get("step")
    task_id = str(entry.get("taskId", ""))
    return [task_id, string(text or (not task_id and entry.get("description"))), string(entry.get("status"))]
