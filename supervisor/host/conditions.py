"""What a process inherits besides its environment: umask, niceness and resource limits."""

from __future__ import annotations

import os
import resource

from relight.supervisor.host import proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.shapes import Conditions

# Not LOCKS, which marks a unit's processes, nor NPROC and SIGPENDING, which the kernel sizes to each machine.
_NAMES = ("AS", "CORE", "CPU", "DATA", "FSIZE", "MEMLOCK", "MSGQUEUE", "NICE", "NOFILE", "RTPRIO", "STACK")
_LIMITS = {
    name: getattr(resource, f"RLIMIT_{name}") for name in _NAMES if hasattr(resource, f"RLIMIT_{name}")
}
_UNLIMITED = (1 << 63) - 1


def of_process(pid: int = 0) -> Conditions | None:
    """Of this process by default. None if it cannot be read. Limits that are not named are unlimited."""
    umask = proc.read(f"/proc/{pid or 'self'}/status").partition(b"Umask:")[2].split()[:1]
    try:
        limits = {
            name: resource.prlimit(pid, kind) if pid else resource.getrlimit(kind)
            for name, kind in _LIMITS.items()
        }
        nice = os.getpriority(os.PRIO_PROCESS, pid)
    except (OSError, AttributeError):
        return None
    pairs = {
        name: [value if 0 <= value < _UNLIMITED else -1 for value in pair] for name, pair in limits.items()
    }
    return {
        "umask": int(umask[0], 8) if umask else _own_umask(),
        "nice": nice,
        "limits": {name: pair for name, pair in pairs.items() if pair != [-1, -1]},
    }


def assume(wanted: Conditions) -> None:
    """Give them to this process, as far as it has the right."""
    os.umask(wanted["umask"])
    for name, kind in _LIMITS.items():
        soft, hard = _limit(wanted, name)
        for ceiling in (hard, min(hard, _number(resource.getrlimit(kind)[1]))):
            try:
                resource.setrlimit(kind, (_spelled(min(soft, ceiling)), _spelled(ceiling)))
                break
            except (OSError, ValueError):
                continue
    try:
        os.setpriority(os.PRIO_PROCESS, 0, wanted["nice"])
    except OSError:
        pass


def can_give(parent: Conditions, wanted: Conditions) -> bool:
    """Without privileges a process can neither raise a hard limit nor lower its niceness."""
    is_roomy = all(_limit(parent, name)[1] >= _limit(wanted, name)[1] for name in _LIMITS)
    return is_roomy and parent["nice"] <= wanted["nice"]


def _limit(conditions: Conditions, name: str) -> tuple[int, int]:
    soft, hard = conditions["limits"].get(name, (-1, -1))
    return _number(soft), _number(hard)


def _number(limit: int) -> int:
    return limit if 0 <= limit < _UNLIMITED else _UNLIMITED


def _spelled(number: int) -> int:
    return resource.RLIM_INFINITY if number == _UNLIMITED else number


def _own_umask() -> int:
    """For kernels that do not show it: it can only be read by setting it."""
    umask = os.umask(0o077)
    os.umask(umask)
    return umask
