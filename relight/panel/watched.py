"""The projects that one panel shows, each under a name of its own."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from relight.panel.readings import PATIENCE, Readings, Result
from relight.state import files
from relight.state.config import current_config, project_name
from relight.state.errors import NoProject, RelightError
from relight.state.project import Project, find_project
from relight.supervisor.life.status import read_status
from relight.supervisor.shapes import Status

if TYPE_CHECKING:
    from relight.state.config import Config

#: What reading a project can raise: a damaged or newer file, a dead mount.
UNREADABLE = (RelightError, OSError)


class Watched:
    """Making one touches no file, since the mount may hang."""

    def __init__(self, folder: str) -> None:
        self.name = self._folder = folder
        self.readings = Readings(folder)
        #: None until the mount has answered once.
        self.found: Project | None = None
        #: The supervisor was last seen alive in a sandbox that this panel is not in.
        self.outside = False

    @property
    def project(self) -> Project:
        if self.found is None:
            project = Project(find_project(self._folder).root)
            project.keeps_caches = False
            self.found, self.readings.root = project, project.root
        return self.found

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


def watch(folders: Sequence[str]) -> dict[str, Watched]:
    """Namesakes get a suffix from their path, so their metrics keep their labels in any order."""
    listed = {folder: Watched(folder) for folder in map(os.path.abspath, folders)}
    names = read_each(listed.values(), lambda each: project_name(each.project, each.config()))
    for folder, name in names.items():
        if isinstance(name, NoProject):
            raise name
        # A folder's name need not be valid UTF-8.
        shown = os.path.basename(folder) if isinstance(name, Exception) else name
        listed[folder].name = shown.encode(errors="replace").decode()
    by_root = {each.readings.root: each for each in listed.values()}
    uses = Counter(each.name for each in by_root.values())
    for root, each in by_root.items():
        each.name += f"-{files.digest(root)[:6]}" if uses[each.name] > 1 else ""
    return {each.name: each for each in by_root.values()}
