"""A hook exits 0, soon, with valid output or none."""

import fcntl
import json
import os
import random
import subprocess

import pytest
from clients.agent import Agent

from relight.boot.checkpoint import store
from relight.boot.clients.hooks import records, turn
from relight.boot.clients.hooks.call import Call
from relight.boot.clients.protocol import protocol_of
from relight.boot.doctor.clients import findings
from relight.state.clients import CLIENTS
from support import RELIGHT
from support.sandbox import Sandbox

GUARD = '[validator.no-rm]\ndeny = "rm -rf"\nreason = "Never."\n'
ODD_VALUES = [None, 7, True, "", "\0", "\ud800 x", "../../x", [], [None, {"text": 3}], {}, {"text": {}}]


@pytest.fixture(autouse=True)
def notebook(box):
    box.write("relight.toml", GUARD)
    box.write("notebook/CURRENT_STATE.md", "## Pending\n- [ ] Paint the fence\n")


def conversation_file(box):
    return box.root / ".relight" / store.FOLDER / f"{store.conversation_key('claude', 'first')}.json"


@pytest.mark.parametrize(
    "text", ["", "{", "[1]", "null", "[" * 100_000, '{"a": 1}'], ids=lambda text: text[:8]
)
def test_garbage_gets_no_reply_and_doctor_shows_it(box, text):
    result = box("hook", "claude", stdin=text)
    assert (result.stdout, result.stderr) == ("", "")
    assert any(level == "warn" and "no hook event" in text for level, text, _ in findings(box.project))


@pytest.mark.parametrize("arguments", [[], ["cursor"], ["claude", "--newer-flag"]])
def test_bad_usage_still_exits_0(box, arguments):
    assert box("hook", *arguments, stdin='{"hook_event_name": "Unknown"}').stdout == ""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_event_with_a_byte_order_mark(box, encoding):
    event = box.write("event", Agent(box).payload("SessionStart").encode(encoding))
    assert "Paint the fence" in box.run(["sh", "-c", f"relight hook claude <{event}"]).stdout


def test_a_stray_byte_does_not_hide_a_command(box):
    agent = Agent(box)
    box.write(
        "event", agent.payload("PreToolUse", **agent.shell("rm -rf caf?")).encode().replace(b"?", b"\xe9")
    )
    assert "Never." in box.run(["sh", "-c", "relight hook claude <event"]).stdout


def test_outside_a_project_nothing_is_said_or_written(box):
    payload = Agent(box, cwd=str(box.home)).payload("SessionStart")
    for folder in ([], ["-C", "missing"]):
        result = box(*folder, "hook", "claude", stdin=payload, cwd=box.home)
        assert (result.stdout, result.stderr) == ("", "")
    assert list(box.home.iterdir()) == []


def test_input_that_never_ends(box):
    with box.start([RELIGHT, "hook", "claude"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        assert (hook.wait(60), hook.stdout.read()) == (0, b"")
    assert "took too long" in records.failures(box.project)[0]["text"]


def test_a_context_that_cannot_be_compiled_is_said_once_and_stays_owed(box, monkeypatch):
    agent, protocol = Agent(box), protocol_of("claude")
    monkeypatch.setattr("relight.boot.sequence.boot", lambda *_, **__: 1 / 0)
    replies = []
    for name in ("SessionStart", "UserPromptSubmit"):
        call = Call(box.project, protocol, protocol.parse(json.loads(agent.payload(name))), context_only=True)
        turn.play(call)
        replies.append(call.reply)
    assert "relight boot" in str(replies[0]) and replies[1] is None
    assert "ZeroDivisionError" in records.failures(box.project)[0]["text"]
    assert "Paint the fence" in agent.prompt()


def test_a_broken_config_is_told_once_and_the_last_good_one_still_guards(box):
    agent = Agent(box)
    agent.begin()
    box.write("relight.toml", GUARD + "[service\n")
    assert "relight.toml:4" in agent.prompt()
    assert agent.prompt() == ""
    assert agent.denial(**agent.shell("rm -rf x"))
    assert "Paint the fence" in agent.start("compact")


def test_stuck_locks_cost_no_context(box):
    box("run", "web", "--", "sleep", "600")
    box("note", "Mind the gap.")
    agent = Agent(box)
    agent.begin()
    agent.send("SessionEnd")
    held = []
    for folder in (box.project.local(), box.project.state("locks")):
        for name in os.listdir(folder):
            if name.endswith(".lock"):
                held.append(os.open(os.path.join(folder, name), os.O_RDWR))
                try:
                    fcntl.flock(held[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    pass  # The supervisor's own.
    try:
        assert "Paint the fence" in agent.start("compact")
    finally:
        for fd in held:
            os.close(fd)
    assert any("another hook held" in text for _, text, _ in findings(box.project))


def test_a_damaged_record_starts_afresh_and_a_newer_one_is_left_alone(box):
    agent = Agent(box)
    agent.begin()
    conversation_file(box).write_text('{"format":1,"che')
    assert "Paint the fence" in agent.prompt()
    assert agent.prompt() == ""

    newer = '{"format": 99}'
    conversation_file(box).write_text(newer)
    assert "Paint the fence" in agent.start("compact")
    assert agent.run() == ""
    assert conversation_file(box).read_text() == newer
    assert any("format 99" in text for _, text, _ in findings(box.project))


def test_on_a_read_only_mount_it_still_guards_and_delivers_once(box):
    agent = Agent(box, cwd="/mnt")
    with Sandbox(box, installed=True, setup="mount -o remount,ro,bind /mnt") as life:

        def send(name, **fields):
            return life("hook", "claude", stdin=agent.payload(name, **fields)).stdout

        assert "Paint the fence" in send("SessionStart")
        assert send("UserPromptSubmit", prompt="Go on.") == ""
        assert "Never." in send("PreToolUse", **agent.shell("rm -rf x"))


def test_a_transcript_that_is_a_pipe_is_not_waited_for(box):
    agent = Agent(box)
    os.mkfifo(agent.transcript)
    assert "Paint the fence" in agent.begin()
    assert records.failures(box.project) == []


@pytest.mark.parametrize("client", CLIENTS)
def test_fields_of_any_type_cause_no_fault(box, client, monkeypatch):
    monkeypatch.setenv("HOME", str(box.home))
    protocol, chance = protocol_of(client), random.Random(1)

    def spoiled(value):
        if chance.random() < 0.2:
            return chance.choice(ODD_VALUES)
        if isinstance(value, list):
            return [spoiled(item) for item in value]
        return {key: spoiled(item) for key, item in value.items()} if isinstance(value, dict) else value

    arguments = {"command": "rm -rf x &", "file_path": "a", "todos": [{"content": "x", "status": "pending"}]}
    response = {
        "stdout": "x",
        "llmContent": "x",
        "error": {"message": "x"},
        "metadata": {"exit": 1},
        "task": {},
    }
    fields = Agent(box).fields | {"prompt": "Never x.", "error": "x", "llm_request": {"messages": []}}
    fields |= {"tool_input": arguments, "tool_response": response, "last_assistant_message": "x"}
    for number in range(250):
        tool = chance.choice(["Bash", "Edit", "TodoWrite", "TaskCreate", "WebFetch", "apply_patch"])
        payload = {key: spoiled(value) for key, value in fields.items()}
        payload |= {"tool_name": tool, "tool_use_id": spoiled(str(number))}
        event = protocol.parse(payload | {"hook_event_name": chance.choice(list(protocol.moments))})
        call = Call(box.project, protocol, event, context_only=True)
        turn.play(call)
        json.dumps(call.reply, ensure_ascii=False).encode()
    assert records.failures(box.project) == []
