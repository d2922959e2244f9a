"""Take back the caller's last change, or bring back an earlier version of a file."""

from __future__ import annotations

import os
from itertools import pairwise
from typing import Any

from relight.state import files
from relight.state.config import current_config
from relight.state.encoding import decode_text
from relight.state.errors import BadInput, RelightError
from relight.state.lines import common_runs, split_lines
from relight.state.notebook.document import Document, readable
from relight.state.notebook.edit import versions
from relight.state.notebook.edit.write import Done, NotebookEdit, read_edits
from relight.state.notebook.items import documents
from relight.state.project import Project


def undo(project: Project, author: str | None = None) -> Done:
    """Take back the author's last edit, and keep what others have written since."""
    with NotebookEdit(project, "undo", author) as change:
        edit = next((edit for edit in reversed(read_edits(project)) if edit["author"] == change.author), None)
        if edit is None:
            raise RelightError(f"{change.author} has made no change that can be undone")
        change.undoes = edit
        for name, (before, after) in edit["files"].items():
            _revert(change, project.path(name), before, after)
    return Done(f"Undid: {edit['what']}", "", [])


def restore(project: Project, name: str | None = None, version: str | None = None) -> Done:
    """Without a version: as it was before it was last emptied or overwritten, else before its last change."""
    document = _document(project, name)
    with NotebookEdit(project, f"restore {document.file}") as change:
        now = change.read_bytes(document.path) or b""
        history = versions.list_versions(project, document.path)
        earlier = [each for each in history if each.digest != files.digest(now)]
        added = ""
        if version:
            chosen = next((each for each in history if each.digest.startswith(version)), None)
        else:
            loss = versions.last_loss(history) if not document.problem else None
            chosen = loss[0] if loss and loss[0] in earlier else next(reversed(earlier), None)
            if loss and loss == versions.unmended_loss(history) and history[-1].digest == files.digest(now):
                added = _added_lines(loss[1].content(), now, document.path)
        if chosen is None:
            fix = f"`relight restore --list {document.file}` lists the versions that are kept"
            raise BadInput("has no such earlier version", file=document.file, fix=fix)
        change.write_bytes(document.path, chosen.content())
        if added:
            change.write(document.path, change.read(document.path).rstrip("\n") + "\n\n" + added)
    kept = ", and kept what was added since" if added else ""
    message = f"Restored {document.file} to version {chosen.digest[:8]}{kept}. `relight undo` reverts this."
    return Done(message, "", [])


def list_versions(project: Project, name: str | None = None) -> list[dict[str, Any]]:
    """Newest first."""
    document = _document(project, name)
    return [
        {
            "file": document.file,
            "version": each.digest[:8],
            "time": each.serial / 1e9,
            "bytes": len(each.content()),
        }
        for each in reversed(versions.list_versions(project, document.path))
    ]


def _document(project: Project, name: str | None) -> Document:
    every = documents(project, current_config(project)[0])
    if name is None:
        found = [document for document in every if document.lost]
    else:
        paths = (project.path(name), os.path.abspath(name))
        found = [
            each for each in every if each.path in paths or name in (each.kind, os.path.basename(each.path))
        ]
    if not found or (name is None and len(found) > 1):
        known = ", ".join(each.file for each in every if versions.list_versions(project, each.path))
        problem = f"{name!r} is not a file of the notebook" if name else "which file should be restored?"
        raise BadInput(problem, fix=f"name one of: {known}" if known else "no file has earlier versions yet")
    return found[0]


def _added_lines(before: bytes, after: bytes, path: str) -> str:
    """The lines that are new in `after`, each run of them under its section's heading."""
    old = set(split_lines(readable(before, path)[0]))
    added, heading = [], ""
    for line in split_lines(readable(after, path)[0]):
        if line.startswith("# "):
            continue
        if line in old and line.startswith("#"):
            heading = line
        elif line not in old and line.strip():
            added += ["\n", line] if line.startswith("#") else [heading and "\n" + heading, line]
            heading = ""
    return "".join(added).lstrip("\n")


def _revert(change: NotebookEdit, path: str, before: str | None, after: str | None) -> None:
    now = change.read_bytes(path)
    old = _content(change.project, path, before)
    if (None if now is None else files.digest(now)) == after:
        change.write_bytes(path, old)
        return
    new = _content(change.project, path, after)
    was, became, current = (split_lines(decode_text(data or b"", path)) for data in (old, new, now))
    where = {at + n: to + n for at, to, size in common_runs(became, current) for n in range(size)}
    runs = common_runs(became, was)
    for (left, old_left, size), (end, old_end, _) in reversed(list(pairwise(runs))):
        start, put_back = left + size, was[old_left + size : old_end]
        if any(number not in where and became[number].strip() for number in range(start, end)):
            raise RelightError(f"cannot undo: the same lines of {path} were changed since; edit it by hand")
        mine = [where[number] for number in range(start, end) if number in where]
        anchor = mine[0] if mine else max((where[n] + 1 for n in where if n < start), default=0)
        if not put_back and end > start and _is_shared(became[start:end], current, mine):
            mine = [number for number in mine if current[number].strip() and current[number][0] != "#"]
        for number in reversed(mine):
            del current[number]
        current[anchor:anchor] = put_back
    change.write(path, "".join(current))


def _is_shared(added: list[str], current: list[str], positions: list[int]) -> bool:
    """Whether a section that the change began has since received another writer's items."""
    following = current[positions[-1] + 1 : positions[-1] + 2] if positions else []
    return any(line.startswith("#") for line in added) and "".join(following).startswith("- ")


def _content(project: Project, path: str, digest: str | None) -> bytes | None:
    if digest is None:
        return None
    for version in versions.list_versions(project, path):
        if version.digest == digest:
            return version.content()
    raise RelightError(f"cannot undo: the earlier version of {path} is no longer kept")
