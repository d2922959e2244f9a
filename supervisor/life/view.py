"""One life as the caller can see it: from inside by its processes, from outside by its lock and heartbeat."""

from __future__ import annotations

import time

from relight.state.plan import load_plan
from relight.supervisor.host import proc
from relight.supervisor.life import identity, lives, other_lives, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.shapes import Life, Record, Run, SupervisorState


class View:
    def __init__(self, life: Life | None, record: Record | None, *, here: bool) -> None:
        self.life, self.record, self.here = life, record, here
        self.state: SupervisorState = "stopped"
        self.heartbeat_age: float | None = None
        #: The folder is a copy beside its original, and has not been taken into use.
        self.is_copy = False
        self.trouble: list[str] = (
            list(record["trouble"]) if record and record["supervisor"]["running"] else []
        )

    @property
    def runs(self) -> dict[str, Run]:
        return self.record["runs"] if self.record else {}

    @property
    def is_watched(self) -> bool:
        return self.state in ("alive", "stale")


def look(project: Project) -> View:
    """The caller's own life; from outside any, the one that is most alive."""
    life = lives.current(project)
    if life:
        return from_inside(project, life)
    recorded = lives.recent(project)
    if original := identity.original(project, recorded):
        seen = View(None, None, here=False)
        seen.is_copy = True
        seen.trouble += [identity.copy_notice(original)] if load_plan(project)["active"] else []
        return seen
    views = [from_outside(project, life) for life in recorded]
    return next(
        (seen for seen in views if seen.is_watched), views[0] if views else View(None, None, here=False)
    )


def from_inside(project: Project, life: Life) -> View:
    seen = View(life, records.read_record(project, life, here=True), here=True)
    if seen.record is None or not seen.record["supervisor"]["running"]:
        return seen
    supervisor = seen.record["supervisor"]
    beat = records.read_own_beat(project, life)
    seen.heartbeat_age = max(0.0, time.monotonic() - (beat["clock"] if beat else supervisor["began"]))
    process = proc.look(supervisor["pid"])
    if process is None or process.ticks != supervisor["ticks"]:
        seen.state = "orphan"
    elif process.state == "T" or seen.heartbeat_age > records.STALE_AFTER:
        seen.state = "stale"
    else:
        seen.state = "alive"
    return seen


def from_outside(project: Project, life: Life) -> View:
    seen = View(life, records.read_record(project, life, here=False), here=False)
    if seen.record is None or not seen.record["supervisor"]["running"]:
        return seen
    beat = records.read_beat(project, life["number"])
    # A beat from the future is as silent as an old one: the clock may have gone back with the restart.
    age = abs(time.time() - (beat["time"] if beat else life["started"]))
    locked = other_lives.holds_its_lock(project, life, seen.record)
    seen.heartbeat_age = age
    if locked is False or (locked is None and age >= records.ORPHAN_AFTER - 1):
        seen.state = "orphan"
    else:
        seen.state = "stale" if age > records.STALE_AFTER else "alive"
    return seen


def others(project: Project, seen: View) -> list[View]:
    """The other sandboxes that are alive on this mount."""
    if seen.life is None:
        return []
    began, found = seen.life["started"], []
    for number in lives.beating(project):
        life = lives.load(project, number) if number != seen.life["number"] else None
        other = from_outside(project, life) if life else None
        if life is None or other is None or not other.is_watched:
            continue
        # The life before this one leaves a fresh heartbeat behind. Only a later one shows that it lives.
        if time.time() - (other.heartbeat_age or 0) > began or other_lives.holds_its_lock(
            project, life, other.record
        ):
            found.append(other)
    return found
