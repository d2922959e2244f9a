"""Whether `[keep] conversations` is behind. Reads local files only, and knows no client.

Whoever saves the conversations leaves a list of the files to watch, and how each looked.
"""

from __future__ import annotations

import os

from relight.state import files, stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.shapes import ConversationWatch, KeepState


def read(project: Project) -> ConversationWatch | None:
    watch: ConversationWatch | None = stored.load_or_none(project.local("conversations.json"))
    return watch


def write(project: Project, watch: ConversationWatch) -> None:
    stored.save(project.local("conversations.json"), watch)


def stamp(path: str) -> str:
    """Without the ctime, which SQLite changes even when root only reads."""
    return str((files.stamp(path) or ())[:3])


def state(project: Project) -> KeepState:
    watch = read(project)
    if watch and watch["trouble"]:
        return "failed"
    return (
        "current"
        if watch and all(stamp(path) == seen for path, seen in watch["stamps"].items())
        else "saving"
    )


def back_file(project: Project, life_id: str) -> str:
    return project.local(f"{life_id}.conversations")


def are_back(project: Project, life_id: str) -> bool:
    return os.path.exists(back_file(project, life_id))
