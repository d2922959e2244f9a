"""A status word in a heading that only describes its subject."""

import pytest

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
    "title", ["Pending migrations", "Remaining MVP gaps", "Next up for billing", "Fix next"]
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
    for line in ("#### [x] Search DONE", "- [x] Rank", "- Ask Ann", "The lid was a chore.", "- [ ] Paint"):
        assert line in lines
