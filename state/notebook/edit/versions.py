"""Earlier contents of the notebook's files, as gzip files under .relight/. Needs no lock."""

from __future__ import annotations

import gzip
import time
import zlib
from typing import NamedTuple

from relight.state import files
from relight.state.errors import Damaged
from relight.state.project import Project

KEEP_COUNT = 120
KEEP_BYTES = 16 << 20
_ALWAYS_KEPT = 5


class Version(NamedTuple):
    serial: int  # nanoseconds, but never less than the one before: clocks jump across restarts
    digest: str
    origin: str  # "own": relight wrote it; "seen": relight found it so
    stored_at: str

    def content(self) -> bytes:
        try:
            return gzip.decompress(files.read_bytes(self.stored_at) or b"?")
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise Damaged("is damaged", file=self.stored_at, fix="pick another version") from None


class History:
    """The versions of one file. Its folder is listed once, which costs a far mount several round trips."""

    def __init__(self, project: Project, path: str) -> None:
        self._project = project
        self._folder = project.state("history", "1", files.digest(project.relative(path)))
        #: Oldest first.
        self.versions: list[Version] = []
        for name in files.list_folder(self._folder):
            parts = name.removesuffix(".gz").split("-")
            if len(parts) == 3 and parts[0].isdecimal():
                self.versions.append(Version(int(parts[0]), parts[1], parts[2], f"{self._folder}/{name}"))
        self.versions.sort()

    def find(self, digest: str) -> Version | None:
        return next((each for each in self.versions if each.digest.startswith(digest)), None)

    def keep(self, data: bytes, origin: str) -> None:
        known, digest = self.versions, files.digest(data)
        if known and known[-1].digest == digest:
            return
        if not known:
            self._project.make_state_dir()
            files.make_folders(self._folder)
        serial = max(time.time_ns(), known[-1].serial + 1 if known else 0)
        version = Version(serial, digest, origin, f"{self._folder}/{serial}-{digest}-{origin}.gz")
        packed = gzip.compress(data, 1)
        files.write_atomic(version.stored_at, packed)
        # Each size is a round trip, and small versions cannot add up to the limit.
        may_be_large = len(packed) * KEEP_COUNT > KEEP_BYTES // 4
        total = 0
        for count, old in enumerate(known[::-1], 2):
            total += (files.stamp(old.stored_at) or (0, 0))[1] if may_be_large else 0
            if count > KEEP_COUNT or (total > KEEP_BYTES and count > _ALWAYS_KEPT):
                files.remove(old.stored_at)
                known.remove(old)
        known.append(version)
