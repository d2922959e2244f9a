"""Long-running processes that someone started by hand in the project. They are named, never touched."""

from __future__ import annotations

import os
import time

from relight.state import stored
from relight.supervisor.host import proc
from relight.supervisor.life import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from relight.state.project import Project
    from relight.supervisor.shapes import Life, Run, Unmanaged

#: The PIDs above the caller that started the supervisor: the agent and its shells.
CALLERS_VARIABLE = "RELIGHT_CALLERS"
LONG_RUNNING = 2.0
_NOTE_EVERY = 1.0
_LIMIT = 50


def running(project: Project, life: Life, runs: Mapping[str, Run], *, afresh: bool) -> list[Unmanaged]:
    """Those that were last noted and still run; `afresh` searches, for when nobody has been noting them."""
    if afresh:
        noted = Tracker(project, life, set(proc.ancestors())).find(runs)
    else:
        noted = last_noted(project, life["number"])
    if not noted:
        return []
    known = {run["pid"] for run in runs.values()} | set(proc.ancestors())
    found = []
    for sighting in noted:
        process = proc.look(sighting["pid"]) if sighting["pid"] not in known else None
        if process and process.ticks == sighting["ticks"] and proc.age(process) >= LONG_RUNNING:
            found.append(sighting)
    return found


def last_noted(project: Project, number: int) -> list[Unmanaged]:
    """Those that were running when this life was last looked at."""
    return stored.load_or_none(_path(project, number)) or []


def note_now_and_then(project: Project, life: Life, runs: Mapping[str, Run]) -> None:
    """For a project with no supervisor, where the agent's own calls must do the looking."""
    marker = records.local_file(project, life, "looked")
    try:
        if os.path.exists(marker) and 0 <= time.time() - os.stat(marker).st_mtime < _NOTE_EVERY:
            return
        os.close(os.open(marker, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
        os.utime(marker)
        Tracker(project, life, set(proc.ancestors())).look(runs)
        records.write_beat(records.beat_file(project, life["number"]), "")
    except OSError:
        pass


class Tracker:
    def __init__(self, project: Project, life: Life, callers: set[int] | None = None) -> None:
        self._project, self._life = project, life
        self._callers = callers or {int(pid) for pid in os.environ.get(CALLERS_VARIABLE, "").split()}
        self._noted = last_noted(project, life["number"])
        self._last_fork: list[bytes] = []
        self._has_young = False
        self._outside: set[int] = set()
        self._settled_outside: set[int] = set()

    def is_worth_a_look(self) -> bool:
        """Only when something has been started or has ended, so an idle sandbox costs nothing."""
        before, self._last_fork = self._last_fork, proc.read("/proc/loadavg").split()[4:]
        if self._has_young or self._last_fork != before or self._last_fork in ([], [b"0"]):
            return True
        return not all(proc.is_alive(noted["pid"], noted["ticks"]) for noted in self._noted)

    def look(self, runs: Mapping[str, Run]) -> None:
        found = self.find(runs)
        if found != self._noted:
            stored.save(_path(self._project, self._life["number"]), found)
            self._noted = found

    def find(self, runs: Mapping[str, Run]) -> list[Unmanaged]:
        managed = {
            pid for run in runs.values() for pid in (run["pid"], *(m[0] for m in run.get("known", ())))
        }
        root, pids = self._project.root, set(proc.pids()) - managed - self._callers - {1, os.getpid()}
        inside = {
            pid: cwd
            for pid in pids - self._settled_outside
            if (cwd := proc.working_directory(pid)) and (cwd == root or cwd.startswith(root + "/"))
        }
        # A process changes its folder as it starts, if ever. So one that was outside twice is left be.
        outside = pids - inside.keys()
        self._settled_outside, self._outside = outside & self._outside, outside
        self._has_young = False
        if not inside:
            return []
        from relight.supervisor.life import by_hand

        found, self._has_young = by_hand.sift(self._project, inside, managed)
        return found[:_LIMIT]


def _path(project: Project, number: int) -> str:
    return records.life_file(project, number, "unmanaged.json")
