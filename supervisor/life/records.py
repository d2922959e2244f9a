"""What a supervisor writes about its life: the record of what runs, and the heartbeat.

Each has a copy on local storage, so that callers inside the life are told the truth even when the
mount is full or read-only.
"""

from __future__ import annotations

import os
import time

from relight.state import far, files, stored
from relight.state.project import local_base

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.shapes import Beat, Life, Record

BEAT_EVERY, IDLE_BEAT_EVERY = 2.5, 5.0
STALE_AFTER = 8.0
ORPHAN_AFTER = 15.0
_BEAT_BYTES = 512


def life_file(project: Project, number: int, name: str) -> str:
    return project.state("lives", str(number), name)


def local_file(project: Project, life: Life, name: str) -> str:
    """Named by life, since /tmp may outlive one or be shared with another. It stays if the project moves."""
    return os.path.join(local_base(), life.get("local") or files.digest(project.root), f"{life['id']}.{name}")


def make_local_folder(project: Project, life: Life) -> None:
    project.make_local()
    os.makedirs(os.path.dirname(local_file(project, life, "")), 0o700, exist_ok=True)


def beat_file(project: Project, number: int) -> str:
    return project.state("heartbeats", str(number))


def read_record(project: Project, life: Life, *, here: bool) -> Record | None:
    record: Record | None = stored.load_or_none(local_file(project, life, "record.json")) if here else None
    return record or stored.load_or_none(life_file(project, life["number"], "record.json"))


def write_local_record(project: Project, life: Life, data: bytes) -> None:
    path = local_file(project, life, "record.json")
    try:
        files.write_atomic(path, data, durable=False)
    except OSError:
        # An outdated copy would hide the one on the mount.
        try:
            files.remove(path)
        except OSError:
            pass


def read_beat(project: Project, number: int) -> Beat | None:
    path = beat_file(project, number)
    # The second read is for a beat that was being written, the third for a life long over.
    for candidate in (path, path, life_file(project, number, "heartbeat")):
        beat: Beat | None = stored.load_or_none(candidate)
        if beat:
            return beat
    return None


def read_own_beat(project: Project, life: Life) -> Beat | None:
    if far.is_far(project.root):
        near: Beat | None = stored.load_or_none(local_file(project, life, "heartbeat"))
        if near and time.monotonic() - near["clock"] < STALE_AFTER:
            return near
    beat = read_beat(project, life["number"])
    if beat and time.monotonic() - beat["clock"] < BEAT_EVERY:
        return beat
    local: Beat | None = stored.load_or_none(local_file(project, life, "heartbeat"))
    return local if local and (not beat or local["clock"] > beat["clock"]) else beat


def write_beat(path: str, trouble: str) -> bytes:
    """In place and at a fixed size: cheaper than a rename, and it still works on a full disk."""
    beat = {"time": time.time(), "clock": time.monotonic(), "trouble": trouble[-300:]}
    data = stored.encode(beat).ljust(_BEAT_BYTES)
    try:
        fd = os.open(path, os.O_WRONLY)
        try:
            whole = len(data) == _BEAT_BYTES == os.fstat(fd).st_size == os.write(fd, data)
        finally:
            os.close(fd)
    except OSError:
        whole = False  # The first beat, or a mount that only takes whole files.
    if not whole:
        files.write_atomic(path, data, durable=False)
    return data
