"""The projects that one panel shows, each under a name of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from relight.panel.readings import PATIENCE, Readings, Result
from relight.state import files
from relight.state.config import current_config, project_name
from relight.state.errors import RelightError
from relight.state.project import Project
from relight.supervisor.life.status import read_status
from relight.supervisor.shapes import Status

if TYPE_CHECKING:
    from relight.state.config import Config

#: What reading a project can raise: a damaged or newer file, a dead mount.
UNREADABLE = (RelightError, OSError)


class Watched:
    def __init__(self, name: str, project: Project) -> None:
        self.name, self.project = name, project
        self.readings = Readings(project.root)
        #: The supervisor was last seen alive in a sandbox that this panel is not in.
        self.outside = False
        project.keeps_caches = False

    def config(self) -> Config:
        return current_config(self.project, remember=False)[0]

    def status(self) -> Status:
        """Blocks for as long as the mount does, so call it through `readings`."""
        # A mount that was taken away leaves an empty folder, which would read as a project at rest.
        if not (files.stamp(self.project.config_file) or files.stamp(self.project.state_dir)):
            raise RelightError(f"{self.project.root} holds no project any more; is its mount gone?")
        status = read_status(self.project)
        if status["supervisor"]["state"] == "alive":
            self.outside = not status["life"]["here"]
        return status


def read_each(
    projects: Iterable[Watched], read: Callable[[Watched], Result], patience: float = PATIENCE
) -> dict[str, Result | Exception]:
    """By name: what was read, or why it could not be. All at once, so that their waits do not add up."""

    def attempt(watched: Watched) -> Result | Exception:
        try:
            return watched.readings.read(read, partial(read, watched), patience)
        except UNREADABLE as error:
            return error

    listed = list(projects)
    with ThreadPoolExecutor(len(listed)) as pool:
        return {each.name: found for each, found in zip(listed, pool.map(attempt, listed), strict=True)}


def watch(projects: Sequence[Project]) -> dict[str, Watched]:
    """Namesakes get a suffix from their path, so their metrics keep their labels in any order."""
    names = {
        # A folder's name need not be valid UTF-8.
        project.root: project_name(project, current_config(project, remember=False)[0])
        .encode(errors="replace")
        .decode()
        for project in projects
    }
    uses = Counter(names.values())
    unique = {
        name if uses[name] == 1 else f"{name}-{files.digest(root)[:6]}": root for root, name in names.items()
    }
    return {name: Watched(name, Project(root)) for name, root in unique.items()}
