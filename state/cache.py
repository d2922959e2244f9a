"""Results of parsing, kept on the mount so that even the first call of a new life needs no parser."""

from __future__ import annotations

import os
import time

import relight
from relight.state import files, stored
from relight.state.code_version import CODE_VERSION
from relight.state.errors import BadInput, cause_and_fix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from relight.state.project import Project

_YEAR_2001_NS = 10**18
_LARGEST_COMPARED = 1 << 20


class Problem(str):
    """Why a file was skipped. It reads as FILE:LINE: the cause; its fix."""

    file = cause = fix = ""

    @classmethod
    def of(cls, file: str, cause: str, fix: str) -> Problem:
        problem = cls(f"{cause}; {fix}" if fix else cause)
        problem.file, problem.cause, problem.fix = file, cause, fix
        return problem


class Cache:
    """One document under .relight/. It holds while its key, and the code that made it, stay the same.

    Nothing here fails: the mount may be full or read-only, and a later release's cache is left as it is.
    """

    def __init__(self, project: Project, *name: str, remember: bool = True) -> None:
        self._project, self._path = project, project.state(*name)
        self.remember = remember and project.keeps_caches
        #: What was put last, under whichever key and by whichever release.
        self.last: dict[str, Any] = {}
        try:
            self.last = stored.load_or_none(self._path) or {}
        except (BadInput, OSError):
            self.remember = False

    def get(self, key: str) -> dict[str, Any]:
        """What was put under this key, or an empty dict."""
        return self.last if self.last.get("key") == _versioned(key) else {}

    def put(self, key: str, fields: dict[str, Any]) -> dict[str, Any]:
        self.last = {"key": _versioned(key), **fields}
        if self.remember:
            try:
                self._project.make_state_dir()
                stored.save(self._path, self.last)
            except OSError:
                pass
        return self.last


def settled_stamp(path: str) -> str:
    """Changes when the file does; "" while it is so fresh that a second edit could keep its time."""
    stamp = files.stamp(path)
    if stamp is None or abs(time.time_ns() - stamp[2]) < files.COARSEST_CLOCK_NS:
        return ""
    return f"{stamp[1]} {stamp[2]} {stamp[3]}"


def read_folder(
    project: Project, folder: str, parse: Callable[[str, str], Any], cache_name: str = ""
) -> tuple[list[Any], list[Problem]]:
    """`parse(path, relative path)` of each Markdown file, and a message for each that is damaged."""
    names = files.markdown_names(folder)
    if not names:
        return [], []
    cache = Cache(project, "memory", f"{cache_name}.cache.json") if cache_name else None
    key = project.relative(folder)
    known = cache.get(key).get("files", {}) if cache else {}
    folder_changed = (files.stamp(folder) or (0, 0, 0))[2]
    # A stat of each file would cost a hook a round trip. An edit in place waits for the next command.
    is_hook = project.gives_up_at and files.is_frugal()
    if is_hook and cache and known.keys() == set(names) and cache.last.get("folder") == folder_changed:
        return [known[name][1] for name in names], []
    parsed, problems, kept = [], [], {}
    for name in names:
        path = os.path.join(folder, name)
        stamp = settled_stamp(path) if cache else ""
        old_stamp, value, old_digest = known.get(name) or ("", None, "")
        digest = old_digest
        try:
            if not stamp or stamp != old_stamp:
                digest = _digest_with_time(path) if cache else ""
                if not digest or digest != old_digest:
                    value = parse(path, project.relative(path))
        except (BadInput, OSError) as error:
            if os.path.lexists(path):
                problems.append(problem_of(project, path, error))
            continue
        parsed.append(value)
        kept[name] = [stamp, value, digest]
    # An object store gives its folders one fixed time, long past, which tells nothing.
    fields = {"files": kept, "folder": folder_changed if folder_changed > _YEAR_2001_NS else None}
    if (
        cache
        and any(cache.get(key).get(name) != fields[name] for name in fields)
        and os.path.isdir(project.state_dir)
    ):
        cache.put(key, fields)
    return parsed, problems


def problem_of(project: Project, path: str, error: Exception) -> Problem:
    cause, fix = cause_and_fix(error)
    return Problem.of(project.relative(path), project.relative(cause), fix)


def drop_cache(project: Project, cache_name: str) -> None:
    path = project.state("memory", f"{cache_name}.cache.json")
    files.remove(path)
    files.remove(project.local("mirror", files.digest(path)))


def _digest_with_time(path: str) -> str:
    """Stands in for the stamp of a file that is too fresh to have one; "" for a large file."""
    stamp = files.stamp(path)
    if stamp is None or stamp[1] > _LARGEST_COMPARED:
        return ""
    return f"{stamp[2]} {files.digest(files.read_bytes(path) or b'')}"


def _versioned(key: str) -> str:
    return f"{relight.__version__} {CODE_VERSION} {key}"
