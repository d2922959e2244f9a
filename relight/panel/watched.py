"""The projects that one panel shows, each under a name of its own."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import TYPE_CHECKING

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
_PATIENCE = 5.0  # half of Prometheus's scrape timeout


@dataclass
class Watched:
    name: str
    project: Project
    #: The supervisor was last seen alive in a sandbox that this panel is not in.
    outside: bool = False
    _overdue: Future[Status] | None = None

    def __post_init__(self) -> None:
        self.project.keeps_caches = False

    def config(self) -> Config:
        return current_config(self.project, remember=False)[0]

    def status(self) -> Status:
        """Read in a thread of its own: a hung mount must not stall the server or the other projects."""
        if self._overdue is None or self._overdue.done():
            reading: Future[Status] = Future()
            threading.Thread(target=self._read_into, args=[reading], daemon=True).start()
            if wait([reading], _PATIENCE).done:
                return reading.result()
            self._overdue = reading
        raise RelightError(f"{self.project.root} does not answer; its mount may hang")

    def _read_into(self, reading: Future[Status]) -> None:
        try:
            reading.set_result(self._read())
        except Exception as error:
            reading.set_exception(error)

    def _read(self) -> Status:
        # A mount that was taken away leaves an empty folder, which would read as a project at rest.
        if not (files.stamp(self.project.config_file) or files.stamp(self.project.state_dir)):
            raise RelightError(f"{self.project.root} holds no project any more; is its mount gone?")
        status = read_status(self.project)
        if status["supervisor"]["state"] == "alive":
            self.outside = not status["life"]["here"]
        return status

    def status_or_none(self) -> Status | None:
        try:
            return self.status()
        except UNREADABLE:
            return None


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
