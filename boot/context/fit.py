"""Choose the pieces, and the form of each, that fit into a number of bytes."""

from __future__ import annotations

from relight.boot.context import ranks
from relight.boot.context.pieces import MIDDLE, MIDDLE_BYTES, STUB, STUB_BYTES, ItemPiece, Piece

# When this many stubs in a row find no room, the context is full.
_PATIENCE = 8
_LONG = 2000  # characters
_LENGTH_COSTS, _HALF_THAT_COST = 15, 600  # points of rank at most; characters


def fit(pieces: list[Piece], room: int, longest: int) -> None:
    """Set each piece's `form`, best rank first. None grows by more than `longest` bytes at once.

    Once an item's stub finds no room, no item of a clearly lower rank may take what is left: a short
    story must not stand where a rule could not.
    """
    steps = []
    for position, piece in enumerate(pieces):
        if piece.form >= 0:  # from an earlier try
            piece.form, piece.size, piece.middle_bytes = -1, 0, MIDDLE_BYTES
        for form, rank in enumerate(form_ranks(piece)):
            steps.append((-rank, position, form))
    steps.sort()
    floor, misses = float("-inf"), 0
    for negative_rank, position, form in steps:
        piece = pieces[position]
        if piece.form >= form or (
            piece.form < 0 and (form > STUB or -negative_rank < floor or misses >= _PATIENCE)
        ):
            continue
        cost = _grow(piece, form, min(room, longest))
        if cost is not None:
            room -= cost
        elif form == STUB and isinstance(piece, ItemPiece):
            floor, misses = max(floor, -negative_rank - ranks.CLOSE), misses + 1
    _widen([piece for piece in pieces if STUB <= piece.form <= MIDDLE and _is_long(piece)], room, longest)


def form_ranks(piece: Piece) -> tuple[float, ...]:
    """The rank of each form. One long text must not take the room of many other items."""
    if not isinstance(piece, ItemPiece) or not piece.ranks:
        return tuple(piece.ranks)
    (stub, more), length = piece.ranks, len(piece.text)
    if length <= STUB_BYTES and piece.text.isascii():  # Most items have one form only.
        return (stub,)
    cost = _LENGTH_COSTS * length / (length + _HALF_THAT_COST) if more < ranks.KEPT - 1 else 0
    return stub, more, more - cost


def _is_long(piece: Piece) -> bool:
    return len(piece.text) > _LONG and isinstance(piece, ItemPiece) and piece.item.shape != "code"


def _widen(pieces: list[Piece], room: int, longest: int) -> None:
    """Share the room that is left among the items that were too long to be given whole."""
    for number, piece in enumerate(pieces):
        piece.middle_bytes = min(piece.size + room // (len(pieces) - number), longest) * 4 // 5
        text, form = piece.line(MIDDLE)
        size = len(text.encode()) + 1
        if piece.size < size <= min(piece.size + room, longest):
            piece.form, piece.size, room = form, size, room + piece.size - size
        else:
            piece.middle_bytes = MIDDLE_BYTES


def _grow(piece: Piece, form: int, room: int) -> int | None:
    """Give the piece in this form, with the headings that it needs. Returns the cost, or None for no room."""
    changes = []
    cost = 0
    link: Piece | None = piece
    while link and (link is piece or link.form < 0):
        text, longest = link.line(form if link is piece else STUB)
        size = len(text.encode()) + 1
        changes.append((link, longest, size))
        cost += size - link.size
        link = link.above
    if cost > room:
        return None
    for link, longest, size in changes:
        link.form, link.size = longest, size
    return cost
