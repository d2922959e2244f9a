"""`relight supervise`: the supervisor process itself. Other commands start it; users run `serve`."""

from __future__ import annotations

import gc

from relight.state.project import Project, default_folder
from relight.supervisor.daemon.main import supervise


def main(folder: str | None, arguments: list[str]) -> int | None:
    gc.set_threshold(2000)  # The entry tunes the collector for a short call, which this is not.
    supervise(Project(folder or default_folder()), foreground=arguments == ["--foreground"])
    return 0
