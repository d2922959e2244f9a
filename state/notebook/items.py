"""Look at the notebook: list its items, find one by its id or its words, and show it in full."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from relight.state import files
from relight.state.config import current_config
from relight.state.errors import BadInput
from relight.state.layout import sources
from relight.state.notebook.document import MAX_BYTES, UNFINISHED, Document, Item, readable
from relight.state.notebook.load import load
from relight.state.project import Project
from relight.state.redact import redact
from relight.state.text import clip

if TYPE_CHECKING:
    from relight.state.config import Config

_NOT_STATEMENTS = ("title", "columns", "code", "comment")
_SECTION_STARTS = ("heading", "label")


def documents(project: Project, config: Config, *kinds: str, remember: bool = True) -> list[Document]:
    """The files of these kinds, or all."""
    return [
        load(project, kind, path, remember=remember)
        for kind, path in sources(project, config)
        if not kinds or kind in kinds
    ]


def list_items(project: Project) -> list[dict[str, Any]]:
    """The items of the state and handover files, and the unfinished ones of the notes and the memory."""
    config, _ = current_config(project, remember=False)
    return [
        {
            "id": item.id,
            "text": item.text,
            "status": item.status,
            "file": document.file,
            "line": item.line,
            "section": next((up.text for up in document.ancestors(item) if up.shape in _SECTION_STARTS), ""),
        }
        for document in documents(project, config, "state", "handover", "notes", "memory")
        for index, item in enumerate(document.items)
        if _is_statement(document, index)
        and (document.kind in ("state", "handover") or item.status in UNFINISHED)
    ]


def problems(project: Project) -> list[str]:
    """Why `list_items` may be incomplete."""
    config, broken = current_config(project, remember=False)
    every = documents(project, config)
    skipped = [f"{each.file} was skipped: {each.problem}" for each in every if each.problem]
    skipped += [f"{each.file}:{each.torn_line} has a damaged character" for each in every if each.torn_line]
    return [broken, *skipped] if broken else skipped


def find(
    among: list[Document], wanted: str, preferred: tuple[str, ...] = UNFINISHED
) -> tuple[Document, Item]:
    """The one item with this id or these words. Among several, one of a `preferred` status wins."""
    words = " ".join(wanted.casefold().split())
    statements = [
        (document, item)
        for document in among
        for index, item in enumerate(document.items)
        if _is_statement(document, index)
    ]
    found = [pair for pair in statements if pair[1].id == words.strip("[]")]
    found = found or [pair for pair in statements if words and words in pair[1].text.casefold()]
    found = [pair for pair in found if pair[1].status in preferred] or found
    found = [pair for pair in found if pair[1].text.casefold() == words] or found
    if not found:
        raise BadInput(f"no item has the id or the words {wanted!r}", fix="`relight state show` lists them")
    if len(found) > 1:
        choices = "".join(f"\n  {item.id}  {clip(item.text, 80)}" for _, item in found[:8])
        raise BadInput(f"{len(found)} items match {wanted!r}:{choices}", fix="name one by its id")
    return found[0]


def passages(project: Project, config: Config, wanted: str) -> list[str]:
    """As written: the file of this name, or each item with this id or number and all that stands under it."""
    every = documents(project, config)
    name = wanted.strip("[]# ").lower()
    for document in every:
        if document.path in (project.path(wanted), os.path.abspath(wanted)):
            return [redact(_content(document).rstrip("\n"))]
    return [
        _passage(document, index)
        for document in every
        for index, item in enumerate(document.items)
        if name in (item.id, str(item.number)) and name != "none"
    ]


def _is_statement(document: Document, index: int) -> bool:
    item = document.items[index]
    if item.shape in _SECTION_STARTS:
        return item.status != "info"
    return item.shape not in _NOT_STATEMENTS


def _passage(document: Document, index: int) -> str:
    item = document.items[index]
    lines = _content(document).split("\n")[item.line - 1 : document.family(index)[-1].end]
    trail = [clip(up.text, 60) for up in reversed(document.ancestors(item))]
    status = [] if item.status == "info" else [f"({item.status})"]
    place = " ".join([" > ".join([f"{document.file}:{item.line}", *trail]), *status])
    return redact("\n".join([place, *lines]).rstrip())


def _content(document: Document) -> str:
    return readable(files.read_bytes(document.path, MAX_BYTES) or b"", document.path)[0]
