"""Set a project's notebook up: take over the files that it has, and create the others."""

from __future__ import annotations

import json
import os

from relight.state import files
from relight.state.config import MAX_BYTES, load_config
from relight.state.config.parse import parse_config
from relight.state.encoding import SavedText, decode_text
from relight.state.layout import path_of
from relight.state.locks import Writing
from relight.state.notebook.edit import handover, notes
from relight.state.notebook.items import documents
from relight.state.project import Project

_FOLDERS = "notebook . docs doc notes tasks memory memory-bank .claude .agent .agents .ai .planning"
# Without case, separators or ".md"; the likeliest first.
_NAMES = {
    "state": "currentstate projectstate state status projectstatus currentstatus activecontext progress"
    " claudeprogress todo todos tasks nextsteps",
    "handover": "handover handoff sessionhandover sessionhandoff agenthandoff handovers handoffs",
    "notes": "fieldnotes lessons lessonslearned learnings gotchas pitfalls",
    "memory": "memory projectmemory",
}
_HEADINGS = "Objectives,Pending,Blocked,Completed,Decisions,Constraints,Dependencies,Modified files"
_TEMPLATES = {
    "state": "# Current state\n" + "".join(f"\n## {heading}\n" for heading in _HEADINGS.split(",")),
    "handover": handover.TITLE + "\n",
    "notes": notes.TITLE + "\n",
}


def set_up(project: Project) -> list[str]:
    """Make the notebook's missing files. It overwrites nothing, and returns lines on what it did."""
    with Writing(project, "plan"):
        lines = _configure(project)
    config = load_config(project)
    created = set()
    for kind, template in _TEMPLATES.items():
        path = path_of(project, config, kind)
        if not os.path.lexists(path):
            created.add(path)
            files.make_folders(os.path.dirname(path), root=project.root)
            files.write_atomic(path, template.encode())
            lines.append(f"Created {project.relative(path)}")
    for document in documents(project, config):  # This also keeps a first copy of each, for `restore`.
        if document.problem:
            lines.append(f"Skipped {document.file}: {document.problem}")
        elif document.modified and document.path not in created:
            lines.append(f"Using {document.file} ({document.kind})")
    return lines


def _configure(project: Project) -> list[str]:
    path = project.config_file
    data = files.read_bytes(path, MAX_BYTES)
    text = decode_text(data or b"", path)
    config = parse_config(text, path)
    if data is None:
        name = os.path.basename(project.root).encode(errors="replace").decode()
        text = f"[project]\nname = {_toml(name if name.isprintable() and name.strip() else 'project')}\n"
    # Whoever wrote a [notebook] table has chosen the files.
    if config["notebook"] == parse_config("", path)["notebook"] and "[notebook]" not in text.lower():
        standard = {kind: path_of(project, config, kind) for kind in _NAMES}
        if found := _discover(project, {kind: at for kind, at in standard.items() if os.path.exists(at)}):
            settings = "".join(f"{key} = {_toml(value)}\n" for key, value in found.items())
            text += ("" if text.endswith("\n") else "\n") + f"\n[notebook]\n{settings}"
            parse_config(text, path)
    changed = SavedText(data or b"", path).rewritten(text)
    if changed != data:
        files.write_atomic(path, changed)
    return ["Created relight.toml"] if data is None else []


def _discover(project: Project, standard: dict[str, str]) -> dict[str, str | list[str]]:
    """The [notebook] keys for the files of other names, or in other places, that the project keeps."""
    present = [
        ("".join(filter(str.isalpha, name[:-3].lower())), os.path.normpath(f"{folder}/{name}"))
        for folder in _FOLDERS.split()
        if os.access(project.path(folder), os.R_OK)
        for name in sorted(files.list_folder(project.path(folder)))
        if name.lower().endswith(".md") and os.path.isfile(project.path(folder, name))
    ]
    taken = {os.path.realpath(path) for path in standard.values()}
    found: dict[str, str | list[str]] = {}
    also = []
    for kind, names in _NAMES.items():
        for relative in (
            relative for wanted in names.split() for name, relative in present if name == wanted
        ):
            real = os.path.realpath(project.path(relative))
            if real in taken or not relative.isprintable():
                continue
            taken.add(real)
            if kind in standard or kind in found:
                also.append(relative)
            else:
                found[kind] = relative
    return found | ({"also": also} if also else {})


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
