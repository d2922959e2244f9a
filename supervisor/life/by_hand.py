"""Telling a server that was started by hand from the shells, editors and agents in a project."""

from __future__ import annotations

import os
import re

from relight.state import environment
from relight.state.redact import looks_secret, redact
from relight.supervisor.host import membership, proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping

    from relight.state.project import Project
    from relight.supervisor.shapes import Unmanaged

# Patterns over a program's name. They are compiled on first use: most projects never need them.
_SHELLS = "sh|bash|dash|ash|zsh|fish|ksh"
#: What these start directly is their own machinery: language servers, MCP servers, helpers.
_TOOLS = (
    r"(claude|codex|gemini|opencode|aider|goose|cursor(-agent)?|code(-server)?|n?vim?|emacs|nano|hx|less|man"
    r"|git|relight(-\w+\.py)?)(\.js|\.exe)?"
)
_CARRIERS = "(tmux|screen|SCREEN|sshd).*|sudo|su|login|script|bwrap|unshare|nsenter"
_FILTERS = "head|tail|tee|cat|grep|sed|awk|cut|tr|sort|uniq|wc|jq|.*crashpad.*"
_RUNNERS = rf"python[\d.]*|node|npm|npx|pnpm|yarn|bun|uv|run|exec|env|{_SHELLS}"
_SETTINGS = r"(.*_)?(PORT|HOST|ENV|URL|DEBUG|MODE|APP)"

_TOO_YOUNG = 0.5
_TOO_YOUNG_IN_FOREGROUND = 30.0  # until then it is more likely a build or a test run
_FEW_VARIABLES = 5
_FORKED_WITHOUT_EXEC = 0x40


def sift(
    project: Project, folders: Mapping[int, str], managed: Collection[int | None]
) -> tuple[list[Unmanaged], bool]:
    """The tops of the trees started by hand in these folders, and whether one is too young to tell."""
    processes = {pid: found for pid in folders if not membership.is_marked(pid) and (found := proc.look(pid))}
    commands = {pid: command_of(pid) for pid in processes}
    servers = {pid for pid, process in processes.items() if _may_be_server(process, commands[pid])}

    def is_top(pid: int) -> bool:
        parent = processes[pid].parent
        return parent not in servers and parent not in managed and (parent not in processes or is_top(parent))

    tops = [pid for pid in sorted(servers) if is_top(pid)]
    grown = [pid for pid in tops if _is_grown(processes[pid])]
    found_by_hand: list[Unmanaged] = [
        {
            "pid": pid,
            "ticks": processes[pid].ticks,
            "command": _without_secrets(commands[pid]),
            "cwd": project.relative(folders[pid]),
            "env": _own_variables(pid),
            "name": _suggest_name(commands[pid]),
        }
        for pid in grown
    ]
    return found_by_hand, len(grown) < len(tops)


def command_of(pid: int) -> list[str]:
    words = proc.command_line(pid)
    if len(words) != 1 or os.path.exists(words[0]):
        return words
    # npm and others overwrite their arguments with one title, and npm leaves the -- out of it.
    words = words[0].split()
    flags = [index for index, word in enumerate(words) if word.startswith("-")]
    return [*words[: flags[0]], "--", *words[flags[0] :]] if words[:1] == ["npm"] and flags else words


def _may_be_server(process: proc.Process, command: list[str]) -> bool:
    if not command or _is_tool(command) or _is(f"{_CARRIERS}|{_FILTERS}", command[0]):
        return False
    if _is(_SHELLS, command[0]):
        has_script = any(not word.startswith("-") for word in command[1:])
        is_detached = process.parent == 1 or _ignored_signals(process.pid) & 1
        if not has_script or "-i" in command or _is_subshell(process.pid):
            return False
        if _is_one_liner(command) and not is_detached:
            return False
    is_notifier = proc.variable(process.pid, "RELIGHT_EVENT")
    return not is_notifier and not _is_tool(proc.command_line(process.parent))


def _is_grown(process: proc.Process) -> bool:
    # nohup ignores SIGHUP, and a shell's `&` ignores SIGINT.
    in_foreground = _is_one_liner(proc.command_line(process.parent)) and not _ignored_signals(process.pid) & 3
    is_orphan = process.parent == 1
    return proc.age(process) >= (_TOO_YOUNG_IN_FOREGROUND if in_foreground and not is_orphan else _TOO_YOUNG)


def _is_subshell(pid: int) -> bool:
    """It shows the command line of the shell that it was forked from, not what it runs."""
    fields = proc.read(f"/proc/{pid}/stat").rpartition(b") ")[2].split()
    return len(fields) > 6 and bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)


def _ignored_signals(pid: int) -> int:
    mask = proc.read(f"/proc/{pid}/status").partition(b"SigIgn:")[2].split()[:1]
    return int(mask[0], 16) if mask else 0


def _is_one_liner(command: list[str]) -> bool:
    has_flag = any(re.fullmatch(r"-[a-z]*c", word) for word in command[1:])
    return has_flag and _is(_SHELLS, command[0])


def _is_tool(command: list[str]) -> bool:
    words = [word for word in command[:4] if not word.startswith("-")]
    is_script = bool(words) and _is(r"node|bun|python[\d.]*", words[0])
    return any(_is(_TOOLS, word) for word in words[: 2 if is_script else 1])


def _is(names: str, program: str) -> bool:
    return re.fullmatch(names, os.path.basename(program).lstrip("-")) is not None


def _own_variables(pid: int) -> dict[str, str]:
    """What was set for this command, as far as that can be told from here."""
    kept = environment.capture(proc.environment(pid), "/")["variables"]
    own = {name: value for name, value in kept.items() if os.environ.get(name) != value and len(value) < 200}
    own = {
        name: value for name, value in own.items() if name != "PATH" and not name.startswith(("LC_", "npm_"))
    }
    return {name: value for name, value in own.items() if len(own) <= _FEW_VARIABLES or _is(_SETTINGS, name)}


def _without_secrets(command: list[str]) -> list[str]:
    def shown(flag: str, word: str) -> str:
        is_secret = flag.startswith("--") and looks_secret(flag[2:].replace("-", "_"), word)
        return "[redacted]" if is_secret else redact(word[:2000])

    return [shown(flag, word) for flag, word in zip(["", *command], command, strict=False)]


def _suggest_name(command: list[str]) -> str:
    for word in command:
        stem = re.sub(r"\.(py|js|mjs|ts|sh|rb)$", "", os.path.basename(word))
        if re.fullmatch(r"[A-Za-z][\w.-]{0,30}", stem, re.ASCII) and not _is(_RUNNERS, stem):
            return stem.replace(".", "-")
    return "app"
