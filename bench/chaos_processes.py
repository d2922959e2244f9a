"""What the kernel says about the processes of a chaos life, and the strangers that live among them."""

from __future__ import annotations

import os
import re
import signal
import time
from pathlib import Path

import chaos_witness as witness

_MOST_STRANGERS = 40
#: In the environment of all that is started for a copy or a newcomer.
OTHER_PROJECT = "CHAOS_OTHER_PROJECT"


def supervisors() -> dict[int, str]:
    """PID -> state. A child that has not yet called exec still looks like its parent."""
    found = {
        pid: _stat(pid)
        for pid in _pids()
        if re.search(r"python[^\0]*\0.*\0supervise\0", _read(pid, "cmdline"))
        and OTHER_PROJECT not in _read(pid, "environ")
    }
    return {pid: stat[0] for pid, stat in found.items() if stat and int(stat[1]) not in found}


def holders(stage: Path) -> dict[str, list[int]]:
    """By unit: the processes that have its witness lock open."""
    found: dict[str, list[int]] = {}
    for pid in _pids():
        try:
            lock = Path(os.readlink(f"/proc/{pid}/fd/7"))
        except OSError:
            continue
        if lock.parent == stage / "witness":
            found.setdefault(lock.stem, []).append(pid)
    return found


def user_of(pid: int) -> int | None:
    found = re.search(r"^Uid:\s*(\d+)", _read(pid, "status"), re.MULTILINE)
    return int(found[1]) if found else None


def children(pid: int) -> list[int]:
    return [int(word) for word in _read(pid, f"task/{pid}/children").split()]


def started_ago(pid: int) -> float:
    stat = _stat(pid)
    return time.clock_gettime(time.CLOCK_BOOTTIME) - int(stat[19]) / os.sysconf("SC_CLK_TCK") if stat else 0.0


def signal_if_there(pid: int, number: int) -> None:
    try:
        if pid > 1:
            os.kill(pid, number)
    except ProcessLookupError:
        pass


class Strangers:
    """Look-alikes of a service, on PIDs that relight has recorded.

    They block every signal, so the kernel keeps any that is sent as pending. The two that cannot be
    blocked show as a death or a stop.
    """

    def __init__(self, stage: Path, as_user: list[str]) -> None:
        self._stage, self._as_user = stage, as_user
        self._pids: list[int] = []

    def add(self, wanted_pid: int) -> int:
        if wanted_pid:
            Path("/proc/sys/kernel/ns_last_pid").write_text(str(wanted_pid - 1))
        marks = {"RELIGHT_UNIT": "0123456789abcdef/plain", "RELIGHT_PROJECT": os.getcwd()}
        # As the project's user, or a wrong signal would be refused and go unseen.
        argv = [*self._as_user, "setsid", "sleep", "99999"]
        pid = os.posix_spawnp(argv[0], argv, marks, setsigmask=signal.valid_signals())
        if pid == wanted_pid:
            witness.write(self._stage, "exercised", "strangers on a recorded PID")
        self.inspect()
        self._pids.append(pid)
        if len(self._pids) > _MOST_STRANGERS:
            os.kill(self._pids.pop(0), signal.SIGKILL)
        return pid

    def inspect(self) -> None:
        for pid in list(self._pids):
            status = _read(pid, "status")
            pending = [int(mask, 16) for mask in re.findall(r"(?:Sig|Shd)Pnd:\s*(\w+)", status)]
            if not re.search(r"State:\s*[RSD]", status) or any(pending):
                witness.write(self._stage, "signalled", f"PID {pid}, pending {pending}, at {time.time()}")
                self._pids.remove(pid)


def _pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def _stat(pid: int) -> list[str]:
    return _read(pid, "stat").rpartition(") ")[2].split()


def _read(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""
