"""The files that recall searches."""

from __future__ import annotations

import os

from relight.state import files, layout, prompts
from relight.state.files import markdown_names
from relight.state.layout import ARCHIVE, MemoryFolders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from relight.state.config import Config
    from relight.state.project import Project

MAX_CONVERSATION_BYTES = 512 << 20
_MAX_BYTES = 8 << 20
_NOT_DOCUMENTS = ("node_modules", "__pycache__", "site-packages")


class Source:
    """A file, and the form that it is read in: "fact", "candidate", "conversation", "log" and so on."""

    def __init__(self, project: Project, form: str, path: str) -> None:
        self.form, self.path, self.file = form, path, project.relative(path)
        self.key = f"{form} {self.file}"
        #: Whether lines added at its end can be indexed without the rest.
        self.grows = form == "conversation"

    def read(self) -> bytes:
        return files.read_bytes(self.path, MAX_CONVERSATION_BYTES if self.grows else _MAX_BYTES) or b""


def list_sources(project: Project, config: Config) -> list[Source]:
    places = MemoryFolders(project, config)
    daily = places.daily
    forms = {path: kind for kind, path in layout.sources(project, config) if os.path.exists(path)}
    for form, folder in (
        ("fact", places.facts),
        ("candidate", places.candidates),
        ("journal", places.journal),
        ("log", daily),
        ("log", os.path.join(daily, ARCHIVE)),
        ("episode", places.episodes),
        ("handover", layout.handover_archive(project, config)),
    ):
        for name in markdown_names(folder):
            forms.setdefault(f"{folder}/{name}", form)
    for name in sorted(files.list_folder(places.ingested)):
        if name.endswith(".jsonl"):
            forms[os.path.join(places.ingested, name)] = "conversation"
    forms.update(dict.fromkeys(prompts.paths(project), "conversation"))
    for folder in config["memory"]["folders"]:
        for path in _documents(project.path(os.path.expanduser(folder)), places.retired):
            forms.setdefault(path, "document")
    return [Source(project, form, path) for path, form in forms.items()]


def _documents(top: str, retired: str) -> Iterator[str]:
    if os.path.isfile(top):
        yield top
    for folder, below, names in os.walk(top):
        below[:] = sorted(
            name
            for name in below
            if name[0] != "." and name not in _NOT_DOCUMENTS and os.path.join(folder, name) != retired
        )
        for name in sorted(names):
            if name[0] != "." and name.lower().endswith((".md", ".markdown", ".mdx")):
                yield os.path.join(folder, name)
