"""What the driver of `run --agent` makes of a client's events."""

from relight.boot.agent.claude import ClaudeCodeRun


def test_closing_a_cut_off_background_task_does_not_finish_the_task():
    client = ClaudeCodeRun({}, "/")
    result = {"type": "result", "subtype": "success", "origin": {"kind": "task-notification"}}
    assert list(client.read(result | {"num_turns": 0})) == []
    assert [each.kind for each in client.read(result | {"num_turns": 1})] == ["finished"]
