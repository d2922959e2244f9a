"""Where memory's files are."""

from __future__ import annotations

import os

from relight.state import files
from relight.state.memory import clock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.config import Config
    from relight.state.project import Project

ARCHIVE = "archive"


class Places:
    def __init__(self, project: Project, config: Config) -> None:
        self._project, self._config = project, config
        self._notebook = project.path(config["notebook"]["dir"])
        self.facts = os.path.join(self._notebook, "facts")
        self.retired = os.path.join(self.facts, ARCHIVE)
        self.episodes = os.path.join(self._notebook, "episodes")
        self.journal = os.path.join(self._notebook, "journal")
        self.candidates = project.state("memory", "candidates")
        self.rejected = project.state("memory", "rejected")
        self.lapsed = project.state("memory", "lapsed")
        self.signals = project.state("memory", "signals.jsonl")
        self.ingested = project.state("memory", "ingested")

    @property
    def index(self) -> str:
        """MEMORY.md."""
        from relight.state.notebook.locate import path_of

        return path_of(self._project, self._config, "memory")

    @property
    def daily(self) -> str:
        """The folder of daily logs: the configured one, else one that the project already keeps."""
        if "daily" in self._config["memory"]:
            return self._project.path(self._config["memory"]["daily"])
        own = os.path.join(self._notebook, "daily")
        for folder in (own, *map(self._project.path, ("memory", "daily", "memory/daily"))):
            if dated_logs(folder) or dated_logs(os.path.join(folder, ARCHIVE)):
                return folder
        return own

    def watched(self) -> list[str]:
        """The folders whose files reach the context."""
        return [self.facts, self.daily, self.journal]


def markdown_names(folder: str) -> list[str]:
    """Sorted, without hidden files: those are scratch copies of a write, or an editor's.

    A README is about its folder, and is no fact, log or entry.
    """
    return sorted(
        name
        for name in files.list_folder(folder)
        if name.lower().endswith(".md") and name[0] != "." and name.lower() != "readme.md"
    )


def dated_logs(folder: str) -> list[str]:
    return [name for name in markdown_names(folder) if clock.day_in_name(name)]
