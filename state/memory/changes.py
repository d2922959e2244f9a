"""The log of changes to memory. A change is logged before it is made, so a killed one can be finished."""

from __future__ import annotations

import os
from typing import TypedDict

from relight.state import files, stored, times
from relight.state.errors import BadInput
from relight.state.project import Project

KEPT = 500
#: Path -> its content before and after; None where there is no such file.
Edits = dict[str, tuple[bytes | None, bytes | None]]


class MemoryEdit(TypedDict):
    number: int
    time: str
    what: str
    lines: list[str]
    undoes: int
    files: dict[str, list[str | None]]


def commit(project: Project, what: str, lines: list[str], edits: Edits, undoes: int = 0) -> int:
    """Log the edits, make them, and return the change's number. The caller holds the lock."""
    earlier = _numbers(project)
    change: MemoryEdit = {
        "number": max(earlier, default=0) + 1,
        "time": times.instant(),
        "what": what,
        "lines": lines,
        "undoes": undoes,
        # Latin-1 maps every byte to a character, so a file in any encoding comes back as it was.
        "files": {
            project.relative(path): [None if data is None else data.decode("latin-1") for data in pair]
            for path, pair in edits.items()
        },
    }
    files.make_folders(_folder(project))
    files.write_atomic(_pending_file(project), stored.encode(change))
    _finish(project, change)
    for number in earlier[: 1 - KEPT]:
        files.remove(_file(project, number))
    return change["number"]


def recover(project: Project) -> None:
    """Finish the change that a killed process left half made."""
    if change := stored.load_or_none(_pending_file(project)):
        _finish(project, change)


def apply(project: Project, edits: Edits) -> None:
    """Writes come before removals, so a file that moves is never missing from both places."""
    for path, (before, after) in sorted(edits.items(), key=lambda edit: edit[1][1] is None):
        if files.read_bytes(path) != before:
            continue  # Already made, or a person has edited the file since.
        if after is None:
            files.remove(path)
        else:
            files.make_folders(os.path.dirname(path), root=project.root)
            files.write_atomic(path, after)


def history(project: Project) -> list[MemoryEdit]:
    """Oldest first."""
    return [change for number in _numbers(project) if (change := stored.load_or_none(_file(project, number)))]


def to_undo(project: Project, number: int | None) -> MemoryEdit:
    """That change, or the latest that still stands."""
    logged = history(project)
    undone = {change["undoes"] for change in logged}
    for change in reversed(logged):
        wanted = not change["undoes"] if number is None else change["number"] == number
        if wanted and change["number"] not in undone:
            return change
    problem = "no change to memory is left to undo" if number is None else f"change {number} cannot be undone"
    raise BadInput(problem, fix="`relight sleep --log` lists the changes")


def edits_of(project: Project, change: MemoryEdit) -> Edits:
    def content(text: str | None) -> bytes | None:
        return None if text is None else text.encode("latin-1")

    return {project.path(path): (content(old), content(new)) for path, (old, new) in change["files"].items()}


def _finish(project: Project, change: MemoryEdit) -> None:
    apply(project, edits_of(project, change))
    os.replace(_pending_file(project), _file(project, change["number"]))


def _numbers(project: Project) -> list[int]:
    names = (name.removesuffix(".json") for name in files.list_folder(_folder(project)))
    return sorted(int(name) for name in names if name.isdecimal())


def _folder(project: Project) -> str:
    return project.state("memory", "changes")


def _file(project: Project, number: int) -> str:
    return os.path.join(_folder(project), f"{number}.json")


def _pending_file(project: Project) -> str:
    return os.path.join(_folder(project), "pending.json")
