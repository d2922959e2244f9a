"""A notebook file as a list of items. The parse is cached on the mount, so most calls need no parser."""

from __future__ import annotations

import os
import time

import relight
from relight.state import files, stored
from relight.state.errors import BadInput, explain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.state.project import Project

MAX_BYTES = 8 << 20
_READING = 16  # Raised when the reader changes, so that cached parses are made anew.
MAX_VERIFIED_BYTES = 64 << 20
LOG_MARK = "[notebook]"  # begins the daily log's lines on changes to the notebook
_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])
_LOSS_TOLD_FOR = 3 * 86400  # After that it was surely meant.
STATUSES = ("open", "blocked", "waiting", "done", "cancelled", "failed", "superseded")
UNFINISHED = ("open", "blocked", "waiting")
WITHDRAWN = ("cancelled", "superseded")


class Item:
    """One heading, list item, paragraph, table row or code block. Not a dataclass: too slow to import."""

    __slots__ = (  # noqa: RUF023 (this is the order of a stored row)
        "id",
        "status",  # open | blocked | waiting | done | cancelled | failed | superseded | info
        "touched",  # when it was last seen to change
        "line",  # its first line, from 1
        "end",  # its own last line, without its children
        "shape",  # title | heading | label | item | paragraph | columns | row | code | comment
        "parent",  # index of the heading, label, item or table header above it; -1 if none
        "marker",  # "-" or "3." for a list item, "#" times its level for a heading
        "text",  # redacted, without its checkbox; one line, unless it is code
        "gist",  # for its shorter forms: a line on its subject, and a line of its telling sentences
        "role",  # see reader.py
        "age",  # how many newer entries its log or stack of handovers has
        "doubt",  # how unsure its role is, in points of rank
        "number",  # of a field note
        "pinned",
        "paths",  # the files that it names
        "verified",  # digest of its first path when that was verified; "?" if it only says so
    )

    def __init__(self, row: list[Any]) -> None:
        self.id: str
        self.status: str
        self.touched: int
        self.line: int
        self.end: int
        self.shape: str
        self.parent: int
        self.marker: str
        self.text: str
        self.gist: str
        self.role: str
        self.age: int
        self.doubt: int
        self.number: int | None
        self.pinned: bool
        self.paths: list[str]
        self.verified: str
        (
            self.id, self.status, self.touched, self.line, self.end, self.shape, self.parent, self.marker,
            self.text, self.gist, self.role, self.age, self.doubt, self.number, self.pinned, self.paths,
            self.verified,
        ) = row  # fmt: skip

    @classmethod
    def new(cls, shape: str, line: int, end: int, text: str, parent: int = -1, marker: str = "") -> Item:
        return cls(["", "info", 0, line, end, shape, parent, marker, text, "", "", 0, 0, None, False, [], ""])

    def row(self) -> list[Any]:
        return [getattr(self, field) for field in self.__slots__]


class Document:
    def __init__(self, project: Project, kind: str, path: str) -> None:
        self.kind, self.path, self.file = kind, path, project.relative(path)
        self.items: list[Item] = []
        self.modified = 0.0  # 0 if there is no such file
        self.problem = ""  # why it was skipped
        self.conflict = 0  # the line of its first merge conflict
        self.lost = False  # it was emptied, overwritten or deleted, and can be restored
        self.highest_number = 0  # of any field note that it ever held

    def has_content(self) -> bool:
        """More than the bare headings of a new file."""
        return any(
            item.shape not in ("title", "heading") or item.role not in ("", "reference")
            for item in self.items
        )

    def ancestors(self, item: Item) -> list[Item]:
        """Nearest first."""
        chain = []
        while item.parent >= 0:
            item = self.items[item.parent]
            chain.append(item)
        return chain

    def family(self, index: int) -> list[Item]:
        """The item and all that stands under it."""
        end = index + 1
        while end < len(self.items) and self.items[end].parent >= index:
            end += 1
        return self.items[index:end]


def load(project: Project, kind: str, path: str, *, remember: bool = True) -> Document:
    """Never fails: a file that cannot be read has no items and a `problem`."""
    document = Document(project, kind, path)
    cache = project.state("notebook", files.digest(document.file) + ".json")
    try:
        known = stored.load_or_none(cache)
    except (BadInput, OSError):  # such as the cache of a later release, which is left as it is
        known, remember = None, False
    try:
        data = files.read_bytes(path, MAX_BYTES)
        if data is None and not known:
            return document
        document.modified = 0.0 if data is None else os.stat(path).st_mtime
        data = data or b""  # A file that has gone counts as emptied.
        key = f"{relight.__version__}/{_READING} {kind} {files.digest(data)}"
        if not known or known["key"] != key:
            from relight.state.notebook.read.refresh import reread

            known = reread(project, document, data, key, known, cache if remember else None)
    except (BadInput, OSError) as error:
        document.problem = (
            error.problem if isinstance(error, BadInput) else explain(error).rpartition(": ")[2]
        )
        document.lost = bool(known and known["rows"]) and isinstance(error, BadInput)
        return document
    document.items = list(map(Item, known["rows"]))
    document.conflict, document.lost = known["conflict"], time.time() - known["lost"] < _LOSS_TOLD_FOR
    document.highest_number = known["highest_number"]
    return document


def text_of(data: bytes, path: str) -> str:
    """As `decode_text`, but a stray NUL, or the run of them that a power cut leaves, hides no text."""
    if b"\0" in data and not files.sniff_encoding(data)[1].startswith(("utf-16", "utf-32")):
        rest = data.replace(b"\0", b"")
        is_text = files.sniff_encoding(rest)[1] == "utf-8" and rest.translate(None, _CONTROL_BYTES) == rest
        if is_text and rest.strip():
            data = rest
    return files.decode_text(data, path)


def clip(text: str, limit: int) -> str:
    """At most `limit` characters and an ellipsis, cut between words where there are any."""
    if len(text) <= limit:
        return text
    space = text.rfind(" ", limit * 2 // 3, limit + 1)
    head = text[: space if space > 0 else limit].rstrip(" ,;:")
    return head + "…" + "`" * (head.count("`") % 2)
