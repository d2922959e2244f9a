"""A status word in a heading that only describes its subject."""

import pytest

from relight.state.notebook.edit.archive import archive
from relight.state.notebook.read.vocabulary import section_of


@pytest.mark.parametrize(
    "title",
    ["Blocked", "What's blocked", "Currently blocked on review", "Open / blocked items", "Blocked PRs"],
)
def test_a_heading_of_blocked_work(title):
    assert section_of(title) == "blocked"


@pytest.mark.parametrize(
    "title",
    [
        *("Fix blocked uploads", "Wrong draw / blocked deploy (2026-08-14)", "Fix pending orders page"),
        *("Pending orders page", "Completed orders view", "Add a next button", "Show remaining balance"),
        *("Fixed upcoming events list", "Todo list component", "Timing (no action needed)"),
    ],
)
def test_a_word_that_describes_the_subject_gives_no_status(title):
    assert section_of(title) == ""


@pytest.mark.parametrize(
    "title",
    [
        *("Pending migrations", "Remaining MVP gaps", "Next up for billing", "Fix next"),
        *("TODO для нового магазина", "TODO für den Laden"),
    ],
)
def test_a_heading_of_open_work(title):
    assert section_of(title) == "pending"


def test_an_item_takes_no_status_that_its_subject_or_its_own_words_contradict(book):
    done = "## Done\n### Fix pending orders page\n- Sort by date\n"
    book.put("state", done + "## Remaining\n- P1: 6/6 RESOLVED in May, see the audit\n")
    assert book.statuses() == {"Sort by date": "done", "P1: 6/6 RESOLVED in May, see the audit": "info"}


def test_the_context_marks_no_item_on_the_strength_of_a_heading_that_may_not_mean_it(book):
    book.put("state", "## Search DONE\n- [x] Rank\n- Ask Ann\n## Next\nThe lid was a chore.\n- Paint\n")
    lines = book.context().split("\n")
    for line in ("#### Search DONE", "- [x] Rank", "- Ask Ann", "The lid was a chore.", "- Paint"):
        assert line in lines


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("## Blockers\n- The key turned up again", "- The key turned up again"),
        ("## Dropped\n- Gilt hinges", "- Gilt hinges"),
        ("## Next\n### Hang the gate\nIt is heavy.", "##### Hang the gate"),
        ("## Next\n### Hang the gate\n- [x] Hinges", "##### Hang the gate"),
        ("## Next\n- Latch: Fixed the spring", "- Latch: Fixed the spring"),
        ("All is well. TODO: oil it.", "All is well. TODO: oil it."),
        ("## Blockers\n- [ ] The key", "- [blocked] The key"),
        ("## Done\n- **Latch (blocker):** oiled", "- **Latch (blocker):** oiled"),
        ("## Next\n- [~] Gilt hinges: declined", "- [~] Gilt hinges: declined"),
        ("## Next\n- ✅ Latch", "- ✅ Latch"),
        (f"## Next\n- {'Latch ' * 20}— DONE", f"- [x] {'Latch ' * 20}— DONE"),
        ("## Next\n### Hang the gate\n**Status:** done", "##### [x] Hang the gate"),
    ],
)
def test_a_mark_stands_only_where_the_writer_stated_the_status(book, text, line):
    book.put("state", text + "\n")
    assert line in book.context().split("\n")


@pytest.mark.parametrize("level", ["##", "###"])
def test_an_earlier_plan_stands_unmarked_under_its_date(book, level):
    plans = {"2025-03-01": "Dig the holes", "2025-03-08": "Set the posts"}
    book.put("handover", "".join(f"## {day}\n{level} Next\n- {task}\n" for day, task in plans.items()))
    context = book.context()
    for day, task in plans.items():
        assert f"#### {day}\n##### Next\n- {task}\n" in context


def test_a_finished_milestone_is_archived_with_its_review(book):
    book.put("state", "## Gate ✅\n- [x] Hang it\n### Review\n- It went well\n\n## Pending\n- [ ] Paint\n")
    archive(book.project)
    assert book.statuses() == {"Paint": "open"}
