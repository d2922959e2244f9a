"""Ending a unit's whole tree: its own session first, then whatever ran away from it."""

from __future__ import annotations

import signal
import time

from relight.supervisor.host import membership, proc
from relight.supervisor.rules import endings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.daemon.exits import Exits
    from relight.supervisor.shapes import Run


class Stop:
    """One tree on its way out."""

    def __init__(self, run: Run, *, session: int | None, is_child: bool, not_before: float = 0.0) -> None:
        self.run, self.session, self.is_child, self.not_before = run, session, is_child, not_before
        self.signal = signal.Signals["SIG" + run["stop_signal"]]
        self.awaited: list[proc.Process] = []
        self.found_any = False

    def force(self) -> None:
        self.signal, self.awaited, self.run["deadline"] = signal.SIGKILL, [], None

    def is_waiting(self) -> bool:
        while self.awaited and not proc.is_alive(self.awaited[-1].pid, self.awaited[-1].ticks):
            self.awaited.pop()
        return bool(self.awaited)

    def leads(self) -> membership.Leads:
        leader = [[self.run["pid"], self.run["ticks"]]] if self.run["pid"] else []
        return [*leader, *self.run.get("known", [])], self.session

    def signal_next(self, members: list[proc.Process]) -> None:
        """Signal the session first, so that a server can itself stop workers in sessions of their own."""
        self.run["known"] = [[member.pid, member.ticks] for member in members]
        in_session = [member for member in members if member.session == self.session]
        self.awaited = in_session if in_session and self.signal != signal.SIGKILL else members
        # Once the session has emptied, its number may go to a stranger.
        self.session, self.found_any = None, True
        for member in self.awaited:
            proc.send(member.pid, member.ticks, self.signal)
            if member.state == "T":
                proc.send(member.pid, member.ticks, signal.SIGCONT)


class Stops:
    """All the trees that are being stopped, searched for in one pass over the processes."""

    def __init__(self, life_id: str, exits: Exits) -> None:
        self._life_id, self._exits = life_id, exits
        self._stops: dict[str, Stop] = {}

    def __bool__(self) -> bool:
        return bool(self._stops)

    def begin(self, name: str, run: Run, *, is_child: bool, witnessed: bool) -> None:
        """`witnessed`: the leader ended this instant, so its session's number is still its own."""
        leader, now = proc.look(run["pid"]) if run["pid"] else None, time.monotonic()
        is_alive = leader is not None and leader.ticks == run["ticks"]
        owns_session = (is_alive or (witnessed and leader is None)) and not run.get("by_hand")
        self._stops[name] = Stop(
            run,
            session=run["pid"] if owns_session else None,
            is_child=is_child,
            not_before=now + endings.time_to_judge(run) if witnessed else 0.0,
        )
        run["deadline"] = now + endings.time_to_stop(run, is_alive=is_alive)

    def force(self, name: str) -> None:
        self._stops[name].force()

    def sweep(self, now: float) -> dict[str, Stop]:
        """Signal what is next in each tree, and hand over those of which nothing is left."""
        due = {name: stop for name, stop in self._stops.items() if not stop.is_waiting()}
        leaderless = {
            name
            for name, stop in due.items()
            if stop.is_child and not proc.is_alive(stop.run["pid"], stop.run["ticks"])
        }
        certain = leaderless if leaderless and not self._exits.may_have_orphans() else set()
        unsure = {name: stop.leads() for name, stop in due.items() if name not in certain}
        members = membership.find_members(self._life_id, unsure) if unsure else {}
        gone = {}
        for name, stop in due.items():
            if name in unsure and name in members:
                stop.signal_next(members[name])
                continue
            stop.session = None
            if now >= stop.not_before:
                gone[name] = self._stops.pop(name)
        return gone
