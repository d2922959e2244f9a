"""The project that a call means: the server's own, or another by name or path."""

from __future__ import annotations

import glob
import os

import psutil

from relight.boot.checkpoint.store import planted_link
from relight.state.config import current_config, project_name
from relight.state.errors import BadInput, NoProject
from relight.state.project import CONFIG_NAME, Project, find_project


class Projects:
    def __init__(self, folder: str, context_only: bool) -> None:
        self._folder = os.path.abspath(folder)
        self.context_only = context_only
        #: Stands in for the server's own project where the server was started outside any.
        self.last_booted: Project | None = None

    def find(self, wanted: str = "") -> Project:
        project = self._named(wanted.strip()) if wanted.strip() else self._own() or self.last_booted
        if project is None:
            raise NoProject(f"{self._folder} is in no relight project", fix=self._how_to_name_one())
        if self.context_only and (link := planted_link(project)):
            raise BadInput("is a link, which --context-only does not follow", file=link, fix="remove it")
        return project

    def _own(self) -> Project | None:
        """Looked up at every call: `relight init` may come after the server's start."""
        try:
            project = find_project(self._folder)
        except NoProject:
            return None
        # A client that enters a worktree tells its servers nothing, but moves there itself.
        seen = (project.seen_from(folder) for folder in _folders_of_the_client())
        return next((each for each in seen if each.worktree), project)

    def _named(self, wanted: str) -> Project:
        same_name = [project for project, names in self._known() if wanted.casefold() in names]
        if len(same_name) > 1:
            roots = ", ".join(project.root for project in same_name)
            raise BadInput(f"several projects are called {wanted!r}: {roots}", fix="give the path")
        if same_name:
            return same_name[0]
        path = os.path.join(self._folder, os.path.expanduser(wanted.replace("\0", "?")))
        path = os.path.dirname(path) if os.path.basename(path) == CONFIG_NAME else path
        if not os.path.isdir(path):
            raise NoProject(f"no project or folder is called {wanted[:200]!r}", fix=self._how_to_name_one())
        return find_project(path)

    def _known(self) -> list[tuple[Project, tuple[str, str]]]:
        """The server's project, those in the folders right under it, and those that [mcp] projects lists."""
        own = self._own()
        listed = current_config(own, remember=False)[0]["mcp"]["projects"] if own else []
        base = own.root if own else self._folder
        roots = {
            find_project(os.path.join(base, os.path.dirname(found))).root
            for pattern in (".", "*", *listed)
            for found in glob.glob(os.path.join(os.path.expanduser(pattern), CONFIG_NAME), root_dir=base)
        }
        return [(project, _names_of(project)) for project in map(Project, sorted(roots))]

    def _how_to_name_one(self) -> str:
        names = ", ".join(names[0] for _, names in self._known()[:30])
        return "pass `project`: the path of a folder with relight.toml" + (
            f", or one of {names}" if names else ""
        )


def _names_of(project: Project) -> tuple[str, str]:
    declared = project_name(project, current_config(project, remember=False)[0])
    return declared.casefold(), os.path.basename(project.root).casefold()


def _folders_of_the_client() -> list[str]:
    """The working folder of this server's parent, and of that one's, since a shell may stand between."""
    try:
        return [process.cwd() for process in psutil.Process().parents()[:2]]
    except psutil.Error:
        return []
