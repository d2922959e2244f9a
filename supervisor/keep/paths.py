"""The files and folders that the user named. They live on the mount, and a link stands in their place."""

from __future__ import annotations

import os
import shutil
import stat
from contextlib import closing
from urllib.parse import quote

from relight.state import files
from relight.state.errors import BadInput, RelightError
from relight.state.project import Project
from relight.supervisor.host import mounts, open_files
from relight.supervisor.keep import shelter, system
from relight.supervisor.keep.disk import Disk, device, homes
from relight.supervisor.keep.walk import lstat

_THE_SYSTEMS = ("/etc", "/home", "/opt", "/tmp", "/usr", "/usr/local", "/var", "/var/lib", "/var/tmp")
_THE_PLATFORMS = (
    "/etc/passwd",
    "/etc/group",
    "/etc/shadow",
    "/etc/gshadow",
    "/etc/hosts",
    "/etc/resolv.conf",
)
_NEVER_BELOW = ("/bin", "/dev", "/lib", "/proc", "/sbin", "/sys", "/usr/bin", "/usr/lib", "/usr/sbin")


def resolve(spelled: str) -> str:
    """The last part is not followed: it may be the link."""
    home = next(iter(homes()), "")
    folder, name = os.path.split(os.path.abspath(home + spelled[1:] if spelled.startswith("~/") else spelled))
    return os.path.join(os.path.realpath(folder), name)


def spell(path: str) -> str:
    """As relight.toml holds it."""
    return next(("~" + path[len(home) :] for home in homes() if path.startswith(home + "/")), path)


def copy_of(project: Project, path: str) -> str:
    return os.path.join(shelter.data_folder(project), quote(spell(path), safe="~")[-200:].replace("%2F", "+"))


def is_in_place(project: Project, path: str) -> bool:
    try:
        return os.path.samefile(path, copy_of(project, path))
    except FileNotFoundError:
        return False


def check(project: Project, path: str) -> None:
    """Raises BadInput for what cannot be moved."""
    info = lstat(path)
    if info is None:
        raise BadInput("does not exist", file=path, fix="create it first")
    if not (stat.S_ISDIR(info.st_mode) or stat.S_ISREG(info.st_mode)):
        raise BadInput("is neither a file nor a folder", file=path, fix="name what it leads to")
    is_the_systems = path in (*_THE_SYSTEMS, *_THE_PLATFORMS, *homes()) or any(
        mounts.is_inside(path, top) for top in _NEVER_BELOW
    )
    if is_the_systems or any(mounts.is_inside(point, path) for point in (*mounts.points(), project.root)):
        fix = "name the data inside it; `relight keep` alone keeps what was installed"
        raise BadInput("belongs to the system, or holds a mount", file=path, fix=fix)
    if not os.access(os.path.dirname(path), os.W_OK):
        raise BadInput("cannot be moved by this user", file=path, fix="run it as root")


def move_in(project: Project, disk: Disk, path: str) -> None:
    """Until the copy is whole and synced, the original stays. An earlier copy is kept beside it, as .old."""
    check(project, path)
    if users := open_files.users_of(path):
        raise RelightError(f"PID {users[0]} writes to {path}; stop it, and run `relight keep {path}`")
    shelter.make(project)
    copy = copy_of(project, path)
    _fold_in_journal(path)
    _fold_in_journal(copy)  # An earlier copy's would be taken for the new one's.
    part = f"{copy}.part"
    _delete(part)
    try:
        system.run(["cp", "-a", "--", path, part])
        was, now = os.stat(path), os.stat(part)
        if was.st_uid != now.st_uid or now.st_mode & ~was.st_mode & 0o077:
            raise RelightError(f"the mount cannot hold the owner and mode of {path}, so it is not kept")
        if not _can_reach(part, was.st_uid):
            _bind(part, part, undo=True)
        system.run(["sync", "-f", part])
    except BaseException:
        _delete(part)
        raise
    if os.path.lexists(copy):
        _delete(f"{copy}.old")
        os.rename(copy, f"{copy}.old")
    os.rename(part, copy)
    files.sync_folder(os.path.dirname(copy))
    _link(project, disk, path)


def put_back(project: Project, disk: Disk, path: str) -> str | None:
    """In place of what the image or a package's script has there. Returns what the user should know."""
    if is_in_place(project, path):
        return None
    if users := open_files.users_of(path):
        raise RelightError(f"{path} was not put back, because PID {users[0]} already writes there")
    inside = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    note = None
    if any(disk.is_agents(info) for found in (path, *inside) if (info := lstat(found))):
        aside = shutil.move(path, f"{path}.before-restore-{files.random_id()[:4]}")
        note = f"{path} was written in this life before the kept one was back; that is now {aside}"
    os.makedirs(os.path.dirname(path), exist_ok=True)
    _link(project, disk, path)
    return note


def tend(project: Project, disk: Disk, path: str) -> None:
    """Follow a program that has replaced the link, or has only now made what was named."""
    info = lstat(path)
    if info is None or is_in_place(project, path):
        return
    has_copy = os.path.lexists(copy_of(project, path))
    if has_copy and stat.S_ISLNK(info.st_mode):
        _link(project, disk, path)  # The project has moved.
    elif has_copy and path not in disk.mark["linked"]:
        raise RelightError(f"{path} is not the kept one; `relight keep {path}` keeps it in place of that")
    elif device(path) in disk.devices:
        move_in(project, disk, path)


def move_out(project: Project, path: str) -> None:
    """Stop keeping it. The data goes back to its place, or stays on the mount if something else is there."""
    copy = copy_of(project, path)
    if not os.path.lexists(copy) or (os.path.lexists(path) and not is_in_place(project, path)):
        return
    if users := open_files.users_of(copy) + open_files.users_of(path):
        raise RelightError(f"PID {users[0]} writes to {path}; stop it, and try again")
    _fold_in_journal(copy)
    part = f"{path}.relight-part"
    _delete(part)
    system.run(["cp", "-a", "--", copy, part])
    if path in mounts.points():
        system.run(["umount", "--", path])
    _delete(path)
    os.rename(part, path)
    _delete(copy)
    _delete(f"{copy}.old")


def _fold_in_journal(path: str) -> None:
    """SQLite's latest commits may lie in a file beside the database, which would be left behind."""
    if not os.path.isfile(path) or not any(os.path.exists(path + end) for end in ("-wal", "-journal")):
        return
    import sqlite3

    try:
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.Error as error:
        problem = f"cannot be moved without its journal ({error})"
        raise BadInput(problem, file=path, fix="keep the folder that holds both") from None


def _link(project: Project, disk: Disk, path: str) -> None:
    copy = copy_of(project, path)
    if any(mounts.is_inside(point, path) for point in mounts.points()):
        raise RelightError(f"{path} now holds a mount, so the kept one was not put there")
    _delete(path)
    if _can_reach(copy, os.stat(copy).st_uid):
        os.symlink(copy, path)
    else:
        os.mkdir(path) if os.path.isdir(copy) else files.write_atomic(path, b"")
        _bind(copy, path)
    disk.mark["linked"] = sorted({*disk.mark["linked"], path})
    disk.write_mark()


def _can_reach(path: str, user: int) -> bool:
    while user not in (0, os.geteuid()) and path != "/":
        path = os.path.dirname(path)
        if not os.stat(path).st_mode & (0o100 if os.stat(path).st_uid == user else 0o001):
            return False
    return True


def _bind(source: str, target: str, *, undo: bool = False) -> None:
    """For a project in a private folder, where a link would lead the data's owner nowhere."""
    try:
        system.run(["mount", "--bind", source, target])
    except system.Failed:
        problem = f"the owner of the data cannot enter {os.path.dirname(source)}"
        raise RelightError(f"{problem}\n  fix: chmod o+x the project's folder and those above it") from None
    if undo:
        system.run(["umount", target])


def _delete(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        files.remove(path)
