"""Earlier contents of the notebook's files, as gzip files under .relight/. Needs no lock."""

from __future__ import annotations

import gzip
import os
import time
import zlib
from itertools import pairwise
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


def list_versions(project: Project, path: str) -> list[Version]:
    """Oldest first."""
    folder = _folder(project, path)
    found = []
    for name in files.list_folder(folder):
        parts = name.removesuffix(".gz").split("-")
        if len(parts) == 3 and parts[0].isdecimal():
            found.append(Version(int(parts[0]), parts[1], parts[2], os.path.join(folder, name)))
    return sorted(found)


def keep(project: Project, path: str, data: bytes, origin: str) -> None:
    known, digest = list_versions(project, path), files.digest(data)
    if known and known[-1].digest == digest:
        return
    project.make_state_dir()
    folder = _folder(project, path)
    os.makedirs(folder, exist_ok=True)
    serial = max(time.time_ns(), known[-1].serial + 1 if known else 0)
    files.write_atomic(os.path.join(folder, f"{serial}-{digest}-{origin}.gz"), gzip.compress(data, 1))
    total = 0
    for count, version in enumerate(reversed(known), 2):
        total += (files.stamp(version.stored_at) or (0, 0))[1]
        if count > KEEP_COUNT or (total > KEEP_BYTES and count > _ALWAYS_KEPT):
            files.remove(version.stored_at)


def last_loss(history: list[Version]) -> tuple[Version, Version] | None:
    """The versions before and after the file was last emptied or overwritten, other than by relight."""
    for newer, older in pairwise(reversed(history)):
        if newer.origin != "own" and _mostly_gone(older.content(), newer.content()):
            return older, newer
    return None


def unmended_loss(history: list[Version]) -> tuple[Version, Version] | None:
    """As `last_loss`, if only relight's commands have written since, and none brought the words back."""
    seen = max((n for n, version in enumerate(history) if version.origin != "own"), default=0)
    loss = last_loss(history[max(seen - 1, 0) : seen + 1])
    return loss if loss and _mostly_gone(loss[0].content(), history[-1].content()) else None


def _mostly_gone(before: bytes, after: bytes) -> bool:
    # Words, not lines: ticking every box, or new line ends, loses nothing.
    had, has = (set(data.replace(b"\0", b"").split()) for data in (before, after))
    return bool(had) and len(had & has) < 0.3 * len(had)


def _folder(project: Project, path: str) -> str:
    return project.state("history", "1", files.digest(project.relative(path)))
