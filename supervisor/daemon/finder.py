"""Finding a unit's main process where the supervisor did not fork it: a daemon, or one started by hand."""

from __future__ import annotations

import os
import time

from relight.state import files
from relight.state.errors import RelightError
from relight.supervisor.host import membership, proc
from relight.supervisor.life import identity
from relight.supervisor.rules import trees

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.state.shapes import Entry, Spec
    from relight.supervisor.daemon.exits import Exits
    from relight.supervisor.shapes import Run


class Finder:
    def __init__(self, project: Project, life_id: str, exits: Exits) -> None:
        self._project, self._life_id, self._exits = project, life_id, exits

    def take_by_hand(self, name: str, entry: Entry, run: Run) -> bool:
        """For `relight adopt`: the process that was started by hand stands in for a start."""
        found = entry.get("adopt")
        process = proc.look(found["pid"]) if found and found["life"] == self._life_id else None
        if found is None or process is None or process.ticks != found["ticks"]:
            return False
        run["phase"], run["by_hand"] = "running", True
        self.take(name, run, process)
        output = proc.open_file(process.pid, 1)
        if output and os.path.isfile(output):
            run["log"] = output
        return True

    def take(self, name: str, run: Run, main: proc.Process) -> None:
        run["pid"], run["ticks"] = main.pid, main.ticks
        run["began"], run["since"] = time.monotonic(), time.time()
        # Its children may carry no mark, and then cannot be traced to it once it has died.
        run["known"] = [[member.pid, member.ticks] for member in self._members(name, run)]

    def look_for_daemon(self, name: str, spec: Spec, run: Run) -> tuple[proc.Process | None, bool]:
        """The main process that the run's last process left, and whether it left anything at all."""
        members = self._members(name, run)
        if not members and run["phase"] == "forking":
            members = self._unmarked_orphans(run)
            if len(members) > 1 and "pid_file" not in spec:
                return None, True  # One of them may be another unit's.
        if "pid_file" not in spec:
            return trees.main_process(members), bool(members)
        # A file that an earlier start left may name anyone by now, so only a new one is believed.
        stamp = self.read_pid_file(spec)
        word = stamp.partition(" ")[0]
        named = proc.look(int(word)) if word.isdecimal() and stamp != run.get("pid_file") else None
        if named and not any(member.pid == named.pid for member in members):
            is_new = run["phase"] == "forking" and named.ticks >= run["ticks"] > 0
            named = named if is_new and not membership.is_marked(named.pid) else None
        return named, bool(members)

    def read_pid_file(self, spec: Spec) -> str:
        """Its first word and the time of its last change; empty if it cannot be read."""
        folder = self._project.path(os.path.expanduser(spec.get("cwd", ".")))
        path = os.path.join(folder, os.path.expanduser(spec["pid_file"]))
        try:
            words = (files.read_bytes(path, 1 << 16) or b"").split() if os.path.isfile(path) else []
            return f"{words[0][:10].decode('ascii', 'replace')} {os.stat(path).st_mtime_ns}" if words else ""
        except (OSError, RelightError):
            return ""

    def _members(self, name: str, run: Run) -> list[proc.Process]:
        leader = [[run["pid"], run["ticks"]]] if run["pid"] else []
        leads = {name: ([*leader, *run.get("known", [])], None)}
        return membership.find_members(self._life_id, leads).get(name, [])

    def _unmarked_orphans(self, run: Run) -> list[proc.Process]:
        """`su -` takes both marks off, but the daemon still falls to this process when its parent exits."""
        orphans = [process for pid in self._exits.orphans() or () if (process := proc.look(pid))]
        return [
            orphan
            for orphan in orphans
            if orphan.ticks >= run["ticks"]
            and not membership.is_marked(orphan.pid)
            and not proc.variable(orphan.pid, identity.LIFE_VARIABLE)  # the supervisor's own helpers
        ]
