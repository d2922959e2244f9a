"""A status word in a heading that only describes its subject."""

import pytest

from relight.state.notebook.read.vocabulary import section_of


@pytest.mark.parametrize(
    "title",
    ["Blocked", "What's blocked", "Currently blocked on review", "Open / blocked items", "Blocked PRs"],
)
def test_a_heading_of_blocked_work(title):
    assert section_of(title) == "blocked"


@pytest.mark.parametrize("title", ["Fix blocked uploads", "Wrong draw / blocked deploy (2026-08-14)"])
def test_a_bug_that_blocked_something_is_no_blocker(title):
    assert section_of(title) == ""
