"""What is offered to the context: pieces of text, each in a few lengths and with a rank for each."""

from __future__ import annotations

from relight.state.text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.state.notebook.document import Item

PARTS = ("frame", "digest", "active", "stubs", "recent")
STUB, SHORT, FULL = 0, 1, 2
_LIMITS = (100, 320)  # bytes of text in a stub and in the short form
_SLACK = 45  # a cut that saves less than this does not pay for its id
_DEEPEST = 8
_SENTENCE_ENDS = (". ", ".** ", "。", "; ", "! ")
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

    __slots__ = ("above", "file", "form", "order", "part", "ranks", "size", "text", "why")

    def __init__(
        self,
        part: str,
        order: tuple[int, ...],
        text: str,
        ranks: Sequence[float] = (),
        above: Piece | None = None,
        file: str = "",
    ) -> None:
        self.part, self.order, self.text, self.above = part, order, text, above
        self.ranks = ranks  # of each form; none for a heading that comes only with what is under it
        self.file = file  # where to read it, if it is to be counted when left out
        self.form = -1  # the one that is given; -1 if none
        self.size = 0  # of that form, in bytes
        self.why = ""

    def may_be_cut(self) -> bool:
        return False

    def line(self, form: int) -> tuple[str, int]:
        """The text in this form, and the longest form that reads the same."""
        return self.text, FULL


class Forms(Piece):
    """A text that is written already in several lengths, the shortest first, with a rank for each."""

    __slots__ = ("_texts",)

    def __init__(
        self, texts: Sequence[str], ranks: Sequence[float], order: tuple[int, ...], above: Piece
    ) -> None:
        super().__init__(above.part, order, texts[-1], ranks, above)
        self._texts = texts

    def may_be_cut(self) -> bool:
        return True

    def line(self, form: int) -> tuple[str, int]:
        return self._texts[form], len(self._texts) - 1 if self._texts[form] == self.text else form


class ItemPiece(Piece):
    """An item of the notebook. Its shorter forms end in the id that `relight show` takes."""

    __slots__ = ("depth", "is_pointer", "item", "points_to_section")

    def __init__(self, item: Item, order: tuple[int, ...], above: Piece) -> None:
        super().__init__(above.part, order, item.text, above=above)
        self.item = item
        self.depth = 0  # of a heading among headings, or of anything else in its list
        nests_in = "heading" if item.shape == "heading" else "item"
        if isinstance(above, ItemPiece) and above.item.shape == nests_in:
            self.depth = min(above.depth + 1, _DEEPEST)
        self.points_to_section = False  # a heading that may stand for all that is under it
        self.is_pointer = False  # and it does: nothing under it is given

    def may_be_cut(self) -> bool:
        return len(self.text) > _LIMITS[STUB] or not self.text.isascii()

    def line(self, form: int) -> tuple[str, int]:
        item, text = self.item, self.item.text
        size = len(text.encode())
        while form < FULL and size <= _LIMITS[form] + _SLACK:
            form += 1
        if item.shape == "code":
            if form == FULL:
                return text, form
            return f"{'  ' * self.depth}(code, {text.count(chr(10)) - 1} lines) [{item.id}]", form
        if form < FULL:
            text = f"{_shortened(item, _LIMITS[form] * len(text) // size)} [{item.id}]"
        elif self.is_pointer:
            text = f"{text} [{item.id}]"
        # A detail of open work is no task of its own.
        box = "" if item.role == "detail" and item.status == "open" else _BOXES.get(item.status, "")
        if item.status == "superseded" and item.age and item.role in ("work", "later", "detail"):
            box = "[earlier plan] "
        elif item.status == "cancelled" and item.number is not None:
            box = "[retired] "
        if item.shape in ("title", "heading"):
            return f"{'#' * min(4 + self.depth, 6)} {box}{text}", form
        marker = f"{item.marker} " if item.marker else "| " if item.shape in ("row", "columns") else ""
        escape = "\\" if text.startswith(("#", "```", "~~~")) and not marker + box else ""
        return f"{'  ' * self.depth}{marker}{box}{escape}{text}", form


def _shortened(item: Item, limit: int) -> str:
    """About `limit` characters of what matters, to the end of a sentence where one is near."""
    subject, _, text = item.gist.rpartition("\n") if item.gist else ("", "", item.text)
    most = limit + limit * 2 // 5
    ends = [at + len(end) for end in _SENTENCE_ENDS if (at := text.find(end, limit * 3 // 5, most)) > 0]
    if len(text) > most:
        head = text[: min(ends)].rstrip() if ends else ""
        text = f"{head} …" if head and not head.count("`") % 2 else clip(text, limit + limit // 10)
    return f"{subject} {text}" if subject else text
