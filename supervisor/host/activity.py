"""What a process does and has: its sockets, open files, user and appetite for CPU. Empty without /proc."""

from __future__ import annotations

import os
import stat
import time

from relight.supervisor.host import proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_FORKED_WITHOUT_EXEC = 0x40
_TCP_LISTEN, _UNIX_LISTEN = b"0A", b"00010000"
_POOL = b"/pymp-"  # Python's multiprocessing talks to itself there.
_HUP_OR_INT = 3
_MAX_DESCRIPTORS = 512


class Listeners:
    """The listening sockets at one moment. An address is a TCP port, or the path of a Unix socket."""

    def __init__(self) -> None:
        self._sockets: dict[str, tuple[str, int]] | None = None

    def addresses(self) -> set[str]:
        return {address for address, _ in self._table().values()}

    def of(self, pids: Iterable[int]) -> list[str]:
        table, found = self._table(), set()
        for pid in pids:
            targets = [target for _, target in _descriptors(pid)]
            found |= {table[target][0] for target in targets if target in table}
            # Another user's descriptors are hidden. A daemon's account has no other sockets.
            if not targets and (uid := _uid(pid)) and uid != os.geteuid():
                found |= {address for address, owner in table.values() if owner == uid}
        return sorted(found, key=lambda address: (not address.isdecimal(), len(address), address))

    def _table(self) -> dict[str, tuple[str, int]]:
        if self._sockets is None:
            self._sockets = {}
            for row in map(
                bytes.split, (proc.read("/proc/net/tcp") + proc.read("/proc/net/tcp6")).splitlines()
            ):
                if row[3] == _TCP_LISTEN:
                    port = int(row[1].rpartition(b":")[2], 16)
                    self._sockets[f"socket:[{int(row[9])}]"] = str(port), int(row[7])
            for line in proc.read("/proc/net/unix").splitlines():
                row = line.split(None, 7)
                if len(row) == 8 and row[3] == _UNIX_LISTEN and row[7][:1] == b"/" and _POOL not in row[7]:
                    self._sockets[f"socket:[{int(row[6])}]"] = os.fsdecode(row[7]), -1
        return self._sockets


def ticks(seconds: float) -> int:
    return int(seconds * os.sysconf("SC_CLK_TCK"))


def ticks_now() -> int:
    """On the clock of `Process.ticks`."""
    return ticks(time.clock_gettime(time.CLOCK_BOOTTIME)) if proc.HAS_PROC else int(time.time() * 100)


def last_pid() -> int:
    """The latest that the kernel handed out; 0 where it does not say."""
    return int(b"".join(proc.read("/proc/loadavg").split()[4:]) or 0)


def demand(pids: Iterable[int]) -> float:
    """Seconds spent on a CPU or waiting for one: on a crowded machine a busy process gets little."""
    seconds = 0.0
    for pid in pids:
        fields = _stat(pid)
        seconds += sum(map(int, fields[11:15])) / ticks(1)
        seconds += int(b"".join(proc.read(f"/proc/{pid}/schedstat").split()[1:2]) or 0) / 1e9
    return seconds


def writes_before_nap(pid: int) -> int:
    """How often its main thread has written, if that now waits for nothing but a timer; else 0."""
    counts = (
        proc.read(f"/proc/{pid}/task/{pid}/io") if b"nanosleep" in proc.read(f"/proc/{pid}/wchan") else b""
    )
    return int(b"".join(counts.partition(b"syscw:")[2].split()[:1]) or 0)


def program(pid: int) -> str:
    return (proc.link(f"/proc/{pid}/exe") or "").removesuffix(" (deleted)")


def written_files(pid: int) -> Iterator[str]:
    """The files that it has open for writing, other than its output."""
    for fd, target in _descriptors(pid):
        try:
            if fd > 2 and os.lstat(f"/proc/{pid}/fd/{fd}").st_mode & stat.S_IWUSR and _is_file(target):
                yield target
        except OSError:
            continue


def output_file(pid: int) -> str:
    target = proc.link(f"/proc/{pid}/fd/1") or ""
    return target if _is_file(target) else ""


def reads_from_pipe(pid: int) -> bool:
    return (proc.link(f"/proc/{pid}/fd/0") or "").startswith(("pipe:", "socket:"))


def own_user() -> str:
    return _user_name(os.geteuid())


def other_user(pid: int) -> str:
    """The name of its user, unless that is this process's."""
    uid = _uid(pid)
    return "" if uid in (None, os.geteuid()) else _user_name(uid or 0)


def is_mere_fork(pid: int) -> bool:
    """Whether it still runs its parent's program, as a subshell or a daemon does."""
    return any(int(flags) & _FORKED_WITHOUT_EXEC for flags in _stat(pid)[6:7])


def ignores_terminal(pid: int) -> bool:
    """nohup ignores SIGHUP, and a shell's `&` ignores SIGINT."""
    return bool(int(_status(pid, b"SigIgn") or b"0", 16) & _HUP_OR_INT)


def is_elsewhere(pid: int) -> bool:
    """Whether it runs in a container or sandbox inside this one."""
    return proc.link(f"/proc/{pid}/ns/pid") not in (None, proc.link("/proc/self/ns/pid"))


def is_system_unit(pid: int) -> bool:
    """Whether systemd runs it, in another unit than this process's."""
    group = proc.read(f"/proc/{pid}/cgroup")
    return group.rstrip().endswith(b".service") and group != proc.read("/proc/self/cgroup")


def _descriptors(pid: int) -> list[tuple[int, str]]:
    try:
        numbers = sorted(map(int, os.listdir(f"/proc/{pid}/fd")))[:_MAX_DESCRIPTORS]
    except OSError:
        return []
    return [(fd, target) for fd in numbers if (target := proc.link(f"/proc/{pid}/fd/{fd}"))]


def _is_file(target: str) -> bool:
    return target.startswith("/") and os.path.isfile(target)


def _stat(pid: int) -> list[bytes]:
    return proc.read(f"/proc/{pid}/stat").rpartition(b") ")[2].split()


def _status(pid: int, key: bytes) -> bytes:
    return b"".join(proc.read(f"/proc/{pid}/status").partition(b"\n%s:" % key)[2].split()[:1])


def _uid(pid: int) -> int | None:
    found = _status(pid, b"Uid")
    return int(found) if found else None


def _user_name(uid: int) -> str:
    import pwd

    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)
