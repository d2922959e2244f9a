"""`relight supervise`: the supervisor process itself. Other commands start it; users run `serve`."""

from __future__ import annotations

from relight.state.project import Project, default_folder
from relight.supervisor.serve import supervise


def main(folder: str | None, arguments: list[str]) -> int | None:
    supervise(Project(folder or default_folder()), foreground=arguments == ["--foreground"])
    return 0
