"""Which processes belong to a unit, however they ran away from it.

Every unit's processes inherit two marks. RELIGHT_UNIT in the environment is lost by `env -i` and by
programs that rewrite their title. The soft limit on file locks, which Linux has not enforced since
2.4, survives those, `setsid` and a double fork; it is lost under `su` and absent on gVisor and macOS.
"""

from __future__ import annotations

import os
import resource
import sys

from relight.state import files
from relight.supervisor.host import proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator, Mapping, Sequence

    #: Processes known to be a unit's (PID and ticks), and its session if that is certain.
    Leads = tuple[Sequence[Sequence[int]], int | None]

MARK_VARIABLE = "RELIGHT_UNIT"
NO_LEADS: Leads = ((), None)
_RLIMIT_LOCKS = 10


def mark(life_id: str, name: str) -> str:
    return f"{life_id}/{name}"


def wear_limit(unit_mark: str | None) -> None:
    """Put the mark on this process, for the next child to inherit; None takes it off."""
    if sys.platform != "linux":
        return
    try:
        hard = resource.getrlimit(_RLIMIT_LOCKS)[1]
        resource.setrlimit(_RLIMIT_LOCKS, (_limit_for(unit_mark) if unit_mark else hard, hard))
    except (OSError, ValueError):
        pass


def is_marked(pid: int) -> bool:
    """Whether any relight started this process."""
    # No limit reads as -1, and from Python 3.15 on as the largest number.
    return _limit_of(pid) >> 61 == 1 or bool(proc.variable(pid, MARK_VARIABLE))


def find_members(life_id: str, units: Mapping[str, Leads]) -> dict[str, list[proc.Process]]:
    """The live processes by unit, in one pass. Includes marked units that were not asked about."""
    by_limit = {_limit_for(mark(life_id, name)): name for name in units}
    by_identity = {(pid, ticks): name for name, (known, _) in units.items() for pid, ticks in known}
    by_session = {session: name for name, (_, session) in units.items() if session}
    prefix = mark(life_id, "")

    owners: dict[int, str] = {}
    children: dict[int, list[proc.Process]] = {}
    found = []
    for pid in _every_pid():
        process = proc.look(pid)
        if process is None or pid == os.getpid():
            continue
        name = by_identity.get((pid, process.ticks)) or by_limit.get(_limit_of(pid))
        if not name and process.session in by_session and not _is_reused(process.session, by_identity):
            name = by_session[process.session]
        if not name and (worn := proc.variable(pid, MARK_VARIABLE)).startswith(prefix):
            name = worn.removeprefix(prefix)
        if name:
            owners[pid] = name
            found.append(process)
        else:
            children.setdefault(process.parent, []).append(process)

    members: dict[str, list[proc.Process]] = {}
    for process in found:
        members.setdefault(owners[process.pid], []).append(process)
        if process.pid in children and not _is_reused(process.pid, [(process.pid, process.ticks)]):
            for child in children[process.pid]:
                owners[child.pid] = owners[process.pid]
                found.append(child)
    return members


def _is_reused(pid: int, ours: Container[tuple[int, int]]) -> bool:
    """Whether a stranger has got this PID since, so that its session and children are the stranger's."""
    holder = proc.look(pid, zombies=True)
    return holder is not None and (pid, holder.ticks) not in ours


def _every_pid() -> Iterator[int]:
    """Listed again until none is new: a process that forks and exits meanwhile would slip through."""
    seen: set[int] = set()
    for _ in range(4):
        fresh = set(proc.pids()) - seen
        if not fresh:
            return
        seen |= fresh
        yield from sorted(fresh)


def _limit_for(unit_mark: str) -> int:
    return 1 << 61 | int(files.digest(unit_mark), 16) >> 3


def _limit_of(pid: int) -> int:
    try:
        return resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    except PermissionError:
        line = proc.read(f"/proc/{pid}/limits").partition(b"Max file locks")[2].split()
        return int(line[0]) if line and line[0].isdigit() else -1
    except (OSError, ValueError, AttributeError):
        return -1
