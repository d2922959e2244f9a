"""On a mount where each operation is a round trip: how many a hook makes, and what it does if they hang."""

import json
import re

from support import Box
from support.fuse import POINT
from support.trips import BARS, Life, costs, furnish


def test_round_trips_stay_under_the_bars_and_do_not_grow_with_history(box, tmp_path):
    (tmp_path / "old").mkdir()
    old = Box(tmp_path / "old")
    try:
        furnish(box)
        furnish(old, times=10)
        with Life(box) as life:
            few = costs(life)
        with Life(old) as life:
            many = costs(life)
    finally:
        old.close()
    for call, bar in BARS.items():
        assert max(few[call][0], many[call][0]) <= bar, (call, few, many)
        # The 27 more of any one kind of history would show; the margin is for a heartbeat.
        assert many[call][0] < few[call][0] + 25, (call, few, many)


def test_a_hook_sees_edits_commits_and_other_conversations_through_its_local_copies(box):
    furnish(box)
    box.git("commit", "-q", "--allow-empty", "-m", "Sand the gate")
    with Life(box) as life:
        context = life.hook("SessionStart", source="startup")
        for words in ("Paint the fence", "Paint it green", "fern2", "Sand the gate", "Resumed: web"):
            assert words in context
        assert "History is shared" in life.tool("PreToolUse", "git push --force")
        life.sandbox.run(
            ["sed", "-i", "s/push --force/reset --hard/", "relight.toml", "notebook/facts/host-0.md"]
        )
        life.sandbox.run(["sed", "-i", "s/fern2/moss/", "notebook/facts/host-2.md"])
        assert life.tool("PreToolUse", "git push --force") == ""
        assert "History is shared" in life.tool("PreToolUse", "git reset --hard")
        life.hook("UserPromptSubmit", session="past", prompt="Paint it blue instead.")
        context = life.hook("SessionStart", source="compact")
        assert "moss" in context and "Paint it blue" in context


def test_a_mount_that_hangs_costs_a_word_and_deny_validators_hold(box):
    furnish(box, times=0)
    with Life(box, installed=True) as life:
        life.hook("SessionStart", source="startup")
        life.hang()
        event = {"hook_event_name": "PreToolUse", "session_id": "now", "cwd": POINT, "tool_name": "Bash"}
        denied, told = (
            json.loads(life.sandbox("-C", POINT, "hook", "claude", stdin=stdin, cwd="/", timeout=28).stdout)
            for command in ("git push --force", "ls")
            for stdin in [json.dumps(event | {"tool_input": {"command": command}})]
        )
    assert "History is shared" in denied["hookSpecificOutput"]["permissionDecisionReason"]
    assert f"The mount of {POINT} has not answered" in told["hookSpecificOutput"]["additionalContext"]


def test_doctor_measures_the_latency_and_says_what_a_hook_costs(box):
    box("init")
    box("connect", "claude")
    with Life(box, delay=5, installed=True) as life:
        texts = [finding["text"] for finding in life.sandbox.json("doctor")["findings"]]
    [text] = [text for text in texts if "round trip" in text]
    assert int(re.search(r"takes (\d+) ms", text)[1]) >= 5 and "s to a tool call" in text
