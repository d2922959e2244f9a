"""Ending a unit's whole tree: its own session first, then whatever ran away from it."""

from __future__ import annotations

import signal

from relight.supervisor.host import membership, proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.supervisor.shapes import Run


class Stop:
    """One tree on its way out."""

    def __init__(self, run: Run, *, session: int | None, is_child: bool, not_before: float = 0.0) -> None:
        self.run, self.session, self.is_child, self.not_before = run, session, is_child, not_before
        self.signal = signal.Signals["SIG" + run["stop_signal"]]
        self.awaited: list[proc.Process] = []
        self.found_any = False

    def force(self) -> None:
        self.signal, self.awaited = signal.SIGKILL, []

    def is_waiting(self) -> bool:
        while self.awaited and not proc.is_alive(self.awaited[-1].pid, self.awaited[-1].ticks):
            self.awaited.pop()
        return bool(self.awaited)

    def leads(self) -> membership.Leads:
        leader = [[self.run["pid"], self.run["ticks"]]] if self.run["pid"] else []
        return [*leader, *self.run.get("known", [])], self.session

    def signal_next(self, members: list[proc.Process]) -> None:
        """A server that gives its workers sessions of their own gets the chance to stop them itself."""
        self.run["known"] = [[member.pid, member.ticks] for member in members]
        in_session = [member for member in members if member.session == self.session]
        self.awaited = in_session if in_session and self.signal != signal.SIGKILL else members
        # Once the session has emptied, its number may go to a stranger.
        self.session, self.found_any = None, True
        for member in self.awaited:
            proc.send(member.pid, member.ticks, self.signal)
            if member.state == "T":
                proc.send(member.pid, member.ticks, signal.SIGCONT)


def sweep(
    life_id: str, stops: dict[str, Stop], may_have_orphans: Callable[[], bool], now: float
) -> list[str]:
    """Signal what is next in each tree, and return the units of which nothing is left."""
    due = {name: stop for name, stop in stops.items() if not stop.is_waiting()}
    if not due:
        return []
    leaderless = {
        name
        for name, stop in due.items()
        if stop.is_child and not proc.is_alive(stop.run["pid"], stop.run["ticks"])
    }
    certain = leaderless if leaderless and not may_have_orphans() else set()
    unsure = {name: stop.leads() for name, stop in due.items() if name not in certain}
    members = membership.find_members(life_id, unsure) if unsure else {}
    gone = []
    for name, stop in due.items():
        if name in unsure and name in members:
            stop.signal_next(members[name])
            continue
        stop.session = None
        if now >= stop.not_before:
            gone.append(name)
    return gone
