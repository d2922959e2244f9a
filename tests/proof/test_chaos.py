import json
import sys

import pytest

from support import REPO
from support.sandbox import Sandbox


@pytest.fixture
def chaos(box):
    Sandbox(box).kill()  # Skips where there are no namespaces.

    def run(*arguments, code):
        command = [sys.executable, REPO / "bench/chaos.py", "--json", *arguments]
        result = box.run(command, code=code, timeout=170)
        return json.loads(result.stdout)

    return run


def test_a_short_run_has_no_violation(chaos):
    result = chaos("--faults", "40", "--seed", "3", code=0)
    assert sum(result["faults"].values()) == 40 and result["lives"] > 1
    assert not any(result["violations"].values())
    assert result["exercised"]["job starts"] and result["exercised"]["strangers on a recorded PID"]


def test_each_check_can_fail(chaos):
    result = chaos("--faults", "0", "--plant", code=1)
    violations = result["violations"]
    assert len(violations.pop("processes of the wrong user")) == result["users"] - 1
    assert [len(cases) for cases in violations.values()] == [1] * 6
