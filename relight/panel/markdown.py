"""Notebook files as HTML that is safe to insert: no raw HTML, no images, links to the web only."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from relight.state.redact import redact

_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
# An image would make the reader's browser fetch a URL that an agent chose.
_PARSER = MarkdownIt("js-default").disable("image")


@lru_cache(maxsize=8)  # An open page asks for the same text every few seconds.
def to_html(text: str) -> str:
    tokens = _PARSER.parse(redact(_fence_front_matter(text)))
    for index, token in enumerate(tokens):
        token.attrs.pop("style", None)  # a table's alignment; the page's policy allows no inline style
        if token.children:
            _keep_web_links(token.children)
            first = token.children[0]
            begins_item = index > 1 and tokens[index - 2].type == "list_item_open"
            if begins_item and first.type == "text" and first.content[:4] in _BOXES:
                first.content = _BOXES[first.content[:4]] + first.content[4:]
                tokens[index - 2].attrSet("class", "task")
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _fence_front_matter(text: str) -> str:
    """Markdown would read it as a rule and one huge heading."""
    matter, closed, rest = text.removeprefix("---\n").partition("\n---\n")
    return f"~~~~~~\n{matter}\n~~~~~~\n{rest}" if text.startswith("---\n") and closed else text


def _keep_web_links(inline: Sequence[Token]) -> None:
    """A link to a file of the project would lead nowhere here, so it becomes its text."""
    on_web = False
    for token in inline:
        if token.type == "link_open":
            on_web = str(token.attrs["href"]).lower().startswith(("http://", "https://"))
            token.attrs.update(target="_blank", rel="noopener noreferrer")
        if token.type in ("link_open", "link_close"):
            token.hidden = not on_web
