"""What a tool call would run and change, also for a tool that no client's file names, such as one of MCP."""

from __future__ import annotations

import os

from relight.boot.checkpoint.actions import Action, call_action, mapping, mappings, string
from relight.state.project import shell_line

_PATH_KEYS = ("path", "file_path", "filePath", "dirPath", "target_file", "relative_path", "target_notebook")
_CHANGING = ("write", "edit", "create", "replace", "insert", "patch", "delete", "remove", "move", "rename")
_TYPING = ("write_bash", "write_powershell", "write_stdin")


def reach(action: Action | None, payload: dict[str, object], folder: str) -> tuple[str, list[str]]:
    """The command and the files of a call. `folder` is where the action's own paths start."""
    if action is None:
        return "", []
    if action.kind in ("shell", "edit"):
        command = action.text if action.kind == "shell" else ""
        return command, [os.path.join(folder, path) for path in action.items]
    tool, arguments = string(payload.get("tool_name")), payload.get("tool_input")
    return _command_of(tool, arguments), list(map(os.path.abspath, paths_of(tool, arguments)))


def _command_of(tool: str, arguments: object) -> str:
    given = mapping(arguments)
    given = mapping(given.get("task")) or given
    command = given.get("command") or given.get("cmd")
    if tool in _TYPING:
        command = given.get("input") or given.get("chars")
    if isinstance(command, list):
        return shell_line([string(word) for word in command])
    rest = given.get("args")
    words = [string(word) for word in rest] if command and isinstance(rest, list) else []
    return f"{string(command)} {shell_line(words)}".strip()


def paths_of(tool: str, arguments: object) -> list[str]:
    given = {"input": arguments} if isinstance(arguments, str) else mapping(arguments)
    if not any(word in tool.lower() for word in _CHANGING) or given.get("command") == "view":
        return []
    listed = given.get("files")
    paths = [each.get(key) for each in (given, *mappings(given.get("replacements"))) for key in _PATH_KEYS]
    paths += [given.get("source"), given.get("destination")] if "move" in tool.lower() else []
    paths += listed if isinstance(listed, list) else []
    patched = call_action({}, "apply_patch", given).items
    spelled = (string(path).encode(errors="replace").decode() for path in [*paths, *patched])
    return [path for path in dict.fromkeys(spelled) if path and "\0" not in path]
