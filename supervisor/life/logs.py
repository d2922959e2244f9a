"""The units' logs: plain files that they append to, so they go on printing with no supervisor."""

from __future__ import annotations

import os
import time

from relight.state import files, times

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project

MARK = "--- relight: "
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT
_BLOCK = 4096
_ROOM = 64 << 10
_MAX_TAIL = 16 << 20


def log_files(project: Project, name: str) -> tuple[str, str]:
    """On the mount, and on local storage for a mount that is full or refuses appends."""
    return project.state("logs", f"{name}.log"), project.local("logs", f"{name}.log")


def open_for_start(project: Project, name: str, note: str, *, on_mount: bool) -> tuple[int, str]:
    """Mark a start, and return the descriptor for the unit's output with its path."""
    line = f"{MARK}{note} at {times.moment(time.time())} ---\n".encode()
    for path in log_files(project, name)[0 if on_mount else 1 :]:
        fd = -1
        try:
            if not os.path.exists(path):
                os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
                # Some mounts take appends only to a file that they have just created.
                os.close(os.open(path, _APPEND, 0o666))
            fd = os.open(path, _APPEND, 0o666)
            os.write(fd, line if _ends_a_line(path) else b"\n" + line)
            # Many programs die of a failed print, and the mark may have fitted into the last block.
            room = os.fstatvfs(fd)
            if room.f_bfree or not room.f_blocks:
                return fd, path
        except OSError:
            pass
        try:
            if fd >= 0:
                os.close(fd)
        except OSError:
            pass  # A FUSE mount reports the refused write once more.
    return os.open(os.devnull, os.O_WRONLY), os.devnull


def tail(project: Project, name: str, lines: int) -> list[str]:
    """The last lines, across rotations and lives."""
    data = b""
    # As bytes, because a rotation cuts between blocks, not between lines.
    for path in reversed(sources(project, name)):
        if data.count(b"\n") <= lines:
            data = tail_bytes(path, lines) + data
    text = data.decode("utf-8", "replace").replace("\r\n", "\n").removesuffix("\n")
    return text.split("\n")[-lines:] if data and lines > 0 else []


def last_output(project: Project, name: str, lines: int) -> list[str]:
    """The last lines of the latest start that printed anything."""
    printed: list[str] = []
    for line in reversed(tail(project, name, lines + 8)):
        if line.startswith(MARK) and printed:
            break
        if line.strip() and not line.startswith(MARK):
            printed.append(line.rpartition("\r")[2][:500])
    return printed[:lines][::-1]


def sources(project: Project, name: str) -> list[str]:
    """The files that may hold this unit's output, oldest first."""
    from relight.supervisor.host import proc
    from relight.supervisor.life import lives, records

    paths = [path for live in log_files(project, name) for path in (live + ".1", live)]
    life = lives.current(project)
    record = records.read_record(project, life, here=True) if life else None
    run = record["runs"].get(name) if record else None
    if (
        run
        and "log" in run
        and (not run["log"].startswith("/proc/") or proc.is_alive(run["pid"], run["ticks"]))
    ):
        paths.append(run["log"])
    return paths


def tail_bytes(path: str, lines: int) -> bytes:
    """The end of a file: more than so many lines, if it has them."""
    try:
        with open(path, "rb") as file:
            end = file.seek(0, os.SEEK_END)
            wanted = 8192
            while True:
                start = file.seek(max(0, end - wanted))
                data = file.read(end - start)
                if start == 0 or data.count(b"\n") > lines or wanted >= _MAX_TAIL:
                    return data
                wanted *= 8
    except OSError:
        return b""


def trim(path: str, limit: int) -> bool:
    """Keep the log and its one older file within about `limit` bytes. Returns whether it cut anything."""
    half = max(limit // 2, 2 * _BLOCK)
    if os.stat(path).st_size <= half:
        return False
    from relight.supervisor.host import linux

    fd = os.open(path, os.O_RDWR)
    try:
        size = os.fstat(fd).st_size
        cut = (size - 1) // _BLOCK * _BLOCK
        older = os.pread(fd, min(cut, half), max(0, cut - half))
        if not linux.cut_start(fd, cut):
            # What is printed between this read and the truncation is lost; nothing else can be done here.
            older = (older + os.pread(fd, size - cut + half, cut))[-half:]
            os.ftruncate(fd, 0)
        if not path.startswith("/proc/"):
            files.write_atomic(path + ".1", older, durable=False)
    finally:
        os.close(fd)
    return True


def keep_room(path: str, reserved_to: int, limit: int) -> int:
    """Reserve blocks past the end, so that prints go on for a while on a full disk. Returns up to where."""
    size, room = os.stat(path).st_size, min(_ROOM, limit // 8)
    if room // 2 <= reserved_to - size <= room:
        return reserved_to
    from relight.supervisor.host import linux

    fd = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        linux.reserve(fd, size, room)
    finally:
        os.close(fd)
    return size + room


def _ends_a_line(path: str) -> bool:
    try:
        with open(path, "rb", buffering=0) as file:
            file.seek(-1, os.SEEK_END)
            return file.read(1) == b"\n"
    except OSError:
        return True
