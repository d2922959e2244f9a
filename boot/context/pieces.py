"""What is offered to the context: pieces of text, whole or cut, with a rank for each form."""

from __future__ import annotations

from relight.state.notebook.document import UNFINISHED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.state.notebook.document import Item

PARTS = ("frame", "digest", "active", "stubs", "recent")
STUB, MIDDLE, FULL = 0, 1, 2
STUB_BYTES, MIDDLE_BYTES = 110, 320
_SLACK = 45  # a cut that saves less than this does not pay for its id
_DEEPEST = 8
_BOXES = {
    "open": "[ ] ",
    "blocked": "[blocked] ",
    "waiting": "[waiting for approval] ",
    "done": "[x] ",
    "cancelled": "[cancelled] ",
    "superseded": "[superseded] ",
    "failed": "[tried and failed] ",
}


class Piece:
    """Lines that are given whole or not at all. A piece is never given without the one `above` it."""

    file = ""  # where to read it, if it is to be counted when left out
    form = -1  # the one that is given; -1 if none
    size = 0  # of that form, in bytes
    why = ""
    middle_bytes = MIDDLE_BYTES
    ranks: Sequence[float] = ()  # the shortest form's first; none for a heading that only introduces others

    def __init__(self, part: str, order: tuple[int, ...], text: str, above: Piece | None) -> None:
        self.part, self.order, self.text, self.above = part, order, text, above

    def line(self, form: int) -> tuple[str, int]:
        """The text in this form, and the longest form that reads the same."""
        return self.text, FULL


class Forms(Piece):
    """A text that is written already in several lengths, the shortest first, with a rank for each."""

    def __init__(
        self, texts: Sequence[str], ranks: Sequence[float], order: tuple[int, ...], above: Piece
    ) -> None:
        super().__init__(above.part, order, texts[-1], above)
        self._texts, self.ranks = texts, ranks

    def line(self, form: int) -> tuple[str, int]:
        text = self._texts[min(form, len(self._texts) - 1)]
        return text, max(len(self._texts) - 1, FULL) if text == self.text else form


class ItemPiece(Piece):
    """An item of the notebook. When it is cut, it ends in the id that `relight show` takes."""

    depth = 0  # of a heading among headings, or of anything else in its list

    def __init__(self, item: Item, order: tuple[int, ...], above: Piece) -> None:
        self.part, self.order, self.text, self.above, self.item = above.part, order, item.text, above, item
        self._cuts: dict[int, str] = {}
        nests_in = "heading" if item.shape == "heading" else "item"
        if isinstance(above, ItemPiece) and above.item.shape == nests_in:
            self.depth = min(above.depth + 1, _DEEPEST)

    def line(self, form: int) -> tuple[str, int]:
        item, text = self.item, self.item.text
        if form < FULL:
            cut = self._cut(STUB_BYTES if form == STUB else self.middle_bytes)
            text, form = (f"{cut} [{item.id}]", form) if cut else (text, FULL)
        if item.shape == "code":
            return "  " * self.depth * (form < FULL) + text, form
        # A status that was only inferred sets the rank. The writer's heading above it says all that is known.
        box = _BOXES.get(item.status, "") if item.is_stated else ""
        if box and item.status == "cancelled" and item.number is not None:
            box = "[retired] "
        if item.shape in ("title", "heading"):
            return f"{'#' * min(4 + self.depth, 6)} {box}{text}", form
        marker = f"{item.marker} " if item.marker else "| " if item.shape in ("row", "columns") else ""
        escape = "\\" if text.startswith(("#", "```", "~~~")) and not marker + box else ""
        return f"{'  ' * self.depth}{marker}{box}{escape}{text}", form

    def _cut(self, limit: int) -> str:
        """About so many bytes of its text, or "" if that would save too little."""
        text, size = self.text, len(self.text.encode())
        if size <= limit + _SLACK:
            return ""
        if self.item.shape == "code":
            return f"(code, {text.count(chr(10)) - 1} lines)"
        if limit not in self._cuts:
            from relight.boot.context.excerpt import excerpt

            short = excerpt(text, limit * len(text) // size, is_task=self.item.status in UNFINISHED)
            self._cuts[limit] = short if len(short.encode()) + _SLACK < size else ""
        return self._cuts[limit]
