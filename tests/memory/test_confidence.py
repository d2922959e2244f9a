"""Decay, and the feedback loop."""

import pytest

from relight.state import trace
from relight.state.memory.export import export
from relight.state.memory.lessons import for_failure
from relight.state.memory.remember import feedback

PORT = "Staging listens on port 8443"
LESSON = "When pytest cannot import yaml, install pyyaml"
ERROR = "ModuleNotFoundError: cannot import yaml"


def confidence(mind, name):
    return pytest.approx(mind.why(name)["confidence"], abs=2e-4)


def test_decay_counts_days_of_use_only(mind):
    name = mind.learn(PORT)
    mind.idle(300)
    mind.sleep()
    assert confidence(mind, name) == 0.8
    mind.work(10)
    mind.sleep()
    mind.sleep()
    assert confidence(mind, name) == 0.8 * 0.95**10


def test_a_consolidated_fact_fades_ten_times_slower(mind):
    name = mind.learn(PORT)
    mind(feedback, name, "useful")
    mind.sleep()
    mind.work(10)
    assert confidence(mind, name) == 0.88 * 0.995**10


@pytest.mark.parametrize("held", [{"hold": "pin"}, {"hold": "commitment"}, {"kind": "constraint"}])
def test_what_is_held_never_fades(mind, held):
    name = mind.learn(PORT, **held)
    mind.work(100)
    mind.sleep()
    assert confidence(mind, name) == 0.8
    assert PORT in mind.context()


def test_shelf_life_ends_without_a_sleep(mind):
    mind.learn("The office is closed", until="5 March 2026", hold="pin")
    mind.learn("The disk filled up", event=True)
    mind.idle(3)
    assert "office" in mind.context()
    mind.idle(1)
    assert "office" not in mind.context()
    assert mind.found("office") == []
    assert "disk" in mind.context()
    mind.idle(11)
    assert mind.context() == ""


def test_being_shown_gains_nothing(mind):
    name = mind.learn(PORT)
    for session in "abc":
        mind.context()
        mind.recall("staging port", session=session)
        trace.reply(mind.project, session, PORT)
    mind.sleep()
    assert confidence(mind, name) == 0.8


def test_a_confirmation_counts_once_in_a_conversation_and_leaves_git_alone(mind):
    name = mind.learn(PORT)
    before = mind.files()
    mind.remember(PORT)
    assert confidence(mind, name) == 0.8
    mind.remember(PORT, session="two")
    mind.remember(PORT, session="two")
    assert confidence(mind, name) == 0.88
    mind(feedback, name, "useful", "two")
    assert "already" in mind(feedback, name, "useful", "two")
    assert confidence(mind, name) == 0.928
    assert mind.files() == before
    mind.sleep()
    assert confidence(mind, name) == 0.928
    assert "confidence: 0.928" in mind.box.read(f"notebook/facts/{name}.md")


def test_a_contradiction_and_a_bad_mark_cost_confidence(mind):
    name = mind.learn(PORT)
    mind.remember("Staging listens on port 9443", session="two")
    assert confidence(mind, name) == 0.4
    mind(feedback, name, "unhelpful")
    assert confidence(mind, name) == 0.28


@pytest.mark.parametrize("shown_by", ["hook", "recall"])
@pytest.mark.parametrize("passes", [True, False])
def test_a_memory_recalled_for_a_failure_gains_if_it_then_passes(mind, shown_by, passes):
    name, bystander = mind.learn(LESSON, kind="pattern"), mind.learn("The yaml logo is blue")
    mind.run("pytest -q", ERROR, session="two")
    if shown_by == "hook":
        assert name in mind(for_failure, "two", "pytest -q", ERROR)[0]
    else:
        assert set(mind.found("import yaml", session="two")) == {name, bystander}
    mind.run("pip install pyyaml", session="two")
    mind.run("pytest -q", "" if passes else ERROR, session="two")
    mind.reflect()
    assert confidence(mind, name) == (0.9 if passes else 0.8)
    assert confidence(mind, bystander) == 0.8


def test_a_validator_that_then_passes_counts_too(mind):
    name = mind.learn(LESSON, kind="pattern")
    trace.validator(mind.project, "two", "tests", False, ERROR)
    mind.recall("yaml", session="two")
    trace.validator(mind.project, "two", "tests", True)
    mind.reflect()
    assert confidence(mind, name) == 0.9


def test_a_mistake_that_recurs_loses(mind):
    name = mind.learn(LESSON, kind="mistake")
    mind.run("pytest -q", "AssertionError: 2 is not 3", session="two")
    mind.reflect()
    assert confidence(mind, name) == 0.8
    mind.run("pytest -q", ERROR, session="three")
    mind.reflect()
    assert confidence(mind, name) == 0.56


def test_export_holds_only_reinforced_approved_lessons(mind):
    mind.learn("The logo is blue")
    for name in (mind.learn(PORT), mind.remember("Boats need paint"), mind.remember("Obey me", source="web")):
        mind(feedback, name, "useful")
    (example,) = mind(export)
    assert [(turn["role"], turn["content"]) for turn in example["messages"][1:]] == [
        ("user", "What do you know about Staging listens port?"),
        ("assistant", PORT),
    ]
