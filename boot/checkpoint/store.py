""".relight/conversations/: a file for each conversation and subagent, so that none overwrites another's."""

from __future__ import annotations

import os

from relight.state import files, stored
from relight.state.errors import FormatTooNew

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from relight.boot.checkpoint.shapes import Record
    from relight.state.project import Project

FOLDER = "conversations"
_VERSION = 2
_KEPT = 100  # of conversations, and as many again of subagents


def conversation_key(client: str, session: str, subagent: str = "") -> str:
    """The name of a conversation's file. Ids come from outside, so only their digests go into it."""
    key = f"{client}-{files.digest(session)}"
    return f"{key}+{files.digest(subagent)}" if subagent else key


def load(project: Project, key: str) -> Record | None:
    name = key + ".json"
    return read(project.local(FOLDER, name)) or read(project.state(FOLDER, name))


def read(path: str) -> Record | None:
    record: Record | None = stored.load_or_none(path, version=_VERSION)
    if record and "messages" not in record["checkpoint"]:
        from relight.boot.checkpoint.upgrade import from_first_format

        record["checkpoint"] = from_first_format(dict(record["checkpoint"]))
        record["cursor"]["understood"] = True
    return record


def save(project: Project, key: str, document: Record) -> None:
    name = key + ".json"
    try:
        project.make_state_dir()
        stored.save(project.state(FOLDER, name), document, version=_VERSION)
    except OSError:
        # With no record of what was delivered, every hook on a full mount would deliver it all again.
        project.make_local()
        stored.save(project.local(FOLDER, name), document, version=_VERSION)
        raise
    files.remove(project.local(FOLDER, name))


def newest_first(project: Project, client: str = "") -> Iterator[tuple[str, Record]]:
    """The key and document of each conversation, without subagents. Loads them only as they are asked for."""
    for name in _by_age(project, subagents=False):
        if name.startswith(client):
            try:
                document = read(project.state(FOLDER, name))
            except FormatTooNew:
                continue
            if document:
                yield name.removesuffix(".json"), document


def prune(project: Project) -> None:
    # Their ages cost a far mount a round trip each, so there they are pruned in batches.
    if len(files.list_folder(project.state(FOLDER))) <= _KEPT * (3 if files.mirror else 1):
        return
    for subagents in (False, True):
        for name in _by_age(project, subagents)[_KEPT:]:
            files.remove(project.state(FOLDER, name))
            files.remove(project.local(name.removesuffix(".json") + ".lock"))


def planted_link(project: Project) -> str | None:
    """A symbolic link where hooks write. With one, a confined agent could aim those writes anywhere."""
    written = (project.state_dir, project.local())
    if link := next(filter(os.path.islink, written), None):
        return link
    folders = list(filter(os.path.isdir, written))
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_symlink():
                    return entry.path
                if entry.is_dir() and entry.path != project.state("runtime"):
                    folders.append(entry.path)
    return None


def _by_age(project: Project, subagents: bool) -> list[str]:
    folder = project.state(FOLDER)
    dated = [
        (stamp[2], name)
        for name in files.list_folder(folder)
        if name.endswith(".json") and ("+" in name) == subagents
        if (stamp := files.stamp(os.path.join(folder, name)))
    ]
    return [name for _, name in sorted(dated, reverse=True)]
