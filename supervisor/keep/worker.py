"""One round of keeping: restore if this life has not, then save what has changed."""

from __future__ import annotations

from relight.state.plan import load_plan
from relight.state.project import Project
from relight.state.shapes import KeepSettings
from relight.supervisor.keep import disk
from relight.supervisor.life import keep_state, lives
from relight.supervisor.life.by_hand import revive
from relight.supervisor.shapes import Life


def work(project: Project, life_id: str) -> int:
    """Returns the process's exit code."""
    life, settings = lives.current(project), keep_state.settings_of(load_plan(project))
    if life is None or life["id"] != life_id:
        return 0
    if settings and keep_state.read(project, life_id) is None:
        _bring_back(project, life, settings)
    keep_state.take_due(project)
    return 0


def _bring_back(project: Project, life: Life, settings: KeepSettings) -> None:
    progress = keep_state.blank(life["id"])
    progress["reviving"] = settings["servers"]
    keep_state.write(project, progress)  # The supervisor starts its units from here on.
    if settings["servers"] and disk.is_wiped_by_restart(project):
        revive.bring_back(project, life)
    progress["reviving"] = False
    keep_state.write(project, progress)
