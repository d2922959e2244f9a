"""A notebook file as a list of items."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.state.project import Project

MAX_BYTES = 8 << 20
MAX_VERIFIED_BYTES = 64 << 20
LOG_MARK = "[notebook]"  # begins the daily log's lines on changes to the notebook
FOLDER = "folder"  # the kind of a document that stands for the facts, the journal or the daily logs
_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])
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
        "gist",  # of a lesson that ends in its rule: that rule
        "role",  # see reader.py
        "age",  # how many newer entries its log or stack of handovers has
        "doubt",  # how unsure its role is, in points of rank
        "number",  # of a field note
        "pinned",
        "paths",  # the files that it names
        "verified",  # digest of its first path when that was verified; "?" if it only says so
        "subject",  # of what is open, or may settle something: its opening's stems; a ticket's begins with #
        "is_stated",  # its status is its own, and not its section's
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
        self.subject: str
        self.is_stated: bool
        (
            self.id, self.status, self.touched, self.line, self.end, self.shape, self.parent, self.marker,
            self.text, self.gist, self.role, self.age, self.doubt, self.number, self.pinned, self.paths,
            self.verified, self.subject, self.is_stated,
        ) = row  # fmt: skip

    @classmethod
    def new(cls, shape: str, line: int, end: int, text: str, parent: int = -1, marker: str = "") -> Item:
        unread: list[Any] = ["", "", 0, 0, None, False, [], "", "", True]
        return cls(["", "info", 0, line, end, shape, parent, marker, text, *unread])

    def is_unsettled(self) -> bool:
        return self.status in UNFINISHED or self.role in ("loose end", "later")

    def row(self) -> list[Any]:
        return [getattr(self, field) for field in self.__slots__]


class Document:
    def __init__(self, project: Project, kind: str, path: str) -> None:
        self.kind, self.path, self.file = kind, path, project.relative(path)
        self.items: list[Item] = []
        self.modified = 0.0  # 0 if there is no such file
        self.problem = ""  # why it was skipped
        self.conflict = 0  # the line of its first merge conflict
        self.torn_line = 0  # the first line with a damaged character; such a file is read, but not edited
        self.vanished: list[list[str]] = []  # [version, id, text] of each item of its latest loss
        self.lost = False  # that loss is still to be told; or the file has become unreadable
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


def own_end(item: Item, lines: list[str]) -> int:
    """The number of the item's last line that is not blank."""
    number = min(item.end, len(lines))
    while number > item.line and not lines[number - 1].strip():
        number -= 1
    return number


def readable(data: bytes, path: str) -> tuple[str, int]:
    """All the text that a file still has, and the line of its first torn character, or 0.

    A stray NUL, or the run of them that a power cut leaves, hides no text.
    """
    from relight.state.encoding import SavedText

    saved = SavedText(data, path)
    if b"\0" in data and not saved.is_wide:
        rest = data.replace(b"\0", b"")
        mended = SavedText(rest, path)
        if mended.codec == "utf-8" and rest.strip() and rest.translate(None, _CONTROL_BYTES) == rest:
            saved = mended
    return saved.read(allow_torn=True), saved.torn_line
