"""Whether a recorded life belongs to this folder and this user.

A project is a folder, known by its device and inode, and its path is only where it is now. A copy holds
the original's records, so a record alone never proves that a process is this folder's.
"""

from __future__ import annotations

import os

from relight.supervisor.host import fingerprint, proc
from relight.supervisor.life import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from relight.state.project import Project
    from relight.supervisor.shapes import Life

#: In the supervisor's environment: the id of its life.
LIFE_VARIABLE = "RELIGHT_LIFE"


def folder_of(project: Project) -> list[int]:
    info = os.stat(project.root)
    return [info.st_dev, info.st_ino]


def project_id(life: Life) -> str:
    """Passed on from life to life, so a backup has it too. A copy that is taken into use gets its own."""
    return life.get("project", life["id"])


def is_among(life: Life, recorded: list[Life]) -> bool:
    """Whether these lives, read from a folder, are of the same project as `life`."""
    return any(other["id"] == life["id"] or project_id(other) == project_id(life) for other in recorded)


def is_of_folder(project: Project, life: Life) -> bool:
    """For a life of this sandbox that the folder has on record: whether it ran here, not in an original."""
    folder = folder_of(project)
    if life["folder"] == folder:
        return True
    if life["root"] == project.root:
        if life["folder"][0] != folder[0]:
            return True  # It has been mounted again.
    elif (is_copy := _is_copy_of_its_place(project, life)) is not None:
        return not is_copy
    # This folder has taken the place of one that was deleted or renamed. Only a renamed one goes on.
    running = processes(project, life)
    return not running or any(proc.holds_deleted(pid, life["root"]) for pid in running)


def left_at_former_path(project: Project) -> Life | None:
    """The life of a folder that has both moved and lost .relight/, so that only its inode leads to it.

    A new folder may reuse an old inode, so one of the life's processes must also stand in this one.
    """
    from relight.state.project import local_base

    for life in noted_in(local_base(), project):
        places = (f"{proc.working_directory(pid)}/" for pid in processes(project, life))
        if any(place.startswith(f"{project.root}/") for place in places):
            return life
    return None


def noted_in(base: str, project: Project) -> Iterator[Life]:
    """The lives of this sandbox that one user's local storage has for this folder, at whichever path."""
    from relight.state import files, stored

    mention = b'"folder":[%d,%d]' % tuple(folder_of(project))
    for name in files.list_folder(base):
        path = os.path.join(base, name, "life.json")
        life: Life | None = stored.load_or_none(path) if mention in proc.read(path) else None
        if life and is_in_this_sandbox(life):
            yield life


def noted_by(uid: int, project: Project) -> list[Life]:
    """For root: that user's lives in this folder. `git clean` takes their records from the mount alone."""
    from relight.state.project import local_bases_of

    return [life for base in local_bases_of(uid) for life in noted_in(base, project)]


def original(project: Project, recorded: list[Life]) -> str | None:
    """If this folder is a copy beside its original: that original, in words. `recorded` is newest first."""
    if recorded and _is_copy_of_its_place(project, recorded[0]):
        return recorded[0]["root"]
    for life in filter(is_in_this_sandbox, recorded):
        if not is_of_folder(project, life) and (running := processes(project, life)):
            return f"a project that was moved from {life['root']} and still runs (PID {running[0]})"
    return None


def moved_notice(project: Project) -> str:
    return f"{project.root} was moved or replaced while this command ran\n  fix: run it again in the project"


def copy_notice(original: str) -> str:
    return (
        f"this folder is a copy of {original}, so nothing is resumed here\n"
        "  fix: `relight up` starts services of its own; a job starts only when it is named"
    )


def is_of_another_user(life: Life) -> bool:
    return life.get("uid", os.geteuid()) != os.geteuid()


def user_notice(life: Life) -> str:
    from relight.state.errors import user_name

    name = user_name(life["uid"])
    return f"this project runs as the user {name}\n  fix: run relight as {name}"


def is_in_this_sandbox(life: Life) -> bool:
    return not fingerprint.differences(life["fingerprint"], fingerprint.read_fingerprint())


def processes(project: Project, life: Life) -> list[int]:
    """What still runs of a life of this sandbox, the supervisor first.

    PIDs and ticks can repeat in a sandbox that starts the same way each time, so a mark must match too.
    """
    from relight.supervisor.host import membership

    record = records.read_record(project, life, here=True)
    runs, found = record["runs"] if record else {}, []
    if record and proc.is_alive(pid := record["supervisor"]["pid"], record["supervisor"]["ticks"]):
        is_unreadable = is_of_another_user(life) and os.geteuid() != 0
        found += [pid] if is_unreadable or proc.variable(pid, LIFE_VARIABLE) == life["id"] else []
    if life["fingerprint"]["boot_id"]:
        by_hand = (run for run in runs.values() if run.get("by_hand"))
        found += [run["pid"] for run in by_hand if run["pid"] and proc.is_alive(run["pid"], run["ticks"])]
    members = membership.find_members(life["id"], dict.fromkeys(runs, membership.NO_LEADS))
    return found + [member.pid for tree in members.values() for member in tree]


def _is_copy_of_its_place(project: Project, life: Life) -> bool | None:
    """Compare with the path at which the life ran. None if that path no longer holds this life."""
    from relight.state import stored
    from relight.state.errors import RelightError

    if life["root"] == project.root:
        return None
    own = records.life_file(project, life["number"], "life.json")
    other = os.path.join(life["root"], project.relative(own))
    try:
        found = stored.load_or_none(other)
        if not found or found["id"] != life["id"]:
            return None
        here, there = os.stat(own), os.stat(other)
        if here.st_dev == there.st_dev:
            return not os.path.samefile(project.root, life["root"])  # `cp -al` shares the files.
    except (OSError, RelightError):
        return None
    # Two mounts may show the same files. A copy can keep a file's other times, but not this one.
    return here.st_ctime_ns != there.st_ctime_ns
