import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from relight.state.errors import BadInput
from relight.state.journal import entries
from relight.state.notebook.daily import append_daily
from relight.state.recall import lexical, passages
from relight.state.recall.ingest import ingest
from relight.state.recall.search import recall
from support import REPO, shared

TURN = {
    "id": "D1:3",
    "session": "1",
    "time": "2026-05-18T13:56:00",
    "speaker": "user",
    "text": "Café at noon",
}
LINE = json.dumps(TURN, ensure_ascii=False)


def alone(*texts, **more):
    """Turns in sessions of their own, so that none is another's context."""
    return [
        {"id": str(place), "session": str(place), "text": text, **more} for place, text in enumerate(texts)
    ]


def index_file(mind):
    (path,) = Path(mind.project.local()).glob("recall-*.sqlite")
    return path


def test_every_layer_is_searched_and_each_hit_names_its_line(mind):
    mind.configure('folders = ["docs"]')
    mind.learn("The walrus is grey")
    mind(append_daily, "Fed the walrus")
    mind(entries.add, "A walrus got out", author="ada")
    mind.ingest({"text": "no"}, {"session": "2", "text": "my walrus"})
    for path in ("CURRENT_STATE", "HANDOVER", "FIELD_NOTES", "archive/HANDOVER-1", "../docs/deep/guide"):
        mind.box.write(f"notebook/{path}.md", "# Title\n\n- other\n- mind the walrus\n")
    mind.box.write("notebook/MEMORY.md", mind.box.read("notebook/MEMORY.md") + "\n- my own walrus\n")
    mind.box.write("elsewhere/unlisted.md", "walrus")
    hits = mind.recall("walrus", limit=50)
    assert sorted(hit["kind"] for hit in hits) == (
        [
            "conversation",
            "document",
            "fact",
            "handover",
            "handover",
            "journal",
            "log",
            "memory",
            "note",
            "state",
        ]
    )
    for hit in hits:
        file, _, line = hit["source"].rpartition(":")
        assert "walrus" in mind.box.read(file).split("\n")[int(line) - 1]
    assert [hit["kind"] for hit in mind.recall("walrus", kinds=["log"])] == ["log"]


def test_a_field_note_is_found_by_its_story_and_given_whole(mind):
    notes = "## Field Note #7: Back up first\n\nA sed wrecked index.php.\n\n## Field Note #8: Rest\n"
    mind.box.write("notebook/FIELD_NOTES.md", notes)
    assert [hit["text"] for hit in mind.recall("wrecked")] == [
        "Field Note #7: Back up first A sed wrecked index.php."
    ]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("数据库迁移失败了", "迁移"),
        ("本番のデータベースを移行した", "データベース"),
        ("데이터베이스를 옮겼다", "데이터베이스"),
        ("ฐานข้อมูลล่มเมื่อวาน", "ข้อมูล"),
        ("Сервер УПАЛ ночью", "упал"),
        ("قاعدةُ البيانات", "قاعدة"),
        ("डेटाबेस बंद है", "डेटाबेस"),
        ("Die Straße zum Café", "strasse cafe"),
        ("\x1b[31mFailed\x1b[0m", "failed"),
        ("shipped 🚀", "🚀"),
        ("raise the readTimeout", "read timeout"),
        ("set MAX_POOL_SIZE=3", "pool size"),
        ("we chose PostgreSQL", "choose postgres"),
        ("to be or not to be", "not to be"),
        ("NEAR(a b) is odd", 'NEAR( "a* OR -b ^c:'),
    ],
)
def test_any_script_and_any_code(mind, text, query):
    mind.ingest(*alone("something else", text, "別の話"))
    assert mind.found(query) == ["1"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters() | st.sampled_from('"*():^-+\0\ud800 ')))
def test_any_text_is_a_valid_query(mind, query):
    mind.ingest(*alone("the walrus"))
    built = index_file(mind).stat().st_ino
    assert mind.found(f"{query} walrus") == ["0"]
    assert index_file(mind).stat().st_ino == built


def test_a_short_reply_is_found_by_its_question_but_not_across_sessions(mind):
    mind.ingest(
        {"id": "before", "session": "1", "text": "Good night"},
        {"id": "question", "session": "2", "text": "Which region hosts the backups?"},
        {"id": "reply", "session": "2", "text": "Frankfurt."},
    )
    assert mind.found("backups region") == ["question", "reply"]


def test_age_and_pins_only_break_near_ties(mind):
    mind.ingest(
        {"id": "old", "session": "1", "time": "2016-01-01", "text": "rotate the signing key yearly"},
        {"id": "new", "session": "2", "time": "2026-03-01", "text": "rotate the signing key monthly"},
        {"id": "older", "session": "3", "time": "2015-01-01", "text": "rotate the signing key weekly"},
    )
    mind.learn("The key is under the mat", hold="pin")
    assert mind.found("rotate signing key")[0] == "new"
    assert mind.found("rotate signing key yearly")[0] == "old"
    faded, pinned = mind.learn("Walrus food smells"), mind.learn("Seal food stinks", hold="pin")
    assert mind.found("food") == [pinned, faded]


def test_a_stage_favours_its_kinds(mind):
    fact = mind.learn("The migration has ten steps")
    mistake = mind.learn("A migration once locked the table for an hour", kind="mistake")
    rule = mind.learn("No migration may start without a fresh backup", kind="constraint")
    firsts = [mind.found("migration", stage=stage)[0] for stage in ("perceive", "plan", "act")]
    assert firsts == [fact, mistake, rule]
    with pytest.raises(BadInput, match="no stage"):
        mind.found("migration", stage="dream")


def test_common_words_still_find_an_old_entry_in_a_large_index(mind, monkeypatch):
    monkeypatch.setattr(lexical, "_SCORED_ROWS", 20)
    monkeypatch.setattr(lexical, "_COMMON_ROWS", 10)
    mind.ingest(
        *alone("build failed", "walrus failed", "walrus slept", *["build passed", "lint failed"] * 100)
    )
    assert mind.found("build failed")[0] == "0"
    assert mind.found("walrus failed")[0] == "1"


def test_the_index_follows_edits_and_parses_only_what_changed(mind, monkeypatch):
    mind.configure('folders = ["docs"]')
    page = mind.box.write("docs/a.md", "walrus")
    mind.box.write("docs/b.md", "otter")
    mind.ingest(*alone("one", "two"))
    parsed, real = [], passages.passages
    monkeypatch.setattr(passages, "passages", lambda *given: parsed.extend(made := real(*given)) or made)
    page.write_text("beaver")
    assert mind.ingest(*alone("one", "two", "three"))["added"] == 1
    assert sorted(passage["text"] for passage in parsed) == ["beaver", "three"]
    assert (mind.found("walrus"), mind.found("beaver")) == ([], ["docs/a.md:1"])
    page.unlink()
    assert mind.ingest(*alone("uno"))["replaced"] == 1
    assert mind.found("beaver one") == []
    assert sorted(mind.found("uno two three")) == ["0", "1", "2"]


def scramble(data):
    return data[:4096] + random.Random(1).randbytes(len(data) - 4096)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: b"junk" * 999, lambda data: data[:9000], scramble]
)
def test_a_damaged_index_rebuilds_itself(mind, damage):
    mind.ingest(*alone(*(f"entry {number}" for number in range(300)), "walrus"))
    path = index_file(mind)
    path.write_bytes(damage(path.read_bytes()))
    assert mind.found("walrus") == ["300"]


def test_a_damaged_stored_turn_is_named_and_the_rest_are_found(mind):
    path = Path(mind.project.path(mind.ingest(*alone("otter", "walrus"))["file"]))
    path.write_bytes(b"?" + path.read_bytes())
    answer = mind(recall, "walrus")
    assert [hit["id"] for hit in answer["results"]] == ["1"]
    assert ".jsonl:1: is damaged" in answer["notices"][0]


def test_a_later_release_s_conversation_is_left_untouched(mind):
    path = Path(mind.project.path(mind.ingest(*alone("otter"))["file"]))
    path.write_bytes(later := path.read_bytes().replace(b'"format": 1', b'"format": 2'))
    with pytest.raises(BadInput, match="has format 2"):
        mind.ingest(*alone("walrus"))
    assert path.read_bytes() == later


@pytest.mark.parametrize(
    "saved",
    [
        f"\r\n{LINE}\r\n\r\n".encode("utf-8-sig"),
        LINE.encode("utf-16"),
        LINE.encode("cp1252"),
        json.dumps([TURN], indent=2).encode(),
        LINE.replace('"text"', '"Text"').replace('"1"', "1").encode(),
        LINE.replace('"text"', '"content"').replace('"speaker"', '"role"').encode(),
        LINE.replace("2026-05-18T13:56:00", "1:56 pm on 18 May, 2026").encode(),
    ],
)
def test_a_conversation_as_tools_save_it_is_the_same_conversation(mind, saved):
    mind.ingest(TURN)
    for name in ("talk", "a copy"):
        done = mind(ingest, saved, name, name)
        assert (done["added"], done["replaced"], done["unchanged"]) == (0, 0, 1)
    assert mind.found("cafe") == ["D1:3"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "cut', "is not JSON"),
        pytest.param('{"text":' + "[" * 100_000, "nested too deeply", id="deep"),
        ('"words"', "is not a JSON object"),
        ('{"id": 2}', 'has no "text"'),
        ('{"text": {}}', "must be a string"),
        ('{"text": "x", "time": "01/02/2026"}', "day or its month first"),
        (LINE.replace("noon", "night"), "already given"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_ingested(mind, line, message):
    with pytest.raises(BadInput, match=f"talk.jsonl:3: .*{message}"):
        mind(ingest, f"{LINE}\n\n{line}".encode(), "talk.jsonl", "talk")
    assert mind.found("cafe") == []


def test_two_conversations_may_use_the_same_ids_and_a_tool_s_turn_is_marked(mind):
    mind.ingest(*alone("my walrus"))
    mind.ingest(*alone("your walrus", speaker="tool"), name="other")
    assert [hit["status"] for hit in mind.recall("walrus")] == ["", "quarantined"]


def test_the_commands(cli):
    cli.write("talk.jsonl", LINE)
    assert "1 added" in cli("ingest", "talk.jsonl").stdout
    assert "does not exist" in cli("ingest", "missing.jsonl", code=2).stderr
    quick = cli.json("recall", "cafe", "--limit", "3")
    assert quick == cli.json("recall", "cafe", "--limit=3")
    assert (quick["query"], quick["results"][0]["id"], quick["results"][0]["text"]) == (
        "cafe",
        "D1:3",
        TURN["text"],
    )
    assert "Café at noon" in cli("recall", "-rf --noon").stdout
    assert cli("recall", "").stdout == "Nothing found.\n"
    assert "limit cannot be 0" in cli("recall", "x", "--limit", "0", code=2).stderr
    answers = cli("recall", "--batch", stdin="\ufeffnoon\r\n\nwalrus").stdout.splitlines()
    assert [(each["query"], len(each["results"])) for each in map(json.loads, answers)] == [
        ("noon", 1),
        ("", 0),
        ("walrus", 0),
    ]


def test_after_a_restart_several_recalls_rebuild_the_index_at_once(cli):
    cli("ingest", "-", stdin="\n".join(map(json.dumps, alone(*map(str, range(3000))))))
    cli.close()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: cli.json("recall", "2999")["results"], range(4)))
    assert [[hit["id"] for hit in hits] for hits in answers] == [["2999"]] * 4


def test_with_nothing_to_index_recall_imports_nothing_slow(cli):
    cli("remember", "The walrus is grey")
    cli.write("notebook/FIELD_NOTES.md", "- mind the walrus\n")
    cli("recall", "walrus")
    bare = cli.run([sys.executable, "-c", "import sys; print(*sys.modules)"]).stdout.split()
    slow = {
        "click",
        "filelock",
        "markdown_it",
        "typing",
        "dataclasses",
        "pathlib",
        "subprocess",
        "datetime",
        "numpy",
    }
    assert cli.imported_modules("recall", "walrus").difference(bare) & slow == set()


@pytest.mark.slow
def test_locomo(box):
    data = shared("data/locomo10.json")
    bench = box.run([sys.executable, REPO / "bench/recall_quality.py", "locomo", data], timeout=170)
    figures = json.loads(bench.stdout)
    assert figures["questions"] == 1536
    assert figures["relight"] >= 66 > figures["bm25"] > 60


def test_the_empty_headings_of_a_new_notebook_are_no_hits(cli):
    cli("init")
    assert cli.json("recall", "field notes pending decisions handover")["results"] == []


def test_ingest_tells_of_a_file_without_turns_and_keeps_no_secret_as_a_speaker(mind):
    assert mind.ingest({"text": " "})["notices"] == ["talk holds no turn with a text"]
    mind.ingest({"text": "walrus", "speaker": "ghp_" + "a1" * 18})
    assert [hit["speaker"] for hit in mind.recall("walrus")] == ["[redacted]"]


@pytest.mark.parametrize("options", [(), ("--no-semantic",)])
def test_text_survives_a_locale_that_cannot_spell_it(cli, options):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    cli("remember", "Café 数据", env=ascii_only)
    found = cli("recall", "数据", "--json", *options, env=ascii_only)
    assert [hit["text"] for hit in json.loads(found.stdout)["results"]] == ["Café 数据"]
