import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from relight.state.config import load_config
from relight.state.errors import BadInput
from relight.state.journal.entries import add, parse
from relight.state.journal.news import take_news
from relight.state.journal.replay import replay
from relight.state.notebook.daily import append_daily


def summaries(mind):
    return [entry["summary"] for entry in mind(replay)["entries"] if not entry["superseded_by"]]


def test_state_is_the_replay_in_the_order_written_whatever_the_clocks(mind):
    first = mind(add, "The limit is 10", author="ada")
    mind.idle(-1)
    mind(add, "Tests pass", author="bob")
    mind.idle(-1)
    mind(add, "The limit is 20", author="bob", supersedes=[first["id"]])
    assert summaries(mind) == ["Tests pass", "The limit is 20"]
    assert "limit is 10" not in mind.context()
    assert [hit["status"] for hit in mind.recall("limit")] == ["", "superseded"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(*[st.text(st.sampled_from("a1 :#-\"'[{\n\r\t\0é\u2028“<\\"), max_size=12)] * 3)
def test_any_text_reads_back_as_it_was_signed(mind, summary, body, topic):
    entry = mind(add, f"{summary}x{summary}", author="ada", body=body, topic=topic)
    path = mind.project.path(entry["file"])
    assert parse(path, entry["file"]) == entry
    os.remove(path)


@pytest.mark.parametrize(("old", "new"), [("10", "99"), ("ada", "bob"), ("note", "done"), ("---\n", "")])
def test_an_edit_is_named_and_skipped_and_never_deleted(cli, old, new):
    entry = cli.json("journal", "add", "The limit is 10", "--author", "ada")
    cli("journal", "add", "Tests pass")
    cli("journal", "verify")
    edited = cli.read(entry["file"]).replace(old, new)
    cli.write(entry["file"], edited)
    assert entry["file"] in cli("journal", "verify", code=1).stderr
    cli("sleep")
    assert [entry["summary"] for entry in cli.json("journal")["entries"]] == ["Tests pass"]
    assert cli.read(entry["file"]) == edited


def test_a_deletion_is_detected_and_a_windows_checkout_is_no_edit(mind):
    first, second = mind(add, "one", author="ada"), mind(add, "two", author="ada", body="a\nb")
    mind.box.write(second["file"], mind.box.read(second["file"]).replace("\n", "\r\n").encode("utf-8-sig"))
    assert mind(replay)["problems"] == []
    os.remove(mind.project.path(first["file"]))
    assert f"{first['id']}, which was deleted" in mind(replay)["problems"][0]


def test_concurrent_writers_lose_nothing(cli):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: cli("journal", "add", f"entry {number}"), range(12)))
    journal = cli.json("journal")
    assert (len(journal["entries"]), journal["problems"]) == (12, [])


def test_branches_merge_without_conflict_and_rival_corrections_are_flagged(cli):
    def commit(*arguments):
        entry = cli.json("journal", "add", *arguments)
        append_daily(cli.project, load_config(cli.project), arguments[0])
        cli.git("add", "-A")
        cli.git("commit", "-m", "work")
        return entry["id"]

    cli.git("init", "-b", "main")
    base = commit("The limit is 10")
    cli.git("checkout", "-b", "side")
    side = commit("The limit is 20", "--supersedes", base, "--author", "ada")
    cli.git("checkout", "main")
    main = commit("The limit is 30", "--supersedes", base, "--author", "bob")
    cli("journal", "new", "--author", "bob")
    cli.git("merge", "side", "-m", "merge")
    cli("journal", "verify")
    assert (
        f"The limit is 20 [supersedes {base}] [CONFLICTS with {main}]"
        in cli("journal", "new", "--author", "bob").stdout
    )
    commit("The limit is 25", "--supersedes", side, "--supersedes", main)
    assert [(entry["summary"], entry["conflicts"]) for entry in cli.json("journal")["entries"]] == [
        ("The limit is 25", [])
    ]


@pytest.mark.parametrize(
    ("one", "other", "details", "conflict"),
    [
        ("I take it", "I take it", {"kind": "claim", "topic": "checkout"}, True),
        ("Blue", "Green", {"kind": "decision", "topic": "logo"}, True),
        ("Use Postgres for the orders", "Use MySQL for the orders", {"kind": "decision"}, True),
        ("Blue", "blue", {"kind": "decision", "topic": "logo"}, False),
        ("Blue", "Green", {"kind": "note", "topic": "logo"}, False),
    ],
)
def test_conflicts_between_authors(mind, one, other, details, conflict):
    mind(add, one, author="ada", **details)
    mind(add, other, author="bob", **details)
    assert ("CONFLICTS" in mind(take_news, "ada")[0]) == conflict


def test_each_agent_gets_what_is_new_to_it_once(mind):
    assert mind(take_news, "bob") == []
    mind(add, "from ada", author="ada")
    assert mind(take_news, "ada") == []
    for reader in ("bob", "cy"):
        assert "from ada" in mind(take_news, reader)[0]
        os.utime(mind.box.root / "notebook/journal", (1e9, 1e9))  # Old enough for the shortcut to be taken.
        assert mind(take_news, reader) == mind(take_news, reader) == []
    for number in range(15):
        mind(add, f"backlog {number}", author="ada")
    told = mind(take_news, "bob") + mind(take_news, "bob")
    assert [line.rpartition(" ")[2] for line in told if "backlog" in line] == list(map(str, range(15)))
    assert mind(take_news, "bob") == []


@pytest.mark.parametrize(
    ("summary", "details", "message"),
    [
        (" ", {}, "needs a summary"),
        ("x" * 501, {}, "the limit is 500"),
        ("x", {"kind": "gossip"}, "cannot be of kind"),
        ("x", {"supersedes": ["j0"]}, "has no entry 'j0'"),
    ],
)
def test_bad_entries_are_refused(mind, summary, details, message):
    with pytest.raises(BadInput, match=message):
        mind(add, summary, author="ada", **details)
    assert mind.files() == {}


def test_the_marks_of_readers_long_gone_are_dropped(mind):
    mind(add, "hello", author="ada")
    mind(take_news, "bob", "old conversation")
    old = list((mind.box.root / ".relight/journal").iterdir())
    for path in old:
        os.utime(path, (1e9, 1e9))
    mind(take_news, "bob", "new conversation")
    assert {path.exists() for path in old} == {False}
    assert mind(take_news, "bob", "new conversation") == []
