"""Whole-file reads and writes that a SIGKILL cannot tear."""

from __future__ import annotations

import errno
import os
import stat
from _blake2 import blake2b  # hashlib would load OpenSSL on every call

from relight.state.errors import BadInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol, TypeVar

    Answer = TypeVar("Answer")

    class Mirror(Protocol):
        """What is asked of `mirror.Mirror`, which builds on this module."""

        is_frugal: bool

        def read(self, path: str, from_mount: Callable[[], bytes | None]) -> bytes | None: ...
        def listing(self, folder: str, from_mount: Callable[[], list[str]]) -> list[str]: ...
        def ask_once(self, path: str, ask: Callable[[], Answer]) -> Answer: ...
        def is_missing(self, path: str) -> bool: ...
        def changed(self, path: str, data: bytes | None = None) -> None: ...
        def look_again(self) -> None: ...


COARSEST_CLOCK_NS = 2 * 10**9
#: Set by `mirror.use`, for a short call on a far mount.
mirror: Mirror | None = None
# With a size given, Python does not ask the mount whether the file is a terminal.
_BUFFER = 1 << 16
# Some network and FUSE mounts cannot sync a folder or set a mode.
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM)


def digest(data: bytes | str) -> str:
    """Sixteen hex digits that name this content."""
    raw = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
    return blake2b(raw, digest_size=8).hexdigest()


def random_id() -> str:
    return os.urandom(8).hex()


def read_bytes(path: str, limit: int | None = None) -> bytes | None:
    """The content, or None if there is no such file. A dead mount raises: it is not an empty one."""
    return mirror.read(path, lambda: _read(path, limit)) if mirror else _read(path, limit)


def _read(path: str, limit: int | None) -> bytes | None:
    try:
        # O_NONBLOCK, or a FIFO in a file's place would hang the agent's turn.
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        info = os.fstat(fd)
        if not stat.S_ISREG(info.st_mode):
            raise BadInput("is not a regular file", file=path, fix="put a file in its place")
        if limit is not None and info.st_size > limit:
            raise BadInput(f"has {info.st_size:,} bytes; the limit is {limit:,}", file=path, fix="shorten it")
        with open(fd, "rb", buffering=0, closefd=False) as file:
            return file.readall()
    finally:
        os.close(fd)


def write_atomic(path: str, data: bytes, *, durable: bool = True, mode: int = 0o666) -> None:
    """Replace the file, or leave it as it was. Keeps its mode, and writes through a symlink.

    `durable=False` skips the syncs, for files that mean nothing after a power cut.
    """
    old = _lstat(path)
    if old and stat.S_ISLNK(old.st_mode):
        path = os.path.realpath(path)
        old = _lstat(path)
    folder, name = os.path.split(path)
    scratch = os.path.join(folder, f".{name[:200]}.{random_id()}.tmp")
    fd = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        # A full disk may show only at close, so the rename must come after it.
        with open(fd, "wb", _BUFFER) as file:
            if old:
                _inherit_owner_and_mode(fd, old)
            file.write(data)
            file.flush()
            if durable:
                _sync(fd)
        os.replace(scratch, path)
    except BaseException as error:
        remove(scratch)
        if isinstance(error, OSError) and error.filename is None:
            error.filename = path
        raise
    if mirror:
        mirror.changed(path, data)
    if durable:
        sync_folder(folder or ".")


def overwrite(path: str, data: bytes) -> bool:
    """Write in place, filled up with spaces, if it fits. It needs no free space, but a kill can tear it."""
    try:
        with open(path, "r+b", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            is_written = len(data) <= size and file.write(data.ljust(size)) == size
            _sync(file.fileno())
            return is_written
    except OSError:
        return False


def sync_folder(folder: str) -> None:
    fd = os.open(folder, os.O_RDONLY)
    try:
        _sync(fd)
    finally:
        os.close(fd)


def append(path: str, data: bytes, *, durable: bool = False) -> None:
    """Add whole lines in one write. A torn last line is ended first, so it cannot swallow them."""
    if mirror:
        mirror.changed(path)
    try:
        fd = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            size = os.fstat(fd).st_size
            pending = data if not size or os.pread(fd, 1, size - 1) == b"\n" else b"\n" + data
            while pending:
                pending = pending[os.write(fd, pending) :]
            if durable:
                _sync(fd)
        finally:
            os.close(fd)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        # Object-store mounts refuse appends.
        before = read_bytes(path) or b""
        joint = b"\n" if before and not before.endswith(b"\n") else b""
        write_atomic(path, before + joint + data, durable=durable)


def make_folders(path: str, mode: int = 0o777, *, root: str = "") -> None:
    """Never makes the project's own folder: one that was renamed meanwhile must not appear again.

    That folder is `root`, or else the one above .relight/.
    """
    path = path.rstrip("/") or "/"
    if path == root:
        os.stat(root)
        return
    if os.path.isdir(path):
        return  # The kernel answers this from its cache, but sends every mkdir to the mount.
    try:
        os.mkdir(path, mode)
    except FileExistsError:
        pass
    except FileNotFoundError:
        above, name = os.path.split(path)
        if name == ".relight" or not above:
            raise
        make_folders(above, root=root)
        make_folders(path, mode)


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass


def is_frugal() -> bool:
    return mirror is not None and mirror.is_frugal


def exists(path: str) -> bool:
    return not (mirror and mirror.is_missing(path)) and os.path.exists(path)


def list_folder(path: str) -> list[str]:
    return mirror.listing(path, lambda: _list(path)) if mirror else _list(path)


def _list(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except (FileNotFoundError, NotADirectoryError):
        return []


def stamp(path: str) -> tuple[int, int, int, int] | None:
    """Changes when the file does. Only a hint: a coarse clock can hide a second edit."""
    try:
        info = os.stat(path)
    except OSError:
        return None
    return info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns


def _sync(fd: int) -> None:
    try:
        os.fsync(fd)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


def _lstat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _inherit_owner_and_mode(fd: int, old: os.stat_result) -> None:
    try:
        new = os.fstat(fd)
        if new.st_mode != old.st_mode:
            os.fchmod(fd, stat.S_IMODE(old.st_mode))
        if os.geteuid() == 0 and (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.fchown(fd, old.st_uid, old.st_gid)
    except FileNotFoundError:
        pass
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


def markdown_names(folder: str) -> list[str]:
    """Sorted, without hidden files: those are scratch copies of a write, or an editor's.

    A README is about its folder, and is no fact, log or entry.
    """
    return sorted(
        name
        for name in list_folder(folder)
        if name.lower().endswith(".md") and name[0] != "." and name.lower() != "readme.md"
    )
