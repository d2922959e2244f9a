"""The pages of a context that a conversation has yet to get, on local storage.

A client calls several hooks for one start: one for each page, from the project's wiring and from the
machine's, at once or in any order. The first to come does the work, and the others only take a page.
"""

from __future__ import annotations

import os
import time

from relight.state import locks, stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.state.project import Project

FOLDER = "pages"
_ONE_START_SECONDS = 30


class Pages:
    """Of one conversation. Hold its lock, or the start's, to change them."""

    def __init__(self, project: Project, key: str) -> None:
        self._project, self._path = project, project.local(FOLDER, key + ".json")
        self._kept: dict[str, Any] = stored.load_or_none(self._path) or {
            "time": 0,
            "source": "",
            "callers": [],
            "pages": [],
        }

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

    def put(self, pages: list[str]) -> None:
        self._kept["pages"] = list(pages)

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
    return locks.hold(os.path.join(project.make_local(), f"{key}.start.lock"), seconds)
