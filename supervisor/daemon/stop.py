"""Ending a unit's whole tree: by its `stop` command or its stop signal, and then whatever is left."""

from __future__ import annotations

import signal
import time

from relight.supervisor.host import membership, proc
from relight.supervisor.rules import endings, trees

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.daemon.exits import Exits
    from relight.supervisor.shapes import Run

_LOOK_EVERY = 0.1


class Stop:
    """One tree on its way out."""

    def __init__(self, run: Run, *, is_child: bool, witnessed: bool) -> None:
        """`witnessed`: the leader ended this instant, so its session's number is still its own."""
        leader, now = proc.look(run["pid"]) if run["pid"] else None, time.monotonic()
        self.run, self.is_child = run, is_child
        self.leader = leader if leader and leader.ticks == run["ticks"] else None
        owns_session = (self.leader or (witnessed and leader is None)) and not run.get("by_hand")
        self.session = run["pid"] if owns_session else None
        self.not_before = now + endings.time_to_judge(run) if witnessed else 0.0
        self.left = endings.Leftovers()
        self._signal = signal.Signals["SIG" + run["stop_signal"]]
        self._awaited: list[proc.Process] = []
        self._is_command_running = self._is_main_asked = False
        self._patient_until, self._next_look = now + endings.time_to_finish(run), 0.0
        run["deadline"] = self._patient_until + endings.time_to_stop(run, is_alive=self.leader is not None)

    def await_command(self) -> None:
        # The command is a child that is no orphan, so the tree must be searched for it.
        self._is_command_running, self.is_child = True, False

    def end_command(self, *, succeeded: bool) -> None:
        """A command that succeeded may only have asked, as `nginx -s quit` does."""
        if self._is_command_running and succeeded and self.leader:
            self._awaited, self._is_main_asked = [self.leader], True
        self._is_command_running = False

    def force(self) -> None:
        self._signal, self._awaited, self._is_command_running = signal.SIGKILL, [], False
        self.run["deadline"] = None

    def is_waiting(self, now: float) -> bool:
        while self._awaited and not proc.is_alive(self._awaited[-1].pid, self._awaited[-1].ticks):
            self._awaited.pop()
        return bool(self._awaited) or self._is_command_running or now < self._next_look

    def leads(self) -> membership.Leads:
        leader = [[self.run["pid"], self.run["ticks"]]] if self.run["pid"] else []
        return [*leader, *self.run.get("known", [])], self.session

    def go_on(self, members: list[proc.Process], now: float) -> bool:
        """Signal whoever is next. Returns whether anyone is still to go."""
        doomed, spared = trees.spare(self.run, members, lambda top: proc.ignores(top.pid, signal.SIGHUP))
        self.left.spared = trees.in_words(spared)
        self.run["known"] = [[member.pid, member.ticks] for member in doomed]
        # Once the session has emptied, its number may go to a stranger.
        session, self.session = self.session, None
        if doomed and now < self._patient_until:
            self._next_look = now + _LOOK_EVERY
        elif doomed:
            self._signal_next(doomed, session)
        return bool(doomed)

    def _signal_next(self, members: list[proc.Process], session: int | None) -> None:
        """The main process or its session goes first, so that a server can stop its own workers."""
        if self.leader is None and not self.left.stopped:
            tops = [branch[0] for branch in trees.branches(members)]
            self.left.stopped = trees.in_words(tops)
            self.left.was_detached = any(top.session != self.run["pid"] for top in tops)
        self._awaited = members
        if self._signal != signal.SIGKILL:
            stops_group = self.run.get("stop_group", True)
            if self._is_main_asked and not stops_group:
                return
            if self.leader and not self._is_main_asked and (self.run.get("daemon") or not stops_group):
                self._awaited, self._is_main_asked = _main_and_shells(self.leader, members), True
            else:
                self._awaited = [member for member in members if member.session == session] or members
        for member in self._awaited:
            proc.send(member.pid, member.ticks, self._signal)
            if member.state == "T":
                proc.send(member.pid, member.ticks, signal.SIGCONT)


class Stops:
    """All the trees that are being stopped, searched for in one pass over the processes."""

    def __init__(self, life_id: str, exits: Exits) -> None:
        self._life_id, self._exits = life_id, exits
        self.by_name: dict[str, Stop] = {}

    def sweep(self, now: float) -> dict[str, Stop]:
        """Signal what is next in each tree, and hand over those of which nothing is left."""
        due = {name: stop for name, stop in self.by_name.items() if not stop.is_waiting(now)}
        leaderless = {
            name
            for name, stop in due.items()
            if stop.is_child and not proc.is_alive(stop.run["pid"], stop.run["ticks"])
        }
        # What a child leaves behind becomes a child itself, so most crashes need no search.
        certain = leaderless if leaderless and self._exits.orphans() == [] else set()
        unsure = {name: stop.leads() for name, stop in due.items() if name not in certain}
        members = membership.find_members(self._life_id, unsure) if unsure else {}
        gone = {}
        for name, stop in due.items():
            if (
                not stop.go_on(members.get(name, []) if name in unsure else [], now)
                and now >= stop.not_before
            ):
                gone[name] = self.by_name.pop(name)
        return gone


def _main_and_shells(leader: proc.Process, members: list[proc.Process]) -> list[proc.Process]:
    """The leader, and the one program below it if it is a mere `sh -c`, which passes no signal on."""
    chain = [leader]
    while True:
        line = proc.command_line(chain[-1].pid)
        children = [member for member in members if member.parent == chain[-1].pid]
        if line[:2] != ["/bin/sh", "-c"] or "trap " in "".join(line[2:3]) or len(children) != 1:
            return chain
        chain += children
