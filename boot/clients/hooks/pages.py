"""What a conversation has yet to get of its context, on local storage: pages, and lessons beyond them.

A client calls several hooks for one start: one for each page, from the project's wiring and from the
machine's, at once or in any order. The first to come does the work, and the others only take a page.
"""

from __future__ import annotations

import os
import time

from relight.state import files, locks, stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.state.project import Project

_FOLDER = "pages"
_KEPT_FILES = 400
_ONE_START_SECONDS = 30


class Pages:
    """Of one conversation. Hold its lock, or the start's, to change them."""

    def __init__(self, project: Project, key: str) -> None:
        self._path = project.local(_FOLDER, key + ".json")
        self._kept: dict[str, Any] = {"time": 0, "source": "", "callers": [], "pages": [], "lessons": []}
        self._kept |= stored.load_or_none(self._path) or {}

    def were_late(self) -> bool:
        """Whether there were several pages, and only the first one's hook came for the last start."""
        return len(self._kept["pages"]) > 1 and {page for _, page in self._kept["callers"]} == {1}

    def is_same_start(self, source: str, caller: list[Any]) -> bool:
        """A start has no id, but no hook is called twice for one. `caller`: machine-wide?, and page."""
        is_recent = 0 <= time.time() - self._kept["time"] < _ONE_START_SECONDS
        return bool(is_recent and source == self._kept["source"] and caller not in self._kept["callers"])

    def begin(self, source: str, caller: list[Any]) -> None:
        self._kept |= {"time": time.time(), "source": source, "callers": [caller]}
        self._save()

    def join(self, caller: list[Any]) -> None:
        self._kept["callers"].append(caller)
        self._save()

    def put(self, pages: list[str], lessons: list[list[str]]) -> None:
        self._kept |= {"pages": list(pages), "lessons": lessons}

    @property
    def lessons(self) -> list[list[str]]:
        lessons: list[list[str]] = self._kept["lessons"]
        return lessons

    def take(self, number: int) -> str:
        """The page of this number; for 1, the first that is left. Any hook takes an only page."""
        pages = self._kept["pages"]
        left = (n for n, page in enumerate(pages) if page and (number in (1, n + 1) or len(pages) == 1))
        text = ""
        if (index := next(left, None)) is not None:
            text, pages[index] = pages[index], ""
        self._save()
        return text

    def any_left(self) -> bool:
        return any(self._kept["pages"])

    def _save(self) -> None:
        try:
            stored.save(self._path, self._kept)
        except OSError:
            pass  # Then each hook of a start compiles the context, and gives its own page.


def hold_start(project: Project, key: str, seconds: float) -> int | None:
    folder = os.path.join(project.make_local(), _FOLDER)
    os.makedirs(folder, exist_ok=True)
    _prune(folder)
    return locks.hold(os.path.join(folder, key + ".lock"), seconds)


def _prune(folder: str) -> None:
    """On a computer that is not restarted, local storage lasts."""
    paths = [os.path.join(folder, name) for name in os.listdir(folder)]
    if len(paths) > _KEPT_FILES:
        for path in sorted(paths, key=lambda path: (files.stamp(path) or (0, 0, 0))[2])[: _KEPT_FILES // 2]:
            files.remove(path)
