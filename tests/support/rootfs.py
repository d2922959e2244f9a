"""A minimal Debian with systemd and Python, built once into .cache/, for systemd-nspawn and QEMU."""

import shutil
import subprocess

from filelock import FileLock

from relight.state.files import digest
from support import REPO, need_programs, need_root

SUITE = "bookworm"
PACKAGES = ("systemd", "systemd-sysv", "dbus", "libpam-systemd", "python3", "procps")


def debian_rootfs():
    """The folder of the root file system. Tests share it: mount an overlay on it, or share it read-only."""
    need_root()
    cache = REPO / ".cache"
    cache.mkdir(exist_ok=True)
    root = cache / f"rootfs-{SUITE}-{digest(' '.join(PACKAGES))}"
    with FileLock(cache / "rootfs.lock"):
        if not root.exists():
            need_programs("mmdebstrap")
            # Built beside its place, so that an interrupted build is never taken for a whole one.
            partial = root.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            build = [
                "mmdebstrap",
                "--quiet",
                "--variant=apt",
                f"--include={','.join(PACKAGES)}",
                SUITE,
                partial,
            ]
            subprocess.run(build, check=True, stdin=subprocess.DEVNULL, timeout=900)
            partial.rename(root)
    return root
