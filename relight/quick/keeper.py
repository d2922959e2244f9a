"""`relight keeper LIFE`: one round of saving or restoring. The supervisor starts it; users run `keep`."""

from __future__ import annotations

from relight.state.project import Project, default_folder
from relight.supervisor.keep.worker import work


def main(folder: str | None, arguments: list[str]) -> int | None:
    return work(Project(folder or default_folder()), arguments[0], arguments[1:]) if arguments else None
