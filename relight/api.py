"""The Python API: `from relight import api`. Everything else in the package is internal."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Literal

from relight.boot import sequence, setup
from relight.state.errors import BadInput, RelightError
from relight.state.project import default_folder, find_project
from relight.supervisor.control import commands
from relight.supervisor.control.ensure import begin
from relight.supervisor.control.transaction import Outcome
from relight.supervisor.life.findings import is_well
from relight.supervisor.life.status import read_status
from relight.supervisor.shapes import Status

__all__ = ["BadInput", "Outcome", "RelightError", "boot", "down", "ensure", "init", "run", "status", "up"]

#: A folder in the project. None is $RELIGHT_PROJECT, or else the working directory.
Folder = str | os.PathLike[str] | None


def init(project: Folder = None) -> str:
    """Set the folder up as a project, and return its path."""
    return setup.init(project or default_folder(for_new=True))[0].root


def run(
    name: str,
    command: str | Sequence[str],
    *,
    kind: Literal["service", "step", "job"] = "service",
    project: Folder = None,
    timeout: float | None = None,
    **keys: Any,
) -> Outcome:
    """Write the entry into relight.toml and start it. `keys` are its further keys, such as `ready`."""
    values = {"command": command if isinstance(command, str) else list(command), **keys}
    return commands.run(find_project(project), name, kind, values, wait=timeout)


def up(*names: str, project: Folder = None, timeout: float | None = None) -> Outcome:
    """Apply relight.toml, and start these entries or all."""
    return commands.up(find_project(project), names, wait=timeout)


def down(*names: str, project: Folder = None, timeout: float | None = None) -> Outcome:
    """Stop these entries, or all and the supervisor."""
    return commands.down(find_project(project), names, wait=timeout)


def ensure(project: Folder = None) -> bool:
    """Resume the plan, and return whether all that is wanted runs."""
    resumed = begin(find_project(project)).finish()
    return is_well(resumed["status"]) and not resumed["trouble"]


def boot(project: Folder = None, *, budget: int | None = None, query: str = "") -> dict[str, Any]:
    """Resume the plan, and return what `relight boot --json` prints."""
    return sequence.public(sequence.boot(find_project(project), budget=budget, query=query))


def status(project: Folder = None) -> Status:
    """What `relight status --json` prints."""
    return read_status(find_project(project))
