"""The end of the context: what was left out, and the commands that show it."""

from __future__ import annotations

from relight.boot.context.pieces import FULL, ItemPiece
from relight.state.notebook.document import UNFINISHED
from relight.state.project import quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

    from relight.boot.context.pieces import Piece

    Counts = dict[str, list[int]]  # by file: the items left out, and how many of them are unfinished

_FILES_NAMED = 6


def count(pieces: Iterable[Piece]) -> Counts:
    counts: Counts = {}
    for piece in pieces:
        if piece.file and piece.form < 0:
            entry = counts.setdefault(piece.file, [0, 0])
            entry[0] += 1
            entry[1] += isinstance(piece, ItemPiece) and piece.item.status in UNFINISHED
    return counts


def any_cut(pieces: Iterable[Piece]) -> bool:
    return any(0 <= piece.form < FULL for piece in pieces)


def footer(counts: Counts, is_cut: bool, command: str, notebook: Collection[str], room: int) -> str:
    """The fullest account that fits into `room` bytes."""
    if not counts and not is_cut:
        return ""
    named = sorted(counts, key=lambda file: (file not in notebook, -counts[file][1]))
    lines = ["\n## Left out"]
    for file in named[:_FILES_NAMED]:
        items, unfinished = counts[file]
        if file == "status":
            how = f"{command} status"
        else:
            how = f"{command} show {quote(file)}" if file in notebook else f"cat {quote(file)}"
        lines.append(f"- {_items(items)}{f' ({unfinished} unfinished)' * bool(unfinished)}: `{how}`")
    if rest := named[_FILES_NAMED:]:
        lines.append(
            f"- {_items(sum(counts[file][0] for file in rest))} of other files: `{command} boot --explain`"
        )
    if is_cut:
        lines.append(f"- `{command} show ID` expands a line that ends in [ID].")
    total = _items(sum(items for items, _ in counts.values()))
    accounts = ("\n".join(lines), f"Left out: {total}; `{command} boot --explain`", f"{total} left out")
    return next((text + "\n" for text in accounts if len(text.encode()) < room), "")


def _items(number: int) -> str:
    return f"{number} item{'s' * (number != 1)}"
