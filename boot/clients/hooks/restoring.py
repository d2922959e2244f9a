"""A tool call that comes while the restore is still under way."""

from __future__ import annotations

import re

from relight.boot.checkpoint.actions import OWN_MARK
from relight.boot.clients.hooks.call import Call

_INSTALLS = (
    r"\b(apt|apt-get|dpkg|pipx?3?|uv|npm)\b[^;&|\n]*\s(install|uninstall|remove|purge|upgrade|sync|i|-i)\b"
)


def guard(call: Call) -> list[str]:
    """Refuse an install, which would collide with it; warn of any other call."""
    said = call.project.runnable("What was kept is still being restored; `relight keep` waits for it.")
    action = call.event.action
    if action and action.kind == "shell" and re.search(_INSTALLS, action.text[:20_000]):
        call.reply = call.protocol.deny(call.event, f"{OWN_MARK} {said} Install only what is missing then.")
        return []
    return [said]
