"""The sandbox's own disk, which a restart wipes: whether there is one, and since when."""

from __future__ import annotations

import os
import time

from relight.state import files, stored
from relight.state.project import local_base
from relight.supervisor.host import mounts, proc
from relight.supervisor.life import lives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.keep.shapes import Mark
    from relight.supervisor.shapes import Restart

MARK_PREFIX = ".relight-disk-"
_OF_EVERY_IMAGE = ("/bin/sh", "/usr/bin/env", "/etc/os-release")
_SLACK = 5.0


def is_wiped_by_restart(project: Project) -> bool:
    """False where the system and the home folder share the project's disk, and so survive if it does."""
    kept = device(project.root)
    return any(device(folder) not in (kept, None) for folder in ("/", *homes()))


def homes() -> list[str]:
    """$HOME, or the user's own in place of the scratch one of a drill."""
    home = os.path.realpath(os.path.expanduser("~"))
    if home.startswith(local_base() + "/"):
        import pwd

        home = next((user.pw_dir for user in pwd.getpwall() if user.pw_uid == os.geteuid()), "/")
    return [] if home == "/" else [home]


def device(path: str) -> int | None:
    try:
        return os.stat(path).st_dev
    except OSError:
        return None


def usage() -> list[tuple[int, int]]:
    """The free blocks and inodes, which change with nearly every write."""
    found = [os.statvfs(folder) for folder in ("/", "/tmp", *homes()) if os.path.isdir(folder)]
    return [(info.f_bfree, info.f_ffree) for info in found]


def would_lose(project: Project, path: str) -> bool:
    """Whether a restart takes this path unless it is kept. What came with the image comes back with it."""
    try:
        info = os.stat(path)
    except OSError:
        return False
    if not is_wiped_by_restart(project):
        return info.st_ctime > _birth() and mounts.dies_with_sandbox(path, project.root)
    disk = Disk(project)
    is_of_image = os.path.isdir(path) and path.count("/") == 1
    return (
        device(os.path.dirname(path)) in disk.devices
        and os.lstat(path).st_ctime > disk.mark["born"]
        and not is_of_image
    )


class Disk:
    """The file systems of the system, the home folder and /tmp, less the project's; each bears a mark."""

    def __init__(self, project: Project) -> None:
        self._project = project
        name, kept = f"{MARK_PREFIX}{os.geteuid()}-{files.digest(project.root)}", device(project.root)
        self.devices = {device(folder) for folder in ("/", *homes(), "/tmp")} - {kept, None}
        self.mark_files: dict[int | None, str] = {}
        for folder in ("/var/tmp", *homes(), "/tmp"):
            # In a folder of its own, or each write would look like a change and ask for another look.
            own = os.path.join(folder, name)
            if device(folder) in self.devices and os.access(folder, os.W_OK) and not _is_anothers(own):
                self.mark_files.setdefault(device(folder), os.path.join(own, "mark.json"))
        #: As they were found, by device.
        self.marks = {number: _read_mark(path) for number, path in self.mark_files.items()}
        self.mark: Mark = next(iter(self.marks.values()), None) or {
            "born": _birth(),
            "written": 0.0,
            "restored_from": 0.0,
            "matched": 0.0,
            "store": "",
            "generation": 0,
            "linked": [],
        }

    def has_survived(self, restart: Restart | None) -> bool:
        """As in a drill. What differs from the last look was then changed by the agent, and is not lost."""
        if not (restart and self.marks and all(self.marks.values())):
            return False
        previous = lives.load(self._project, restart["previous"])
        return previous is not None and self.mark["born"] < previous["started"]

    def write_mark(self) -> None:
        for path in self.mark_files.values():
            self.mark["written"] = time.time()
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            stored.save(path, self.mark)

    def is_agents(self, info: os.stat_result) -> bool:
        """Whether a file changed on this disk before the restore began, which makes it the newer one."""
        return self.mark["born"] < info.st_ctime < self.mark["restored_from"]


def _is_anothers(path: str) -> bool:
    """Anyone can take a name in /var/tmp, and root in a user namespace has the name of the real root."""
    try:
        return os.lstat(path).st_uid != os.geteuid()
    except OSError:
        return False


def _read_mark(path: str) -> Mark | None:
    try:
        info = os.lstat(path)
        mark: Mark | None = stored.load_or_none(path) if info.st_uid == os.geteuid() else None
    except OSError:
        return None
    # One that was unpacked with an image is no proof that a disk survived.
    return mark if mark and abs(info.st_ctime - mark["written"]) < _SLACK else None


def _birth() -> float:
    """When PID 1 started: an image is unpacked before that, and the agent works after it."""
    init = proc.look(1)
    started = time.time() - (proc.age(init) if init else time.monotonic())
    # Where the image is unpacked lazily, its oldest file tells better.
    unpacked = min((os.stat(path).st_ctime for path in _OF_EVERY_IMAGE if os.path.exists(path)), default=0.0)
    return time.time() if unpacked > started else started
