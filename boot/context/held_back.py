"""The lessons that a context has no room for, which hooks bring when they are needed."""

from __future__ import annotations

from relight.boot.context.pieces import FULL, ItemPiece
from relight.state.notebook.document import WITHDRAWN
from relight.state.text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.boot.context.pieces import Piece

_MOST, _LONGEST = 1000, 700


def held_back(pieces: Sequence[Piece]) -> list[list[str]]:
    """The id, place and text of each lesson of which the rule or the story is not given whole. Best first."""
    families: dict[ItemPiece, list[ItemPiece]] = {}
    heads: dict[Piece | None, ItemPiece] = {}
    for piece in pieces:  # Each comes after the one above it.
        if not isinstance(piece, ItemPiece) or not piece.file or piece.item.status in WITHDRAWN:
            continue
        head = piece if piece.item.role == "lesson" else heads.get(piece.above)
        if head:
            heads[piece] = head
            families.setdefault(head, []).append(piece)
    lacking = [head for head, family in families.items() if any(each.form != FULL for each in family)]
    lacking.sort(key=lambda head: -head.ranks[0])
    return [
        [head.item.id, f"{head.file}:{head.item.line}", _text(families[head])] for head in lacking[:_MOST]
    ]


def _text(family: list[ItemPiece]) -> str:
    """Only this is searched: a file that a long story merely mentions is seldom what the lesson is about."""
    text = " ".join(piece.item.text for piece in family)
    if len(text) <= _LONGEST:
        return text
    from relight.boot.context.excerpt import excerpt

    return f"{clip(excerpt(text, _LONGEST * 2 // 3), _LONGEST)} [{family[0].item.id}]"
