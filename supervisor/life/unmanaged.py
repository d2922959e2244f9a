"""The list of what was started by hand in this life: on local storage, and on the mount when it changes."""

from __future__ import annotations

import os
import time

from relight.state import locks, stored
from relight.supervisor.host import activity, proc
from relight.supervisor.life import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from relight.state.project import Project
    from relight.supervisor.life.by_hand.shapes import LastLook, Sighting
    from relight.supervisor.shapes import Life, Run, Unmanaged

#: The PIDs above the caller that started the supervisor: the agent and its shells.
CALLERS_VARIABLE = "RELIGHT_CALLERS"
LONG_RUNNING = 2.0
_NOTE_EVERY = 1.0
# A process can begin to listen, or to write, with no fork to give it away.
_AGAIN_FOR_OTHERS, _AGAIN_FOR_SERVERS = 10.0, 30.0
# Once nothing has started for this long, those looks grow rare.
_IDLE_AFTER, _LONGEST_REST = 60.0, 900.0
_SAMPLE = 0.3
_LOCK_SECONDS, _PATIENT_LOCK_SECONDS = 1.0, 60.0


def running(project: Project, life: Life, runs: Mapping[str, Run], *, afresh: bool) -> list[Unmanaged]:
    """Those that were last noted and still run; `afresh` searches, for when nobody has been noting them."""
    return [
        {
            "pid": one["pid"],
            "ticks": one["ticks"],
            "command": one["command"],
            "cwd": one["cwd"],
            "env": one["env"],
            "name": one["name"],
            "returns": returns(one),
        }
        for one in alive(project, life, runs, afresh=afresh)
        if one.get("listens") or activity.ticks_now() - one["ticks"] >= activity.ticks(LONG_RUNNING)
    ]


def alive(project: Project, life: Life, runs: Mapping[str, Run], *, afresh: bool) -> list[Sighting]:
    noted = Tracker(project, life).find(runs)["noted"] if afresh else read_watch(project, life)["noted"]
    known = {run["pid"] for run in runs.values()}
    return [one for one in noted if one["pid"] not in known and proc.is_alive(one["pid"], one["ticks"])]


def returns(one: Sighting) -> bool:
    """Whether it is started again unasked, provided that its data is there."""
    is_wanted = one.get("kept", False) and not one.get("declined")
    return is_wanted and one.get("is_server", False) and one["recipe"]["is_whole"]


def last_noted(project: Project, number: int) -> list[Sighting]:
    """Those that were running when that life was last looked at."""
    return stored.load_or_none(_mount_file(project, number)) or []


def save_again(project: Project, life: Life) -> None:
    """After a `git clean`."""
    if noted := read_watch(project, life)["noted"]:
        stored.save(_mount_file(project, life["number"]), noted)


def read_watch(project: Project, life: Life) -> LastLook:
    watch: LastLook | None = stored.load_or_none(records.local_file(project, life, "by_hand.json"))
    if watch:
        return watch
    survivors = _survivors(project, life)
    return {
        "noted": survivors,
        "pids": [],
        "strangers": [],
        "callers": [],
        "demand": {},
        "due": None,
        "is_saved": not survivors,
    }


def _survivors(project: Project, life: Life) -> list[Sighting]:
    """A drill begins a new life but spares these, and a look would take them for the platform's."""
    restart = life["restart"]
    if restart is None or restart["evidence"] != ["local storage was wiped"]:
        return []
    return [
        one for one in last_noted(project, restart["previous"]) if proc.is_alive(one["pid"], one["ticks"])
    ]


def note_now_and_then(project: Project, life: Life, runs: Mapping[str, Run]) -> None:
    """For a project with no supervisor, where the agent's own calls must do the looking."""
    marker = records.local_file(project, life, "looked")
    try:
        if os.path.exists(marker) and 0 <= time.time() - os.stat(marker).st_mtime < _NOTE_EVERY:
            return
        os.close(os.open(marker, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
        os.utime(marker)
        tracker = Tracker(project, life)
        if tracker.is_due() or tracker.has_news(""):
            tracker.look(runs)
        records.write_beat(records.beat_file(project, life["number"]), "")
    except OSError:
        pass


class Tracker:
    def __init__(self, project: Project, life: Life) -> None:
        self._project, self._life = project, life
        self.watch = read_watch(project, life)
        self._last_pid, self._stirred, self._rests_until = 0, 0.0, 0.0

    def is_worth_a_look(self) -> bool:
        """For the supervisor: only when something has started or ended, so an idle sandbox costs nothing."""
        before, self._last_pid = self._last_pid, activity.last_pid()
        now = time.monotonic()
        if not self._last_pid or self._last_pid != before or self._has_ended():
            self._stirred = self._rests_until = now
            return True
        if now < self._rests_until or not self.is_due():
            return False
        quiet = now - self._stirred
        self._rests_until = now + (min(4 * quiet, _LONGEST_REST) if quiet > _IDLE_AFTER else 0.0)
        return True

    @property
    def quiet_for(self) -> float:
        """Seconds since `is_worth_a_look` last saw a process start or end."""
        return time.monotonic() - self._stirred

    def is_due(self) -> bool:
        return self.watch["due"] is not None and time.monotonic() >= self.watch["due"]

    def has_news(self, line: str) -> bool:
        """For a hook, which cannot afford a look for every new process of a busy machine.

        `line` is the shell command that has just run.
        """
        callers = proc.ancestors()
        if self._has_ended() or any(one["pid"] in callers for one in self.watch["noted"]):
            return True
        is_indirect = any(sign in line for sign in ("start", ".sh", "tmux"))
        for pid in set(proc.pids()).difference(self.watch["pids"], callers):
            if process := proc.look(pid):
                is_here = f"{proc.working_directory(pid)}/".startswith(self._project.root + "/")
                if is_here or is_indirect or process.name.split(" ")[0] in line:
                    return True
        return False

    def look(self, runs: Mapping[str, Run], patience: float = _LOCK_SECONDS) -> None:
        self._change(lambda: self.find(runs), patience)

    def settle(self, runs: Mapping[str, Run]) -> None:
        """Look, and take the time to see whether what listens is busy."""
        self.look(runs, _PATIENT_LOCK_SECONDS)
        if self.watch["noted"]:
            time.sleep(_SAMPLE)
            self.look(runs, _PATIENT_LOCK_SECONDS)

    def find(self, runs: Mapping[str, Run]) -> LastLook:
        """Writes nothing."""
        from relight.supervisor.life import plan_copy
        from relight.supervisor.life.by_hand import calls, search

        typed, callers = calls.recent(self._project, self._life)
        callers.update(self.watch["callers"], proc.ancestors())
        if not self.watch["pids"]:
            callers.update(map(int, os.environ.get(CALLERS_VARIABLE, "").split()))
        managed = {
            pid for run in runs.values() for pid in (run["pid"], *(m[0] for m in run.get("known", ())))
        }
        looking = search.Search(self._project, self._life, self.watch, typed, callers)
        found = looking.run(managed, {name: run for name, run in runs.items() if "agent" in run})
        if found["noted"]:
            keep = plan_copy.in_force(self._project, self._life)["settings"].get("keep")
            for one in found["noted"]:
                one["kept"] = bool(keep and keep["servers"])
            are_servers = all(one["is_server"] for one in found["noted"])
            pause = _AGAIN_FOR_SERVERS if are_servers else _AGAIN_FOR_OTHERS
            found["due"] = found["due"] or time.monotonic() + pause
        return found

    def put(self, sighting: Sighting) -> None:
        """Note this one, in place of what is noted of its process."""

        def with_it() -> LastLook:
            watch = self.watch.copy()
            watch["noted"] = [one for one in watch["noted"] if one["pid"] != sighting["pid"]] + [sighting]
            watch["strangers"] = []  # A look may have met its children first.
            return watch

        self._change(with_it, _PATIENT_LOCK_SECONDS)

    def _change(self, work_out: Callable[[], LastLook], patience: float) -> None:
        """Hooks, commands and the supervisor take turns. Out of turn, one would undo what another noted."""
        project, life = self._project, self._life
        project.make_local()
        lock = locks.hold(records.local_file(project, life, "by_hand.lock"), patience)
        if lock is None:
            self._last_pid = 0  # So the supervisor comes back to it.
            return
        try:
            before = self.watch = read_watch(project, life)
            if not before["pids"] and not before["noted"]:  # A cleaner may have taken the local copy.
                before["noted"] = last_noted(project, life["number"])
            self.watch = work_out()
            self.watch["is_saved"] = before["is_saved"] and self.watch["noted"] == before["noted"]
            try:
                if not self.watch["is_saved"]:
                    stored.save(_mount_file(project, life["number"]), self.watch["noted"])
                    self.watch["is_saved"] = True
            finally:
                if self.watch != before:
                    stored.save(records.local_file(project, life, "by_hand.json"), self.watch)
        finally:
            os.close(lock)

    def _has_ended(self) -> bool:
        return not all(proc.is_alive(one["pid"], one["ticks"]) for one in self.watch["noted"])


def _mount_file(project: Project, number: int) -> str:
    return records.life_file(project, number, "unmanaged.json")
