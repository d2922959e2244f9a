"""Choose the pieces, and the form of each, that fit into a number of bytes."""

from __future__ import annotations

from relight.boot.context import ranks
from relight.boot.context.pieces import STUB, ItemPiece, Piece

# When this many stubs in a row find no room, the context is full.
_PATIENCE = 8


def fit(pieces: list[Piece], room: int, longest: int) -> None:
    """Set each piece's `form`, best rank first. None grows by more than `longest` bytes at once.

    Once an item's stub finds no room, no item of a clearly lower rank may take what is left: a short
    story must not stand where a rule could not.
    """
    for piece in pieces:
        piece.form, piece.size = -1, 0
        if isinstance(piece, ItemPiece):
            piece.is_pointer = piece.points_to_section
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
    _drop_idle_pointers([piece for piece in pieces if piece.form >= 0])


def _drop_idle_pointers(given: list[Piece]) -> None:
    """A heading need not point to a section of which something is given, in whichever part."""
    entered = {id(piece.above.item) for piece in given if isinstance(piece.above, ItemPiece)}
    needed: set[Piece | None] = set()
    for piece in reversed(given):  # Each piece comes after the one above it.
        was_pointer = isinstance(piece, ItemPiece) and piece.is_pointer and id(piece.item) in entered
        if isinstance(piece, ItemPiece) and was_pointer:
            piece.is_pointer = False
            piece.size = len(piece.line(piece.form)[0].encode()) + 1
        if piece not in needed and (not piece.ranks or (was_pointer and not piece.file)):
            piece.form, piece.size = -1, 0
        else:
            needed.add(piece.above)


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
