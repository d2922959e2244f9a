"""The entries that `connect` writes for each client, and where.

Codex withdraws its trust from a hook whose command or timeout changes, so these must stay as they are.
"""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from typing import Any

from relight.boot.clients.protocol import protocol_of
from relight.state.project import shell_line

# No ${...} and no named variable: Gemini CLI and Claude Code expand those themselves, unquoted.
_FIND_PROJECT = (
    "until [ -e relight.toml ] || [ -f .relight/relight ] || [ . -ef .. ]; do cd .. || break; done"
)
_FROM_THE_MOUNT = f'{_FIND_PROJECT}; [ -f .relight/relight ] && sh .relight/relight "$@" || exec relight "$@"'
# Machine-wide hooks fire in every folder unasked, so they prefer the image's own relight.
_INSTALLED_FIRST = (
    f'command -v relight >/dev/null && exec relight "$@"; {_FIND_PROJECT}; exec sh .relight/relight "$@"'
)
_TIMEOUTS = {"stop": 600, "end": 3}
_USUAL_TIMEOUT = 30


@dataclass(frozen=True)
class Client:
    title: str
    hooks_file: str
    mcp_file: str
    system_file: str
    trust: str


WIRED = {
    "claude": Client(
        "Claude Code",
        ".claude/settings.json",
        ".mcp.json",
        "/etc/claude-code/managed-settings.json",
        "Claude Code asks once whether to trust this folder and its MCP server; `claude -p` does not ask.",
    ),
    "codex": Client(
        "Codex",
        ".codex/hooks.json",
        ".codex/config.toml",
        "/etc/codex/hooks.json",
        "Codex skips hooks without a word until you trust them: trust this project, then approve them in"
        " /hooks. It keeps that trust in $HOME/.codex/config.toml; where a restart wipes $HOME, run"
        " `relight connect codex --system` in the sandbox's image, which needs no approval.",
    ),
    "gemini": Client(
        "Gemini CLI",
        ".gemini/settings.json",
        ".gemini/settings.json",
        "/etc/gemini-cli/settings.json",
        "Gemini CLI runs hooks only in a folder that you trust. It keeps that trust in"
        " $HOME/.gemini/trustedFolders.json, which a restart may wipe.",
    ),
    "opencode": Client(
        "OpenCode",
        ".opencode/plugins/relight.js",
        "opencode.json",
        "/etc/opencode/plugins/relight.js",
        "",
    ),
}


@dataclass(frozen=True)
class Wiring:
    client: str
    context_only: bool = False
    system: bool = False

    def command(self, *arguments: str) -> list[str]:
        if self.context_only:
            # -E and -P: neither the environment nor the working folder may add code to the import path.
            return [sys.executable, "-EP", "-m", "relight", *arguments, "--context-only"]
        return ["sh", "-c", _INSTALLED_FIRST if self.system else _FROM_THE_MOUNT, "relight", *arguments]

    def hook_line(self) -> str:
        # Claude Code runs hooks where the agent last went, which may be outside the project.
        home = 'cd "$CLAUDE_PROJECT_DIR" 2>/dev/null; ' if self.client == "claude" else ""
        command = self.command("hook", self.client, *["--system"] * self.system)
        # Clients read exit code 2, and Gemini CLI any missing program, as "block".
        return f"{home}{shell_line(command)} 2>/dev/null || true"

    def hooks(self) -> dict[str, dict[str, Any]]:
        """Event -> its one hook."""
        per_second = 1000 if self.client == "gemini" else 1
        return {
            event: {
                "type": "command",
                "command": self.hook_line(),
                "timeout": _TIMEOUTS.get(moment, _USUAL_TIMEOUT) * per_second,
            }
            for event, moment in protocol_of(self.client).moments.items()
        }

    def mcp_server(self) -> dict[str, Any]:
        command = self.command("mcp")
        if self.client == "opencode":
            return {"type": "local", "command": command}
        # Codex passes a server few variables, and after a restart the SDK must first be unpacked.
        extra = {"env_vars": ["RELIGHT_AGENT"], "startup_timeout_sec": 60} if self.client == "codex" else {}
        return {"command": command[0], "args": command[1:], **extra}


def is_own_hook(hook: object, client: str) -> bool:
    """Also a bare `relight hook CLIENT` that was wired by hand, but not a user's command built around one."""
    command = hook.get("command") if isinstance(hook, dict) else None
    start = r"(cd \"\$CLAUDE_PROJECT_DIR\" 2>/dev/null; )?(sh -c '[^']*' |('[^']*'|\S+) -EP -m )?"
    rest = r"( --system)?( --context-only)?( 2>/dev/null)?( \|\| true)?"
    return isinstance(command, str) and bool(re.fullmatch(f"{start}relight hook {client}{rest}", command))
