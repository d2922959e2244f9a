"""A sandbox whose project lies on a FUSE mount, served from the box's folder."""

import os

from support import need_programs, need_root, unavailable
from support.sandbox import Sandbox

POINT = "/srv/project"
_RCLONE = f"rclone mount /media {POINT} --config /dev/null --cache-dir /srv/cache --vfs-cache-mode"
DAEMONS = {
    "bindfs": f"bindfs -f /media {POINT}",
    "rclone": f"{_RCLONE} off",
    "rclone-cached": f"{_RCLONE} writes --vfs-write-back 50ms",
}


def mounting(kind, tracer=""):
    """Shell that mounts it, and leaves the daemon's PID in /srv/daemon."""
    return (
        f"{tracer} {DAEMONS[kind]} </dev/null >/dev/null 2>&1 & echo $! >/srv/daemon\n"
        f"timeout 30 sh -c 'until mountpoint -q {POINT}; do sleep 0.05; done'"
    )


def fuse_sandbox(box, kind, *, installed=False, tracer=""):
    need_root()
    need_programs(DAEMONS[kind].split()[0])
    if not os.access("/dev/fuse", os.W_OK):
        unavailable("needs /dev/fuse")
    setup = f"mount -t tmpfs tmpfs /srv; mkdir {POINT}\n{mounting(kind, tracer)}"
    life = Sandbox(box, mount="/media", setup=setup, installed=installed)
    life.mount = POINT
    if not installed:
        life.relight = ["sh", f"{POINT}/.relight/relight"]
    return life
