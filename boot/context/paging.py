"""Lay the given pieces out on pages, each of which makes sense by itself."""

from __future__ import annotations

from relight.boot.context import ranks
from relight.boot.context.pieces import PARTS, STUB, ItemPiece, Piece

PAGE = 9_500  # bytes, under the cap that clients put on one hook's text
PAGES = 3
_NUMBER = ", page {} of {}"
TITLE_END = ": your context, from relight"
# With less room than this a page is closed, so that a list is not scattered over the gaps of several.
_GAP = 500
_FLOW = ("frame", "active", "digest", "stubs", "recent")


def is_paged(cap: int) -> bool:
    """Whether a client with this cap on a hook's text needs several hooks for one context."""
    return cap < PAGE * PAGES


def page_sizes(budget: int) -> list[int]:
    """A last page that would hold little but its headings is not worth a hook's reply."""
    sizes = [min(PAGE, budget - PAGE * number) for number in range(PAGES)]
    return sizes[:1] + [size for size in sizes[1:] if size >= 2 * _GAP]


def text_of(lines: dict[Piece, str]) -> str:
    return "".join(
        lines[piece] + "\n" for piece in sorted(lines, key=lambda p: (PARTS.index(p.part), p.order))
    )


def lay_out(pieces: list[Piece], footer: str, sizes: list[int]) -> tuple[list[str], int]:
    """The pages, and the bytes that found no room on any."""
    given = [piece for piece in pieces if piece.form >= 0]
    title = next(piece for piece in given if piece.text.endswith(TITLE_END))
    given.remove(title)
    overhead = title.size + len(_NUMBER)
    pages: list[dict[Piece, str]] = [{title: ""} for _ in sizes]
    room = [size - overhead for size in sizes]
    room[-1] -= len(footer.encode())
    # A heading comes with what is under it, so that none is left alone at the foot of a page.
    carried = {
        piece.above for piece in given if piece.above and piece.above.line(STUB)[1] >= piece.above.form
    }
    first = overflow = 0
    for piece in _in_turn(given):
        if piece in carried:
            continue
        for number in range(first, len(sizes)):
            lines = _with_headings(piece, pages[number])
            cost = sum(len(line.encode()) + 1 for line in lines.values())
            cost -= len(pages[number][piece].encode()) + 1 if piece in pages[number] else 0
            if cost <= room[number]:
                pages[number] |= lines
                room[number] -= cost
                break
            first += number == first < len(sizes) - 1 and room[number] < _GAP
        else:
            overflow += piece.size
    used = [page for page in pages if len(page) > 1]
    if footer and len(pages[-1]) == 1 and (not used or room[len(used) - 1] < len(footer.encode())):
        used.append(pages[-1])
    name = title.text.removesuffix(TITLE_END)
    for number, page in enumerate(used, 1):
        page[title] = name + _NUMBER.format(number, len(used)) * (len(used) > 1) + TITLE_END
    return [text_of(page) + footer * (page is used[-1]) for page in used], overflow


def _in_turn(given: list[Piece]) -> list[Piece]:
    """What must be acted on, by rank and each task with its steps; then the rest in its own order."""
    urgency: dict[Piece | None, float] = {}
    for piece in given:  # Each comes after the one above it.
        rank = piece.ranks[0] if piece.ranks else 0
        is_frame = piece.part == "frame" and not isinstance(piece, ItemPiece)
        is_step = isinstance(piece.above, ItemPiece) and piece.above.item.shape == "item"
        urgency[piece] = max(
            rank if rank > ranks.KEPT or is_frame else 0, urgency.get(piece.above, 0) if is_step else 0
        )
    return sorted(given, key=lambda piece: (-urgency[piece], _FLOW.index(piece.part), piece.order))


def _with_headings(piece: Piece, page: dict[Piece, str]) -> dict[Piece, str]:
    lines, above = {piece: piece.line(piece.form)[0]}, piece.above
    while above and above not in page:
        lines[above] = above.line(STUB)[0]
        above = above.above
    return lines
