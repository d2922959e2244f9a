"""The sandbox's own disk, which a restart wipes: whether there is one, and since when."""

from __future__ import annotations

import os

from relight.state.project import local_base

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project


def is_wiped_by_restart(project: Project) -> bool:
    """False where the system and the home folder share the project's disk, and so survive if it does."""
    kept = device(project.root)
    return any(device(folder) not in (kept, None) for folder in ("/", *homes()))


def homes() -> list[str]:
    """$HOME, unless it is the scratch one of a drill."""
    home = os.path.realpath(os.path.expanduser("~"))
    return [] if home == "/" or home.startswith(local_base() + "/") else [home]


def device(path: str) -> int | None:
    try:
        return os.stat(path).st_dev
    except OSError:
        return None


def usage() -> list[tuple[int, int]]:
    """The free blocks and inodes, which change with nearly every write."""
    found = [os.statvfs(folder) for folder in ("/", "/tmp", *homes()) if os.path.isdir(folder)]
    return [(info.f_bfree, info.f_ffree) for info in found]
