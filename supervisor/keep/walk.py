"""Finding what changed outside the mount since the disk was born.

Nothing can set a file's ctime, and an image's files have an older one than PID 1. So no list of the
image is needed, and what was installed before relight first ran is found too.
"""

from __future__ import annotations

import os
import re
import stat
from collections import deque
from collections.abc import Callable
from functools import cached_property

from relight.state.project import Project
from relight.supervisor.host import mounts
from relight.supervisor.keep import credentials, debian
from relight.supervisor.keep.disk import Disk, device
from relight.supervisor.keep.places import BY_MKTEMP, DATA_SIGNS, Places, install_folders

#: So that a copied data set cannot make every look take minutes.
MOST_FILES = 400_000
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl")


class Walk:
    def __init__(
        self, project: Project, disk: Disk, named: list[str], watch: Callable[[str], None] | None = None
    ) -> None:
        """`named` are the kept paths, which are left out. `watch` hears of each folder before it is read."""
        self.places = Places()
        self.born = disk.mark["born"]
        #: Files and links.
        self.changed: dict[str, os.stat_result] = {}
        #: Changed folders, each with all the names in it.
        self.folders: dict[str, tuple[os.stat_result, list[str]]] = {}
        #: Folders that hold something of the image's.
        self.old: set[str] = set()
        self.databases: list[str] = []
        self.credentials: list[str] = []
        self.scratch: list[str] = []
        #: What is untouched, and tells one image from another.
        self.programs: dict[str, list[int]] = {}
        self.packages: list[str] = []
        self.has_system = device("/") in disk.devices
        self._devices, self._watch = disk.devices, watch
        self._left_out = {project.root, *named, *mounts.points()}
        roots = self.places.roots()
        self._queue = deque(roots.items())
        self._queued = set(roots)
        # Level by level, so that the watches, which are few, go to the folders near the top.
        while self._queue and not self.is_cut_short:
            folder, depth = self._queue.popleft()
            if device(folder) in self._devices and not any(mounts.is_inside(folder, path) for path in named):
                self._read(folder, depth)

    @property
    def is_cut_short(self) -> bool:
        return len(self.changed) > MOST_FILES

    def _read(self, folder: str, depth: int) -> None:
        if self._watch:
            self._watch(folder)
        try:
            info, names = os.stat(folder), sorted(os.listdir(folder))
        except OSError:
            return
        found = {name: seen for name in names if (seen := lstat(os.path.join(folder, name)))}
        if DATA_SIGNS.intersection(names):
            if any(seen.st_ctime > self.born for seen in found.values()):
                self.databases.append(folder)
            return
        if ".relight" in found and folder not in self.places.homes:
            return  # Another project, or this one seen through the image.
        if info.st_ctime > self.born:
            self.folders[folder] = info, names
        elif "bin" in found and "lib" in found:
            for path, levels in install_folders(folder).items():
                self._enqueue(path, levels)
        for name, seen in found.items():
            self._note(os.path.join(folder, name), name, seen, depth)

    def _note(self, path: str, name: str, info: os.stat_result, depth: int) -> None:
        is_folder, is_changed = stat.S_ISDIR(info.st_mode), info.st_ctime > self.born
        if not is_changed:
            self._note_untouched(path, name, info)
            if not (is_folder and depth):
                return
        if is_changed and path not in self._left_out and BY_MKTEMP.fullmatch(path):
            self.scratch.append(path)
        if path in self._left_out or self.places.is_ignored(path) or self._is_a_packages_state(path):
            return
        if credentials.is_named_so(self.places.short(path)):
            self.credentials += [path] if is_changed else []
        elif is_folder:
            self._enqueue(path, max(depth - 1, 0))
        elif stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
            self.changed[path] = info

    def _is_a_packages_state(self, path: str) -> bool:
        """Its scripts make that anew, and an old copy could tell them that their work is done."""
        return os.path.dirname(path) in ("/var/lib", "/usr/lib", "/usr/share") and path in self._state_folders

    @cached_property
    def _state_folders(self) -> set[str]:
        return debian.state_folders()

    def _note_untouched(self, path: str, name: str, info: os.stat_result) -> None:
        folder = os.path.dirname(path)
        if name.endswith(".dist-info"):
            self.packages.append(path)
        elif folder.endswith("/bin") and stat.S_ISREG(info.st_mode) and _INTERPRETER.fullmatch(name):
            self.programs[path] = [info.st_size, int(info.st_mtime)]
        while folder not in self.old:
            self.old.add(folder)
            folder = os.path.dirname(folder)

    def _enqueue(self, folder: str, depth: int) -> None:
        if folder not in self._queued:
            self._queued.add(folder)
            self._queue.append((folder, depth))


def lstat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None
