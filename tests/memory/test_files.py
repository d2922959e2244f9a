"""Memory as files that people read, edit and damage."""

import os

import pytest
import yaml

from relight.boot.doctor import memory
from relight.state.dates import normal_instant
from relight.state.memory import review
from relight.state.notebook.daily import append_daily, read_entries
from relight.state.recall.forget import forget

FACT = "---\nkind: decision\nconfidence: 0.5\nshelf: until 2026-12-31\n---\nCafé prices are in cents\n"
OWN = "# Notes\n\nMy café line.\n\n## More\n- another"


@pytest.mark.parametrize(
    "saved",
    [
        FACT.encode(),
        FACT.replace("\n", "\r\n").encode("utf-8-sig"),
        FACT.encode("utf-16"),
        FACT.encode("cp1252"),
        FACT.replace("kind: decision", 'Kind:  "Decision"  ').replace("0.5", "50%").encode(),
        FACT.replace("2026-12-31", "31 Dec 2026").replace("0.5", "0,5 # a guess").encode(),
        ("\n" + FACT.replace("---\nCafé", "tags:\n  - money\n---\n\nCafé")).encode(),
    ],
)
def test_a_fact_as_people_save_it(mind, saved):
    mind.box.write("notebook/facts/prices.md", saved)
    assert mind.context() == "(decision, until 2026-12-31) Café prices are in cents"
    assert mind.why("prices")["confidence"] == 0.5


def test_a_written_fact_is_yaml_and_keeps_the_keys_that_a_person_added(mind):
    mind.box.write("notebook/facts/prices.md", "---\nowner: billing\n---\nPrices are in cents\n")
    mind.remember('Prices are in cents: "#"')
    mind.sleep()
    head = yaml.safe_load(mind.box.read("notebook/facts/prices.md").split("---\n")[1])
    assert (head["owner"], head["evidence"][0]["quote"]) == ("billing", 'Prices are in cents: "#"')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"---\nkind: rumour\n---\ntext", "bad.md:2: kind cannot be 'rumour'"),
        (b"---\nconfidence: nan\n---\ntext", "bad.md:2: confidence cannot be"),
        (b"---\nshelf: until 01/02/2027\n---\ntext", "day or its month first"),
        (b"---\nkind: fact\n", "never ends"),
        (b"---\nevidence:\n  - 7\n---\ntext", "damaged item"),
        (b"---\nformat: 2\n---\ntext", "has format 2"),
        (b"<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n", "merge conflict"),
        (b"\x00\x01", "binary"),
        (b"", "holds no text"),
        pytest.param(b"x" * 300_000, "the limit is", id="huge"),
    ],
)
def test_a_damaged_fact_is_named_and_skipped_and_never_deleted(mind, content, message):
    path = mind.box.write("notebook/facts/bad.md", content)
    name = mind.learn("Boats need paint")
    assert "Boats need paint" in mind.context()
    assert message in mind.context()
    assert message in mind.sleep()["problems"][0]
    assert any("notebook/facts/bad.md" in text for _, text, _ in mind(memory.findings))
    assert mind.found("boats text") == [name]
    assert path.read_bytes() == content


def test_the_cache_of_facts_sees_an_edit_that_keeps_size_and_time(mind):
    path = mind.box.write("notebook/facts/port.md", "The port is 8000\n")
    mind.project.make_state_dir()
    os.utime(path, (1e9, 1e9))
    assert "8000" in mind.context()
    assert "8000" in mind.box.read(".relight/memory/facts.cache.json")
    cached = path.stat().st_ctime_ns
    while path.stat().st_ctime_ns == cached:  # The file system's clock is coarse.
        path.write_text("The port is 9000\n")
        os.utime(path, (1e9, 1e9))
    assert "9000" in mind.context()


@pytest.mark.parametrize(
    ("line_end", "codec"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "cp1252"), ("\r\n", "utf-16")]
)
def test_an_existing_index_keeps_its_bytes_and_stays_thin(mind, line_end, codec):
    own = OWN.replace("\n", line_end).encode(codec)
    path = mind.box.write("MEMORY.md", own)
    for number in range(120):
        mind.box.write(f"notebook/facts/f{number}.md", f"記 item{number} " + "word " * 30)
    mind.learn("Never deploy on a Friday", kind="constraint")
    data = path.read_bytes()
    assert data.startswith(own)
    assert 9000 < len(data) < 10_000
    assert "Never deploy on a Friday" in data.decode(codec)
    assert "more facts" in data.decode(codec)
    mind.sleep()
    assert path.read_bytes() == data
    assert not mind.box.read("notebook/MEMORY.md")


def test_a_line_typed_into_the_generated_list_is_kept(mind):
    name = mind.learn("Boats need paint")
    text = mind.box.read("notebook/MEMORY.md")
    mind.box.write("notebook/MEMORY.md", text.replace("<!-- /", "- typed inside\n<!-- /") + "typed below\n")
    mind(forget, name)
    assert mind.box.read("notebook/MEMORY.md") == (
        "# Memory\n\n<!-- relight:facts -->\n<!-- /relight:facts -->\n- typed inside\ntyped below\n"
    )


def test_an_index_that_is_already_too_long_loses_nothing_and_is_reported(mind):
    own = "".join(f"- my line {number}\n" for number in range(1000))
    mind.box.write("notebook/MEMORY.md", own)
    mind.learn("Boats need paint")
    assert mind.box.read("notebook/MEMORY.md").startswith(own)
    assert "Boats" in mind.context()
    assert any("no room for facts" in text for _, text, _ in mind(memory.findings))


def test_a_new_fact_does_not_overwrite_its_namesake_in_the_archive(mind):
    for text in ("first", "second"):
        mind.box.write("notebook/facts/closed.md", f"---\nshelf: until 2020-01-01\n---\n{text}\n")
        mind.sleep()
    assert sorted(data.split()[-1] for data in mind.files("notebook/facts").values()) == [b"first", b"second"]


def test_a_retired_fact_can_be_brought_back(mind):
    name = mind.learn("Boats need paint")
    mind.work(41)
    mind.sleep()
    assert mind.context() == ""
    mind(review.approve, name)
    assert mind.context() == "(fact) Boats need paint"
    assert list(mind.files("notebook/facts")) == [f"{name}.md"]


def test_an_existing_folder_of_logs_is_used_and_two_days_reach_the_context(mind):
    mind.box.write("memory/2026-02-28.md", "- long ago\n")
    mind.box.write("memory/2026-03-01.md", "# Sunday\r\n\r\n- yesterday's\r\n  work\r\n")
    mind.box.write("memory/2026-03-02.md", "- this morning")
    mind(append_daily, "just now", "ada")
    assert mind.box.read("memory/2026-03-02.md") == "- this morning\n- 12:00 ada: just now\n"
    assert mind.context().splitlines() == [
        "2026-03-02 12:00 ada: just now",
        "2026-03-02 this morning",
        "2026-03-01 yesterday's work",
    ]
    assert mind.found("long ago") == ["memory/2026-02-28.md:1"]


@pytest.mark.parametrize(
    "spelled",
    [
        "2026-05-18T13:56:00",
        "2026-05-18 15:56:00+02:00",
        "1:56 pm on 18 May, 2026",
        "May 18, 2026 1:56 PM",
        "18.05.2026 13:56",
        "5/18/2026 13:56",
        "Mon, 18 May 2026 13:56:00 GMT",
        1779112560,
        1779112560000,
    ],
)
def test_times_as_people_spell_them(spelled):
    assert normal_instant(spelled) == "2026-05-18T13:56:00Z"


def test_a_boot_that_shows_the_log_imports_no_parser(cli):
    cli("state", "add", "pending", "Paint the fence")
    [log] = (cli.root / "notebook/daily").glob("*.md")
    log.write_text(log.read_text() + "- The neighbour called\n")
    assert "The neighbour called" in cli("boot").stdout
    assert {"dataclasses", "relight.state.notebook.read.sections"}.isdisjoint(cli.imported_modules("boot"))


@pytest.mark.parametrize(
    ("log", "entries"),
    [
        ("1. slept\n2) woke\nlate\n", ["slept", "woke late"]),
        ("-\u00a0fed\n\x1b[32m- washed\x1b[0m\n• dried\n", ["fed", "washed", "dried"]),
        ("09:00 fed\n[9:30] washed\nwith soap\n", ["09:00 fed", "[9:30] washed with soap"]),
        ("# Monday 2 March\n## Deploy\n- failed\n- passed\n## Notes\n", ["Deploy: failed", "passed"]),
        ("## 09:00 Shipped the cart\n## Lunch\n", ["09:00 Shipped the cart"]),
        ("- ran\n```\n# a comment\n1. one\n```\n#42 is fixed\n", ["ran # a comment 1. one #42 is fixed"]),
        ("## Mine\n- 09:00 ada: [notebook] done: x\n", ["09:00 ada: [notebook] done: x"]),
    ],
)
def test_a_daily_log_as_people_write_it(tmp_path, log, entries):
    (tmp_path / "log.md").write_text(log)
    assert [text for _, text in read_entries(str(tmp_path / "log.md"))] == entries


def test_the_context_says_how_much_of_a_long_log_it_left_out(mind):
    mind.box.write("notebook/daily/2026-03-01.md", "".join(f"- step {number}\n" for number in range(20)))
    lines = mind.context().splitlines()
    assert lines[0] == "2026-03-01 step 19"
    assert lines[-1] == "2026-03-01 (8 more in notebook/daily/2026-03-01.md)"


def test_a_readme_is_neither_a_fact_nor_a_damaged_journal_entry(mind):
    for folder in ("facts", "journal"):
        mind.box.write(f"notebook/{folder}/README.md", "One file each.\n")
    assert mind.context() == ""


def test_two_branches_that_approve_facts_merge_without_a_conflict(mind):
    def git(*arguments):
        mind.box.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments])

    git("init", "-qb", "main")
    git("commit", "--allow-empty", "-m", "start")
    git("branch", "other")
    for branch, text in (("main", "Kiwis are green"), ("other", "Builds take ten minutes")):
        git("switch", branch)
        mind.learn(text)
        git("add", "notebook")
        git("commit", "-m", text)
    git("merge", "main")
    assert mind.box.read("notebook/MEMORY.md").count("- (fact)") == 2


@pytest.mark.parametrize("theirs", ["- (fact) Old [old](facts/old.md)", "- a line of my own"])
def test_sleep_settles_a_merge_conflict_in_the_index_only_between_generated_lines(mind, theirs):
    mind.learn("Kiwis are green")
    clean = mind.box.read("notebook/MEMORY.md")
    ours = clean.splitlines()[3]
    conflict = f"<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> other"
    mind.box.write("notebook/MEMORY.md", clean.replace(ours, conflict))
    mind.sleep()
    left = f"<<<<<<< HEAD\n=======\n{theirs}\n>>>>>>> other\n" if "my own" in theirs else ""
    assert mind.box.read("notebook/MEMORY.md") == clean + left
