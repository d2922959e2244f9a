"""Who is who in a unit's tree of processes: a daemon's main process, and what a job may leave running."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from relight.supervisor.shapes import Member, Run

    M = TypeVar("M", bound=Member)


def branches(members: Sequence[M]) -> list[list[M]]:
    """The separate trees among these processes, each with its top first."""
    pids = {member.pid for member in members}
    children: dict[int, list[M]] = {}
    for member in members:
        children.setdefault(member.parent, []).append(member)
    found = [[member] for member in members if member.parent not in pids]
    for branch in found:
        for member in branch:
            branch += children.get(member.pid, ())
    return found


def main_process(members: Sequence[M]) -> M | None:
    """A daemon makes a session of its own, which a helper of its start script does not."""
    tops = [branch[0] for branch in branches(members)]
    return min(tops, key=lambda top: (top.session != top.pid, top.ticks, top.pid), default=None)


def spare(run: Run, members: Sequence[M], ignores_hangup: Callable[[M], bool]) -> tuple[list[M], list[M]]:
    """Split a job's tree into what is to be stopped, and the tops of what is left running.

    As when a terminal closes, what was detached on purpose outlives a job that succeeded. A server of
    terminals such as tmux may hold a person's work, so it is stopped only with the attempt that started it.
    """
    if run["kind"] != "job":
        return list(members), []
    is_over = "attempt" not in run or (bool(run.get("crashed")) and run["exit_code"] is not None)
    has_succeeded = "attempt" in run and is_over and run["exit_code"] == 0
    doomed, spared = [], []
    for branch in branches(members):
        top = branch[0]
        has_left = top.session != run["pid"]
        hosts_terminals = has_left and any(member.terminal for member in branch)
        may_be_a_persons = hosts_terminals and (is_over or top.ticks < run["ticks"])
        if may_be_a_persons or (has_succeeded and (has_left or ignores_hangup(top))):
            spared.append(top)
        else:
            doomed += branch
    return doomed, spared


def in_words(members: Sequence[Member]) -> str:
    named = ", ".join(f"{member.name} (PID {member.pid})" for member in members[:3])
    return named + (f" and {len(members) - 3} more" if members[3:] else "")
