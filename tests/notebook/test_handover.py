def archive(book):
    return "".join(path.read_text() for path in (book.root / "notebook/archive").iterdir())


def test_a_handover_has_its_parts_and_the_git_facts(book):
    book.git("init", "-q", "-b", "trunk")
    book.git("commit", "-qm", "Lay the floor", "--allow-empty")
    book.write("walls.py", "")
    book(
        "handover",
        "Floor done",
        "--next",
        "Walls",
        "--problem",
        "Damp",
        "--recommend",
        "Dry it",
        "--risk",
        "Mould",
    )
    context = book.context()
    for text in (
        "Floor done",
        "[ ] Walls",
        "Damp",
        "Dry it",
        "Mould",
        "Branch trunk",
        "Lay the floor",
        "walls.py",
    ):
        assert text in context.partition("## Active work")[2]


def test_each_authors_latest_is_shown_and_the_earlier_ones_are_archived(book):
    for author, summary in (
        ("ann", "first of ann"),
        ("bob", "first of bob"),
        ("ann", "second of ann"),
        ("ann", "third"),
    ):
        book("handover", summary, "--next", f"go on from {summary}", "--author", author)
    assert [text for text, status in book.statuses().items() if status == "open"] == [
        "go on from third",
        "go on from first of bob",
    ]
    assert "of ann" not in book.context()
    assert "first of ann" in archive(book) and "second of ann" in archive(book)


def test_unfinished_work_and_rules_of_a_hand_written_handover_are_carried_over(book):
    written = "# Notes for Monday\nWe met.\n\n## Next\n1. Walls\n- [x] Floor\n\n"
    written += "## Blocked\n- No bricks\n\nNever mix the mortar.\n"
    book.put("handover", written)
    book("handover", "Nothing moved")
    assert archive(book) == written
    statuses = {
        "Nothing moved": "info",
        "Walls": "open",
        "No bricks (blocked)": "blocked",
        "Never mix the mortar.": "info",
    }
    assert book.statuses() == statuses
    assert "No bricks" in book("handover", "Roof first", "--next", "Roof").stderr
    assert "Never mix the mortar." in book.context()
    book("undo")
    assert book.statuses() == statuses


def test_markdown_from_standard_input_stays_inside_its_entry(book):
    book("handover", "from bob", "--next", "bob's task", "--author", "bob")
    book("handover", "-", stdin="# Done\n- Floor\n\nNext\n----\n- Walls\n\n```sh\nnever closed\n")
    statuses = book.statuses()
    assert (statuses["Floor"], statuses["Walls"], statuses["bob's task"]) == ("done", "open", "open")
    book("handover", "again", "--next", "Roof")
    assert "Walls" not in book.text("handover") and "bob's task" in book.text("handover")


def test_a_file_that_is_also_the_state_keeps_all_its_text(book):
    book.write("relight.toml", '[notebook]\nstate = "NOTES.md"\nhandover = "NOTES.md"\n')
    book.write("NOTES.md", "# Notes\n\nWe met.\n")
    book("handover", "one")
    book("handover", "two")
    assert (
        book.read("NOTES.md").startswith("# Notes\n\nWe met.\n")
        and "one" not in book.read("NOTES.md").split()
    )


def test_the_last_plan_is_carried_over_although_a_later_entry_has_none(book):
    earlier = "## Session 1 (2026-03-01)\n### Next\n- Lay the tiles\n\n"
    book.put("handover", earlier + "## Session 2 (2026-03-02)\nWe swept the yard.\n")
    book("handover", "Nothing moved")
    assert book.statuses()["Lay the tiles"] == "open"
