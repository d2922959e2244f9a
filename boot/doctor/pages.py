"""For `doctor`: whether a client gets all the pages of a context at once."""

from __future__ import annotations

from relight.boot.checkpoint import store
from relight.boot.clients.connect.wiring import Wiring
from relight.boot.clients.hooks.pages import Pages
from relight.boot.clients.protocol import protocol_of
from relight.state import files
from relight.state.errors import BadInput
from relight.state.project import Project

_LATE = "so the pages of a long context after the first arrive late, with the next hooks"


def late_pages(project: Project, client: str) -> list[tuple[str, str, str]]:
    protocol = protocol_of(client)
    if all(len(hooks) == 1 for hooks in Wiring(client).hooks().values()):
        return []
    texts = {
        flag: _text(project, path)
        for flag, path in (("", protocol.hooks_file), (" --system", protocol.system_file))
    }
    wired = {flag: text for flag, text in texts.items() if f"relight hook {client}" in text}
    if not wired:
        return []
    if not any("--page 3" in text for text in wired.values()):
        flag, text = next(iter(wired.items()))
        flag += " --context-only" * ("--context-only" in text)
        fix = f"run `relight connect {client}{flag}`, which adds two hooks and leaves the others as they are"
        return [("warn", f"{client}: a start has one hook, {_LATE}", fix)]
    key, _ = next(store.newest_first(project, client), ("", None))
    if key and Pages(project, key).were_late():
        fix = f"start a new conversation. {protocol.trust}"
        return [
            ("warn", f"{client}: at the last start the hooks for pages 2 and 3 did not run, {_LATE}", fix)
        ]
    return []


def _text(project: Project, path: str) -> str:
    try:
        return (files.read_bytes(project.path(path)) or b"").decode(errors="replace") if path else ""
    except (BadInput, OSError):
        return ""  # Another check names it.
