"""`relight keeper LIFE`: one round of saving or restoring. The supervisor starts it; users run `keep`."""

from __future__ import annotations

import os

from relight.state.project import Project, default_folder
from relight.supervisor.keep.worker import work
from relight.supervisor.life import conversation_watch


def main(folder: str | None, arguments: list[str]) -> int | None:
    if not arguments:
        return None
    project, life_id = Project(folder or default_folder()), arguments[0]
    if os.path.isdir(project.state("transcripts")) and not conversation_watch.are_back(project, life_id):
        from relight.boot.agent import conversations

        conversations.put_back(project, life_id)
    return work(project, life_id, arguments[1:])
