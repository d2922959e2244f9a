"""The panel's token. It is kept on the mount, so that an open page works again after a restart."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Sequence

from relight.panel.watched import UNREADABLE
from relight.state import files, stored
from relight.state.errors import BadInput
from relight.state.project import Project
from relight.supervisor.life import lives

VARIABLE = "RELIGHT_PANEL_TOKEN"


def choose_token(projects: Sequence[Project | None]) -> str:
    """None stands for a project whose mount does not answer."""
    # Taken out, or a supervisor that the panel resumes would pass it on.
    if given := os.environ.pop(VARIABLE, "").strip():
        if not re.fullmatch(r"[!-~]{16,512}", given):
            raise BadInput(
                f"{VARIABLE} must be 16 to 512 ASCII characters without spaces",
                fix="make one with: openssl rand -hex 24",
            )
        return given
    fresh = secrets.token_urlsafe(24)
    try:
        # An agent can read what is stored in its project, and must not get in to a panel that sees further.
        only = projects[0] if len(projects) == 1 else None
        return _stored(only, fresh) if only and lives.current(only) else fresh
    except UNREADABLE:
        return fresh  # A read-only mount, or the files of a later release.


def _stored(project: Project, fresh: str) -> str:
    path = project.state("panel.json")
    owner = os.stat(project.state_dir if os.path.isdir(project.state_dir) else project.root).st_uid
    if owner != os.geteuid():
        # Another user's project: leave no file that they cannot replace, and trust none of theirs.
        return fresh
    kept = stored.load_or_none(path)
    # One that others can read, as after a git checkout, is no secret.
    if kept and not os.stat(path).st_mode & 0o077:
        return str(kept["token"])
    project.make_state_dir()
    files.remove(path)
    files.write_atomic(path, stored.encode({"token": fresh}), mode=0o600)
    return fresh
