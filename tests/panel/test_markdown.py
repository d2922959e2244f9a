from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relight.panel.markdown import to_html

PLAIN_TAGS = {"p", "br", "hr", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li", "a"}
PLAIN_TAGS |= {"h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"}
MARKUP = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "[x](javascript:alert(1))",
    "[x](JaVaScRiPt&#58;alert(1))",
    "[x](data:text/html,hello)",
    "[x](//example.invalid/)",
    "<javascript:alert(1)>",
    "![x](https://example.invalid/pixel.png)",
    '[x](https://example.invalid/ "a\\" onmouseover=\\"alert(1)")',
    '```" onclick="alert(1)\ncode\n```',
    "| a |\n|:-:|\n| b |",
    "[x][r]\n\n[r]: vbscript:run",
]


class Inspector(HTMLParser):
    def handle_starttag(self, tag, attrs):
        assert tag in PLAIN_TAGS
        assert {name for name, _ in attrs} <= {"href", "title", "target", "rel", "class", "start"}
        assert dict(attrs).get("href", "http://").lower().startswith(("http://", "https://"))


@pytest.mark.parametrize("text", MARKUP)
def test_markup_in_a_note_neither_runs_nor_loads(text):
    Inspector().feed(to_html(text))


@given(st.lists(st.sampled_from([*MARKUP, "\n", "\n\n", "- ", "> ", "[", "](", ")", "`", "*", "---\n"])))
def test_no_mixture_of_markup_does_either(pieces):
    Inspector().feed(to_html("".join(pieces)))


def test_ordinary_markdown_is_rendered():
    html = to_html("# Plan\n- [ ] open\n- [x] done\n\nSee [docs](https://example.invalid/a) and [b](b.md).")
    assert "<h1>Plan</h1>" in html
    assert "☐ open" in html and "☑ done" in html
    assert (
        '<a href="https://example.invalid/a" target="_blank" rel="noopener noreferrer">docs</a> and b.'
        in html
    )


def test_front_matter_is_not_a_heading():
    assert to_html("---\nkind: fact\n---\nText\n") == "<pre><code>kind: fact\n</code></pre>\n<p>Text</p>\n"


def test_secrets_are_redacted():
    assert "hunter2hunter2" not in to_html("Log in with DB_PASSWORD=hunter2hunter2")
