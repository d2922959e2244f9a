"""Writing kept files back to their places, and removing the image's files that the agent had removed."""

from __future__ import annotations

import os
import shutil
import stat
from typing import TYPE_CHECKING

from relight.state import files
from relight.state.errors import RelightError
from relight.state.project import Project
from relight.supervisor.host import mounts
from relight.supervisor.keep import credentials, store
from relight.supervisor.keep.disk import Disk, device
from relight.supervisor.keep.places import Places
from relight.supervisor.keep.walk import lstat

if TYPE_CHECKING:
    from relight.supervisor.keep.shapes import Entry, StoreIndex


class Misplaced(RelightError):
    """A path no longer leads to where it did."""


class Unpacker:
    def __init__(self, project: Project, disk: Disk, index: StoreIndex, wiped: set[int | None]) -> None:
        """Only the devices in `wiped` are written to."""
        self._project, self._disk, self._wiped = project, disk, wiped
        self._folders, self._saved_since = index["contents"]["folders"], index["born"]
        self._places = Places()
        self._ready: set[str] = set()
        self._is_root = os.geteuid() == 0
        self.reader = store.PackReader(project)

    def is_newer_here(self, path: str, entry: Entry) -> bool:
        """Whether this life, or a later build of the image, has put another file there."""
        info = lstat(path)
        if info is None or not stat.S_ISREG(info.st_mode) or _is_same(info, entry):
            return False
        is_of_image = info.st_ctime <= self._disk.mark["born"]
        if is_of_image:
            return info.st_mtime > max(self._saved_since, entry[4] / 1e9)
        return self._disk.is_agents(info)

    def write(self, path: str, entry: Entry) -> None:
        mode, user, group, _, mtime, content = entry
        if os.path.normpath(path) != path or not os.path.isabs(path):
            raise Misplaced(f"{path} is no plain path")
        self._make_folder(path if content is None else os.path.dirname(path))
        info = lstat(path)
        if content is None or (info and _is_same(info, entry)):
            return
        # What is there stays whole until its successor is.
        scratch = f"{path}.relight-part" if info else path
        if info:
            files.remove(scratch)
        try:
            if isinstance(content, str):
                os.symlink(content, scratch)
            else:
                with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    self.reader.unpack(content, file)
                    if (
                        info
                        and stat.S_ISREG(info.st_mode)
                        and credentials.goes_by_line(self._places.short(path))
                    ):
                        # The image's own tokens, which the kept copy was stripped of.
                        file.write(credentials.split_lines(files.read_bytes(path) or b"")[1])
            self._own(scratch, mode, user, group)
            os.utime(scratch, ns=(mtime, mtime), follow_symlinks=False)
        except (OSError, store.DamagedBlob):
            files.remove(scratch)
            raise
        if info:
            if stat.S_ISDIR(info.st_mode):
                self._remove(path, info)
            os.replace(scratch, path)

    def remove_what_was_removed(self, *, under_etc: bool) -> None:
        """A changed folder was stored with all its names, so any other name in it is one that was removed."""
        mark = self._disk.mark
        for folder, (*_, names) in self._folders.items():
            if names is None or mounts.is_inside(folder, "/etc") != under_etc or not self._is_ours(folder):
                continue
            for name in set(files.list_folder(folder)).difference(names):
                path = os.path.join(folder, name)
                info = lstat(path)
                if info is None or self._places.is_ignored(path):
                    continue
                is_of_image = info.st_ctime <= mark["born"] and info.st_mtime < self._saved_since
                # Such as nginx's default site, which the restored package has just set up again.
                is_of_a_script = under_etc and info.st_ctime >= mark["restored_from"]
                if (is_of_image or is_of_a_script) and os.access(folder, os.W_OK):
                    self._remove(path, info)

    def _is_ours(self, folder: str) -> bool:
        return device(folder) in self._wiped and os.path.realpath(folder) == folder

    def _make_folder(self, folder: str) -> None:
        if folder in self._ready:
            return
        info = lstat(folder)
        if folder != "/" and (info is None or not stat.S_ISDIR(info.st_mode)):
            self._make_folder(os.path.dirname(folder))
            if info:
                raise Misplaced(f"{folder} is no longer a folder")
            os.mkdir(folder, 0o755)
            mode, user, group, _ = self._folders.get(folder, (0o755, 0, 0, None))
            self._own(folder, mode if self._is_root else mode | 0o700, user, group)
        if not self._is_ours(folder) or mounts.is_inside(folder, self._project.root):
            raise Misplaced(f"{folder} now leads somewhere else")
        self._ready.add(folder)

    def _own(self, path: str, mode: int, user: int, group: int) -> None:
        if self._is_root:
            os.lchown(path, user, group)
        if not stat.S_ISLNK(mode):
            os.chmod(path, stat.S_IMODE(mode))

    def _remove(self, path: str, info: os.stat_result) -> None:
        if any(mounts.is_inside(point, path) for point in (*mounts.points(), self._project.root)):
            return
        if stat.S_ISDIR(info.st_mode):
            self._ready.clear()
            shutil.rmtree(path, ignore_errors=True)
        else:
            files.remove(path)


def _is_same(info: os.stat_result, entry: Entry) -> bool:
    return (info.st_mode, info.st_size, info.st_mtime_ns) == (entry[0], entry[3], entry[4])
