"""`init`: set a project up so that it can come back."""

from __future__ import annotations

import os

from relight.state.config import current_config, load_config
from relight.state.errors import BadInput
from relight.state.notebook.edit.setup import set_up
from relight.state.project import Project
from relight.supervisor.life import launch, lives, unmanaged, view
from relight.supervisor.runtime import install


def init(folder: str | os.PathLike[str]) -> tuple[Project, list[str]]:
    """The project, and a line for each thing that was done. Overwrites nothing and starts nothing."""
    project = Project(folder)
    if os.path.lexists(project.root) and not os.path.isdir(project.root):
        raise BadInput("is not a folder", file=project.root, fix="name the project's folder")
    os.makedirs(project.root, exist_ok=True)
    if os.path.lexists(project.config_file):
        load_config(project)
    launch.refuse_tracked_state(project)
    lines = set_up(project)
    current_config(project)
    install.repair(project)
    seen = view.look(project)
    if not seen.is_copy and launch.why_guest(project, seen, resident=False) is None:
        life = lives.enter(project)[0]
        if not view.from_inside(project, life).is_watched:
            unmanaged.note_now_and_then(project, life, {})
    return project, lines
