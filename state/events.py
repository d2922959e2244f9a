"""What happened and why, in order: .relight/events.jsonl, bounded by one older file."""

from __future__ import annotations

import os
import time

from relight.state import stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.state.project import Project

ROTATE_AT = 1 << 20


def event(kind: str, text: str, name: str = "", **details: object) -> dict[str, object]:
    """Kinds: life, supervisor, started, ready, adopted, exited, failed, unhealthy, stopped, killed, done,
    interrupted, plan, trouble, compaction. `name` is the service, step or job concerned."""
    return {"time": time.time(), "kind": kind, "name": name, "text": text, **details}


def record(project: Project, *events: dict[str, object]) -> bool:
    """False if the mount did not take them, which must not stop what the events describe."""
    path = _path(project)
    try:
        project.make_state_dir()
        stored.append_records(path, *events)
        if os.stat(path).st_size > ROTATE_AT:
            os.replace(path, path + ".1")
    except OSError:
        return False
    return True


def read_all(project: Project) -> list[dict[str, Any]]:
    path = _path(project)
    return stored.read_records(path + ".1")[0] + stored.read_records(path)[0]


def end(project: Project) -> list[int]:
    """A cursor at the present, for `read_since`. It is JSON, so callers can store it."""
    try:
        info = os.stat(_path(project))
    except FileNotFoundError:
        return [0, 0]
    return [info.st_ino, info.st_size]


def read_since(project: Project, cursor: list[int]) -> tuple[list[dict[str, Any]], list[int]]:
    """The events after `cursor`, and the next cursor. One stat when there are none."""
    now = end(project)
    if now == cursor:
        return [], cursor
    path = _path(project)
    inode, offset = cursor
    missed: list[dict[str, Any]] = []
    if inode != now[0] or offset > now[1]:
        if os.path.exists(path + ".1") and os.stat(path + ".1").st_ino == inode:
            missed = stored.read_records(path + ".1", offset)[0]
            offset = 0
        elif offset > now[1]:
            offset = 0  # Otherwise it is the same file: a new mount numbers its inodes anew.
    fresh, offset = stored.read_records(path, offset)
    return missed + fresh, [now[0], offset]


def _path(project: Project) -> str:
    return project.state("events.jsonl")
