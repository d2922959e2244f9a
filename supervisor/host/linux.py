"""The few system calls that Python does not wrap. Each is a bonus: callers work without it."""

from __future__ import annotations

import ctypes
import fcntl
import os
import sys

_LIBC = ctypes.CDLL(None)
_PR_SET_CHILD_SUBREAPER = 36
_FALLOC_FL_COLLAPSE_RANGE = 8
_PIDFD_GET_INFO, _PIDFD_INFO_EXIT = 0xC040FF0B, 8
_SYS_PIDFD_SEND_SIGNAL, _SYS_PIDFD_OPEN = 424, 434
_IN_MODIFY, _IN_ATTRIB, _IN_CLOSE_WRITE, _IN_ONESHOT = 0x2, 0x4, 0x8, 0x80000000
#: inotify's modify, moved-from, moved-to, create and delete.
_IN_CHANGES = 0x2 | 0x40 | 0x80 | 0x100 | 0x200


def become_subreaper() -> bool:
    """Have orphaned descendants handed to this process, not to PID 1."""
    return hasattr(_LIBC, "prctl") and _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def cut_start(fd: int, length: int) -> bool:
    """Drop whole blocks from a file's start, atomically for those who append (ext4, XFS)."""
    # musl has only the plain name, and its offsets are always 64 bits wide.
    fallocate = getattr(_LIBC, "fallocate64", None) or getattr(_LIBC, "fallocate", None)
    start, size = ctypes.c_int64(0), ctypes.c_int64(length)
    return fallocate is not None and fallocate(fd, _FALLOC_FL_COLLAPSE_RANGE, start, size) == 0


def open_pidfd(pid: int) -> int | None:
    """`os.pidfd_open` is missing from a Python that was built for an old kernel, as conda's is."""
    fd: int = _LIBC.syscall(_SYS_PIDFD_OPEN, pid, 0) if sys.platform == "linux" else -1
    return fd if fd >= 0 else None


def send_to_pidfd(pidfd: int, signal_number: int) -> bool:
    return bool(_LIBC.syscall(_SYS_PIDFD_SEND_SIGNAL, pidfd, int(signal_number), None, 0) == 0)


def wait_status(pidfd: int) -> int | None:
    """How someone else's child ended, once it has been reaped (Linux 6.15 and later)."""
    info = bytearray(_PIDFD_INFO_EXIT.to_bytes(8, "little") + bytes(56))
    try:
        fcntl.ioctl(pidfd, _PIDFD_GET_INFO, info)
    except OSError:
        return None
    return int.from_bytes(info[60:64], "little") if info[0] & _PIDFD_INFO_EXIT else None


def hint_when_written(fd: int, folder: str) -> None:
    """Arm another process's `ChangeHint`. It stays silent while a file is open, as a server's log is."""
    events = _IN_CHANGES & ~_IN_MODIFY | _IN_ATTRIB | _IN_CLOSE_WRITE | _IN_ONESHOT
    _LIBC.inotify_add_watch(fd, os.fsencode(folder), ctypes.c_uint32(events))


def most_watches() -> int:
    try:
        with open("/proc/sys/fs/inotify/max_user_watches") as limit:
            return int(limit.read())
    except (OSError, ValueError):
        return 8192


class ChangeHint:
    """Readable once after something changes in an armed folder; arm it again to hear more.

    watchfiles would do, but its thread keeps waking, and its imports weigh on an idle supervisor.
    """

    def __init__(self) -> None:
        available = hasattr(_LIBC, "inotify_init1")
        self.fd: int = _LIBC.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK) if available else -1

    def arm(self, folder: str) -> None:
        if self.fd >= 0:
            _LIBC.inotify_add_watch(self.fd, os.fsencode(folder), ctypes.c_uint32(_IN_CHANGES | _IN_ONESHOT))

    def clear(self) -> None:
        try:
            os.read(self.fd, 1 << 16)
        except BlockingIOError:
            pass
