"""Bytes become text, and go back the way they were saved; a damaged file is named and left alone."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from relight.state import times
from relight.state.encoding import SavedText, decode_text
from relight.state.errors import BadInput

STATE = "## Pending\n- [ ] Grüße senden\n\n## 日本語の見出し\n- 次の作業".encode()


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")),
    st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]),
    st.booleans(),
)
def test_any_unicode_text_comes_back_and_is_saved_as_it_was(text, codec, has_mark):
    assume(has_mark or codec == "utf-8")
    data = ("\ufeff" * has_mark + text).encode(codec)
    saved = SavedText(data, "f")
    assert saved.read() == text
    assert saved.rewritten(text + "\né") == data + "\né".encode(codec)


@pytest.mark.parametrize(
    "text", ["é", "café", "ß\n", "„Spaß“\n", "café…", "“café”", "5 € – ½", "K=pä$$wörd§", "Ça a été «à côté»"]
)
def test_a_short_windows_1252_file_is_not_taken_for_another_code_page(text):
    assert decode_text(text.encode("cp1252"), "f") == text


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (STATE[:-1], 5),
        (STATE.replace("日".encode(), "日".encode()[1:]), 4),
        (STATE + b"\n- caf\xe9\n", 6),
        ("- café\n- é".encode()[:-1], 2),
        ("- plain\r\n- a dash —".encode()[:-1], 2),
        (b"\xef\xbb\xbf\n\ncaf\xe9", 3),
        (STATE.replace(b"\n\n", "\ufffd".encode() * 40 + b"\n\n")[:-1], 5),
        ("a\nb".encode("utf-16")[:-1], 2),
    ],
)
def test_a_torn_character_is_named_by_its_line(data, line):
    with pytest.raises(BadInput, match=f"f:{line}: has bytes that are not utf-"):
        decode_text(data, "f")


def test_a_torn_notebook_is_read_and_named_but_not_rewritten(book):
    path = book.put("state", STATE[:-1])
    context = book("boot").stdout
    assert "Grüße senden" in context and "CURRENT_STATE.md:5 has a damaged character" in context
    assert "Grüße senden" in book("recall", "senden").stdout
    assert "CURRENT_STATE.md:5: " in book("state", "add", "pending", "Café", code=2).stderr
    assert path.read_bytes() == STATE[:-1]


def test_a_torn_append_hides_nothing_of_the_day(book):
    book.write(f"notebook/daily/{times.day()}.md", "- Grüße gesendet\n- 日".encode()[:-1])
    context = book("boot").stdout
    assert "Grüße gesendet" in context and "line 2 of this log has a damaged character" in context


def test_restore_mends_a_torn_notebook(book):
    path = book.put("state", STATE)
    book("boot")
    path.write_bytes(STATE[:-1])
    book("restore", "state")
    assert path.read_bytes() == STATE


def test_utf_16_without_its_mark_is_read_while_it_is_ascii(book):
    book.put("state", "## Next\n- alpha\n".encode("utf-16-le"))
    assert book.statuses() == {"alpha": "open"}


def test_a_boot_with_nothing_changed_needs_no_decoder(book):
    book("state", "add", "pending", "Grüße")
    assert "charset_normalizer" in book.imported_modules("boot")
    assert "charset_normalizer" not in book.imported_modules("boot")


def test_the_notebook_and_its_memory_may_lie_in_the_home_folder(book):
    book.write("relight.toml", '[notebook]\ndir = "~/nb"\n')
    book("note", "Mind the gap")
    book("journal", "add", "Chose the walrus")
    assert {"FIELD_NOTES.md", "journal", "daily"} <= {path.name for path in (book.home / "nb").iterdir()}
    assert not (book.root / "~").exists()
