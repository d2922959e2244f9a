"""The supervisor's hold on its project: the folder, the locks and the heartbeat, and noticing their loss."""

from __future__ import annotations

import os

from relight.state import far, files, locks
from relight.state.errors import RelightError, explain
from relight.state.plan import plan_file
from relight.supervisor.host import proc
from relight.supervisor.life import identity, lives, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.shapes import Life

_REMEMBERED_BEATS = 256  # more than a caching mount can be behind
_BEATS_PER_RARE_CHECK = 8


class Footing:
    """Keeps the folder open, to follow it through a rename and to tell it from another at its path."""

    def __init__(self, project: Project, life: Life, mount_lock: int | None) -> None:
        self.project, self.life = project, life
        self._root = os.open(project.root, os.O_RDONLY)
        self._folder = identity.folder_of(project)
        #: The folder was deleted, and a backup of it has taken its place. Upkeep resets it.
        self.was_restored = False
        #: No process of the sandbox has started or ended for a while. The loop sets it.
        self.is_idle = False
        self._lock_path = records.local_file(project, life, "supervisor.lock")
        self._local_lock: int | None = None
        self.mount_lock = mount_lock
        self._beats: list[int] = []
        self._shown: object = None
        self._beats_written = 0

    @property
    def is_check_due(self) -> bool:
        """Whether this beat also looks for lost files and clones. Idle or far, most only write."""
        is_rare = self.is_idle or far.is_far(self.project.root)
        return not is_rare or self._beats_written % _BEATS_PER_RARE_CHECK == 0

    def lock_locally(self, wait: float) -> bool:
        """False if another supervisor holds the lock."""
        records.make_local_folder(self.project, self.life)
        lock = locks.hold(self._lock_path, wait)
        if lock is None:
            return False
        if self._local_lock is not None:
            os.close(self._local_lock)
        self._local_lock = lock
        return True

    def has_local_folder(self) -> bool:
        return os.path.exists(self._lock_path)

    def rebuild_local_folder(self) -> None:
        self.lock_locally(0)
        if self.has_mount():
            lives.settle(self.project, self.life)

    def show_life(self) -> None:
        """Put this life on the mount, with the lock that other namespaces can test."""
        lives.publish(self.project, self.life)
        self._shown = self._life_stamp()
        path = records.life_file(self.project, self.life["number"], "alive.lock")
        if self.mount_lock is not None:
            if _is_open_as(self.mount_lock, path):
                return
            os.close(self.mount_lock)
            self.mount_lock = None
        try:
            self.mount_lock = locks.hold(path, 0.2)
        except OSError:
            pass  # A mount without locks: the heartbeat alone speaks for this life.

    def is_shown(self) -> bool:
        """False once the life's file on the mount has been deleted, damaged or replaced."""
        return self._shown == self._life_stamp()

    def has_mount(self) -> bool:
        """False when the project's path leads elsewhere, so nothing is written under a vanished mount."""
        try:
            folder = identity.folder_of(self.project)
            if folder == self._folder:
                return True
            if self.new_address() or not identity.is_among(self.life, lives.recent(self.project)):
                return False
            # It has been mounted again, or restored from a backup.
            root = os.open(self.project.root, os.O_RDONLY)
            self.was_restored = self.was_deleted()
            os.close(self._root)
            self._root, self._folder = root, folder
            self._beats = []
            lives.settle(self.project, self.life)
            self.show_life()
        except (OSError, RelightError):
            return False
        return True

    def has_plan(self) -> bool:
        return os.path.exists(plan_file(self.project))

    def was_deleted(self) -> bool:
        try:
            return os.fstat(self._root).st_nlink == 0
        except OSError:
            return False

    def new_address(self) -> str | None:
        """Where the project is now, if it was renamed."""
        path = proc.open_file(os.getpid(), self._root)
        return path if path and path != self.project.root and _is_open_as(self._root, path) else None

    def out_of_reach(self) -> str:
        return f"{self.project.root} is out of reach (the mount is gone)"

    def beat(self) -> str | None:
        """Write the heartbeat, and return what is wrong with the mount, if anything."""
        trouble = self.out_of_reach()
        if self.has_mount():
            try:
                self._beat_on_mount()
            except FileNotFoundError:
                trouble = ""
            except OSError as error:
                self._beats = []  # It may have been written all the same.
                trouble = f"cannot write the heartbeat: {explain(error)}"
            else:
                if not far.is_far(self.project.root):
                    return None
                trouble = ""  # Callers in this life read the local copy, which costs no round trip.
        try:
            records.write_beat(records.local_file(self.project, self.life, "heartbeat"), trouble)
        except OSError:
            pass
        return trouble or None

    def _life_stamp(self) -> object:
        return files.stamp(records.life_file(self.project, self.life["number"], "life.json"))

    def _beat_on_mount(self) -> None:
        if self._shown is None:
            self.show_life()  # The mount was full or read-only when this supervisor began.
        is_checked = self._beats and self.is_check_due
        self._beats_written += 1
        found = proc.read(records.beat_file(self.project, self.life["number"])) if is_checked else b""
        # A clone of a snapshot matches in every other way. Only a heartbeat that is not ours gives it away.
        if found.rstrip().endswith(b"}") and hash(found) not in self._beats:
            lives.renumber(self.project, self.life, "a clone of this sandbox is alive on the mount")
            self.show_life()
        written = records.write_beat(records.beat_file(self.project, self.life["number"]), "")
        self._beats = [*self._beats[-_REMEMBERED_BEATS:], hash(written)]


def _is_open_as(fd: int, path: str) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(fd))
    except OSError:
        return False
