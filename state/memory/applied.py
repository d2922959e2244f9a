"""The summariser is a command that is shown the trace, so it runs only once someone has said `up`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from relight.state import git
from relight.state.plan import load_plan
from relight.state.project import STATE_NAME, Project

if TYPE_CHECKING:
    from relight.state.config import Config

NOT_APPLIED = "the summariser in relight.toml does not run, since it has not been applied"


def has_summariser(project: Project, config: Config) -> bool:
    """The file and the plan must agree: one that was changed or removed sees no more of the trace."""
    command = config["memory"].get("summariser")
    if command is None or command != load_plan(project)["settings"].get("summariser"):
        return False
    return not git.tracks(project.root, STATE_NAME)  # Such a plan came with the clone.
