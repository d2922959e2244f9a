"""Reading the units' logs, which lie on the mount or, while that refuses them, on local storage."""

from __future__ import annotations

import os
import stat
import time

from relight.state import files
from relight.supervisor.life import records
from relight.supervisor.life.keeper import CONTROL, log_file
from relight.supervisor.life.keeper.log_file import LATEST, OLDER, TIMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from relight.state.project import Project
    from relight.supervisor.shapes import Life, Run

MARK = log_file.MARK.decode()
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
_MAX_TAIL = 16 << 20
_PATIENCE = 2.0


def log_files(project: Project, name: str) -> tuple[str, str]:
    """On the mount, and on local storage for a mount that is full or refuses appends."""
    return project.state("logs", f"{name}.log"), project.local("logs", f"{name}.log")


def keeper_folder(project: Project, life: Life) -> str:
    return records.local_file(project, life, "output")


def settle(project: Project, life: Life, names: Iterable[str], seconds: float = _PATIENCE) -> None:
    """Wait until the keeper has written what these units have printed so far."""
    folder, asked = keeper_folder(project, life), []
    try:
        with open(os.open(os.path.join(folder, CONTROL), os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as control:
            for name in names:
                ask = f"ask-{files.random_id()}"
                os.close(os.open(os.path.join(folder, ask), os.O_CREAT, 0o600))
                asked.append(os.path.join(folder, ask))
                control.write(f"ask {name} {ask}\n".encode())
    except OSError:
        pass  # There is no keeper, or this caller is outside its life.
    deadline = time.monotonic() + seconds
    for path in asked:
        while os.path.exists(path) and time.monotonic() < deadline:
            time.sleep(0.002)


def tail(project: Project, name: str, lines: int) -> list[str]:
    """The last lines, across rotations and lives."""
    return [line for _, line in timed_tail(project, name, lines, with_times=False)]


def timed_tail(project: Project, name: str, lines: int, *, with_times: bool = True) -> list[tuple[int, str]]:
    """Each line with the second in which it began, or 0 where that is not known."""
    chunks: list[log_file.Chunk] = []
    # As bytes, because a rotation may cut a line.
    for path in reversed(sources(project, name, settled=True)):
        if sum(data.count(b"\n") for _, data in chunks) <= lines:
            start, data = _tail(path, lines)
            if path.endswith(LATEST) and data:
                data = log_file.FRESH_LINE + data.rstrip(b"\0")
            chunks[:0] = log_file.dated(data, read(path + TIMES, 0) if with_times and data else b"", start)
    found: list[tuple[int, bytes]] = []
    is_mid_line = False
    for second, data in chunks:
        if data.startswith(log_file.FRESH_LINE + log_file.MARK):
            data, is_mid_line = data[1:], False
        pieces = data.removesuffix(b"\n").split(b"\n")
        if is_mid_line:
            found[-1] = found[-1][0], found[-1][1] + pieces.pop(0)
        found += [(second, piece) for piece in pieces]
        is_mid_line = not data.endswith(b"\n")
    return [(second, as_text(line)) for second, line in found[max(0, len(found) - lines) :]]


def as_text(line: bytes) -> str:
    return line.decode("utf-8", "replace").removesuffix("\r")


def last_output(project: Project, name: str, lines: int, *, before_latest: bool = False) -> list[str]:
    """The last lines of the latest start that printed anything. A crash loop's cause is `before_latest`."""
    printed: list[str] = []
    recent = tail(project, name, 200 if before_latest else lines + 8)[::-1]
    marks = (index for index, line in enumerate(recent) if before_latest and line.startswith(MARK))
    for line in recent[next(marks, 0) :]:
        if line.startswith(MARK) and printed:
            break
        if line.strip() and not line.startswith(MARK):
            printed.append(line.rpartition("\r")[2][:500])
    return printed[:lines][::-1]


def sources(project: Project, name: str, *, settled: bool = False) -> list[str]:
    """The files that may hold this unit's output, oldest first."""
    from relight.supervisor.host import proc
    from relight.supervisor.life import lives

    on_mount, local = log_files(project, name)
    paths = [on_mount + OLDER, on_mount, on_mount + LATEST, local + OLDER, local]
    life = lives.current(project)
    if life and settled:
        settle(project, life, [name])
    record = records.read_record(project, life, here=True) if life else None
    run = record["runs"].get(name) if record else None
    if run and "log" in run and (not is_deleted_log(run) or proc.is_alive(run["pid"], run["ticks"])):
        paths.append(run["log"])
    return paths


def is_deleted_log(run: Run) -> bool:
    """Whether the run's output can be reached only through its process's descriptor."""
    return run.get("log", "").startswith("/proc/")


def tail_bytes(path: str, lines: int) -> bytes:
    """The end of a file: more than so many lines, if it has them."""
    return _tail(path, lines)[1]


def read(path: str, offset: int) -> bytes:
    """From the offset on. Nothing if no regular file is there."""
    return _tail(path, 0, offset)[1]


def open_directly(project: Project, name: str, mark: bytes, *, on_mount: bool) -> tuple[int, str]:
    """For a start that can have no pipe: write its mark, and return the log's descriptor and path."""
    for path in log_files(project, name)[0 if on_mount else 1 :]:
        try:
            if not os.path.exists(path):
                files.make_folders(os.path.dirname(path), 0o700)
                # Some mounts take appends only to a file that they have just created.
                os.close(os.open(path, _APPEND, 0o666))
            files.remove(path + TIMES)
            with open(os.open(path, _APPEND, 0o666), "ab", 0) as file:
                file.write(mark if tail_bytes(path, 0)[-1:] in (b"", b"\n") else b"\n" + mark)
                # Many programs die of a failed print, and the mark may have fitted into the last block.
                room = os.fstatvfs(file.fileno())
                if (room.f_bfree or not room.f_blocks) and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    return os.dup(file.fileno()), path
        except OSError:
            continue
    return os.open(os.devnull, os.O_WRONLY), os.devnull


def _tail(path: str, lines: int, offset: int | None = None) -> tuple[int, bytes]:
    """An offset and what follows it: `offset`, or one with more than `lines` lines after it."""
    try:
        # O_NONBLOCK, or a FIFO in the log's place would hang the reader.
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return 0, b""
    try:
        info, wanted = os.fstat(fd), 8192
        while stat.S_ISREG(info.st_mode):
            start = max(0, info.st_size - wanted) if offset is None else offset
            data = os.pread(fd, max(0, info.st_size - start), start)
            if offset is not None or start == 0 or data.count(b"\n") > lines or wanted >= _MAX_TAIL:
                return start, data
            wanted *= 8
    except OSError:
        pass
    finally:
        os.close(fd)
    return 0, b""
