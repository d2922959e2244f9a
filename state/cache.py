"""Read a folder of small files, parsing only those that changed since the last time."""

from __future__ import annotations

import os
import time

import relight
from relight.state import files, stored
from relight.state.errors import BadInput, FormatTooNew, explain
from relight.state.layout import markdown_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from relight.state.project import Project

_COARSEST_CLOCK_NS = 2 * 10**9


def settled_stamp(path: str) -> str:
    """Changes when the file does; "" while it is so fresh that a second edit could keep its time."""
    stamp = files.stamp(path)
    if stamp is None or abs(time.time_ns() - stamp[2]) < _COARSEST_CLOCK_NS:
        return ""
    return f"{stamp[1]} {stamp[2]} {stamp[3]}"


def read_folder(
    project: Project, folder: str, parse: Callable[[str, str], Any], cache_name: str = ""
) -> tuple[list[Any], list[str]]:
    """`parse(path, relative path)` of each Markdown file, and a message for each that is damaged."""
    names = markdown_names(folder)
    if not names:
        return [], []
    # On the mount, because the first boot of a new life must be quick too.
    cache = _cache_file(project, cache_name) if cache_name else ""
    key = f"{relight.__version__} {project.relative(folder)}"
    known = _load(cache, key)
    parsed, problems, settled = [], [], {}
    for name in names:
        path = os.path.join(folder, name)
        stamp = settled_stamp(path) if cache else ""
        try:
            value = (
                known[name][1]
                if name in known and known[name][0] == stamp
                else parse(path, project.relative(path))
            )
        except (BadInput, OSError) as error:
            if os.path.lexists(path):
                problems.append(problem_line(project, error))
            continue
        parsed.append(value)
        if stamp:
            settled[name] = [stamp, value]
    may_write = cache and project.keeps_caches and known is not _TOO_NEW
    if may_write and settled != known and os.path.isdir(project.state_dir):
        try:
            stored.save(cache, {"key": key, "files": settled})
        except OSError:
            pass  # Only a cache; the mount may be full or read-only.
    return parsed, problems


def problem_line(project: Project, error: Exception) -> str:
    """FILE:LINE: the problem; its fix."""
    return project.relative(explain(error)).replace("\n  fix:", ";")


def drop_cache(project: Project, cache_name: str) -> None:
    files.remove(_cache_file(project, cache_name))


_TOO_NEW: dict[str, Any] = {}


def _load(cache: str, key: str) -> dict[str, Any]:
    try:
        document = stored.load_or_none(cache) if cache else None
    except FormatTooNew:
        return _TOO_NEW
    known: dict[str, Any] = document["files"] if document and document["key"] == key else {}
    return known


def _cache_file(project: Project, name: str) -> str:
    return project.state("memory", f"{name}.cache.json")
