"""A notebook file while a command changes it: its lines, and the items that they hold."""

from __future__ import annotations

import os
import re
import time

from relight.state.errors import BadInput
from relight.state.layout import handover_archive
from relight.state.notebook.daily import append_daily
from relight.state.notebook.document import LOG_MARK, Document, Item, own_end
from relight.state.notebook.edit.write import NotebookEdit
from relight.state.notebook.read import marks
from relight.state.notebook.read.blocks import cells
from relight.state.notebook.read.reader import read_items, status_column
from relight.state.redact import redact

MAX_TEXT = 20_000
_BOX = re.compile(r"^([\s>]*(?:[-*+]|\d+[.)])?\s*)\[[ xX/~>?!✓✔✅-]?\]")
_LEADING_SYMBOL = re.compile(r"^([\s>]*(?:[-*+]|\d+[.)]|#+)?\s*)[✅✔✓☑⬜☐🔲⏳🔄🚧⛔❌]\ufe0f? *")
_STARTS_A_BLOCK = re.compile(r"#{1,6}(?: |$)|```|~~~|<[!/?a-zA-Z]|>|[-*+](?: |$)|[-*_ ]{3,}$")
_WORDS_FOR = {"waiting": "waiting for approval", "failed": "tried and failed", "info": "in force"}


class Draft(Document):
    """Line numbers count from 1, as in an Item. `save` hands the result to the change and reads it anew."""

    def __init__(self, change: NotebookEdit, kind: str, path: str) -> None:
        super().__init__(change.project, kind, path)
        self._change = change
        text = change.read(path)
        self.lines = text.split("\n")
        loaded = change.load(kind, path)
        self.items = read_items(text, kind, self.file) if change.has_written(path) else loaded.items
        self.highest_number = loaded.highest_number

    def save(self) -> None:
        text = "\n".join(self.lines)
        self.items = read_items(text, self.kind, self.file)
        self._change.write(self.path, text, self.items)

    def insert(self, after: int, lines: list[str]) -> None:
        self.lines[after:after] = lines

    def append(self, lines: list[str]) -> int:
        """Add a block at the end, and return the number of its first line."""
        if self.lines[-1] == "":
            self.lines.pop()
        if self.lines and self.lines[-1].strip():
            self.lines.append("")
        self.lines += [*lines, ""]
        return len(self.lines) - len(lines)

    def last_line(self, item: Item) -> int:
        """Of the item's own text: without blank lines, a heading's underline or a table's rule."""
        return item.line if item.shape in ("title", "heading", "row") else own_end(item, self.lines)

    def rewrite_end(self, item: Item, remove: re.Pattern[str], add: str) -> None:
        """Change the end of the item's text, and keep what closes its line."""
        at = self.last_line(item) - 1
        line = self.lines[at]
        text = line.rstrip()
        if item.shape == "row":
            text = text.removesuffix("|").rstrip()
        elif item.shape == "heading" and text.rstrip("#").endswith(" "):
            text = text.rstrip("#").rstrip()
        text = text.partition(" <!-- relight:")[0]
        self.lines[at] = remove.sub("", text) + add + line[len(text) :]

    def set_status(self, item: Item, status: str, reason: str = "", successor: str = "") -> None:
        """Say it the way the item does, by checkbox or status cell; and in words where that is not enough."""
        first = self.lines[item.line - 1]
        if item.shape == "row":
            first, said = self._with_status_cell(item, first, status)
        else:
            # In a paragraph the symbol is all that parts the line from the one above it.
            symbol = "" if item.shape != "paragraph" else "✅ " if status == "done" else "• "
            first = _LEADING_SYMBOL.sub(rf"\1{symbol}", first)
            box = {"done": "x", "cancelled": "-", "superseded": "-", "failed": "-"}.get(status, " ")
            first, boxes = _BOX.subn(rf"\1[{box}]", first)
            bare = marks.TAG.sub("", item.text)
            said = bool(boxes) and status in ("open", "done") and as_typed(bare, status) == bare
        self.lines[item.line - 1] = first
        words = _WORDS_FOR.get(status, status) + (f" by {successor}" if successor else "")
        if reason:  # Brackets would end the tag, and a bar the table cell.
            words += ": " + reason[:1900].translate(str.maketrans("()|", "[]/"))
        self.rewrite_end(item, marks.TAG, "" if said and not reason else f" ({words})")
        self.save()
        if self.at(item.line).status != status and not marks.tagged_status(self.at(item.line).text):
            # Its surroundings outvoted the box.
            self.rewrite_end(self.at(item.line), marks.TAG, f" ({words})")
            self.save()

    def at(self, line: int) -> Item:
        """The item that starts on this line."""
        found = next((item for item in self.items if item.line == line), None)
        if found is None or found.shape in ("code", "comment"):
            raise BadInput(
                "has a code fence or a comment that would hide the new text",
                file=self.file,
                line=line,
                fix="close it above this line",
            )
        return found

    def _with_status_cell(self, item: Item, line: str, status: str) -> tuple[str, bool]:
        column = status_column(self.items[item.parent].text, cells(line))
        if column is None:
            return line, False
        parts = re.split(r"(?<!\\)\|", line)
        at = column + line.lstrip().startswith("|")
        if len(parts[at].split()) > 3:
            return line, False  # It holds a remark, which must not be lost.
        parts[at] = f" {_WORDS_FOR.get(status, status)} "
        return "|".join(parts), True


def one_line(text: str, what: str = "the text") -> str:
    """Text from a command, such that it stays one item of the file."""
    line = " ".join(checked(text, what).split())
    return "\\" + line if _STARTS_A_BLOCK.match(line) else line


def checked(text: str, what: str) -> str:
    if not text.strip():
        raise BadInput(f"{what} is empty", fix="say it in a sentence, in quotes")
    if len(text) > MAX_TEXT:
        problem = f"{what} has {len(text):,} characters; the limit is {MAX_TEXT:,}"
        raise BadInput(problem, fix="keep it in a file of its own, and name that file")
    # Lone surrogates are bytes of an argument that were not UTF-8.
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def as_typed(text: str, status: str = "info") -> str:
    """The text, and a tag with its real status if its own words would be taken for a mark."""
    box = status if status in ("open", "done") else ""
    is_plain = marks.stated_status(text, box) in ("", status) and not marks.LOOKS_MARKED.search(text)
    return text if is_plain else f"{text} ({_WORDS_FOR.get(status, status)})"


def log_change(change: NotebookEdit, text: str) -> None:
    append_daily(change.project, change.config, f"{LOG_MARK} {text}", change.author)


def put_in_archive(change: NotebookEdit, kind: str, text: str) -> str:
    """In a file of its own, so that two branches never conflict there. Returns its name."""
    stem = f"{kind}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{change.author}"
    path = os.path.join(handover_archive(change.project, change.config), f"{stem}.md")
    serial = 1
    while change.read_bytes(path) is not None:
        serial += 1
        path = os.path.join(os.path.dirname(path), f"{stem}-{serial}.md")
    change.write(path, text.strip("\n") + "\n")
    return change.project.relative(path)


def secret_warnings(*texts: str) -> list[str]:
    if all(redact(text) == text for text in texts):
        return []
    return ["This seems to hold a secret. The context will mask it, but the file has it: `relight undo`"]
