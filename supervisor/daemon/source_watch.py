"""`watch`: which services' files have changed. A thread of its own, and only where a service asks for it."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Iterator

from relight.state import files
from relight.state.project import STATE_NAME, Project
from relight.supervisor.host import mounts

_POLL_SECONDS = 1.0
_SKIPPED = (STATE_NAME, ".git", "__pycache__", "node_modules", ".venv")
_GLOB_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Glob:
    """`**` spans folders, and a folder's name stands for all that is in it."""

    def __init__(self, project: Project, pattern: str) -> None:
        path = project.path(pattern)
        fixed = project.root if mounts.is_inside(path, project.root) else ""
        rest = path.removeprefix(fixed)
        self.base = fixed + re.split(r"/[^/]*[*?\[]", rest)[0]
        pieces = re.findall(r"\*\*/|\*\*|\[!?[\w.-]+\]|.", rest, re.DOTALL)
        translated = "".join(_translate(piece) for piece in pieces)
        self._regex = re.compile(re.escape(fixed) + translated + "(?:/.*)?", re.DOTALL)
        self._skipped = {name for name in _SKIPPED if name not in pattern}

    def matches(self, path: str) -> bool:
        below = path.removeprefix(self.base).split("/")
        return self._regex.fullmatch(path) is not None and self._skipped.isdisjoint(below)

    def stamps(self) -> dict[str, object]:
        paths = [self.base] if os.path.isfile(self.base) else []
        for folder, subfolders, names in os.walk(self.base):
            subfolders[:] = [name for name in subfolders if name not in self._skipped]
            paths += [os.path.join(folder, name) for name in names]
        return {path: files.stamp(path) for path in paths if self.matches(path)}


class Watcher:
    def __init__(self, project: Project, globs: dict[str, list[str]], wake: Callable[[], None]) -> None:
        self.globs, self._wake = globs, wake
        self._globs = [(name, Glob(project, pattern)) for name in globs for pattern in globs[name]]
        self._changes: dict[str, str] = {}
        self._stopped = threading.Event()
        self._stamps: list[dict[str, object]] = []
        threading.Thread(target=self._watch, daemon=True).start()

    def changes(self) -> Iterator[tuple[str, str]]:
        """Each service once, with one of the files that changed."""
        while self._changes:
            yield self._changes.popitem()

    def stop(self) -> None:
        self._stopped.set()

    def _watch(self) -> None:
        self._stamps = [glob.stamps() for _, glob in self._globs]  # Here, as a large tree takes its time.
        try:
            self._follow_events()
        except (ImportError, OSError, RuntimeError):
            pass  # Another Python than watchfiles was built for, or no inotify watches left.
        while not self._stopped.wait(_POLL_SECONDS):
            self._compare()

    def _follow_events(self) -> None:
        folders = {_existing_folder(glob.base) for _, glob in self._globs}
        if not all(mounts.has_events(folder) for folder in folders):
            return
        from watchfiles import watch

        is_first = True
        for batch in watch(
            *folders,
            watch_filter=lambda _, path: any(glob.matches(path) for _, glob in self._globs),
            stop_event=self._stopped,
            step=100,
            rust_timeout=int(_POLL_SECONDS * 1000),
            yield_on_timeout=True,
        ):
            # The first round catches what changed while the watches were being set up.
            if batch or is_first:
                self._compare()
            is_first = False

    def _compare(self) -> None:
        for index, (name, glob) in enumerate(self._globs):
            before, self._stamps[index] = self._stamps[index], glob.stamps()
            changed = before.items() ^ self._stamps[index].items()
            if changed:
                self._changes[name] = min(path for path, _ in changed)
                self._wake()


def _translate(piece: str) -> str:
    if len(piece) > 2 and piece[0] == "[":
        try:
            return re.compile(piece.replace("[!", "[^")).pattern
        except re.error:
            return re.escape(piece)
    return _GLOB_PARTS.get(piece) or re.escape(piece)


def _existing_folder(path: str) -> str:
    while not os.path.isdir(path):
        path = os.path.dirname(path) or "/"
    return path
