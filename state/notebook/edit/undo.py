"""Take back the caller's last change, or bring back an earlier version of a file."""

from __future__ import annotations

import os
from itertools import pairwise
from typing import Any

from relight.state import files
from relight.state.config import current_config
from relight.state.encoding import decode_text
from relight.state.errors import BadInput, RelightError
from relight.state.layout import MemoryFolders, sources
from relight.state.lines import common_runs, split_lines
from relight.state.notebook import copies
from relight.state.notebook.document import FOLDER, Document, Item, readable
from relight.state.notebook.edit.put_back import put_back
from relight.state.notebook.edit.versions import History, Version
from relight.state.notebook.edit.write import Done, NotebookEdit
from relight.state.notebook.items import documents
from relight.state.notebook.read.losses import is_statement, missing
from relight.state.notebook.read.reader import read_items
from relight.state.project import Project
from relight.state.text import clip

_NAMED = 10


def undo(project: Project, author: str | None = None) -> Done:
    """Take back the author's last edit, and keep what others have written since."""
    with NotebookEdit(project, "undo", author) as change:
        edit = next(
            (edit for edit in reversed(change.earlier_edits) if edit["author"] == change.author), None
        )
        if edit is None:
            raise RelightError(f"{change.author} has made no change that can be undone")
        change.undoes = edit
        for kind, path in sources(project, change.config):
            if project.relative(path) in edit["files"]:
                change.load(kind, path)  # What it has lost meanwhile is not this change's doing.
        for name, (before, after) in edit["files"].items():
            _revert(change, project.path(name), before, after)
    return change.done(f"Undid: {edit['what']}")


def restore(project: Project, name: str | None = None, version: str | None = None) -> Done:
    """Add back what the file lost last. Only a `version`, or a damaged file, makes it replace anything."""
    with NotebookEdit(project, "restore") as change:
        every = [change.load(kind, path) for kind, path in sources(project, change.config)]
        folders = copies.look(project, MemoryFolders(project, change.config))
        document = _chosen(project, every + folders, name)
        change.what = f"restore {document.file}"
        if document.kind == FOLDER:
            message = _bring_back_files(change, document)
        elif version or document.problem or document.torn_line:
            message = _replace(change, document, version)
        elif restored := _add_back(change, document):
            listed = "".join(f"\n  {clip(item.text, 100)}" for item in restored[:_NAMED])
            more = f"\n  and {len(restored) - _NAMED} more" if len(restored) > _NAMED else ""
            message = f"Restored to {document.file}, and kept what was added since:{listed}{more}"
        else:
            hint = f"`relight restore --list {document.file}` lists its earlier versions."
            return change.done(f"Nothing is missing from the latest loss in {document.file}, if any. {hint}")
    return change.done(f"{message}\n`relight undo` reverts this.")


def _bring_back_files(change: NotebookEdit, folder: Document) -> str:
    kept = copies.contents(change.project)
    names = [name for _, name, _ in folder.vanished if name in kept]
    for name in names:
        if change.read_bytes(change.project.path(name)) is None:
            change.write_bytes(change.project.path(name), kept[name])
    return f"Restored {len(names)} file{'s' * (len(names) != 1)} to {folder.file}."


def _add_back(change: NotebookEdit, document: Document) -> list[Item]:
    path, restored = document.path, []
    for version, ids in _last_loss(change.history(path), document):
        has_statements = change.has_written(path) or any(map(is_statement, document.items))
        earlier, torn_line = readable(version.content(), path)
        text, items = put_back(earlier, change.read(path), document.kind, document.file, ids)
        if items and not has_statements and not torn_line:
            change.write_bytes(path, version.content())  # With its title, encoding and line ends.
        elif items:
            change.write(path, text)
        restored += items
    return restored


def _last_loss(history: History, document: Document) -> list[tuple[Version, set[str] | None]]:
    """The versions that hold it, each with the ids to take from it, or None for all that are missing."""
    named: dict[str, set[str]] = {}
    for digest, item_id, _ in reversed(document.vanished):
        named.setdefault(digest, set()).add(item_id)
    if named:
        return [(version, ids) for digest, ids in named.items() if (version := history.find(digest))]
    # The loss was too slight to be named, or its record has gone with the cache.
    for newer, older in pairwise(reversed(history.versions)):
        if newer.origin != "own":
            before, after = (_items_of(each, document) for each in (older, newer))
            if gone := missing(before, after):
                return [(older, {item.id for item in gone})]
    return []


def _items_of(version: Version, document: Document) -> list[Item]:
    try:
        return read_items(readable(version.content(), document.path)[0], document.kind, document.file)
    except BadInput:  # It is binary.
        return []


def _replace(change: NotebookEdit, document: Document, wanted: str | None) -> str:
    path, history = document.path, change.history(document.path)
    now = change.read_bytes(path) or b""
    whole = (each for each in reversed(history.versions) if _is_whole(each, path))
    chosen = history.find(wanted) if wanted else next(whole, None)
    if chosen is None:
        fix = f"`relight restore --list {document.file}` lists the versions that are kept"
        raise BadInput("has no such earlier version", file=document.file, fix=fix)
    change.write_bytes(path, chosen.content())
    if document.torn_line and not wanted:  # What was written since, all but the torn line.
        since = "".join(line for line in split_lines(readable(now, path)[0]) if "\ufffd" not in line)
        text, added = put_back(since, change.read(path), document.kind, document.file)
        if added:
            change.write(path, text)
    return f"Restored {document.file} to version {chosen.digest[:8]}."


def _is_whole(version: Version, path: str) -> bool:
    try:
        return not readable(version.content(), path)[1]
    except BadInput:
        return False


def list_versions(project: Project, name: str | None = None) -> list[dict[str, Any]]:
    """Newest first."""
    document = _chosen(project, documents(project, current_config(project)[0]), name)
    return [
        {
            "file": document.file,
            "version": each.digest[:8],
            "time": each.serial / 1e9,
            "bytes": len(each.content()),
        }
        for each in reversed(History(project, document.path).versions)
    ]


def _chosen(project: Project, every: list[Document], name: str | None) -> Document:
    if name is None:
        found = [each for each in every if each.lost] or [each for each in every if each.vanished]
    else:
        paths = (project.path(name), os.path.abspath(name))
        found = [
            each for each in every if each.path in paths or name in (each.kind, os.path.basename(each.path))
        ]
    if not found or (name is None and len(found) > 1):
        known = ", ".join(each.file for each in every if History(project, each.path).versions)
        known = ", ".join(filter(None, [known, *(each.file for each in every if each.kind == FOLDER)]))
        problem = f"{name!r} is not a file of the notebook" if name else "which file should be restored?"
        raise BadInput(problem, fix=f"name one of: {known}" if known else "no file has earlier versions yet")
    return found[0]


def _revert(change: NotebookEdit, path: str, before: str | None, after: str | None) -> None:
    now = change.read_bytes(path)
    old = _content(change, path, before)
    if (None if now is None else files.digest(now)) == after:
        change.write_bytes(path, old)
        return
    new = _content(change, path, after)
    was, became, current = (split_lines(decode_text(data or b"", path)) for data in (old, new, now))
    where = {at + n: to + n for at, to, size in common_runs(became, current) for n in range(size)}
    runs = common_runs(became, was)
    for (left, old_left, size), (end, old_end, _) in reversed(list(pairwise(runs))):
        start, removed = left + size, was[old_left + size : old_end]
        if any(number not in where and became[number].strip() for number in range(start, end)):
            raise RelightError(f"cannot undo: the same lines of {path} were changed since; edit it by hand")
        mine = [where[number] for number in range(start, end) if number in where]
        anchor = mine[0] if mine else max((where[n] + 1 for n in where if n < start), default=0)
        if not removed and end > start and _is_shared(became[start:end], current, mine):
            mine = [number for number in mine if current[number].strip() and current[number][0] != "#"]
        for number in reversed(mine):
            del current[number]
        current[anchor:anchor] = removed
    change.write(path, "".join(current))


def _is_shared(added: list[str], current: list[str], positions: list[int]) -> bool:
    """Whether a section that the change began has since received another writer's items."""
    following = current[positions[-1] + 1 : positions[-1] + 2] if positions else []
    return any(line.startswith("#") for line in added) and "".join(following).startswith("- ")


def _content(change: NotebookEdit, path: str, digest: str | None) -> bytes | None:
    if digest is None:
        return None
    if version := change.history(path).find(digest):
        return version.content()
    raise RelightError(f"cannot undo: the earlier version of {path} is no longer kept")
