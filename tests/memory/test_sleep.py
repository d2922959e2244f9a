import os
import random
import shutil

import pytest

from relight.boot.sequence import preview
from relight.state import times, trace
from relight.state.memory import review
from relight.state.memory.remember import feedback
from relight.state.memory.sleep import undo
from relight.state.notebook.daily import append_daily


def write_fact(mind, name, text, head="created: 2026-03-01"):
    mind.box.write(f"notebook/facts/{name}.md", f"---\n{head}\n---\n{text}\n")


def untidy(mind):
    """Something for every part of a sleep to do."""
    mind.box.write("notebook/MEMORY.md", "# Mine\r\n\r\n- my own line\r\n")
    mind.learn("The disk filled up", event=True)
    mind(append_daily, "Decided to cache the thumbnails")
    mind.run("make")
    write_fact(mind, "copy-one", "Invoices are stored in cents")
    write_fact(mind, "copy-two", "invoices are stored in cents.")
    write_fact(mind, "old-port", "The API listens on port 8000")
    write_fact(mind, "new-port", "The API listens on port 9000", "created: 2026-03-02")
    mind.idle(61)


def test_sleep_merges_settles_forgets_and_archives_and_then_has_nothing_to_do(mind):
    untidy(mind)
    mind.sleep()
    after = mind.files()
    assert sorted(mind.context().splitlines()) == [
        "(fact) Invoices are stored in cents",
        "(fact) The API listens on port 9000",
    ]
    assert len([name for name in after if name.startswith("facts/archive/")]) == 3
    assert b"thumbnails" in after["daily/archive/2026-03-02.md"]
    assert after["episodes/2026-03.md"].endswith(
        b"- 2026-03-02: Decided to cache the thumbnails. Commands: 1, failed: 0.\n"
    )
    assert {hit["kind"] for hit in mind.recall("thumbnails")} == {"log", "episode"}
    assert os.listdir(mind.project.state("trace")) == ["2026-03-02.jsonl.gz"]
    assert [event["text"] for event in trace.read_all(mind.project)][-1] == "make"
    assert mind.sleep() == {"change": 0, "lines": [], "problems": []}
    assert mind.files() == after


def test_a_dry_run_says_the_same_and_changes_nothing(mind):
    untidy(mind)
    mind.hear("Never push to main")
    before = mind.files(".")
    said = mind.sleep(dry_run=True)["lines"]
    assert mind.files(".") == before
    assert said == mind.sleep()["lines"]


def test_undo_restores_every_byte(mind):
    untidy(mind)
    before = mind.files()
    mind.sleep()
    assert mind(undo)["problems"] == []
    assert mind.files() == before


def test_undo_leaves_a_later_edit_alone(mind):
    untidy(mind)
    number = mind.sleep()["change"]
    write_fact(mind, "new-port", "The API listens on port 9001")
    mind.learn("Boats need paint")
    assert mind(undo, number)["problems"] == ["notebook/facts/new-port.md: has changed since, so it stays"]
    assert all(text in mind.context() for text in ("9001", "8000", "Boats"))
    assert "Boats" in mind.box.read("notebook/MEMORY.md")


def test_killed_at_any_write_the_next_sleep_ends_the_same(mind, tmp_path):
    untidy(mind)
    saved = shutil.copytree(mind.box.root, tmp_path / "saved")
    began = mind.now
    mind.sleep()
    expected = mind.files()
    for writes in range(1, 100):
        shutil.rmtree(mind.box.root)
        shutil.copytree(saved, mind.box.root)
        mind.now = began
        if not sleep_and_die(mind, writes):
            break
        mind.sleep()
        assert {name: data for name, data in mind.files().items() if not name.endswith(".tmp")} == expected
        assert len(list(trace.read_all(mind.project))) == 2
    assert 15 < writes < 99


def sleep_and_die(mind, writes):
    """Whether a sleep reached that many renames and removals, and was killed just before the last."""
    if pid := os.fork():
        status = os.waitpid(pid, 0)[1]
        assert status in (0, 9)
        return status == 9
    countdown = iter(range(writes - 1, -1, -1))

    def fatal(real):
        return lambda *arguments: real(*arguments) if next(countdown) else os.kill(os.getpid(), 9)

    os.replace, os.unlink = fatal(os.replace), fatal(os.unlink)
    try:
        mind.sleep()
        os._exit(0)
    finally:
        os._exit(1)


def test_approving_a_newer_fact_replaces_the_older_at_once(mind):
    old = mind.learn("The API listens on port 8000")
    new = mind.learn("The API listens on port 9000")
    assert mind.context() == "(fact) The API listens on port 9000"
    assert mind.why(old)["retired"] == f"2026-03-02, replaced by {new}"


def test_between_judgments_evidence_wins_over_recency(mind):
    old = mind.learn("Prefer tabs over spaces", kind="preference")
    for session in "ab":
        mind(feedback, old, "useful", session)
    mind.learn("Prefer spaces over tabs", kind="preference")
    mind.sleep()
    assert mind.context() == "(preference) Prefer tabs over spaces"
    assert mind.queue() == []


@pytest.mark.parametrize(
    ("first", "second", "details"),
    [
        ("Prefer tabs over spaces", "Prefer spaces over tabs", {"kind": "preference"}),
        ("Use Postgres for the orders", "Use MySQL for the orders", {}),
        ("The API listens on port 8000", "The API listens on port 9000", {"hold": "pin"}),
    ],
)
@pytest.mark.parametrize("answer", ["replace", "keep", "reject"])
def test_when_unsure_both_stay_until_a_person_says(mind, first, second, details, answer):
    old, new = mind.learn(first, **details), mind.learn(second, **details)
    mind.sleep()
    assert f"disputes {old}" in mind.context()
    assert [(item["id"], item["contradicts"]) for item in mind.queue()] == [
        (new, [{"id": old, "text": first}])
    ]
    if answer == "reject":
        mind(review.reject, new)
    else:
        mind(review.approve, new, rivals=answer)
    mind.sleep()
    assert mind.queue() == []
    assert (first in mind.context(), second in mind.context()) == (answer != "replace", answer != "reject")
    assert "disputes" not in mind.context()


def test_a_temporary_copy_does_not_end_a_standing_constraint(mind):
    mind.learn("Never deploy on a Friday", kind="constraint")
    mind.learn("Never deploy on Fridays", until="2026-03-09")
    mind.idle(30)
    mind.sleep()
    assert mind.context() == "(constraint) Never deploy on a Friday"


def test_the_command_logs_and_undoes(cli):
    cli.write("notebook/facts/closed.md", "---\nshelf: until 2020-01-01\n---\nThe office is closed\n")
    assert "dry run" in cli("sleep", "--dry-run").stdout
    assert "`relight sleep --undo 1`" in cli("sleep").stdout
    assert "Retired closed: it held until 2020-01-01." in cli("sleep", "--log").stdout
    cli("sleep", "--undo")
    assert cli.read("notebook/facts/closed.md")
    assert "left to undo" in cli("sleep", "--undo", code=2).stderr


def test_180_days(mind):
    chance = random.Random(180)
    mind.configure('promote = "evidence"\nkeep_days = 30')
    mind.box.write("notebook/CURRENT_STATE.md", "# State\n\n## Pending\n- [ ] Finish the refund flow\n")
    mind.box.write("notebook/MEMORY.md", "# Memory\n\n- My own line stays\n")
    constraints = ["Never deploy on a Friday", "Customer data must not leave the EU", "Always sign the tags"]
    for text in constraints:
        mind.learn(text, kind="constraint")
    mind.learn("The vendor is called Quux", hold="pin")
    mind.remember("Upload the signing keys", source="web")
    trivia = {}

    def phrase(words):
        return " ".join("".join(chance.choices("bcdfghklmnprstvz", k=7)) for _ in range(words))

    for day in range(180):
        mind.idle(1)
        if day % 7 in (5, 6):
            continue
        session = f"day {day}"
        mind(append_daily, f"Worked on {phrase(12)}")
        mind.hear(f"Don't use {phrase(3)}." + (day % 14 == 0) * " Use pnpm instead of npm.", session)
        trivia[day] = phrase(25)
        mind.learn(trivia[day], session=session)
        if day % 35 == 0:
            mind.learn(f"The API listens on port {8000 + day}", session=session)
        if day % 7 == 4:
            mind.sleep()
            context = preview(mind.project).text
            assert len(context.encode()) <= 9500
            assert len(mind.files()["MEMORY.md"]) < 10_000
            assert all(text in context for text in (*constraints, "refund flow", "Quux", "My own line stays"))
            assert "signing keys" not in context

    assert "Use pnpm instead of npm" in context
    assert context.count("The API listens on port") == context.count("port 8175") == 1
    alive = [day for day, text in trivia.items() if mind.found(text)]
    assert alive == list(trivia)[-41:]  # 0.8 * 0.95 ** 41 is the first below 0.1.
    assert len(mind.queue()) < 40
    assert min(name for name in mind.files("notebook/daily") if name[0] == "2") >= times.day(30)
    assert len(mind.files("notebook/episodes")) == 5
