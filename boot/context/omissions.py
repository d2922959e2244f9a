"""The end of the context: what was left out, and the commands that show it."""

from __future__ import annotations

from relight.boot.context.paging import PAGE, PAGES
from relight.boot.context.pieces import FULL, ItemPiece
from relight.state.notebook.document import UNFINISHED
from relight.state.project import quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.boot.context.pieces import Piece
    from relight.state.notebook.document import Document
    from relight.state.project import Project

    Counts = dict[str, list[int]]  # by file: the items left out, and how many of them are unfinished

_FILES_NAMED, _MOST_BYTES = 6, 1900
_READ_AT_ONCE = 80_000  # A larger notebook is offered in steps.
_SPARE = 2_000  # The frame may have grown by the next call.


class Account:
    """`door` is how the context was asked for, and so how the rest of it is."""

    def __init__(
        self, project: Project, notebook: Sequence[Document], pieces: list[Piece], budget: int, door: str
    ) -> None:
        self._command, self._notebook = project.command(), [each.file for each in notebook]
        self._pieces, self._budget, self._door = pieces, budget, door
        self.counts: Counts = {}  # as of the latest footer
        self.length = sum([len(piece.text) for piece in pieces if piece.ranks])
        self._call = ""

    def footer(self) -> str:
        """The fullest account that fits into its share of the budget."""
        counts = self.counts = {}
        command, is_cut = self._command, False
        for piece in self._pieces:
            if piece.form >= 0:
                is_cut |= piece.form < FULL
            elif piece.file:
                entry = counts.setdefault(piece.file, [0, 0])
                entry[0] += 1
                entry[1] += isinstance(piece, ItemPiece) and piece.item.status in UNFINISHED
        if not counts and not is_cut:
            return ""
        named = sorted(counts, key=lambda file: (file not in self._notebook, -counts[file][1]))
        lines = ["\n## Left out", *(self._of_file(file, *counts[file]) for file in named[:_FILES_NAMED])]
        if rest := named[_FILES_NAMED:]:
            others = _items(sum(counts[file][0] for file in rest))
            lines.append(f"- {others} of other files: `{command} boot --explain`")
        if is_cut:
            lines.append(f"- `{command} show ID` expands a line that ends in [ID].")
        call = self._call = self._call or self._call_for_the_rest()
        if self._door in ("command", "tool"):
            lines.append(f"- {call}")
        total = _items(sum(items for items, _ in counts.values()))
        accounts = ("\n".join(lines), f"Left out: {total}. {call}", f"{total} left out")
        room = min(max(self._budget // 5, min(self._budget // 2, 100)), _MOST_BYTES)
        return next((text + "\n" for text in accounts if len(text.encode()) < room), "")

    def _of_file(self, file: str, items: int, unfinished: int) -> str:
        if file == "status":
            how = f"{self._command} status"
        else:
            how = f"{self._command} show {quote(file)}" if file in self._notebook else f"cat {quote(file)}"
        return f"- {_items(items)}{f' ({unfinished} unfinished)' * bool(unfinished)}: `{how}`"

    def _call_for_the_rest(self) -> str:
        what, budget = "More", max(3 * self._budget, PAGE * PAGES)
        if self.length < _READ_AT_ONCE:
            whole = _SPARE + sum(len(piece.line(FULL)[0].encode()) + 1 for piece in self._pieces)
            what, budget = ("The rest", whole - whole % 1000) if whole <= _READ_AT_ONCE else (what, budget)
        if self._door == "tool":
            return f"{what}: call `boot` with budget={budget}"
        return f"{what}: `{self._command} boot --budget {budget}`"


def _items(number: int) -> str:
    return f"{number} item{'s' * (number != 1)}"
