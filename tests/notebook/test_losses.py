"""What vanishes is named once, and `restore` only adds."""

import pytest

from relight.boot import sequence
from relight.state.notebook import items
from relight.state.notebook.edit import handover, notes, undo, work

STATE = """# Shop

## Pending

- [ ] Refund vouchers
  - [ ] ask the bank for a test account
- [ ] Translate the checkout
- [ ] Rotate the logs

| Task | Status |
|---|---|
| Oil the till | todo |
| Sweep the yard | todo |

## Constraints

- Never edit PHP with sed

## Completed

- [x] Moved the ledger
"""


def write(book, *command):
    book(*command, "The staging host is called fern")
    for candidate in book.root.glob(".relight/memory/candidates/*.md"):
        book("review", "approve", candidate.stem)


def rules(book):
    return [note["rule"] for note in notes.list_notes(book.project)]


@pytest.mark.parametrize("accident", ["git reset", "older buffer", "older buffer, edited"])
def test_a_note_that_nobody_read_is_named_once_and_comes_back(book, accident):
    book.git("init", "-q")
    notes.add(book.project, "Look before you leap")
    book.git("add", "-A")
    book.git("commit", "-qm", "Notes")
    older = book.text("notes")
    notes.add(book.project, "Seed the database first", episode="The cart tests hung")
    if accident == "git reset":
        book.git("reset", "-q", "--hard")
    else:
        book.put("notes", older.replace("leap", "leap far") if "edited" in accident else older)
    sequence.refresh(book.project)  # BOOT.md tells nobody.
    assert 'has lost "FIELD_NOTE #2: Seed the database first"' in book.context()
    assert "has lost" not in book.context()
    notes.add(book.project, "Count twice")
    assert "Seed the database first" in book("restore").stdout
    assert rules(book)[1:] == ["Seed the database first", "Count twice"]
    assert ("leap far" in book.text("notes")) == ("edited" in accident)
    assert "The cart tests hung" in book("show", "2").stdout
    assert "Nothing is missing" in book("restore", "notes").stdout


def test_an_old_accident_that_was_mended_by_hand_stays_in_the_past(book):
    notes.add(book.project, "An idea that nobody missed")
    book.put("notes", "")
    book.context()
    book.put("notes", "# Field notes\n\n## FIELD_NOTE #2: Typed anew\n")
    for word in ("alpha", "beta", "gamma"):
        before = book.text("notes")
        notes.add(book.project, f"Mind {word}")
    book.put("notes", before)
    book("restore")
    assert rules(book) == ["Typed anew", "Mind alpha", "Mind beta", "Mind gamma"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[ ] Refund", "[x] Refund"),
        ("Translate the checkout", "Translate the checkout page into Dutch"),
        ("- [x] Moved the ledger\n", ""),
        ("Oil the till | todo", "Oil the till | done"),
        ("## Pending", "## What is left"),
        ("\n", "\r\n"),
    ],
)
def test_an_edit_by_hand_is_no_loss(book, old, new):
    book.put("state", STATE)
    book.context()
    book.put("state", STATE.replace(old, new))
    assert "restore" not in book.context()


def test_an_item_that_moved_to_another_file_is_no_loss(book):
    book.put("state", STATE)
    book.context()
    book.put("state", STATE.replace("- Never edit PHP with sed\n", ""))
    book.put("notes", "- Never edit PHP with sed\n")
    assert "restore" not in book.context()


@pytest.mark.parametrize(
    "gone",
    [
        "- [ ] Translate the checkout\n",
        "- [ ] Refund vouchers\n  - [ ] ask the bank for a test account\n",
        "  - [ ] ask the bank for a test account\n",
        "| Oil the till | todo |\n",
        "| Task | Status |\n|---|---|\n| Oil the till | todo |\n| Sweep the yard | todo |\n\n",
        "## Constraints\n\n- Never edit PHP with sed\n\n",
        "- [x] Moved the ledger\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_what_is_restored_returns_to_its_place(book, gone, encoding):
    path = book.put("state", STATE.encode(encoding))
    book.context()
    book.put("state", STATE.replace(gone, "").encode(encoding))
    undo.restore(book.project, "state")
    assert path.read_text(encoding).rstrip() == STATE.rstrip()


def test_two_losses_between_two_contexts_are_both_named_and_restored(book):
    book.put("state", STATE)
    for line in ("- [ ] Rotate the logs\n", "- Never edit PHP with sed\n"):
        sequence.refresh(book.project)
        book.put("state", book.text("state").replace(line, ""))
    assert 'has lost "Rotate the logs"; "Never edit PHP with sed"' in book.context()
    book("restore")
    assert book.text("state").split() == STATE.split()


def test_a_handover_may_be_rewritten_but_not_rolled_back(book):
    book.put("handover", "## Next\n- paint the fence\n")
    book.context()
    book.put("handover", "## Next\n- mow the lawn\n")
    assert "restore" not in book.context()
    book.put("handover", "## Next\n- paint the fence\n")
    assert 'has lost "mow the lawn"' in book.context()


def test_a_write_of_relights_own_hides_no_earlier_loss(book):
    book.put("memory", "- The till is in the cellar\n- Deliveries come on Mondays\n")
    book.context()
    book.put("memory", "- The till is in the cellar\n")
    write(book, "remember")
    assert "fern" in book.text("memory")
    assert 'has lost "Deliveries come on Mondays"' in book.context()


@pytest.mark.parametrize(
    ("command", "folder"), [(["remember"], "facts"), (["journal", "add"], "journal"), ([], "daily")]
)
def test_a_fact_entry_or_log_that_git_cleaned_away_is_named_once_and_comes_back(book, command, folder):
    book.git("init", "-q")
    book.git("add", "-A")
    if command:
        write(book, *command)
    else:
        book.write("notebook/daily/2020-02-02.md", "# Sunday\n- The staging host is called fern\n")
        book.context()
    before = {path: path.read_bytes() for path in book.root.glob(f"notebook/{folder}/*.md")}
    book.git("clean", "-fdq")
    assert f'notebook/{folder} has lost "The staging host is called fern"' in book.context()
    assert "has lost" not in book.context()
    book("restore", f"notebook/{folder}")
    assert before and before == {
        path: path.read_bytes() for path in book.root.glob(f"notebook/{folder}/*.md")
    }


def test_a_forgotten_fact_is_no_loss_and_leaves_no_copy(book):
    write(book, "remember")
    book.context()
    [fact] = book.root.glob("notebook/facts/*.md")
    book("forget", fact.stem)
    assert "has lost" not in book.context()
    assert "called fern" not in book.read(".relight/history/folders.json") + book.read(
        ".relight/notebook/folders.json"
    )


def test_mending_a_torn_file_keeps_what_was_written_with_the_tear(book):
    path = book.put("state", "## Pending\n- [ ] Grüße senden\n")
    book.context()
    path.write_bytes("## Pending\n- [ ] Grüße senden\n- [ ] Tür ölen\n- [ ] 日".encode()[:-1])
    book("restore", "state")
    assert book.statuses() == {"Grüße senden": "open", "Tür ölen": "open"}


def test_archive_moves_only_what_is_over_and_can_be_undone(book):
    text = STATE.replace("[ ] ask", "[x] ask").replace("yard | todo", "yard | done") + (
        "- [x] Closed the old till. Never plug it in again.\n\n"
        "## Phase 1\n- [x] Dug the cellar\n- [-] Built a moat\n\n## Tried and failed\n- Glue\n"
    )
    book.put("state", text)
    before = book.statuses()
    assert "4 from notebook/CURRENT_STATE.md" in book("state", "archive").stdout
    moved = {"Sweep the yard | done", "Moved the ledger", "Dug the cellar", "Built a moat"}
    assert book.statuses() == {item: status for item, status in before.items() if item not in moved}
    assert "Phase 1" not in book.text("state") and "restore" not in book.context()
    assert "notebook/archive/state-" in book("recall", "moat").stdout
    assert "no finished work" in book("state", "archive").stdout
    work.add(book.project, "blocked", "The bank", author="bob")
    book("undo")
    assert book.statuses() == before | {"The bank": "blocked"}
    assert not list(book.root.glob("notebook/archive/*.md"))


def test_archive_takes_earlier_sessions_but_not_their_open_boxes(book):
    sessions = ["Swept.\n", "- [ ] Fix the roof\n- [x] Dusted\n", "Mopped.\n"]
    book.put("state", "".join(f"## Session {n}\n{text}\n" for n, text in enumerate(sessions, 1)))
    book("state", "archive")
    assert list(book.statuses()) == ["Fix the roof", "Mopped."]


@pytest.mark.parametrize(
    "text",
    [
        "Skip endpoints marked (retired)",
        "Use the version that is (pinned)",
        "~~Struck~~ (done) text is cancelled",
        "Obsolete: means that nobody calls it",
        "Pull request 9 replaces #1",
        "--force is never safe",
        "Comments start with #",
        "Close rows that say (done)",
    ],
)
def test_typed_text_stays_text(book, text):
    notes.add(book.project, "The first")
    notes.add(book.project, text, episode=text)
    listed = [(note["rule"], note["status"], note["pinned"]) for note in notes.list_notes(book.project)]
    assert listed == [("The first", "active", False), (text, "active", False)]
    notes.pin(book.project, 2)
    assert [(note["rule"], note["pinned"]) for note in notes.list_notes(book.project)][1] == (text, True)
    item = work.add(book.project, "pending", text).id
    for status in ("open", "done", "open"):
        work.mark(book.project, item, status)
        assert [(text in each, now) for each, now in book.statuses().items()] == [(True, status)]
    handover.write(book.project, "So far", pending=[text], gate=lambda _: [])
    listed = items.list_items(book.project)
    assert [each["status"] for each in listed if text in each["text"]] == ["open", "open"]
