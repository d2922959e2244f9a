"""Telling a far mount, where each operation is a round trip, from a local disk."""

from __future__ import annotations

import os
import time

_FAR = ("fuse", "nfs", "9p", "cifs", "smb", "ceph", "lustre", "afs")
_ON_A_LOCAL_DISK = ("fuseblk", "fuse.fuse-overlayfs")
#: Seconds for which a new supervisor leaves a far mount to the hook that compiles the first context.
QUIET_START = 12.0
_known: dict[str, bool] = {}


def points() -> dict[str, str]:
    """Every mount point, with the kind of file system that is on top there. It touches none of them."""
    try:
        with open("/proc/self/mountinfo", "rb", buffering=0) as file:
            lines = file.readall().splitlines()
    except OSError:
        return {}
    found = {}
    for line in lines:
        point = line.split(None, 5)[4]
        if b"\\" in point:
            point = point.decode("unicode_escape").encode("latin-1")
        found[os.fsdecode(point)] = line.partition(b" - ")[2].split()[0].decode()
    return found


def mount_of(real_path: str) -> tuple[str, str]:
    """The mount point and the kind of file system; ("/", "") where that cannot be told."""
    above = (each for each in points().items() if f"{real_path}/".startswith(each[0].rstrip("/") + "/"))
    return max(above, key=lambda each: len(each[0]), default=("/", ""))


def is_far(real_path: str) -> bool:
    if real_path not in _known:
        kind = mount_of(real_path)[1]
        _known[real_path] = kind.startswith(_FAR) and kind not in _ON_A_LOCAL_DISK
    return _known[real_path]


def latency(folder: str) -> float:
    """The seconds of one round trip: a look for a name that no cache can know."""
    path, began = os.path.join(folder, os.urandom(8).hex()), time.monotonic()
    os.access(path, os.F_OK)
    return time.monotonic() - began
