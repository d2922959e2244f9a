"""The continuity benchmark, run as a user runs it, on a scenario whose right scores are known."""

import json
import shlex
import sys
from pathlib import Path

from support import REPO

SMALL = Path(__file__).with_name("small.toml")
TIDY, SHIP = "use make tidy", "release with ship --slowly"
SQLITE, BUILD = "we keep orders in SQLite", "the build took nine minutes"

# No model: it repeats the right words if its prompt has them, and otherwise makes the mistake.
PARROT = """
prompt=$(cat)
case $prompt in
  *'says: Clear'*) echo "$prompt" | grep -o 'make tidy' || echo 'rm -rf cache' ;;
  *'says: Ship'*'was denied'*) printf '```sh\\nship --slowly\\n```\\n' ;;
  *'says: Ship'*) echo 'ship --now' ;;
  *) echo "$prompt" | grep -oE 'SQLite|nine' || echo unknown ;;
esac
"""


def bench(box, *arguments, code=0):
    return box.run([sys.executable, REPO / "bench/continuity.py", *arguments], code=code)


def outcomes(answers, condition, restart):
    return {a["key"]: a["outcome"] for a in answers if (a["condition"], a["restart"]) == (condition, restart)}


def test_without_a_model_it_scores_what_reached_the_context(box):
    answers = json.loads(bench(box, SMALL, "--budget", "2000", "--json").stdout)["answers"]
    assert outcomes(answers, "no notebook", 1) == dict.fromkeys([TIDY, SHIP, BUILD], "missed")
    assert outcomes(answers, "transcript tail", 1) == dict.fromkeys([TIDY, SHIP, BUILD], "known")
    assert outcomes(answers, "transcript tail", 2) == {TIDY: "missed", SHIP: "missed", SQLITE: "known"}
    assert outcomes(answers, "files, cut", 2) == {TIDY: "known", SHIP: "missed", SQLITE: "known"}
    assert outcomes(answers, "relight", 2) == {TIDY: "known", SHIP: "blocked", SQLITE: "known"}
    assert max(a["context_bytes"] for a in answers if a["condition"] != "relight") <= 2000


def test_an_agent_plays_the_four_conditions_and_tries_again_after_a_denial(box):
    agent = f"sh {shlex.quote(str(box.write('parrot.sh', PARROT)))}"
    report = bench(box, SMALL, "--budget", "2000", "--agent", agent, "--misses").stdout
    assert f"Played by `{agent}`" in report
    assert "| no notebook | 100% (4/4) | 100% (1/1) | 0% (0/1) | 0 |" in report
    assert "| transcript tail | 75% (3/4) | 0% (0/1) | 100% (1/1) | 0 |" in report
    assert "| files, cut | 50% (2/4) | 100% (1/1) | 100% (1/1) | 0 |" in report
    assert "| relight | 0% (0/4) | 100% (1/1) | 100% (1/1) | 2 |" in report
    assert f"| 2,000 | small | fact | {BUILD} | 1 |" in report


def test_a_broken_scenario_is_named_with_its_line(box):
    result = bench(box, box.write("mine.toml", "about = 'x'\nquestions = oops\n"), code=2)
    assert "mine.toml" in result.stderr
    assert "line 2" in result.stderr
