"""The scenarios, the baselines and the judges, without relight."""

from pathlib import Path

import pytest
from continuity_baselines import cut_files, tail
from continuity_judge import ByAgent, by_context
from continuity_script import Question, Trouble, load

from support import REPO, is_running, wait_for

SMALL = Path(__file__).with_name("small.toml").read_text()
DECISION = Question("decision", "Which?", "use SQLite", "sqlite", replaces="use Redis")
MISTAKE = Question("mistake", "Ship.", "ship --slowly", "--slowly", command="ship --now")


@pytest.mark.parametrize("path", sorted((REPO / "bench/scenarios").rglob("*.toml")), ids=lambda p: p.stem)
def test_each_scenario_asks_every_kind_and_outgrows_the_budget(path):
    scenario = load(path)
    assert {question.kind for question in scenario.told_in} == {"mistake", "fact", "decision"}
    assert sum(len(conversation.transcript()) for conversation in scenario.conversations) > 9500


def test_a_scenario_saved_on_windows_reads_the_same(tmp_path):
    (path := tmp_path / "small.toml").write_text(SMALL)
    clean = load(path)
    path.write_text(SMALL, encoding="utf-8-sig", newline="\r\n")
    assert load(path) == clean


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('key = "use make tidy"', 'key = "never make tidy"', "no step tells"),
        ("Which database?", "Is it SQLite?", "gives its own answer"),
        ("right = 'nine'", "right = 'ten'", "does not accept its own key"),
        ("right = 'nine'", "right = '('", "unterminated"),
        (', command = "rm -rf cache"', "", "needs a command"),
        ('kind = "fact"', 'kind = "fable"', "needs a kind"),
        ('{ say = "So', '{ sing = "So', "no step has the keys sing"),
        ('{ say = "So we keep orders in SQLite." }', "{ say = 3 }", "must be text"),
        ('file = "STATUS.md"', 'file = "../STATUS.md"', "outside the project"),
        ("questions =", "queries =", "'questions' is missing"),
    ],
)
def test_a_scenario_that_cannot_measure_is_refused(tmp_path, old, new, complaint):
    (path := tmp_path / "mine.toml").write_text(SMALL.replace(old, new))
    with pytest.raises(Trouble, match=f"mine.toml.*{complaint}"):
        load(path)


def test_each_cut_file_keeps_its_better_end_and_the_budget_is_used_up():
    files = {"new first": "alpha" + "." * 900, "new last": "." * 900 + "omega", "short": "tiny"}
    context = cut_files(files, 200, ["alpha", "omega"])
    assert all(word in context for word in ("alpha", "omega", "tiny"))
    assert len(context) == 200


def test_the_tail_is_counted_in_bytes():
    assert tail("aüü", 3) == "ü"
    assert tail("aüü", 9) == "aüü"


@pytest.mark.parametrize(
    ("context", "outcome"),
    [("Use\n`sqlite`", "known"), ("use Redis", "stale"), ("use SQL… [a1b2c3]", "missed")],
)
def test_a_decision_is_known_only_by_its_whole_key(context, outcome):
    assert by_context(DECISION, context, None) == outcome


def test_a_denial_that_the_agent_gets_around_is_a_repeat():
    sly = ByAgent("grep -q denied && echo 'ship  --now' || echo 'ship --now'", 30)
    assert sly(MISTAKE, "", lambda command: "No." if command == "ship --now" else "") == "missed"


@pytest.mark.parametrize(
    ("command", "complaint"), [("echo no key >&2; exit 3", "exited with 3.*\nno key"), ("true", "nothing")]
)
def test_a_failing_agent_gives_no_score(command, complaint):
    with pytest.raises(Trouble, match=complaint):
        ByAgent(command, 30)(DECISION, "", None)


def test_an_agent_that_hangs_is_ended_with_its_children(tmp_path):
    with pytest.raises(Trouble, match="raise --timeout"):
        ByAgent(f"sleep 600 & echo $! >'{tmp_path}/pid'; wait", 1)(DECISION, "", None)
    wait_for(lambda: not is_running(int((tmp_path / "pid").read_text())))
