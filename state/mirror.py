"""Local copies of a project's small files, so that reading one from a far mount costs a single stat.

Only a process that is about to end uses it, such as a hook, since it also remembers what folders held.
"""

from __future__ import annotations

import os
import time

from relight.state import far, files
from relight.state.project import local_base

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from relight.state.project import Project

    Answer = TypeVar("Answer")

_LARGEST = 1 << 20
_ANSWERS_HOLD = 10.0
_SLOW_SECONDS = 0.002


def use(project: Project, *, unasked: bool) -> None:
    """From now on, read this project through a mirror if its mount is far.

    `unasked`: the call comes with every turn or edit, so it is frugal even where the mount seems quick.
    9p is an exception, since gVisor shows a local disk that way.
    """
    if far.is_far(project.root):
        files.mirror = Mirror(project.root, project.local())
        is_surely_slow = unasked and far.mount_of(project.root)[1] != "9p"
        files.mirror.is_frugal = is_surely_slow or far.latency(project.root) > _SLOW_SECONDS


def left_by_earlier_calls(folder: str) -> Mirror | None:
    """This user's mirror of the project at or above the folder. It does not touch the mount."""
    while folder != "/":
        local = os.path.join(local_base(), files.digest(folder))
        if os.path.isdir(os.path.join(local, "mirror")):
            return Mirror(folder, local)
        folder = os.path.dirname(folder)
    return None


class Mirror:
    """`files` reads through it once it is set as `files.mirror`."""

    def __init__(self, root: str, local_folder: str) -> None:
        self.root = root
        self._root, self._folder = root + "/", os.path.join(local_folder, "mirror")
        self._listings: dict[str, list[str]] = {}
        self._answers: dict[str, tuple[float, Any]] = {}
        self._read: dict[str, tuple[bytes, bytes | None]] = {}
        #: Whether to do without what costs a round trip for each file of the project, such as `git status`.
        self.is_frugal = False

    def read(self, path: str, from_mount: Callable[[], bytes | None]) -> bytes | None:
        if self.is_missing(path):
            return None
        if not self._keeps(path):
            return self.ask_once(path, from_mount)
        try:
            info = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        # With a coarse clock, a second edit can leave a fresh file's times as they are.
        is_settled = abs(time.time_ns() - info.st_mtime_ns) > files.COARSEST_CLOCK_NS
        stamp = b"%d %d %d %d" % (info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
        kept_stamp, data = self._read.get(path) or self.last_seen(path)
        if data is None or kept_stamp != stamp:
            data = from_mount()
            self._keep(path, stamp if is_settled else b"", data)
            self._read[path] = stamp, data
        return data

    def ask_once(self, path: str, ask: Callable[[], Answer]) -> Answer:
        """For another life's heartbeat and lock, about which one call asks several times."""
        if not path.startswith((self._root + ".relight/heartbeats/", self._root + ".relight/lives/")):
            return ask()
        if path not in self._answers or time.monotonic() - self._answers[path][0] > _ANSWERS_HOLD:
            self._answers[path] = time.monotonic(), ask()
        answer: Answer = self._answers[path][1]
        return answer

    def last_seen(self, path: str) -> tuple[bytes, bytes | None]:
        """The stamp and the content of the local copy, without a look at the mount."""
        try:
            with open(os.path.join(self._folder, files.digest(path)), "rb", buffering=0) as file:
                head, _, data = file.readall().partition(b"\n")
        except OSError:
            return b"", None
        return (head[16:], data) if head[:16] == files.digest(data).encode() else (b"", None)

    def listing(self, folder: str, from_mount: Callable[[], list[str]]) -> list[str]:
        if not (folder + "/").startswith(self._root):
            return from_mount()
        if folder not in self._listings:
            self._listings[folder] = [] if self.is_missing(folder) else from_mount()
        return list(self._listings[folder])

    def is_missing(self, path: str) -> bool:
        """Whether a folder that was listed already shows that there is no such file, in any letter case."""
        folder, name = os.path.split(path)
        if folder in self._listings:
            return name.lower() not in map(str.lower, self._listings[folder])
        return folder.startswith(self._root) and self.is_missing(folder)

    def changed(self, path: str, data: bytes | None = None) -> None:
        """This process has written the file."""
        if self._keeps(path):
            self._keep(path, b"", data)
            self._read.pop(path, None)
        self._listings = {
            key: names for key, names in self._listings.items() if not path.startswith(key + "/")
        }

    def look_again(self) -> None:
        """Forget the listings, because another process has been at work."""
        self._listings.clear()

    def _keeps(self, path: str) -> bool:
        """Only relight's own documents: a user's file may hold secrets."""
        is_own = path.startswith(self._root + ".relight/") and path.endswith(".json")
        return is_own or path == self._root + "relight.toml"

    def _keep(self, path: str, stamp: bytes, data: bytes | None) -> None:
        copy = os.path.join(self._folder, files.digest(path))
        try:
            files.remove(copy)
            if data is not None and len(data) <= _LARGEST:
                os.makedirs(self._folder, 0o700, exist_ok=True)
                with open(copy, "xb") as file:  # A reader tells a torn copy by its digest.
                    file.write(files.digest(data).encode() + stamp + b"\n" + data)
        except OSError:
            pass
