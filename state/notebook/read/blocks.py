"""From Markdown to a tree of items, by CommonMark and by the habits that it does not cover."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from relight.state.notebook.document import Item
from relight.state.text import without_escapes

HEADINGS = ("title", "heading")
_CONFLICT = re.compile(r"^<{7}(?: |$)", re.MULTILINE)
_CONFLICT_MARK = re.compile(r"(?:<{7}|>{7}|\|{7})(?: .*)?|={7}\s*")
_WRAPPER_TAG = re.compile(r"</?(?:details|summary|div|section|center|p)\b[^<>]{0,200}>", re.IGNORECASE)
_LABEL = r"(?:\*\*|__)[^*\n]{1,60}?(?:[:：](?:\*\*|__)|(?:\*\*|__)(?:[:：]|$))"
_PLAIN_LABEL = r"[A-ZÀ-Þ][\w'/-]*(?: [\w'/#-]+){0,2}[:：](?:\s|$)"
_SYMBOL = r"[•●▪◦→⏳⏸☐-☒⚠⛔✅✓✔✗❌❗⬜\U0001f300-\U0001faff]|\[[ xX]\] "
_OWN_LINE = re.compile(rf"{_LABEL}|{_PLAIN_LABEL}|{_SYMBOL}|(?i:field[ _]note) ")
_LEAD_IN = re.compile(r".{1,100}[:：][*_]{0,2}")
_BOLD_LINE = re.compile(r"\W{0,4}(?:\*\*|__)[^*\n]{1,80}(?:\*\*|__)[:：]?")
_TIGHT_HEADING = re.compile(r"^(#{2,6})(?=[^\W\d])")
_RULED_HEADING = re.compile(r"^(={2,6}) (.{1,200}?) \1(?=\s*$| \()")
_FRONT_MATTER_LINE = re.compile(r"[\w\"'-]+ ?[:=]")
_GENERATED = ("<!-- relight:facts", "<!-- /relight:facts")
_REPAIRS = 3


def read_blocks(text: str) -> list[Item]:
    """Items in the file's order, each after its parent. Every line with words in it is in one of them."""
    source = without_escapes(text).split("\n")
    lines = _without_noise(source, conflicted=bool(first_conflict(text)))
    front = _front_matter_length(lines)
    lines[:front] = [""] * front
    tree = _Tree(source, lines)
    if front:
        tree.items.append(Item.new("code", 1, front, "\n".join(["```", *source[1 : front - 1], "```"])))
    tree.grow(_parse(lines))
    headings = [item for item in tree.items if item.shape == "heading"]
    if headings and headings[0].marker == "#" and all(other.marker != "#" for other in headings[1:]):
        headings[0].shape = "title"
    return tree.items


def first_conflict(text: str) -> int:
    match = _CONFLICT.search(text)
    return text.count("\n", 0, match.start()) + 1 if match and "\n>>>>>>>" in text else 0


def cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().removeprefix("|").removesuffix("|"))]


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 60}).enable("table").disable("reference")
    parser.core.ruler.disable(["inline", "text_join"])
    return parser


def _parse(lines: list[str]) -> list[Token]:
    """A fence or comment that is never closed would hide all the work below it, so its opening is dropped."""
    for _ in range(_REPAIRS):
        tokens = _parser().parse("\n".join(lines) + "\n")
        last = tokens[-1] if tokens else None
        if last is None or not last.map:
            break
        start, end = last.map
        wraps_file = len(tokens) == 1 and last.info.strip() in ("markdown", "md")
        if last.type == "fence" and (wraps_file or last.content.count("\n") == end - start - 1):
            lines[start] = ""
        elif last.type == "html_block" and last.content.count("<!--") > last.content.count("-->"):
            lines[start] = lines[start].replace("<!--", "")
        else:
            break
    return tokens


def _without_noise(source: list[str], *, conflicted: bool) -> list[str]:
    """The lines as the parser should see them; their numbers stay the same."""
    lines = []
    for line in source:
        if conflicted and _CONFLICT_MARK.fullmatch(line):
            line = ""
        elif line.lstrip().startswith("<"):
            line = _WRAPPER_TAG.sub("", line)
        elif line.startswith(("##", "==")):
            line = _RULED_HEADING.sub(lambda m: f"{'#' * len(m[1])} {m[2]}", _TIGHT_HEADING.sub(r"\1 ", line))
        lines.append(line.replace("\u00a0", " ").replace("\ufeff", ""))
    marks = [next((n for n, line in enumerate(lines) if line.startswith(mark)), -1) for mark in _GENERATED]
    if 0 <= marks[0] < marks[1]:  # Memory's own block only repeats facts that reach the context anyway.
        lines[marks[0] : marks[1] + 1] = [""] * (marks[1] + 1 - marks[0])
    return lines


def _front_matter_length(lines: list[str]) -> int:
    if len(lines) < 3 or lines[0].rstrip() not in ("---", "+++") or not _FRONT_MATTER_LINE.match(lines[1]):
        return 0
    closing = (lines[0].rstrip(), "...")
    return next((n + 1 for n, line in enumerate(lines[:200]) if n and line.rstrip() in closing), 0)


class _Tree:
    def __init__(self, source: list[str], lines: list[str]) -> None:
        self.items: list[Item] = []
        self._source, self._lines = source, lines
        self._headings: list[int] = []
        self._label = -1  # the paragraph that introduces what follows it
        self._bullets: list[int] = []  # the list items that are open
        self._marker = ""  # of a list item whose first block is still to come
        self._columns = -1
        self._covered = 0

    def grow(self, tokens: list[Token]) -> None:
        for index, token in enumerate(tokens):
            if token.type == "list_item_open":
                self._marker = token.info + "." if token.info else "-"
                self._bullets.append(self._parent())
            elif token.type == "list_item_close":
                self._bullets.pop()
                self._marker = ""
            elif token.map and token.type in _LEAVES:
                start, end = token.map
                self._rescue(start)
                content = tokens[index + 1].content if token.nesting == 1 else token.content
                _LEAVES[token.type](self, token, start, end, content)
                self._covered = start if token.type == "table_open" else end
        self._rescue(len(self._lines))

    def heading(self, token: Token, start: int, end: int, content: str) -> None:
        if self._bullets:
            self.paragraph(token, start, end, content)
            return
        level = int(token.tag[1])
        *above, title = content.split("\n")
        if token.markup == "-" and (
            len(title) > 80 or title.endswith(".") or (above and _OWN_LINE.match(title))
        ):
            self.paragraph(token, start, end - 1, content)  # Its author meant a rule below a paragraph.
            return
        if above:
            self.paragraph(token, start, end - 2, "\n".join(above))
        while self._headings and len(self.items[self._headings[-1]].marker) >= level:
            self._headings.pop()
        self._label = -1
        self._headings.append(self._add("heading", start + len(above), end, title.strip(), "#" * level))

    def paragraph(self, _: Token, start: int, end: int, content: str) -> None:
        for first, last, text in _statements(content, start):
            if self._marker:
                self._bullets[-1] = self._add("item", first, last, text, self._marker)
                self._marker = ""
            elif self._bullets and not (self._lines[first][:1].strip() and _OWN_LINE.match(text)):
                self._add("paragraph", first, last, text)
            else:
                self._top_paragraph(first, last, text)

    def code(self, token: Token, start: int, end: int, content: str) -> None:
        if end - start == content.count("\n") + 2 and self._source[start][:1] in "`~":
            content = "".join(line + "\n" for line in self._source[start + 1 : end - 1])
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", content)), default=0))
        self._add("code", start, end, f"{fence}{token.info.strip().replace('`', '')}\n{content}{fence}")

    def html(self, token: Token, start: int, end: int, content: str) -> None:
        if content.strip().startswith("<!--") and content.strip().endswith("-->"):
            self._add("comment", start, end, " ".join(content.split()))
        else:
            self.paragraph(token, start, end, content.rstrip("\n"))

    def table(self, *_: object) -> None:
        self._columns = -1

    def row(self, _: Token, start: int, end: int, __: str) -> None:
        text = " | ".join(cells(self._lines[start].lstrip(" >")))
        if self._columns < 0:
            self._columns = self._add("columns", start, end + 1, text)
        else:
            self.items.append(Item.new("row", start + 1, end, text, self._columns))

    def rule(self, *_: object) -> None:
        self._label = -1

    def _top_paragraph(self, first: int, last: int, text: str) -> None:
        """Outside lists; also a label that CommonMark takes for the lazy end of the list item above it."""
        opened, self._bullets = len(self._bullets), []
        is_label = bool(_BOLD_LINE.fullmatch(text) or _LEAD_IN.fullmatch(text))
        if is_label or _OWN_LINE.match(text) or self._label != len(self.items) - 1:
            self._label = -1
        index = self._add("label" if is_label else "paragraph", first, last, text)
        if is_label:
            self._label = index
        self._bullets = [self._parent()] * opened

    def _rescue(self, until: int) -> None:
        """Lines that the parser passed over, as it does below its limit of nesting."""
        for number in range(self._covered, until):
            text = self._lines[number].lstrip(" \t>-*+")
            if any(map(str.isalpha, text)):
                self._add("item", number, number + 1, text.strip(), "-")
        self._covered = max(self._covered, until)

    def _parent(self) -> int:
        if self._bullets:
            return self._bullets[-1]
        return self._label if self._label >= 0 else self._headings[-1] if self._headings else -1

    def _add(self, shape: str, start: int, end: int, text: str, marker: str = "") -> int:
        self.items.append(Item.new(shape, start + 1, end, text, self._parent(), marker))
        return len(self.items) - 1


_LEAVES: dict[str, Callable[..., None]] = {
    "heading_open": _Tree.heading,
    "paragraph_open": _Tree.paragraph,
    "fence": _Tree.code,
    "code_block": _Tree.code,
    "html_block": _Tree.html,
    "table_open": _Tree.table,
    "tr_open": _Tree.row,
    "hr": _Tree.rule,
}


def _statements(paragraph: str, start: int) -> Iterator[tuple[int, int, str]]:
    """A paragraph's wrapped lines joined, but a line with its own label or symbol kept apart."""
    run: list[str] = []
    lines = [line.strip() for line in paragraph.split("\n")]
    for offset, line in enumerate(lines):
        if run and (
            _OWN_LINE.match(line) or (len(run) == 1 and _BOLD_LINE.fullmatch(run[0]) and ":" in run[0])
        ):
            yield start + offset - len(run), start + offset, " ".join(run)
            run = []
        run.append(line)
    yield start + len(lines) - len(run), start + len(lines), " ".join(run)
