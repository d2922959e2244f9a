"""A journal entry's file. One file each, named by its content, so no two writers or branches ever meet."""

from __future__ import annotations

import json
import os

from relight.state import files, frontmatter, times
from relight.state.cache import Problem, read_folder
from relight.state.errors import BadInput
from relight.state.layout import MemoryFolders
from relight.state.notebook import copies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from relight.state.config import Config
    from relight.state.journal.shapes import JournalEntry
    from relight.state.project import Project

KINDS = ("note", "decision", "finding", "claim", "done", "question", "warning")
MAX_SUMMARY, MAX_BODY, MAX_NAME = 500, 20_000, 100
_SIGNED = ("time", "author", "kind", "summary", "topic", "supersedes", "follows")
_RESTORE = "restore it from git, and correct it with `relight journal add --supersedes ID`"


def add(
    project: Project,
    config: Config,
    summary: str,
    *,
    author: str,
    kind: str = "note",
    body: str = "",
    topic: str = "",
    supersedes: Iterable[str] = (),
) -> JournalEntry:
    if kind.lower() not in KINDS:
        raise BadInput(f"a journal entry cannot be of kind {kind!r}", fix="use one of: " + ", ".join(KINDS))
    places = MemoryFolders(project, config)
    earlier = read_entries(project, places)[0]
    ids = {entry["id"] for entry in earlier}
    superseded = sorted(set(supersedes))
    for missing in set(superseded) - ids:
        raise BadInput(f"the journal has no entry {missing!r}", fix="`relight journal --all` shows the ids")
    entry: JournalEntry = {
        "id": "",
        "file": "",
        "time": times.instant(),
        "author": _field("author", " ".join(author.split()), MAX_NAME),
        "kind": kind.lower(),
        "summary": _field("summary", " ".join(summary.split()), MAX_SUMMARY),
        "body": _field("body", "\n".join(line.rstrip() for line in body.splitlines()).strip(), MAX_BODY),
        "topic": _field("topic", " ".join(topic.lower().split()), MAX_NAME),
        "supersedes": superseded,
        # Naming the latest entries orders the journal without a clock, and shows when one is deleted.
        "follows": sorted(ids - {followed for entry in earlier for followed in entry["follows"]}),
        "superseded_by": [],
        "conflicts": [],
    }
    if not entry["summary"] or not entry["author"]:
        raise BadInput("a journal entry needs a summary and an author", fix="say in one line what happened")
    entry["id"] = _signature(entry)
    path = os.path.join(places.journal, f"{entry['time'].replace(':', '')}-{entry['id']}.md")
    entry["file"] = project.relative(path)
    files.make_folders(places.journal, root=project.root)
    data = frontmatter.render(_signed_values(entry), entry["body"]).encode()
    files.write_atomic(path, data)
    copies.record(project, {path: data})
    return entry


def read_entries(project: Project, places: MemoryFolders) -> tuple[list[JournalEntry], list[Problem]]:
    """The entries that are as they were written, and a message for each that is not."""
    return read_folder(project, places.journal, parse, "journal")


def id_in_name(name: str) -> str:
    return name[:-3].rpartition("-")[2]


def parse(path: str, shown_as: str) -> JournalEntry:
    document = frontmatter.HeadedFile(path, shown_as, _SIGNED)
    entry: JournalEntry = {
        "id": id_in_name(os.path.basename(path)),
        "file": shown_as,
        "time": document.text("time"),
        "author": document.text("author"),
        "kind": document.text("kind"),
        "summary": document.text("summary"),
        "body": document.body,
        "topic": document.text("topic"),
        "supersedes": document.words("supersedes"),
        "follows": document.words("follows"),
        "superseded_by": [],
        "conflicts": [],
    }
    if entry["id"] != _signature(entry) or document.other_lines:
        raise BadInput("was edited or damaged after it was written", file=shown_as, fix=_RESTORE)
    return entry


def _field(name: str, text: str, limit: int) -> str:
    from relight.state.redact import redact

    if len(text) > limit:
        raise BadInput(f"the {name} has {len(text):,} characters; the limit is {limit:,}", fix="shorten it")
    return redact(frontmatter.storable(text))


def _signed_values(entry: JournalEntry) -> dict[str, object]:
    values: dict[str, object] = dict(entry)
    return {key: values[key] for key in _SIGNED}


def _signature(entry: JournalEntry) -> str:
    return "j" + files.digest(json.dumps([_signed_values(entry), entry["body"]]))[:10]
