"""What happens in a conversation, in one shape for every client, and for hooks and transcripts alike."""

from __future__ import annotations

import os

from relight.state.quick_json import parsed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from relight.state.project import Project

#: Opens relight's messages. Clients hand a held stop back as if the user had typed it.
OWN_MARK = "[relight]"

_CONTEXT_TITLE = ": your context, from relight\n"

# The names that several clients give their tools.
_COMMON_TOOLS = {
    **dict.fromkeys(("bash", "shell", "powershell"), "shell"),
    **dict.fromkeys(("write", "edit", "multiedit", "notebookedit", "apply_patch"), "edit"),
    **dict.fromkeys(("webfetch", "websearch"), "web"),
    **dict.fromkeys(("askuserquestion", "request_user_input", "ask_user", "question"), "question"),
    **dict.fromkeys(("exitplanmode", "exit_plan_mode"), "proposal"),
    "todowrite": "todos",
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
    "bash-input",
    "bash-stdout",
    "bash-stderr",
    "hook_prompt",
)
_CLIENT_COMMANDS = (
    *("/clear", "/compact", "/compress", "/config", "/context", "/cost", "/exit", "/help", "/hooks"),
    *("/login", "/mcp", "/model", "/permissions", "/quit", "/resume", "/status", "/usage"),
)
_NOT_THE_USERS = ("[Request interrupted", "Stop hook feedback:", "<hook_prompt")
_FROM_AN_AGENT = ("<task-notification>", "<teammate-message", "<subagent_notification>", "<turn_aborted>")


class Action:
    """One thing that the user or the agent did.

    Kinds of words: prompt, answer, objection (to a tool call), plan (approved), reply, summary. Of calls:
    shell, edit, todos, task, web, question, proposal (of a plan), tool (any other). And result (of `id`),
    and compaction.

    `text` is the prompt, the command, or a tool's name; `items` are paths, or [id, text, status] of
    to-dos. `ok` is None while the outcome is unknown, which it may stay after the call `is_over`. Of a
    command `in_background` it says only that it began.
    """

    def __init__(
        self,
        kind: str,
        text: str = "",
        items: list[Any] | None = None,
        id: str = "",
        in_background: bool = False,
    ) -> None:
        self.kind, self.text, self.items, self.id = kind, text, items or [], id
        self.in_background = in_background
        self.ok: bool | None = None
        self.is_over = False
        self.output = self.root = ""

    def ended(self, ok: bool | None, output: str = "") -> Action:
        self.ok, self.output, self.is_over = ok, output, True
        return self

    def place_in(self, project: Project) -> Action:
        """Spell edited paths from the project's root, which may be mounted elsewhere in the next life."""
        self.root = project.tree
        if self.kind in ("edit", "shell"):
            self.items = [_from_the_root(project, path) for path in self.items if "\0" not in path]
        return self


def prompt_action(content: object) -> Action:
    """The user's own words in a message: empty if the client or relight wrote all of it."""
    text = text_of(content)
    if text.lstrip().startswith(_FROM_AN_AGENT):
        return Action("prompt")
    if "<" in text:
        for tag in _CLIENT_TAGS:
            text = _without(text, tag)
        for tag in ("command-name", "command-args"):
            text = text.replace(f"<{tag}>", "").replace(f"</{tag}>", "")
    text = _without_context(text) if _CONTEXT_TITLE in text else text
    text = (_without_own_lines(text) if OWN_MARK in text else text).strip()
    if text.startswith(_NOT_THE_USERS) or (text[:1] == "/" and text.split()[0] in _CLIENT_COMMANDS):
        return Action("prompt")
    is_quoted = text[:1] == text[-1:] == '"' and text.count('"') == 2  # as `opencode run` sends it
    return Action("prompt", text[1:-1] if is_quoted else text)


def reply_action(content: object) -> Action:
    """What the agent said, less what it quotes of relight."""
    return Action("reply", prompt_action(content).text)


def call_action(kinds: Mapping[str, str], name: object, arguments: object, call_id: object = "") -> Action:
    """A tool call. `kinds` gives the kind of the client's own tools, by its name in lower case."""
    tool, given = string(name), mapping(arguments)
    action = Action(
        kinds.get(tool.lower()) or _COMMON_TOOLS.get(tool.lower(), "tool"), tool, id=string(call_id)
    )
    if action.kind == "shell":
        action.text = _command_line(given.get("command") or given.get("cmd"))
        action.in_background = bool(given.get("run_in_background") or given.get("is_background"))
        if action.text.lstrip().startswith("apply_patch"):  # That tool also exists as a command.
            action.items = _edited_paths({"command": action.text})
    elif action.kind == "watch":  # A command in the background, unless it watches a socket.
        command = string(given.get("command"))
        action = Action("shell" if command else "tool", command or tool, id=action.id, in_background=True)
    elif action.kind == "edit":
        action.items = _edited_paths(given)
    elif action.kind == "todos":
        action.items = [_todo(entry) for entry in mappings(given.get("todos") or given.get("plan"))]
    elif action.kind == "task":
        action.items = [_todo(given)]
    elif action.kind == "question":
        asked = enumerate(mappings(given.get("questions")))
        action.items = [[str(each.get("id", at)), string(each.get("question"))] for at, each in asked]
    elif action.kind == "web":
        action.text = string(given.get("url") or given.get("query")) or tool
    elif tool.startswith("mcp_") and not tool.startswith(("mcp__relight__", "mcp_relight_")):
        action.kind = "web"
    return action


def answer_text(call: Action) -> str:
    """The questions of a call with the user's answers, which a client gives as JSON or as a sentence."""
    output = call.output.strip()
    if not output.startswith("{"):
        start = output.find('"')
        return output[start:].partition(". You can now continue")[0] if '"="' in output else ""
    answers = mapping(parsed(output).get("answers"))
    questions, lines = dict(call.items), []
    for key, answer in answers.items():
        chosen = mapping(answer).get("answers", answer)
        if spelled := ", ".join(map(string, chosen if isinstance(chosen, list) else [chosen])):
            lines.append(f'"{questions.get(key, key)}"="{spelled}"')
    return ", ".join(lines)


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


def _without_context(text: str) -> str:
    """Cut out a context that a script put into the prompt. It has no end mark, so its last list ends it."""
    before, _, rest = text.partition(_CONTEXT_TITLE)
    lines = rest.rpartition("\n##")[2].split("\n")[1:]
    while lines and lines[0].startswith(("- ", "  ", "| ", "Left out")):
        del lines[0]
    return "\n".join([before.rpartition("# ")[0], *lines])


def _without_own_lines(text: str) -> str:
    """Cut out relight's messages: each line with its mark, and the indented lines under it."""
    kept, own = [], False
    for line in text.split("\n"):
        own = line.startswith(OWN_MARK) or (own and line.startswith("  "))
        if not own:
            kept.append(line)
    return "\n".join(kept)


def _from_the_root(project: Project, path: str) -> str:
    spelled = os.path.abspath(path)
    if not spelled.startswith(project.tree + os.sep):
        spelled = os.path.realpath(spelled.encode("utf-8", "replace").decode())
    return project.in_tree(spelled)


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
