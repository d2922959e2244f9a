"""Telling a server that was started by hand from the shells, editors and agents in a project."""

from __future__ import annotations

import os
import re

from relight.state.redact import looks_secret, redact
from relight.supervisor import proc, trees

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping

    from relight.state.project import Project
    from relight.supervisor.reports import Unmanaged

_SHELLS = ("sh", "bash", "dash", "ash", "zsh", "fish", "ksh")
# What these start directly is their own machinery: language servers, MCP servers, helpers.
_TOOLS = re.compile(
    r"(claude|codex|gemini|opencode|aider|goose|cursor(-agent)?|code(-server)?|n?vim?|emacs|nano|hx|less|man"
    r"|git|relight(-\w+\.py)?)(\.js|\.exe)?"
)
_CARRIERS = (
    "tmux",
    "screen",
    "SCREEN",
    "sshd",
    "sudo",
    "su",
    "login",
    "script",
    "bwrap",
    "unshare",
    "nsenter",
)
_RUNNERS = ("python", "node", "npm", "npx", "pnpm", "yarn", "bun", "uv", "run", "exec", "env", *_SHELLS)
_TOO_YOUNG = 0.5


def sift(
    project: Project, folders: Mapping[int, str], managed: Collection[int | None]
) -> tuple[list[Unmanaged], bool]:
    """Of the processes that work in these folders, the tops of the trees started by hand; and whether
    one of them is too young to tell."""
    processes = {pid: found for pid in folders if not trees.is_marked(pid) and (found := proc.look(pid))}
    commands = {pid: command_of(pid) for pid in processes}
    servers = {pid for pid, process in processes.items() if _may_be_server(process, commands[pid])}
    tops = [pid for pid in sorted(servers) if processes[pid].parent not in servers]
    tops = [pid for pid in tops if processes[pid].parent not in managed]
    grown = [pid for pid in tops if proc.age(processes[pid]) >= _TOO_YOUNG]
    found_by_hand: list[Unmanaged] = [
        {
            "pid": pid,
            "ticks": processes[pid].ticks,
            "command": _without_secrets(commands[pid]),
            "cwd": project.relative(folders[pid]),
            "name": _suggest_name(commands[pid]),
        }
        for pid in grown
    ]
    return found_by_hand, len(grown) < len(tops)


def command_of(pid: int) -> list[str]:
    words = proc.command_line(pid)
    # npm and others overwrite their arguments with one title.
    if len(words) == 1 and not os.path.exists(words[0]):
        return words[0].split()
    return words


def _may_be_server(process: proc.Process, command: list[str]) -> bool:
    if not command or _is_tool(command) or _program(command).startswith(_CARRIERS[:4]):
        return False
    if _program(command) in _CARRIERS or proc.variable(process.pid, "RELIGHT_EVENT"):
        return False
    if _program(command) in _SHELLS:
        has_script = any(not word.startswith("-") for word in command[1:])
        is_one_liner = any(re.fullmatch(r"-[a-z]*c", word) for word in command[1:])
        if not has_script or "-i" in command or (is_one_liner and not _is_detached(process)):
            return False
    return not _is_tool(proc.command_line(process.parent))


def _is_detached(process: proc.Process) -> bool:
    ignored = proc.read(f"/proc/{process.pid}/status").partition(b"SigIgn:")[2].split()[:1]
    return process.parent == 1 or bool(ignored and int(ignored[0], 16) & 1)


def _is_tool(command: list[str]) -> bool:
    words = [word for word in command[:4] if not word.startswith("-")]
    is_script = bool(words) and _program(words).startswith(("node", "python", "bun"))
    return any(_TOOLS.fullmatch(os.path.basename(word)) for word in words[: 2 if is_script else 1])


def _program(command: list[str]) -> str:
    return os.path.basename(command[0]).lstrip("-")


def _without_secrets(command: list[str]) -> list[str]:
    after_flags = zip(["", *command], command, strict=False)
    return [
        "[redacted]"
        if flag.startswith("--") and looks_secret(flag[2:].replace("-", "_"), word)
        else redact(word)
        for flag, word in ((flag, word[:2000]) for flag, word in after_flags)
    ]


def _suggest_name(command: list[str]) -> str:
    for word in command:
        stem = re.sub(r"\.(py|js|mjs|ts|sh|rb)$", "", os.path.basename(word))
        if (
            re.fullmatch(r"[A-Za-z][\w.-]{0,30}", stem, re.ASCII)
            and stem.rstrip("0123456789.") not in _RUNNERS
        ):
            return stem.replace(".", "-")
    return "app"
