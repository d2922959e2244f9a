"""Turn the notebook's items into pieces: each with its ranks, in its part, under its headings."""

from __future__ import annotations

from relight.boot.context import ranks
from relight.boot.context.pieces import PARTS, ItemPiece, Piece
from relight.state.notebook.document import UNFINISHED, WITHDRAWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from relight.state.config import Config
    from relight.state.notebook.document import Document, Item

_PART_TITLES = {
    "digest": "## Notes and memory",
    "active": "## Active work",
    "stubs": "## Inactive: idle, earlier or withdrawn",
    "recent": "## Recent activity",
}
_INTRODUCTIONS = ("heading", "label", "columns")
_ASKED_FIRST, _ASKED = 5, 25
_HALF_CROWDED = 3000  # bytes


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
        """`remarks` follow each file's name where it first appears."""
        # Idle is measured against the notebook's last change, not the clock: a holiday ages nothing.
        newest = max((item.touched for each in documents for item in each.items), default=0)
        cutoffs = (newest - config["notebook"]["soft_after"], newest - config["notebook"]["hard_after"])
        first = len(self.pieces)
        said: set[tuple[str, str]] = set()
        for document in documents:
            self._groups += 1
            _FileOffers(self, document, self._groups, remarks.get(document.file, "")).add_items(cutoffs, said)
        if query:
            _raise_matches([p for p in self.pieces[first:] if isinstance(p, ItemPiece) and p.ranks], query)

    def part_heading(self, part: str) -> Piece | None:
        return self._parts.get(part)

    def text(self) -> str:
        given = sorted(
            (piece for piece in self.pieces if piece.form >= 0), key=lambda p: (PARTS.index(p.part), p.order)
        )
        return "".join(piece.line(piece.form)[0] + "\n" for piece in given)


class _FileOffers:
    def __init__(self, offers: Offers, document: Document, position: int, remark: str) -> None:
        self._offers, self._document, self._position, self._remark = offers, document, position, remark
        self._made: dict[tuple[str, int], Piece] = {}

    def add_items(self, cutoffs: tuple[float, float], said: set[tuple[str, str]]) -> None:
        items, kind = self._document.items, self._document.kind
        parents = {item.parent for item in items}
        parts: dict[int, str] = {}
        classes: dict[tuple[str, float], list[ItemPiece]] = {}
        placings: dict[tuple[str, str, int], tuple[str, str, ranks.Ranks]] = {}
        for index, item in enumerate(items):
            name = ranks.class_of(item, kind)
            if item.shape in _INTRODUCTIONS and not _says_something(item, name, index in parents):
                continue
            key = (item.status, item.text)
            if key in said and len(item.text) > 30 and not item.age:
                name = "repeat"
            elif not item.age:
                said.add(key)
            tier = "hard" if item.touched < cutoffs[1] else "soft" if item.touched < cutoffs[0] else "active"
            if (name, tier, item.age) not in placings:
                placings[name, tier, item.age] = ranks.placed(name, kind, tier, item.age)
            name, part, worth = placings[name, tier, item.age]
            # The steps of a task, done or not, stay with it.
            if (
                item.parent in parts
                and items[item.parent].shape != "title"
                and (item.status not in UNFINISHED or item.role == "detail")
                and worth[0] < ranks.KEPT
            ):
                part = parts[item.parent] if items[item.parent].shape != "label" else part
            parts[index] = part
            piece = self._piece(part, index)
            assert isinstance(piece, ItemPiece)
            piece.ranks, piece.file, piece.why = worth, self._document.file, f"{name}, {tier}"
            classes.setdefault((name, worth[0]), []).append(piece)
        for alike in classes.values():
            _crowd(alike)

    def _piece(self, part: str, index: int) -> Piece:
        """The item's piece in this part. A heading has one in each part that has items from under it."""
        if (part, index) in self._made:
            return self._made[part, index]
        document = self._document
        if index < 0:
            remark = self._remark if part in ("active", "frame") or document.kind == "handover" else ""
            heading = f"\n## {document.file}" if part == "frame" else f"### {document.file}"
            piece = Piece(part, (self._position,), heading + remark, above=self._offers.part_heading(part))
        else:
            item = document.items[index]
            parent = item.parent if item.parent >= 0 and document.items[item.parent].shape != "title" else -1
            above = self._piece(part, parent)
            piece = own = ItemPiece(part, (self._position, index), item.text, above=above)
            own.item, own.depth = item, 0
            if isinstance(above, ItemPiece) and above.item.shape == (
                "heading" if item.shape == "heading" else "item"
            ):
                own.depth = min(above.depth + 1, 8)
        self._made[part, index] = piece
        self._offers.pieces.append(piece)
        return piece


def _says_something(item: Item, name: str, has_children: bool) -> bool:
    """Whether a heading is worth giving without what stands under it."""
    if name in ("lesson", "pinned", "work", "blocker", "later"):
        return item.role != "reference"
    if item.status in WITHDRAWN or item.status == "done" or name == "decision":
        return not has_children or item.shape == "heading" and item.role != "reference"
    return not has_children and (item.role != "reference" or item.text.count(" ") > 2)


def _crowd(alike: list[ItemPiece]) -> None:
    """Within a class the newest come first, and the rest in the file's order."""
    alike.sort(key=lambda piece: (piece.item.age, -piece.item.touched, -(piece.item.number or 0)))
    total = 0
    for piece in alike:
        loss = ranks.CROWDING * total / (total + _HALF_CROWDED)
        stub, short, full = piece.ranks
        piece.ranks = (stub - loss, short - loss, full - loss)
        total += min(len(piece.text), 120)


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
            wanted = (rank, rank, rank if len(piece.text) < 1000 else min(rank, ranks.KEPT - 1))
            piece.ranks = tuple(map(max, piece.ranks, wanted))
            piece.why += ", matches --for"
