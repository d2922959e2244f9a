"""Who is calling, for handovers, the journal and `undo`."""

from __future__ import annotations

import os

from relight.state.clients import current_client


def current_author(named: str | None = None) -> str:
    """The given name, else $RELIGHT_AGENT, else the client's name, else "agent"; always one word."""
    name = named or os.environ.get("RELIGHT_AGENT") or current_client() or ""
    return "".join(c if c.isalnum() or c in "._@-" else "-" for c in name.strip())[:64] or "agent"
