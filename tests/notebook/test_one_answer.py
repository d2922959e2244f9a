"""The notebook, memory and the automatic handover agree on dates, on rules and on what is relevant."""

import pytest

from relight.state import times
from relight.state.dates import find_time, normal_instant
from relight.state.lasting import is_standing
from relight.state.memory import sayings
from relight.state.notebook.match import scores
from relight.state.notebook.read.tone import ORDERS, tone_of
from relight.state.text import without_escapes


@pytest.mark.parametrize(
    ("spelled", "instant"),
    [
        ("2026-05-18 15:56 +02:00", "2026-05-18T13:56:00Z"),
        ("2026-05-18T09:56:00-04:00", "2026-05-18T13:56:00Z"),
        ("18. März 2026, 1:56 p.m.", "2026-03-18T13:56:00Z"),
        ("Mon, 18 May 2026 13:56:00 GMT", "2026-05-18T13:56:00Z"),
        ("2026-May-18", "2026-05-18T00:00:00Z"),
        ("May18,2026", "2026-05-18T00:00:00Z"),
        ("03.04.2026", "2026-04-03T00:00:00Z"),
        ("31/12/1999", "1999-12-31T00:00:00Z"),
    ],
)
def test_a_date_is_the_same_in_a_heading_and_as_a_value(spelled, instant):
    assert normal_instant(spelled) == instant == times.spell(find_time(f"Session {spelled} by Ada"))


def test_a_span_of_hours_in_a_heading_is_no_zone():
    assert times.spell(find_time("2026-05-18 10:00-11:30")) == "2026-05-18T10:00:00Z"


@pytest.mark.parametrize("ban", ["forbidden", "prohibited", "banned", "not permitted", "off-limits"])
def test_a_stated_ban_is_a_rule_for_every_reader(ban):
    sentence = f"Force pushes are {ban} here."
    assert is_standing(sentence)
    assert list(sayings.from_user(sentence)) == [("constraint", sentence)]
    assert tone_of(sentence).name in ORDERS


@pytest.mark.parametrize(
    ("query", "word"),
    [
        ("migrate", "migration"),
        ("deploy", "deployments"),
        ("configure", "configuration"),
        ("connection", "connected"),
    ],
)
def test_a_verb_finds_its_noun(query, word):
    assert list(scores(["Mind the format of the version", f"The {word} can fail"], query)) == [1]


def test_colours_titles_and_links_are_all_taken_out():
    assert (
        without_escapes("\x1b[38:5:1mred\x1b[0m\x1b[?25l \x1b]8;;http://x\x07link\x1b]8;;\x1b\\")
        == "red link"
    )
