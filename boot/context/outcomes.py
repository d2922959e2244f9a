"""An item that is open in one place may be settled in another. The older state must not be given alone."""

from __future__ import annotations

from relight.boot.context.pieces import ItemPiece, Piece

_MOST_COMPARED = 2000
_RARE = 6  # items that may share a word, for it still to name one matter


def raise_outcomes(pieces: list[Piece]) -> None:
    """Rank what may settle an open item just above that item. Whether it does is for the agent to read."""
    items = [each for each in pieces if isinstance(each, ItemPiece) and each.item.subject and each.ranks]
    if len(items) > _MOST_COMPARED:
        return
    words = {each: set(each.item.subject.split()) for each in items}
    holders: dict[str, list[ItemPiece]] = {}
    for piece in items:
        for word in () if piece.item.is_unsettled() else words[piece]:
            holders.setdefault(word, []).append(piece)
    for piece in (each for each in items if holders and each.item.is_unsettled()):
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


def _is_same_matter(own: set[str], other: set[str], rare: set[str]) -> bool:
    shared = own & other
    if any(word[0] == "#" for word in shared & rare):
        return True
    return len(shared & rare) >= 2 and len(shared) >= max(3, min(len(own), len(other)) // 2)
