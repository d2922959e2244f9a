"""How far keeping has got in this life. Hooks ask on every turn, so this reads local files only."""

from __future__ import annotations

import os
import time

from relight.state import files, locks, stored
from relight.supervisor.life import conversation_watch, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.state.shapes import KeepSettings, Plan
    from relight.supervisor.shapes import KeepProgress, KeepState, Life

#: How long a context waits for the restore. Most small ones are over by then.
CONTEXT_WAITS = 0.3


def settings_of(plan: Plan) -> KeepSettings | None:
    """The [keep] table that was applied, or None."""
    return plan["settings"].get("keep")


def read(project: Project, life_id: str) -> KeepProgress | None:
    """None until this life's restore is over, or has been found needless."""
    progress: KeepProgress | None = stored.load_or_none(project.local("keep.json"))
    return progress if progress and progress["life"] == life_id else None


def blank(life_id: str) -> KeepProgress:
    return {"life": life_id, "reviving": False, "restore_trouble": [], "save_trouble": []}


def write(project: Project, progress: KeepProgress) -> None:
    project.make_local()
    stored.save(project.local("keep.json"), progress)


def is_restoring(project: Project, plan: Plan, life_id: str) -> bool:
    """While this holds, nothing may start that could need an install or a data folder."""
    return settings_of(plan) is not None and read(project, life_id) is None


def await_restore(project: Project, life_id: str, seconds: float) -> bool:
    """Whether all was back in time, servers included."""
    deadline = time.monotonic() + seconds
    while (progress := read(project, life_id)) is None or progress["reviving"]:
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)
    return True


def state(project: Project, plan: Plan, life: Life | None, *, here: bool) -> KeepState:
    if settings_of(plan) is None:
        return "off"
    if life is None or not here:
        summary = stored.load_or_none(summary_file(project, life["number"])) if life else None
        return "failed" if summary and summary["trouble"] else "current"
    progress = read(project, life["id"])
    if progress is None or progress["reviving"]:
        return "restoring"
    if os.path.exists(project.local("keep.due")) or locks.is_held(lock_file(project)):
        return "saving"
    from relight.supervisor.life.by_hand import returns

    if progress["restore_trouble"] or progress["save_trouble"] or returns.missed(project, life):
        return "failed"
    return conversation_watch.state(project) if keeps_conversations(plan) else "current"


def keeps_conversations(plan: Plan) -> bool:
    settings = settings_of(plan)
    return bool(settings and settings["conversations"])


def mark_due(project: Project) -> None:
    """Note that something has changed, and is not yet on the mount."""
    project.make_local()
    os.close(os.open(project.local("keep.due"), os.O_WRONLY | os.O_CREAT, 0o600))


def take_due(project: Project) -> None:
    files.remove(project.local("keep.due"))


def lock_file(project: Project) -> str:
    """Held by whoever saves or restores."""
    return project.local("keep.lock")


def summary_file(project: Project, number: int) -> str:
    return records.life_file(project, number, "keep.json")


def give_up(project: Project, life_id: str, cause: str) -> None:
    """Record a failure of the process that saves and restores, which cannot do so itself."""
    progress = read(project, life_id) or blank(life_id)
    progress["reviving"] = False
    progress["save_trouble"] = [f"keeping has stopped: {cause}"]
    write(project, progress)
    take_due(project)
