"""Turn the notebook's items into pieces: each with its ranks, in its part, under its headings."""

from __future__ import annotations

from relight.boot.context import ranks
from relight.boot.context.pieces import ItemPiece, Piece

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from relight.state.config import Config
    from relight.state.notebook.document import Document

_PART_TITLES = {
    "digest": "## Notes and memory",
    "active": "## Active work",
    "stubs": "## Inactive: idle, earlier or withdrawn",
    "recent": "## Recent activity",
}
_ASKED_FIRST, _ASKED = 5, 25
_SHORTEST_REPEAT = 30


class Offers:
    """All the pieces of one context. `order` places a piece within its part."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self._groups = 0
        self._parts = {part: self.add(part, (-1,), f"\n{title}") for part, title in _PART_TITLES.items()}

    def add(
        self,
        part: str,
        order: tuple[int, ...],
        text: str,
        rank: float | None = None,
        above: Piece | None = None,
        file: str = "",
    ) -> Piece:
        piece = Piece(part, order, text, () if rank is None else (rank,), above, file)
        self.pieces.append(piece)
        return piece

    def group(self, part: str, heading: str) -> Piece:
        """A heading that follows the part's earlier groups, and is given only with something under it."""
        self._groups += 1
        return self.add(part, (self._groups,), heading, above=self._parts.get(part))

    def under(self, above: Piece, text: str, rank: float, file: str = "") -> Piece:
        return self.add(above.part, (above.order[0], len(self.pieces)), text, rank, above, file)

    def add_notebook(
        self, documents: Sequence[Document], remarks: Mapping[str, str], config: Config, query: str
    ) -> None:
        """`remarks` follow the names of those files."""
        # Idle is measured against the notebook's last change, not the clock: a holiday ages nothing.
        newest = max((item.touched for each in documents for item in each.items), default=0)
        cutoffs = (newest - config["notebook"]["soft_after"], newest - config["notebook"]["hard_after"])
        first = len(self.pieces)
        youngest: dict[tuple[str, str], int] = {}
        for item in (item for each in documents for item in each.items):
            if item.age < youngest.get((item.status, item.text), 1 << 30):
                youngest[item.status, item.text] = item.age
        for document in documents:
            self._groups += 1
            _FileOffers(self, document, self._groups, remarks.get(document.file, "")).add_items(
                cutoffs, youngest
            )
        if query:
            _raise_matches([p for p in self.pieces[first:] if isinstance(p, ItemPiece) and p.ranks], query)

    def part_heading(self, part: str) -> Piece | None:
        return self._parts.get(part)


class _FileOffers:
    def __init__(self, offers: Offers, document: Document, position: int, remark: str) -> None:
        self._offers, self._document, self._position, self._remark = offers, document, position, remark
        self._made: dict[tuple[str, int], ItemPiece] = {}
        self._headings: dict[str, Piece] = {}

    def add_items(self, cutoffs: tuple[float, float], youngest: dict[tuple[str, str], int]) -> None:
        items, kind = self._document.items, self._document.kind
        parents = {item.parent for item in items}
        parts: dict[int, str] = {}
        classes: dict[str, list[ItemPiece]] = {}
        for index, item in enumerate(items):
            name = ranks.class_of(item, kind, index in parents)
            if not name:
                continue
            # Of items that say the same, the first of the newest is offered in its own right.
            if len(item.text) > _SHORTEST_REPEAT and item.shape != "heading":
                if youngest[item.status, item.text] == item.age:
                    youngest[item.status, item.text] = -1
                else:
                    name = "repeat"
            tier = "hard" if item.touched < cutoffs[1] else "soft" if item.touched < cutoffs[0] else "active"
            name, part, worth = ranks.placed(name, kind, tier, min(item.age, ranks.OLDEST))
            # The steps of a task, done or not, stay with it, and so does a lesson's story.
            if item.parent in parts and name not in ranks.OWN_PLACE:
                is_section = items[item.parent].shape in ("title", "heading", "label")
                part = parts[item.parent] if not is_section or name in ("detail", "story") else part
            parts[index] = part
            piece = self._piece(part, index)
            piece.ranks, piece.file, piece.why = worth, self._document.file, f"{name}, {tier}"
            classes.setdefault(name, []).append(piece)
        for name, alike in classes.items():
            ranks.crowd(name, kind, alike)

    def _piece(self, part: str, index: int) -> ItemPiece:
        """The item's piece in this part. A heading has one in each part that has items from under it."""
        piece = self._made.get((part, index))
        if piece is None:
            items = self._document.items
            parent = items[index].parent
            is_top = parent < 0 or items[parent].shape == "title"
            above = self._file_heading(part) if is_top else self._piece(part, parent)
            piece = self._made[part, index] = ItemPiece(items[index], (self._position, index), above)
            self._offers.pieces.append(piece)
        return piece

    def _file_heading(self, part: str) -> Piece:
        if part not in self._headings:
            text = ("\n## " if part == "frame" else "### ") + self._document.file + self._remark
            above = self._offers.part_heading(part)
            self._headings[part] = self._offers.add(part, (self._position,), text, above=above)
        return self._headings[part]


def _raise_matches(pieces: list[ItemPiece], query: str) -> None:
    """The best few pass everything; the others pass all but what is the last to go."""
    from relight.state.notebook.match import scores

    found = scores([piece.text for piece in pieces], query)
    best = sorted(found, key=lambda index: (-found[index], index))[:_ASKED]
    raised: dict[Piece | None, float] = {}
    for place, index in enumerate(best):
        raised[pieces[index]] = (ranks.ASKED + 2 if place < _ASKED_FIRST else ranks.KEPT) - place / _ASKED
    for piece in pieces:
        # A lesson's story, or a task's steps, come along with it.
        rank = raised.get(piece) or min(raised.get(piece.above, 0) - 1, ranks.KEPT - 1)
        if rank > 0:
            wanted = (rank, rank if len(piece.text) < 1000 else min(rank, ranks.KEPT - 1))
            piece.ranks = tuple(map(max, piece.ranks, wanted))
            piece.why += ", matches --for"
