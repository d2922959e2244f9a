"""Add the items that a file has lost to what it holds now, each in its old place."""

from __future__ import annotations

from collections import defaultdict

from relight.state.notebook.document import Item, own_end
from relight.state.notebook.read.losses import is_statement, survivors
from relight.state.notebook.read.reader import read_items

_LIST_SHAPES = ("item", "row")


def put_back(
    earlier: str, now: str, kind: str, file: str, only: set[str] | None = None
) -> tuple[str, list[Item]]:
    """`now` with lines added and none changed, and the items that came back. `only` names them by id."""
    old, new = read_items(earlier, kind, file), read_items(now, kind, file)
    found = survivors(old, new)
    wanted: set[int] = set()
    for index, item in enumerate(old):
        is_asked = is_statement(item) if only is None else item.id in only
        if index not in found and (is_asked or item.parent in wanted):
            wanted.add(index)
    restored = [old[index] for index in sorted(wanted) if is_statement(old[index])]
    for index in list(wanted):  # Their headings, if those have gone too.
        while (index := old[index].parent) >= 0 and index not in found and old[index].shape != "title":
            wanted.add(index)
    old_lines, lines = earlier.split("\n"), now.removesuffix("\n").split("\n")
    places = _Places(old, new, found, lines)
    blocks: dict[int, list[Item]] = defaultdict(list)
    after: dict[int, int] = {}
    for index in sorted(wanted):
        parent = old[index].parent
        after[index] = after[parent] if parent in wanted else places.line_before(index)
        blocks[after[index]].append(old[index])
    ending = {own_end(item, lines): item for item in new}
    starting = {item.line - 1: item for item in new}
    for at in sorted(blocks, reverse=True):
        added: list[str] = []
        previous = ending.get(at)
        for item in blocks[at]:
            is_next = bool(added) and previous is not None and own_end(previous, old_lines) + 1 == item.line
            if (added or (at and lines[at - 1].strip())) and not is_next and not _joins(previous, item):
                added.append("")
            added += old_lines[item.line - 1 : own_end(item, old_lines)]
            previous = item
        if "".join(lines[at : at + 1]).strip() and not _joins(previous, starting.get(at)):
            added.append("")
        lines[at:at] = added
    return "\n".join(lines) + "\n", restored


def _joins(upper: Item | None, lower: Item | None) -> bool:
    """Whether the two stand in one list or table, with no blank line between them."""
    if upper is None or lower is None or lower.shape not in _LIST_SHAPES:
        return False
    return upper.shape in (lower.shape, "columns" if lower.shape == "row" else "label")


class _Places:
    def __init__(self, old: list[Item], new: list[Item], found: dict[int, int], lines: list[str]) -> None:
        self._old, self._new, self._found, self._lines = old, new, found, lines
        self._children: dict[int, list[int]] = defaultdict(list)
        for index, item in enumerate(new):
            self._children[item.parent].append(index)
        self._elder: dict[int, int | None] = {}  # of each old item: its last sibling that has kept its place
        last: dict[int, int] = {}
        for index, item in enumerate(old):
            self._elder[index] = last.get(item.parent)
            if index in found and new[found[index]].parent == self._home(index):
                last[item.parent] = found[index]

    def line_before(self, index: int) -> int:
        """The line of the present text after which this old item belongs."""
        home, elder = self._home(index), self._elder[index]
        shape = self._old[index].shape
        if shape in ("heading", "label") and (elder is None or self._new[elder].shape != "heading"):
            # It would pass its meaning on to any plain item that followed it.
            plain = [n for n in self._children[home] if self._new[n].shape not in ("heading", "title")]
            elder = plain[-1] if plain else None
        first = next((self._new[n] for n in self._children[home]), None)
        if elder is None and first and first.shape == shape and shape in _LIST_SHAPES:
            return first.line - 1
        if elder is None:
            return own_end(self._new[home], self._lines) if home >= 0 else self._top()
        while self._children[elder]:
            elder = self._children[elder][-1]
        return own_end(self._new[elder], self._lines)

    def _home(self, index: int) -> int:
        parent = self._old[index].parent
        if parent >= 0 and self._old[parent].shape != "title":
            return self._found.get(parent, -1)
        return next((n for n in self._children[-1] if self._new[n].shape == "title"), -1)

    def _top(self) -> int:
        """Below any front matter."""
        return self._new[0].end if self._new and self._lines[0].rstrip() in ("---", "+++") else 0
