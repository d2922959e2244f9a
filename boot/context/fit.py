"""Choose the pieces, and the form of each, that fit into a number of bytes."""

from __future__ import annotations

from relight.boot.context import ranks
from relight.boot.context.pieces import STUB, STUB_BYTES, ItemPiece, Piece

# When this many stubs in a row find no room, the context is full.
_PATIENCE = 8
_LONG = 2000  # characters


def fit(pieces: list[Piece], room: int, longest: int) -> None:
    """Set each piece's `form`, best rank first. None grows by more than `longest` bytes at once.

    Once an item's stub finds no room, no item of a clearly lower rank may take what is left: a short
    story must not stand where a rule could not.
    """
    for piece in pieces:
        if isinstance(piece, ItemPiece) and _is_long(piece):
            piece.cut_to(STUB_BYTES)  # An earlier try may have widened it.
        piece.form, piece.size = -1, 0
    steps = sorted(
        (-rank, position, form)
        for position, piece in enumerate(pieces)
        # Most items are short enough to have one form only.
        for form, rank in enumerate(piece.ranks if piece.may_be_cut() else piece.ranks[:1])
    )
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
    _widen([piece for piece in pieces if isinstance(piece, ItemPiece) and _is_long(piece)], room, longest)


def _is_long(piece: ItemPiece) -> bool:
    return piece.form == STUB and len(piece.text) > _LONG and piece.item.shape != "code"


def _widen(pieces: list[ItemPiece], room: int, longest: int) -> None:
    """Share the room that is left among the items that were too long to be given whole."""
    for number, piece in enumerate(pieces):
        piece.cut_to(min(piece.size + room // (len(pieces) - number), longest) * 4 // 5)
        size = len(piece.line(STUB)[0].encode()) + 1
        if piece.size < size <= min(piece.size + room, longest):
            piece.size, room = size, room + piece.size - size
        else:
            piece.cut_to(STUB_BYTES)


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
