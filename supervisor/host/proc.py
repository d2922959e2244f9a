"""Looking at processes, and the one place that signals them."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HAS_PROC = os.path.exists("/proc/self/stat")
_KERNEL_THREAD = 0x00200000


class Process:
    """A live process. PID and start ticks together name it; a PID alone may be a stranger's."""

    __slots__ = ("name", "parent", "pid", "session", "state", "terminal", "ticks")

    def __init__(
        self, pid: int, ticks: int, parent: int, session: int, state: str, name: str, terminal: int = 0
    ) -> None:
        self.pid, self.ticks, self.parent, self.session = pid, ticks, parent, session
        self.state, self.name, self.terminal = state, name, terminal


def read(path: str) -> bytes:
    """A file under /proc; empty if it is gone or not ours to read."""
    try:
        fd = os.open(path, os.O_RDONLY)
        try:
            data = b""
            while chunk := os.read(fd, 16384):
                data += chunk
            return data
        finally:
            os.close(fd)
    except OSError:
        return b""


def link(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None


def is_foreign() -> bool:
    """Whether /proc belongs to another PID namespace, so that its numbers mean other processes here."""
    return HAS_PROC and link("/proc/self") != str(os.getpid())


def look(pid: int, *, zombies: bool = False) -> Process | None:
    if not HAS_PROC:
        return _look_with_psutil(pid, zombies)
    head, _, rest = read(f"/proc/{pid}/stat").rpartition(b") ")
    fields = rest.split()
    if len(fields) < 20 or int(fields[6]) & _KERNEL_THREAD:
        return None
    # A zombie whose other threads still run has not let go of its ports.
    if fields[0] in b"ZX" and int(fields[17]) <= 1 and not zombies:
        return None
    name = os.fsdecode(head.partition(b"(")[2])
    return Process(
        pid, int(fields[19]), int(fields[1]), int(fields[3]), fields[0].decode(), name, int(fields[4])
    )


def is_alive(pid: int | None, ticks: int) -> bool:
    process = look(pid) if pid else None
    return process is not None and process.ticks == ticks


def send(pid: int, ticks: int, signal_number: int) -> None:
    """Signal the process only if it is still the one that was recorded."""
    from relight.supervisor.host import linux

    # The descriptor pins the process, so the PID cannot change hands between check and signal.
    fd = linux.open_pidfd(pid)
    try:
        if is_foreign() or not is_alive(pid, ticks):
            return
        if fd is None or not linux.send_to_pidfd(fd, signal_number):
            os.kill(pid, signal_number)
    except (ProcessLookupError, PermissionError):
        pass
    finally:
        if fd is not None:
            os.close(fd)


def kill_group(child: int) -> None:
    """SIGKILL the group of a child that has not been reaped, so that its number is still its own."""
    import signal

    try:
        os.killpg(child, signal.SIGKILL)
    except OSError:
        pass


def descriptor_path(pid: int, fd: int) -> str:
    """A path to what the process has open, which works even once that file is deleted."""
    return f"/proc/{pid}/fd/{fd}"


def open_file(pid: int, fd: int) -> str | None:
    return link(descriptor_path(pid, fd))


def ignores(pid: int, signal_number: int) -> bool:
    mask = read(f"/proc/{pid}/status").partition(b"SigIgn:")[2].split()[:1]
    return bool(mask and int(mask[0], 16) >> (signal_number - 1) & 1)


def pids() -> list[int]:
    if not HAS_PROC:
        import psutil

        return psutil.pids()
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def children(pid: int) -> list[int] | None:
    """The children of the main thread; None where the kernel does not list them."""
    try:
        with open(f"/proc/{pid}/task/{pid}/children", "rb", buffering=0) as file:
            return [int(word) for word in file.readall().split()]
    except OSError:
        return None


def ancestors() -> list[int]:
    chain = [os.getpid()]
    while (process := look(chain[-1])) and process.parent and process.parent not in chain:
        chain.append(process.parent)
    return chain


def environment(pid: int) -> dict[str, str]:
    if not HAS_PROC:
        return dict(_ask_psutil(pid, "environ") or {})
    pairs = (os.fsdecode(item).partition("=") for item in read(f"/proc/{pid}/environ").split(b"\0"))
    return {name: value for name, equals, value in pairs if name and equals}


def variable(pid: int, name: str) -> str:
    if not HAS_PROC:
        return environment(pid).get(name, "")
    after = (b"\0" + read(f"/proc/{pid}/environ")).partition(b"\0%s=" % name.encode())[2]
    return os.fsdecode(after.partition(b"\0")[0])


def command_line(pid: int) -> list[str]:
    if not HAS_PROC:
        return list(_ask_psutil(pid, "cmdline") or [])
    data = read(f"/proc/{pid}/cmdline").rstrip(b"\0")
    return os.fsdecode(data).split("\0") if data else []


def working_directory(pid: int) -> str | None:
    return link(f"/proc/{pid}/cwd") if HAS_PROC else _ask_psutil(pid, "cwd")


def own_descriptors() -> list[int]:
    """They include the one that listed them, which is closed again."""
    return [int(name) for name in os.listdir("/proc/self/fd" if HAS_PROC else "/dev/fd")]


def lock_holders(path: str) -> list[int]:
    """The processes, as far as they are visible from here, that hold a flock on the file."""
    inode = b":%d" % os.stat(path).st_ino
    held = (line.split()[4:6] for line in read("/proc/locks").splitlines() if b" FLOCK " in line)
    return [int(pid) for pid, file in held if file.endswith(inode) and pid.isdigit()]


def holds_deleted(pid: int, folder: str) -> bool:
    """Whether the process stands in, or has open, something that was deleted at or under this path."""
    try:
        names = ["cwd", *(f"fd/{name}" for name in os.listdir(f"/proc/{pid}/fd"))]
    except OSError:
        return False
    paths = (link(f"/proc/{pid}/{name}") or "" for name in names)
    deleted = (path.removesuffix(" (deleted)") for path in paths if path.endswith(" (deleted)"))
    return any(f"{path}/".startswith(f"{folder}/") for path in deleted)


def age(process: Process) -> float:
    import time

    if not HAS_PROC:
        return time.time() - process.ticks / 100
    return time.clock_gettime(time.CLOCK_BOOTTIME) - process.ticks / os.sysconf("SC_CLK_TCK")


def _ask_psutil(pid: int, method: str) -> Any:
    import psutil

    try:
        return getattr(psutil.Process(pid), method)()
    except (psutil.Error, OSError):
        return None


def _look_with_psutil(pid: int, zombies: bool) -> Process | None:
    import psutil

    try:
        process = psutil.Process(pid)
        state = {"sleeping": "S", "zombie": "Z"}.get(process.status(), "R")
        if state == "Z" and not zombies:
            return None
        ticks = round(process.create_time() * 100)
        return Process(pid, ticks, process.ppid(), os.getsid(pid), state, process.name())
    except (psutil.Error, OSError):
        return None
