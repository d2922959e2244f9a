"""The entries that `connect` writes.

Codex withdraws its trust from a hook whose command or timeout changes, so there an earlier form stays.
"""

from __future__ import annotations

import json
import re
import sys
from dataclasses import dataclass
from typing import Any

from relight.boot.clients.protocol import END_SECONDS, Event, Protocol, protocol_of
from relight.boot.context.paging import PAGES, is_paged
from relight.state.project import shell_line

# No ${...} and no named variable: Gemini CLI and Claude Code expand those themselves, unquoted.
_FIND_PROJECT = (
    "until [ -e relight.toml ] || [ -f .relight/relight ] || [ . -ef .. ]; do cd .. || break; done"
)
_HERE = "[ -f .relight/relight ]"
_TO_MAIN_CHECKOUT = (
    '[ -f "$(git rev-parse --git-dir 2>/dev/null)/commondir" ]'
    ' && cd "$(git rev-parse --git-common-dir)/../$(git rev-parse --show-prefix)"'
)
_FIND_LAUNCHER = (
    f"{_HERE} || {{ up() {{ {_FIND_PROJECT}; {_HERE}; }}; (up) || {{ {_TO_MAIN_CHECKOUT}; }}; up; }}"
)
_RUN = 'sh .relight/relight "$@"'
_FROM_THE_MOUNT = f'{_FIND_LAUNCHER} && {_RUN} || exec relight "$@"'
_RELEASED = f'{_FIND_PROJECT}; {_HERE} && {_RUN} || exec relight "$@"'
_IS_SHUT_OUT = "[ -d .relight ] && [ ! -x .relight ] && ! command -v relight >/dev/null"
_SHUT_OUT = (
    "[relight] Services are not resumed and validators are off: .relight belongs to another user."
    " Fix: as root, chown -R USER .relight in the project."
)
# Machine-wide hooks fire in every folder unasked, so they prefer the image's own relight.
_INSTALLED_FIRST = f'command -v relight >/dev/null && exec relight "$@"; {_FIND_LAUNCHER}; exec {_RUN}'
_TIMEOUTS = {"stop": 600, "end": END_SECONDS}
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

    def hook_line(self, page: int = 1, is_start: bool = False) -> str:
        flags = [*["--system"] * self.system, *["--page", str(page)] * (page > 1)]
        command = self.command("hook", self.client, *flags)
        if is_start and page == 1 and command[2] == _FROM_THE_MOUNT:
            command[2] = command[2].replace("|| exec", f"|| {{ {self._complaint()}; }} || exec")
        # Clients read exit code 2, and Gemini CLI any missing program, as "block".
        return f"{self.protocol.hook_prefix}{shell_line(command)} 2>/dev/null || true"

    def _complaint(self) -> str:
        """Shell text for a user who cannot reach the launcher, and has no other relight to say so."""
        reply: dict[str, Any] = {"systemMessage": _SHUT_OUT}
        if "start" in self.protocol.heard:
            reply |= self.protocol.say(Event("SessionStart", "start", {}), _SHUT_OUT)
        return f"{_IS_SHUT_OUT} && echo {json.dumps(json.dumps(reply))}"

    def hooks(self) -> dict[str, list[dict[str, Any]]]:
        """Event -> its hooks. A client's cap is per hook, so a start has one for each page of the context."""
        protocol = self.protocol
        pages = PAGES if is_paged(protocol.cap) and protocol.joins_replies else 1
        return {
            event: [
                protocol.hook_entry(
                    self.hook_line(page, event == "SessionStart"), _TIMEOUTS.get(moment, _USUAL_TIMEOUT)
                )
                for page in range(1, 1 + (pages if event == "SessionStart" else 1))
            ]
            for event, moment in protocol.moments.items()
        }

    def may_stay(self, hook: dict[str, Any], replacement: dict[str, Any]) -> bool:
        """Whether it is the released form of this hook, whose approval a change would undo."""
        released = re.sub(r"^sh -c '\[[^']*'", lambda _: f"sh -c '{_RELEASED}'", replacement["command"])
        return bool(self.protocol.trusts_by_text and hook == replacement | {"command": released})


def is_own_hook(hook: object, client: str) -> bool:
    """Whether `connect` wrote this hook, or it is a bare `relight hook CLIENT`. A user's pipeline is not."""
    command = hook.get("command") if isinstance(hook, dict) else None
    start = rf"({re.escape(protocol_of(client).hook_prefix)})?(sh -c '[^']*' |('[^']*'|\S+) -EP -m )?"
    rest = r"( --system)?( --page \d)?( --context-only)?( 2>/dev/null)?( \|\| true)?"
    return isinstance(command, str) and bool(re.fullmatch(f"{start}relight hook {client}{rest}", command))


def misses_worktrees(text: str) -> bool:
    """Whether these hooks look for the launcher only upward, as earlier releases wired them."""
    return f"-c '{_FIND_PROJECT}" in text
