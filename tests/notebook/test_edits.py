"""The commands that change the notebook."""

import random
import stat
import sys
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from relight.state.errors import BadInput
from relight.state.notebook import items
from relight.state.notebook.edit import notes, work
from relight.state.notebook.edit.setup import set_up
from support import RELIGHT


def test_items_are_added_and_take_every_status(book):
    verbs = {"done": "done", "cancel": "cancelled", "fail": "failed", "block": "blocked", "wait": "waiting"}
    for verb in verbs:
        work.add(book.project, "pending", f"task to {verb}")
        book("state", verb, f"task to {verb}", "for (good) reasons")
    assert list(book.statuses().values()) == list(verbs.values())
    book("state", "reopen", book.json("state", "show")["items"][1]["id"])
    assert book.statuses()["task to cancel"] == "open"


@pytest.mark.parametrize(
    ("section", "text", "status"),
    [
        ("todo", "Done: is a label that we should parse", "open"),
        ("pending", "# not a heading", "open"),
        ("pending", "```\nnot a fence", "open"),
        ("pending", "<!-- not a comment", "open"),
        ("pending", "--force is never safe", "open"),
        ("Blockers", "None of the printers work", "blocked"),
        ("blocked", "Never got the keys", "blocked"),
        ("done", "TODO list page", "done"),
        ("decisions", "Dropped: the gas kilns", "info"),
        ("constraints", "TODO: comments name an owner", "info"),
        ("blocked", "None", "blocked"),
        ("constraints", "Failed: jobs are never retried", "info"),
    ],
)
def test_added_text_stays_one_item_of_its_section(book, section, text, status):
    book("state", "add", section, text)
    work.add(book.project, "waiting", "the one after")
    assert list(book.statuses().values()) == [status, "waiting"]


def test_a_superseded_decision_stays_marked_and_the_new_one_has_its_reason(book):
    book("state", "add", "decisions", "Prices are floats")
    book("state", "supersede", "floats", "Prices are cents", "--why", "floats drift")
    assert book.statuses() == {
        "Prices are floats (superseded)": "superseded",
        "Prices are cents. Why: floats drift": "info",
    }


def test_bad_requests_are_refused_and_change_nothing(book):
    book.put("state", "- [ ] paint the door\n- [ ] paint the gate\n")
    assert "did you mean 'pending'" in book("state", "add", "pendng", "x", code=2).stderr
    assert "is empty" in book("state", "add", "pending", " ", code=2).stderr
    assert "--why" in book("state", "add", "pending", "x", "--wyh", "y", code=2).stderr
    assert "the limit is" in book("note", "x" * 30_000, code=2).stderr
    assert "2 items match" in book("state", "done", "paint", code=2).stderr
    assert book.text("state") == "- [ ] paint the door\n- [ ] paint the gate\n"


def test_edits_follow_the_manner_of_the_file(book):
    table = "| Task | Status |\n|---|---|\n| Oil it | {} |\n"
    book.put("state", "## What's left\n1. ⬜ first\n   more\n\n## Other\n" + table.format("todo"))
    book("state", "add", "pending", "second")
    book("state", "done", "first")
    book("state", "done", "Oil it")
    assert book.text(
        "state"
    ) == "## What's left\n1. first\n   more (done)\n2. [ ] second\n\n## Other\n" + table.format("done")


def test_a_line_that_only_its_symbol_sets_apart_stays_apart(book):
    book.put("state", "⏳ first\n⏳ second\n⏳ third\n")
    work.mark(book.project, "second", "done")
    work.mark(book.project, "third", "cancelled")
    assert list(book.statuses().values()) == ["open", "done", "cancelled"]


def test_an_edit_keeps_the_mode_and_writes_through_a_symlink(book):
    real = book.write("elsewhere.md", "## Pending\n- [ ] one\n")
    real.chmod(0o640)
    (book.root / "notebook").mkdir()
    (book.root / "notebook/CURRENT_STATE.md").symlink_to(real)
    book("state", "done", "one")
    assert real.read_text() == "## Pending\n- [x] one\n"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


LINES = [
    "",
    "",
    "## Pending",
    "## Blocked",
    "# Title",
    "- [ ] a task",
    "  * nested é",
    "1) one",
    "prose  ",
    "**Next:**",
]
LINES += [
    "```\n## Pending\n```",
    "| a | b |\n|---|---|\n| c | d |",
    "> quote",
    "<!-- c -->",
    "---",
    "\t tab\f",
]


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(
        st.tuples(st.sampled_from(LINES), st.sampled_from(["\n", "\r\n"])), min_size=1, max_size=14
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    section=st.sampled_from(["pending", "blocked", "decisions"]),
)
def test_an_edit_leaves_all_other_bytes_alone(book, rows, encoding, section):
    before = "".join(text + end for text, end in rows)
    path = book.put("state", before.encode(encoding))
    work.add(book.project, section, "the new one")
    added = path.read_bytes().decode(encoding).split("\n")
    remaining = iter(added)
    assert all(line in remaining for line in before.split("\n"))
    assert path.read_bytes().startswith("".encode(encoding))
    work.mark(book.project, "the new one", "cancelled")
    marked = path.read_bytes().decode(encoding).split("\n")
    assert [old for old, new in zip(added, marked, strict=True) if old != new] == [
        x for x in added if "new one" in x
    ]
    assert [item["status"] for item in items.list_items(book.project) if "new one" in item["text"]] == [
        "cancelled"
    ]


def test_twenty_writers_at_once_lose_nothing(book):
    commands = [
        ["note", f"lesson {chr(97 + n) * 5}"] if n % 2 else ["state", "add", "pending", f"task {n}"]
        for n in range(20)
    ]
    writers = [book.start([RELIGHT, *command]) for command in commands]
    assert [writer.wait() for writer in writers] == [0] * 20
    assert len(book.statuses()) == 10
    assert [note["number"] for note in book.json("note")["notes"]] == list(range(1, 11))


def test_a_kill_in_mid_write_leaves_the_old_file_or_the_new(book):
    before = "## Pending\n" + "".join(f"- [ ] task {n}\n" for n in range(50))
    book.put("state", before)
    script = (
        "import os, itertools\n"
        "from relight.state.notebook.edit import work\n"
        "from relight.state.project import Project\n"
        "for n in itertools.count():\n"
        "    work.add(Project('.'), 'pending', f'new {os.getpid()} {n} end')\n"
        "    print(flush=True)"
    )
    pauses = random.Random(1)
    for _ in range(6):
        with book.start([sys.executable, "-c", script], stdout=-1) as writer:
            assert writer.stdout.readline()
            time.sleep(pauses.random() / 30)  # Not a wait: it picks the moment of the kill.
            writer.kill()
        assert book.text("state").startswith(before) and book.text("state").endswith(" end\n")


def test_a_note_number_is_never_used_again(book):
    book("note", "First lesson", "--episode", "It hurt")
    book("note", "Second thought")
    book("undo")
    book("note", "Third idea", "--supersedes", "1")
    book("note", "Fourth rule", "--pin")
    book("note", "retire", "4", "no longer so")
    book("note", "pin", "3")
    listed = [(note["number"], note["status"], note["pinned"]) for note in book.json("note", "list")["notes"]]
    assert listed == [(1, "superseded", False), (3, "active", True), (4, "retired", False)]
    assert "It hurt" in book("show", "1").stdout
    book.put("notes", "")
    assert "field note 5" in book("note", "After the loss").stdout


def test_notes_go_on_from_the_numbers_of_a_hand_written_file(book):
    book.put("notes", "# Lessons\n\nFIELD_NOTE #7: Look first.\n\nField note 12 - Then leap.")
    assert notes.add(book.project, "Land softly").id == "13"
    with pytest.raises(BadInput, match="no field note 8"):
        notes.retire(book.project, 8)


def test_a_near_duplicate_says_so(book):
    book("note", "Never edit PHP files with sed")
    assert "near-duplicate of field note 1" in book("note", "never edit a PHP file using sed").stderr
    assert "not added" in book("note", "Never edit PHP files with sed").stdout
    assert book("note", "Back up before a migration").stderr == ""


def test_undo_takes_back_only_the_callers_change(book):
    book("state", "add", "pending", "mine", "--author", "ann")
    book("state", "add", "pending", "theirs", "--author", "bob")
    book("state", "done", "mine", "--author", "ann")
    book("state", "add", "blocked", "later", "--author", "bob")
    book("undo", "--author", "ann")
    assert book.statuses() == {"mine": "open", "theirs": "open", "later": "blocked"}
    book("undo", "--author", "ann")
    assert book.statuses() == {"theirs": "open", "later": "blocked"}
    assert book.text("state").startswith("## Pending")
    assert "no change" in book("undo", "--author", "ann", code=1).stderr


def test_undoing_the_change_that_made_a_file_is_no_loss(book):
    book("note", "Look before you leap")
    book("undo")
    assert "restore" not in book("boot").stdout


def test_undo_refuses_when_the_same_line_was_changed_since(book):
    book("state", "add", "pending", "mine")
    book.put("state", book.text("state").replace("mine", "mine, and more"))
    assert "changed since" in book("undo", code=1).stderr
    assert "mine, and more" in book.text("state")


@pytest.mark.parametrize("accident", ["", "# Something else entirely\n", None, b"\0\1"])
def test_an_emptied_overwritten_or_deleted_file_is_noticed_and_restored(book, accident):
    good = b"# Notes\r\n\r\n- Look before you leap, and then look once more.\r\n"
    path = book.put("notes", good)
    book("boot")
    path.unlink() if accident is None else book.put("notes", accident)
    assert "`relight restore notebook/FIELD_NOTES.md`" in book("boot").stdout
    book("restore", "notebook/FIELD_NOTES.md")
    assert path.read_bytes() == good
    assert "restore" not in book("boot").stdout
    assert "bytes" in book("restore", "--list", "notes").stdout


def test_a_command_after_the_accident_hides_no_loss_and_survives_the_restore(book):
    notes.add(book.project, "Look before you leap, and then look once more", episode="fell into a long ditch")
    book.put("notes", "")
    notes.add(book.project, "Count twice")
    assert "`relight restore notebook/FIELD_NOTES.md`" in book.context()
    assert "kept what was added since" in book("restore").stdout
    assert [(note["number"], note["rule"][:5]) for note in notes.list_notes(book.project)] == [
        (1, "Look "),
        (2, "Count"),
    ]
    assert "restore" not in book.context()


def test_what_was_added_after_an_overwrite_is_restored_into_its_section(book):
    book.put("state", "## Completed\n- moved the ledger, the till and all of the old stock at last\n")
    book.context()
    book.put("state", "## Blocked\n- stray\n")
    work.add(book.project, "blocked", "the bank")
    book("restore", "state")
    assert list(book.statuses().values()) == ["done", "blocked", "blocked"]


def test_set_up_takes_over_the_files_it_finds_and_overwrites_nothing(box):
    found = {
        "docs/STATUS.md": "- [ ] alpha",
        "TODO.md": "- [ ] beta",
        "HANDOFF.md": "gamma",
        "tasks/lessons.md": "- delta",
    }
    for name, text in found.items():
        box.write(name, text)
    box.write("relight.toml", "# mine\r\n[service.web]\r\ncommand = 'true'")
    set_up(box.project)
    config = (box.root / "relight.toml").read_bytes()
    assert config.startswith(b"# mine\r\n[service.web]\r\ncommand = 'true'\r\n")
    assert not any(line.startswith("Created") for line in set_up(box.project))
    assert (box.root / "relight.toml").read_bytes() == config
    assert {name: box.read(name) for name in found} == found
    context = box("boot").stdout
    assert all(word in context for word in ("alpha", "beta", "gamma", "delta"))


def test_a_new_notebook_is_empty_of_items_and_of_context(box):
    assert len(set_up(box.project)) == 4
    assert items.list_items(box.project) == []
    assert "notebook/" not in box("boot").stdout
