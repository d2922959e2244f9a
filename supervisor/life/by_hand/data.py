"""The data that a server keeps where a restart would wipe it."""

from __future__ import annotations

import os
import re

from relight.supervisor.host import activity, mounts, proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from relight.state.project import Project
    from relight.supervisor.life.by_hand.shapes import Recipe

_DATABASE = r".*\.(db|sqlite3?|duckdb|rdb|aof|mdb|wt)|PG_VERSION|appendonlydir|ibdata1"
_NOT_DATA = (
    r"(?i)/(dev/(?!shm)|proc/|sys/|run/|var/cache/|usr/(?!local/var)|etc/).*|.*(\.(log|out|err|pid|lock|tmp|sock)(\.\d+)?|-(wal|shm|journal))"
    r"|.*/(logs?|\.cache|__pycache__|node_modules|hsperfdata_\w+|\.npm|\.gradle)(/.*)?"
)
_ONE_FILE_OR_OUTPUT = r".*\.((db|sqlite3?|duckdb)([-.]\w+)?|out|err|pid)|.*/\D[^/]*\.log"
_BY_MKTEMP = r"/(var/)?tmp/tmp\.?\w{6,10}"
_SETTING = r"(?i)(?:^| )[\w.-]*(?:data|db|stor|upload)[\w.-]*[= ](?:\w+:///)?(/[^\s?:]+)"
_SHARED = ("/", "/var", "/var/lib", "/var/spool", "/opt", "/srv", "/home", *mounts.SCRATCH)
_LIMIT = 8


def at_risk(project: Project, pids: Sequence[int], recipe: Recipe) -> dict[str, bool]:
    """The outermost such files and folders, and whether each holds anything yet."""
    found: dict[str, bool] = {}
    shared = {*_SHARED, os.path.expanduser("~")}
    for path in sorted(set(_candidates(project, pids, recipe, shared)) - shared):
        is_new = not any(mounts.is_inside(path, outer) for outer in found) and len(found) < _LIMIT
        if is_new and not re.fullmatch(_NOT_DATA, path) and os.path.exists(path) and is_wiped(project, path):
            has_content = bool(_names_in(path) if os.path.isdir(path) else os.path.getsize(path))
            # An empty file with no extension is a lock, and would be made again as a folder.
            if has_content or os.path.isdir(path) or os.path.splitext(path)[1]:
                found[path] = has_content
    return found


def _candidates(project: Project, pids: Sequence[int], recipe: Recipe, shared: set[str]) -> Iterator[str]:
    written = {path for pid in pids for path in activity.written_files(pid)}
    yield from written
    # A store of several files, such as LevelDB, goes on to make others: only its folder holds them all.
    parts = [path for path in written if not re.fullmatch(_ONE_FILE_OR_OUTPUT, path)]
    folders = [os.path.dirname(path) for path in parts]
    for path, folder in zip(parts, folders, strict=True):
        if not re.fullmatch(_NOT_DATA, path) and (folders.count(folder) > 1 or folder in recipe["command"]):
            yield folder
    # Redis holds no file open, and an application may open its database for each request.
    for folder in {proc.working_directory(pid) or "/" for pid in pids}:
        if mounts.is_inside(folder, project.root):
            continue
        names = _names_in(folder)
        databases = [name for name in names if re.fullmatch(_DATABASE, name)]
        is_own = folder != project.path(recipe["cwd"]) and folder not in shared
        # Redis replaces its file at each save, and would replace a link to it.
        is_own |= bool(databases) and databases == names and folder not in shared
        if re.fullmatch(_BY_MKTEMP, folder):
            yield folder  # Keeping passes over these, so the server would have nowhere to start.
        elif "PG_VERSION" in names or (is_own and (databases or not names or folder.startswith("/var/lib/"))):
            yield folder
        elif folder not in shared or "redis" in " ".join(recipe["command"]):
            yield from (os.path.join(folder, name) for name in databases)
    variables = [f"{name}={value}" for name, value in recipe["environment"]["variables"].items()]
    settings = " ".join([*recipe["command"], *(pair for pair in variables if not pair.startswith("XDG_"))])
    yield from map(os.path.realpath, re.findall(_SETTING, settings))
    yield from (word for word in recipe["command"] if word[:1] == "/" and re.fullmatch(_DATABASE, word))


def is_wiped(project: Project, path: str) -> bool:
    if mounts.is_inside(os.path.realpath(path), project.root):
        return False
    point, kind = mounts.mount_of(path)
    if mounts.mount_of(project.root)[0] == "/":
        return kind in mounts.IN_MEMORY  # What keeps the project keeps the rest of the disk.
    return point == "/" or kind in mounts.IN_MEMORY


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
