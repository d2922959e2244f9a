"""Whole notebook files, in several shapes and encodings, read through the command line."""

import codecs

import pytest

from support import REPO

SAMPLES = REPO / "tests" / "samples" / "notebooks"
UNFINISHED = ("open", "blocked", "waiting")

# Model-labelled: for each status, words that one item holds. All unfinished work is listed.
STATUSES = {
    "tables.md": {
        "open": ["March readings", "in the header", "lithium cells"],
        "blocked": ["quarry antenna"],
        "done": ["tipping buckets", "Drain the funnels"],
        "cancelled": ["totals by fax"],
        "info": ["Solar panel"],
    },
    "nested-checkboxes.md": {
        "open": ["closing days", "holiday calendar", "night shift", "full trays", "traces of sesame"],
        "blocked": ["deposits for cakes"],
        "done": ["orders online", "pickup date", "dough by recipe"],
        "cancelled": ["walk-in demand", "customers at dawn"],
        "info": ["salt ratio"],
    },
    "bold-labels.md": {
        "open": ["glaze firings", "power bill", "cooling time"],
        "blocked": ["thermocouple logger"],
        "done": ["weekly grid", "counted in litres"],
        "info": ["day on which it starts", "most of each load"],
    },
    "setext-emoji.md": {
        "open": ["past midnight", "tidal departures", "bicycle places"],
        "blocked": ["harbour feed"],
        "done": ["summer sailings", "Large print"],
        "info": ["two piers"],
    },
    "code-fences.md": {
        "open": ["overlapping captions", "reading speed"],
        "done": ["frames to milliseconds"],
    },
}

# The byte order mark, the codec and the line end.
ENCODINGS = {
    "utf-8-bom-crlf": (codecs.BOM_UTF8, "utf-8", "\r\n"),
    "utf-16-le": (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
    "utf-16-be": (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
    "windows-1252": (b"", "cp1252", "\r\n"),
}
# With so few bytes beyond ASCII, a reader that guesses by statistics picks another code page.
SHORT = {
    "one-accent": "Call the café",
    "two-accents": "Order crème fraîche",
    "curly-quotes": "Rename “Drafts”",
    "apostrophe": "Fix the owner’s page",
}


def sample(name):
    return (SAMPLES / name).read_text("utf-8")


def items(book):
    return book.json("state", "show", code=0)["items"]


def the_one(listed, words, field="text"):
    found = [entry for entry in listed if words in entry[field]]
    assert len(found) == 1, f"{words!r} should be in one of {listed}"
    return found[0]


def assert_statuses(book, expected):
    listed = items(book)
    wanted = {words: status for status, several in expected.items() for words in several}
    assert {words: the_one(listed, words)["status"] for words in wanted} == wanted

    work = [words for words, status in wanted.items() if status in UNFINISHED]
    unfinished = [item["text"] for item in listed if item["status"] in UNFINISHED]
    assert [text for text in unfinished if not any(words in text for words in work)] == []
    context = book("boot").stdout
    assert [words for words in work if words not in context] == []
    return context


def add_and_check_encoding(book, path, encoding):
    mark, codec, line_end = ENCODINGS[encoding]
    before = path.read_bytes().removeprefix(mark).decode(codec)
    book("state", "add", "pending", "Print the résumé")
    data = path.read_bytes()
    assert data.startswith(mark)
    after = data.removeprefix(mark).decode(codec)
    assert "Print the résumé" in after and "\ufeff" not in after
    assert not {"\r", "\n"} & set(after.replace(line_end, "")), "the line ends are mixed"
    remaining = iter(after.splitlines())
    assert all(line in remaining for line in before.splitlines()), "a line was changed or moved"


def save(book, text, encoding):
    mark, codec, line_end = ENCODINGS[encoding]
    return book.put("state", mark + text.replace("\n", line_end).encode(codec))


@pytest.mark.parametrize("name", STATUSES)
def test_each_item_of_a_state_file_has_its_status(book, name):
    book.put("state", sample(name))
    assert_statuses(book, STATUSES[name])


@pytest.mark.parametrize("order", [1, -1], ids=["newest last", "newest first"])
def test_only_the_newest_handovers_plan_stands(book, order):
    book.put("handover", "\n---\n".join(sample("handover.md").split("\n---\n")[::order]))
    expected = {"open": ["frost damage", "picking route"], "blocked": ["north slope"]}
    assert "Never reuse the tag of a felled tree." in assert_statuses(book, expected)


def test_field_notes_have_their_numbers_rules_and_marks(book):
    book.put("notes", sample("field-notes.md"))
    notes = book.json("note", "list", code=0)["notes"]
    numbers = {"emulsion side": 1, "its box": 2, "accession code": 5, "warm up": 6, "calibration strip": None}
    assert {words: the_one(notes, words, "rule")["number"] for words in numbers} == numbers
    assert len(notes) == len(numbers)
    assert [note["number"] for note in notes if note["pinned"]] == [6]
    assert [note["number"] for note in notes if note["status"] == "superseded"] == [2]
    context = book("boot").stdout
    assert [words for words in numbers if words not in context] in ([], ["its box"])
    assert all("superseded" in line for line in context.splitlines() if "its box" in line)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_notebook_reads_the_same_in_another_encoding_and_keeps_it(book, encoding):
    task = "Price the “Gâteau” at 12 € – größer than the éclair"
    text = f"## Pending\n- [ ] {task}\n\n{sample('nested-checkboxes.md')}"
    book.put("state", text)
    plain = items(book)
    assert the_one(plain, task)["status"] == "open"

    path = save(book, text, encoding)
    assert items(book) == plain
    assert task in book("boot").stdout
    add_and_check_encoding(book, path, encoding)


@pytest.mark.parametrize("name", SHORT)
def test_a_short_windows_1252_file_with_one_or_two_bytes_beyond_ascii(book, name):
    path = save(book, f"## Pending\n- [ ] {SHORT[name]}\n", "windows-1252")
    assert book.statuses() == {SHORT[name]: "open"}
    add_and_check_encoding(book, path, "windows-1252")
