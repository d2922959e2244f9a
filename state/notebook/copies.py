"""Copies of the facts, journal entries and daily logs, which are a file each, so that none vanishes unseen.

A small list says which files there were. Their contents are in a second document, read only on a change.
"""

from __future__ import annotations

import os

from relight.state import files, stored
from relight.state.errors import BadInput
from relight.state.layout import ARCHIVE, MemoryFolders, dated_logs
from relight.state.notebook.document import FOLDER, LOG_MARK, Document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from relight.state.project import Project

_LARGEST = 1 << 20


def look(project: Project, places: MemoryFolders, *, remember: bool = True) -> list[Document]:
    """A document without items for each folder that has lost files. Never fails."""
    try:
        known = _known(project)
        listed = {folder: set(files.list_folder(project.path(folder))) for folder in _folders(known["files"])}
        edits = {} if files.is_frugal() or not remember else _changes(project, places, known)
        known["gone"] = {
            name: words for name, words in known["gone"].items() if not files.exists(project.path(name))
        }
        gone = {
            name for name in known["files"] if os.path.basename(name) not in listed[os.path.dirname(name)]
        }
        moved = {name for name in gone if files.exists(_in_archive(project, name))}
        edits |= {project.path(name): None for name in moved}
        if lost := sorted(gone - moved):
            edits |= {project.path(name): None for name in known["gone"] if known["told"]}
            known["gone"] |= {name: known["files"].pop(name)[1] for name in lost}
            known["told"] = False
        if remember and project.keeps_caches and (edits or lost):
            _apply(project, known, edits)
    except (BadInput, OSError):
        return []
    documents = {name: Document(project, FOLDER, project.path(name)) for name in _folders(known["gone"])}
    for name, words in known["gone"].items():
        document = documents[os.path.dirname(name)]
        document.vanished.append(["", name, words])
        document.lost |= bool(words) and not known["told"]
    return list(documents.values())


def record(project: Project, edits: Mapping[str, bytes | None]) -> None:
    """What relight itself has written, or is about to remove. Never fails."""
    try:
        if edits:
            _apply(project, _known(project), edits)
    except (BadInput, OSError):
        pass


def mark_told(project: Project) -> None:
    try:
        stored.save(_list_file(project), _known(project) | {"told": True})
    except (BadInput, OSError):
        pass


def contents(project: Project) -> dict[str, bytes]:
    # Latin-1 maps every byte to a character, so a file in any encoding comes back as it was.
    kept = stored.load_or_none(_contents_file(project)) or {}
    return {name: text.encode("latin-1") for name, text in kept.items()}


def _changes(project: Project, places: MemoryFolders, known: dict[str, Any]) -> dict[str, bytes | None]:
    """The files that someone else has added or edited."""
    daily = places.daily
    paths = [
        f"{folder}/{name}"
        for folder in (places.facts, places.journal)
        for name in files.markdown_names(folder)
    ]
    changes = {}
    for path in [*paths, *(f"{daily}/{name}" for name in dated_logs(daily))]:
        stamp = _stamp(path)
        if stamp and stamp[0] <= _LARGEST and stamp != known["files"].get(project.relative(path), [[]])[0]:
            changes[path] = files.read_bytes(path) if os.path.isfile(path) else None
    return {path: data for path, data in changes.items() if data is not None}


def _apply(project: Project, known: dict[str, Any], edits: Mapping[str, bytes | None]) -> None:
    project.make_state_dir()
    kept = contents(project) if edits else {}
    for path, data in edits.items():
        name = project.relative(path)
        for table in (known["files"], known["gone"], kept):
            table.pop(name, None)
        if data is not None:
            known["files"][name], kept[name] = [_stamp(path), _opening(data)], data
    if edits:
        stored.save(_contents_file(project), {name: data.decode("latin-1") for name, data in kept.items()})
    stored.save(_list_file(project), known)


def _opening(data: bytes) -> str:
    """What a file is about: its summary or first line. "" for a log that only repeats the notebook."""
    from relight.state.redact import redact

    text = data.decode("utf-8-sig", "replace").replace("\r", "")
    head, _, body = text.partition("\n---\n") if text.startswith("---\n") else ("", "", text)
    lines = [head.partition("\nsummary: ")[2].partition("\n")[0], *body.split("\n")]
    told = (line.strip('-*" ') for line in lines if LOG_MARK not in line and not line.startswith("#"))
    return redact(next(filter(None, told), ""))[:100]


def _stamp(path: str) -> list[int]:
    return list((files.stamp(path) or ())[1:3])


def _folders(names: Mapping[str, object]) -> list[str]:
    return sorted({os.path.dirname(name) for name in names})


def _in_archive(project: Project, name: str) -> str:
    """Where a teammate's `sleep` or `forget` has put it."""
    folder, base = os.path.split(project.path(name))
    return os.path.join(folder, ARCHIVE, base)


def _known(project: Project) -> dict[str, Any]:
    return stored.load_or_none(_list_file(project)) or {"files": {}, "gone": {}, "told": False}


def _list_file(project: Project) -> str:
    return project.state("notebook", "folders.json")


def _contents_file(project: Project) -> str:
    return project.state("history", "folders.json")
