"""Turn the notebook's items into pieces: each with its ranks, in its part, under its headings."""

from __future__ import annotations

from relight.boot.context import ranks
from relight.boot.context.pieces import ItemPiece, Piece
from relight.state.notebook.document import UNFINISHED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.state.config import Config
    from relight.state.notebook.document import Document, Item

_PART_TITLES = {
    "digest": "## Notes and memory",
    "active": "## Active work",
    "stubs": "## Older, idle or withdrawn",
    "recent": "## Recent activity",
}
_ASKED_FIRST, _ASKED = 5, 25
_SHORTEST_REPEAT = 30


class Offers:
    """All the pieces of one context. `order` places a piece within its part."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self._groups = 0
        self.parts = {part: self.add(part, (-1,), f"\n{title}") for part, title in _PART_TITLES.items()}

    def add(self, part: str, order: tuple[int, ...], text: str, above: Piece | None = None) -> Piece:
        self.pieces.append(Piece(part, order, text, above))
        return self.pieces[-1]

    def group(self, part: str, heading: str) -> Piece:
        """A heading that follows the part's earlier groups, and is given only with something under it."""
        self._groups += 1
        return self.add(part, (self._groups,), heading, self.parts.get(part))

    def under(self, above: Piece, text: str, rank: float, file: str = "") -> Piece:
        piece = self.add(above.part, (above.order[0], len(self.pieces)), text, above)
        piece.ranks, piece.file = (rank,), file
        return piece

    def add_notebook(self, documents: Sequence[Document], config: Config, query: str, budget: int) -> None:
        items = [item for each in documents for item in each.items]
        # Idle is measured against the notebook's last change, not the clock: a holiday ages nothing.
        newest = max([item.touched for item in items], default=0)
        cutoffs = (newest - config["notebook"]["soft_after"], newest - config["notebook"]["hard_after"])
        # Of items that say the same, the first of the newest is offered in its own right.
        items.sort(key=lambda item: item.age)
        firsts = set({(item.status, item.text): item for item in reversed(items)}.values())
        offered: list[ItemPiece] = []
        for document in documents:
            self._groups += 1
            offered += _FileOffers(self, document, self._groups).add_items(cutoffs, firsts)
        ranks.hold_back_backlog([each for each in offered if each.item.status in UNFINISHED], budget)
        if query:
            _raise_matches(offered, query)


class _FileOffers:
    def __init__(self, offers: Offers, document: Document, position: int) -> None:
        self._offers, self._document, self._position = offers, document, position
        self._made: dict[tuple[str, int], Piece] = {}

    def add_items(self, cutoffs: tuple[float, float], firsts: set[Item]) -> list[ItemPiece]:
        items, kind = self._document.items, self._document.kind
        parents = {item.parent for item in items}
        parts: dict[int, str] = {}
        classes: dict[str, list[ItemPiece]] = {}
        places: dict[tuple[str, str, int], tuple[str, str, ranks.Ranks, str]] = {}
        offered = []
        for index, item in enumerate(items):
            name = ranks.class_of(item, kind, index in parents)
            if not name:
                continue
            if item not in firsts and len(item.text) > _SHORTEST_REPEAT and item.shape != "heading":
                name = "repeat"
            tier = "hard" if item.touched < cutoffs[1] else "soft" if item.touched < cutoffs[0] else "active"
            if (case := (name, tier, item.age)) not in places:
                places[case] = ranks.placed(kind, *case)
            name, part, worth, why = places[case]
            # The steps of a task, done or not, stay with it, and so does a lesson's story.
            if item.parent in parts and name not in ranks.OWN_PLACE:
                is_section = items[item.parent].shape in ("title", "heading", "label")
                part = parts[item.parent] if not is_section or name in ("detail", "story") else part
            parts[index] = part
            piece = self._piece(part, index)
            piece.ranks, piece.file, piece.why = worth, self._document.file, why
            classes.setdefault(name, []).append(piece)
            offered.append(piece)
        for name, alike in classes.items():
            ranks.crowd(name, kind, alike)
        return offered

    def _piece(self, part: str, index: int) -> ItemPiece:
        """The item's piece in this part. A heading has one in each part that has items from under it."""
        items = self._document.items
        parent = items[index].parent
        if parent < 0 or items[parent].shape == "title":
            above = self._made.get((part, -1)) or self._file_heading(part)
        else:
            above = self._made.get((part, parent)) or self._piece(part, parent)
        piece = self._made[part, index] = ItemPiece(items[index], (self._position, index), above)
        self._offers.pieces.append(piece)
        return piece

    def _file_heading(self, part: str) -> Piece:
        text = ("\n## " if part == "frame" else "### ") + self._document.file
        text += " (the source of truth: it wins over any note or memory)" * (self._document.kind == "truth")
        self._made[part, -1] = self._offers.add(part, (self._position,), text, self._offers.parts.get(part))
        return self._made[part, -1]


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
