"""Who is calling, for handovers, the journal and `undo`."""

from __future__ import annotations

import os

# What each client sets in the shell that it gives its agent.
_CLIENT_MARKS = (
    ("CLAUDECODE", "claude"),
    ("CODEX_THREAD_ID", "codex"),
    ("CODEX_SANDBOX", "codex"),
    ("GEMINI_CLI", "gemini"),
    ("OPENCODE", "opencode"),
)


def current_author(named: str | None = None) -> str:
    """The given name, else $RELIGHT_AGENT, else the client's name, else "agent"; always one word."""
    name = named or os.environ.get("RELIGHT_AGENT") or current_client() or ""
    return "".join(c if c.isalnum() or c in "._@-" else "-" for c in name.strip())[:64] or "agent"


def current_client() -> str | None:
    return next((client for mark, client in _CLIENT_MARKS if os.environ.get(mark)), None)
