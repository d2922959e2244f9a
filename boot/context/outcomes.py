"""An item that is open in one place may be settled in another. The older state must not be given alone."""

from __future__ import annotations

import re

from relight.boot.context.pieces import ItemPiece, Piece
from relight.state.notebook.document import UNFINISHED, WITHDRAWN
from relight.state.words import stems

_SETTLED = re.compile(
    r"(?i)(?<!not )(?<!yet )(?<!be )\b(?:resolved|fixed|closed|shipped|landed|done|implemented|completed)\b"
)
_TICKET = re.compile(r"(?<![\w-])(?:#\d{2,}|[A-Z]{1,6}-?\d+[a-z]?(?:[.-]\d+)?)(?![\w-])")
_SUBJECT = 160  # characters
_MOST_COMPARED = 2000
_RARE = 6  # items that may share a word, for it still to name one matter


def raise_outcomes(pieces: list[Piece]) -> None:
    """Rank what may settle an open item just above that item. Whether it does is for the agent to read."""
    items = [
        each for each in pieces if isinstance(each, ItemPiece) and each.ranks and each.item.shape != "code"
    ]
    unsettled = [each for each in items if _is_unsettled(each)]
    if not unsettled or len(items) > _MOST_COMPARED:
        return
    settled = [each for each in items if not _is_unsettled(each) and _is_settled(each)]
    words = {each: _subject(each) for each in (*unsettled, *settled)} if settled else {}
    holders: dict[str, list[ItemPiece]] = {}
    for piece in settled:
        for word in words[piece]:
            holders.setdefault(word, []).append(piece)
    for piece in unsettled if settled else ():
        own = words[piece]
        rare = {word for word in own if 0 < len(holders.get(word, ())) <= _RARE}
        candidates = dict.fromkeys(other for word in sorted(rare) for other in holders[word])
        alike = [
            other
            for other in candidates
            if other.item.age <= piece.item.age and _is_same_matter(own, words[other], rare)
        ]
        if alike:
            other = max(alike, key=lambda other: len(own & words[other]))
            rank = piece.ranks[0] + 0.01
            other.ranks = (max(other.ranks[0], rank), *other.ranks[1:])
            other.why += f", may settle {piece.item.id}"


def _is_unsettled(piece: ItemPiece) -> bool:
    return piece.item.status in UNFINISHED or piece.item.role in ("loose end", "later")


def _is_settled(piece: ItemPiece) -> bool:
    item = piece.item
    if item.status in ("done", "cancelled"):
        return True
    # Finished work that names a loose end has no status, and one of these roles.
    return item.status not in WITHDRAWN and (
        item.role in ("work", "caution") or bool(_SETTLED.search(item.text, 0, 2 * _SUBJECT))
    )


def _subject(piece: ItemPiece) -> set[str]:
    """The words of its opening. A ticket's number is marked with a leading #."""
    text = piece.item.text[:_SUBJECT]
    tickets = {"#" + ticket for ticket in _TICKET.findall(text[: _SUBJECT // 2])}
    return tickets | {word for word in stems(text) if not word.isdigit()}


def _is_same_matter(own: set[str], other: set[str], rare: set[str]) -> bool:
    shared = own & other
    if any(word[0] == "#" for word in shared & rare):
        return True
    return len(shared & rare) >= 2 and len(shared) >= max(3, min(len(own), len(other)) // 2)
