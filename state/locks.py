"""Locks. The kernel drops each with its holder, so none outlives a crash or a life."""

from __future__ import annotations

import errno
import fcntl
import os
import time

from relight.state import files
from relight.state.errors import RelightError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.state.project import Project

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class Busy(RelightError):
    """Another process kept a lock for too long."""


class Writing:
    """`with Writing(project, "notebook"):` makes this process the one writer of those shared files.

    The local lock always works; the one on the mount reaches callers with another /tmp, where the
    mount has locks. Not re-entrant, and too slow to import for a hook with nothing to say.
    """

    def __init__(self, project: Project, name: str, timeout: float = 60.0) -> None:
        self._project, self._name, self._timeout = project, name, timeout
        self._releases: list[Callable[[], None]] = []

    def __enter__(self) -> None:
        self._acquire(os.path.join(self._project.make_local(), f"{self._name}.lock"))
        try:
            self._project.make_state_dir()
            self._acquire(self._project.state("locks", f"{self._name}.lock"))
        except (OSError, NotImplementedError):
            pass
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        while self._releases:
            self._releases.pop()()

    def _acquire(self, path: str) -> None:
        from filelock import FileLock, Timeout

        # A soft lock left by an earlier life would block this one for ever.
        lock = FileLock(path, fallback_to_soft=False)
        busy = Busy(f"another relight command has held {path} for {self._timeout:g} s")
        try:
            lock.acquire(timeout=self._timeout, poll_interval=0.01)
            self._releases.append(lock.release)
        except Timeout:
            raise busy from None
        except (OSError, NotImplementedError):
            fd = hold(path, self._timeout)  # It knows a second kind of lock.
            if fd is None:
                raise busy from None
            self._releases.append(lambda: os.close(fd))


def hold(path: str, wait: float = 0.0) -> int | None:
    """Lock the file and return its descriptor, to close when done; None if it stays taken for `wait` s."""
    if files.mirror:
        files.mirror.look_again()  # Whoever held the lock before may have made files.
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + wait
    try:
        while True:
            try:
                _try_lock(fd, path, exclusive=True)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    break
                time.sleep(0.002)
            else:
                return fd
    except BaseException:
        os.close(fd)
        raise
    os.close(fd)
    return None


def is_held(path: str) -> bool | None:
    """Whether a process on this kernel holds the lock; None where that cannot be told. Writes nothing."""
    return files.mirror.ask_once(path, lambda: _is_held(path)) if files.mirror else _is_held(path)


def _is_held(path: str) -> bool | None:
    try:
        fd = os.open(path, os.O_RDONLY)
    except OSError:
        return None
    try:
        _try_lock(fd, path, exclusive=False)
    except BlockingIOError:
        return True
    except OSError:
        return None
    finally:
        os.close(fd)
    return False


def _try_lock(fd: int, path: str, *, exclusive: bool) -> None:
    """Raises BlockingIOError if it is taken. Without flock, a lock of the open file behaves the same."""
    try:
        return fcntl.flock(fd, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in _NO_FLOCK or not hasattr(fcntl, "F_OFD_SETLK"):
            raise
    import struct

    whole_file = struct.pack("hhqqi4x", fcntl.F_WRLCK if exclusive else fcntl.F_RDLCK, os.SEEK_SET, 0, 0, 0)
    try:
        fcntl.fcntl(fd, fcntl.F_OFD_SETLK, whole_file)
    except BlockingIOError:
        raise
    except OSError as error:
        raise OSError(error.errno, "this file system has no locks", path) from None
