"""The entries that `connect` writes.

Codex withdraws its trust from a hook whose command or timeout changes, so these must stay as they are.
"""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from typing import Any

from relight.boot.clients.protocol import Protocol, protocol_of
from relight.boot.context.paging import PAGES, is_paged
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
class Wiring:
    client: str
    context_only: bool = False
    system: bool = False

    def command(self, *arguments: str) -> list[str]:
        if self.context_only:
            # -E and -P: neither the environment nor the working folder may add code to the import path.
            return [sys.executable, "-EP", "-m", "relight", *arguments, "--context-only"]
        return ["sh", "-c", _INSTALLED_FIRST if self.system else _FROM_THE_MOUNT, "relight", *arguments]

    @property
    def protocol(self) -> Protocol:
        return protocol_of(self.client)

    def hook_line(self, page: int = 1) -> str:
        flags = [*["--system"] * self.system, *["--page", str(page)] * (page > 1)]
        command = self.command("hook", self.client, *flags)
        # Clients read exit code 2, and Gemini CLI any missing program, as "block".
        return f"{self.protocol.hook_prefix}{shell_line(command)} 2>/dev/null || true"

    def hooks(self) -> dict[str, list[dict[str, Any]]]:
        """Event -> its hooks. A client's cap is per hook, so a start has one for each page of the context."""
        return {
            event: [
                self.protocol.hook_entry(self.hook_line(page), _TIMEOUTS.get(moment, _USUAL_TIMEOUT))
                for page in range(
                    1, 1 + (PAGES if event == "SessionStart" and is_paged(self.protocol.cap) else 1)
                )
            ]
            for event, moment in self.protocol.moments.items()
        }


def is_own_hook(hook: object, client: str) -> bool:
    """Whether `connect` wrote this hook, or it is a bare `relight hook CLIENT`. A user's pipeline is not."""
    command = hook.get("command") if isinstance(hook, dict) else None
    start = rf"({re.escape(protocol_of(client).hook_prefix)})?(sh -c '[^']*' |('[^']*'|\S+) -EP -m )?"
    rest = r"( --system)?( --page \d)?( --context-only)?( 2>/dev/null)?( \|\| true)?"
    return isinstance(command, str) and bool(re.fullmatch(f"{start}relight hook {client}{rest}", command))
