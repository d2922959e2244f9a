"""Which mount a path lies on, and what that says about it."""

from __future__ import annotations

import os

from relight.state import far
from relight.state.project import is_inside as is_inside

IN_MEMORY = ("tmpfs", "ramfs")
_WITH_EVENTS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "overlay", *IN_MEMORY)
SCRATCH = ("/tmp", "/var/tmp", "/dev/shm", "/run")


def mount_of(path: str) -> tuple[str, str]:
    """The mount point and the kind of file system; ("/", "") where that cannot be told."""
    return far.mount_of(os.path.realpath(path))


def points() -> dict[str, str]:
    """Every mount point, with the kind of file system that is on top there."""
    return far.points()


def has_events(path: str) -> bool:
    """Whether inotify hears of every change there. Network and FUSE mounts stay silent on others' writes."""
    return mount_of(path)[1] in _WITH_EVENTS


def dies_with_sandbox(path: str, root: str) -> bool:
    """Whether a restart usually wipes this path, which it does not on the mount of the project at `root`."""
    if is_inside(path, root):
        return False
    point = mount_of(path)[0]
    if point != "/" and point not in SCRATCH and point == mount_of(root)[0]:
        return False
    home = os.path.realpath(os.path.expanduser("~"))
    return any(is_inside(path, folder) for folder in (*SCRATCH, home) if folder != "/")
