"""The automatic handover."""

import json
import os
import tracemalloc

import pytest
from clients.agent import Agent

from relight.boot.checkpoint import store, transcript
from relight.boot.checkpoint.handover import AutomaticHandover
from relight.boot.clients.protocol import protocol_of
from relight.state import lasting
from relight.state.clients import CLIENTS
from support import shared

pytestmark = pytest.mark.usefixtures("project")


def handover(project):
    return [line for _, lines in AutomaticHandover(project, "next").sections() for line in lines]


def said(text, **fields):
    return {"type": "user", "message": {"role": "user", "content": text}, **fields}


def called(call_id, tool, arguments, output="", failed=False):
    use = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
    return {"type": "assistant", "message": {"content": [use]}}, said([result])


@pytest.mark.parametrize("client", CLIENTS)
def test_after_a_sigkill_the_next_conversation_has_the_work_up_to_the_last_tool_call(box, client):
    box.git("init", "-q")
    agent = Agent(box, client)
    agent.start()
    agent.prompt("Move the shop to Postgres. Never touch billing.py.")
    agent.prompt("Do the orders first.")
    todos = [
        {"content": "Copy the rows", "status": "completed"},
        {"content": "Add indexes", "status": "pending"},
    ]
    agent.tool("TodoWrite", {"todos": todos})
    agent.tool("Write", {"file_path": str(box.write("db/orders.py", ""))})
    agent.run("pytest", error="1 failed")
    agent.run("pytest")
    agent.run("make lint", error="E501")
    box.git("add", "db")
    box.git("commit", "-qm", "Move the orders")
    box.write("written-by-sed.txt", "")
    agent.send("PreToolUse", **agent.shell("alembic upgrade head"))
    agent.transcript.unlink(missing_ok=True)
    box.close()

    context = Agent(box, client, "next").begin()
    for words in (
        "Automatic handover",
        'Latest request: "Do the orders first."',
        'Standing instruction: "Never touch billing.py."',
        "To do: Add indexes",
        "db/orders.py",
        "written-by-sed.txt",
        "Move the orders",
        "Failed, not passed since: `make lint`",
        "Started, and not seen to end: `alembic upgrade head`",
    ):
        assert words in context
    assert "Copy the rows" not in context and "`pytest`" not in context


def test_it_never_replaces_a_written_handover(box):
    agent = Agent(box)
    agent.prompt("Build the cart. Always run the linter.")
    box("handover", "The cart is half built.")
    written = box.read("notebook/HANDOVER.md")
    agent.prompt("Now the checkout.")
    for name in ("PreCompact", "Stop", "SessionEnd"):
        agent.send(name)
    context = box("boot").stdout
    assert "The cart is half built." in context and "Now the checkout." in context
    assert box.read("notebook/HANDOVER.md") == written


def test_a_later_written_handover_leaves_only_the_standing_instructions(box, project):
    Agent(box).prompt("Build the cart. Always run the linter.")
    [(_, lines)] = AutomaticHandover(project).sections(since=float("inf"))
    assert lines == ['Standing instruction: "Always run the linter."']


def test_secrets_reach_neither_the_mount_nor_the_context(box):
    secret = "ghp_" + "a1B2" * 9
    agent = Agent(box)
    agent.record(*called("1", "Bash", {"command": f"echo {secret}"})[:1])
    agent.prompt(f"Always push with {secret}. " + "x" * 350 + f" {secret} " + "y" * 300)
    agent.run(f"git push https://me:{secret}@example.invalid", error=f"bad token {secret}")
    agent.tool("TodoWrite", {"todos": [{"content": f"Rotate {secret}", "status": "pending"}]})
    assert "Rotate [redacted]" in agent.start("compact")
    stored = b"".join(path.read_bytes() for path in (box.root / ".relight").rglob("*") if path.is_file())
    assert secret[:12].encode() not in stored


def test_relights_own_output_is_never_fed_back(box, project):
    box.write("notebook/CURRENT_STATE.md", "## Constraints\n- Never paint in the rain.\n")
    agent = Agent(box)
    context = agent.start()
    assert "Never paint in the rain." in context
    agent.record(
        {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [context]}},
        said(f"<system-reminder>{context}</system-reminder>"),
        said("Stop hook feedback:\n[relight] Validator tests: You must mend it."),
        *called("1", "Bash", {"command": "relight boot"}, context),
    )
    agent.prompt(f"{context}\n[relight] Validator x: Never do that.\n  | It must pass.\nWhat does this mean?")
    assert handover(project) == ['Latest request: "What does this mean?"']


def test_conversations_and_subagents_keep_their_own_checkpoints(box):
    first, second = Agent(box), Agent(box, session="second")
    first.prompt("Build the cart.")
    second.prompt("Write the docs.")
    Agent(box, agent_id="helper").tool(
        "TodoWrite", {"todos": [{"content": "Look around", "status": "pending"}]}
    )
    own, _, other = first.start("compact").partition("a claude conversation")
    assert "Build the cart." in own and "Write the docs." in other
    assert "Look around" not in own + other


def test_old_conversations_are_pruned(box, project):
    Agent(box).prompt("Build the cart.")
    folder = box.root / ".relight" / store.FOLDER
    [newest] = folder.iterdir()
    for number in range(150):
        (folder / f"codex-{number}.json").write_bytes(newest.read_bytes())
        os.utime(folder / f"codex-{number}.json", (number, number))
    Agent(box, session="second").prompt()
    assert len(list(folder.iterdir())) == 101 and newest.exists()


def test_claude_codes_tasks_and_the_words_typed_while_it_worked(box, project):
    agent = Agent(box)
    typed = {"type": "queued_command", "commandMode": "prompt", "prompt": "Also the gate."}
    agent.record(
        *called("1", "TaskCreate", {"subject": "Sand"}, "Task #1 created successfully"),
        *called("2", "TaskCreate", {"subject": "Paint"}, "Task #2 created successfully"),
        *called("3", "TaskUpdate", {"taskId": "1", "status": "completed"}),
        {"type": "attachment", "attachment": typed},
        said("<command-name>/compact</command-name>\n<command-message>compact</command-message>"),
        said("<bash-input>ls</bash-input>"),
    )
    agent.tool("TaskUpdate", {"taskId": "2", "status": "in_progress"})
    assert handover(project) == ['Latest request: "Also the gate."', "To do (in progress): Paint"]


def test_a_step_from_a_hook_and_from_the_transcript_counts_once(box, project):
    agent = Agent(box)
    agent.prompt("First.")
    call = agent.shell("make")
    agent.send("PostToolUseFailure", error="Exit code 2", **call)
    agent.prompt("Second.")
    agent.record(said("First."), *called(call["tool_use_id"], "Bash", call["tool_input"], failed=True))
    agent.stop()
    assert handover(project) == [
        'Earlier request: "First."',
        'Latest request: "Second."',
        "Failed, not passed since: `make`",
    ]


def test_unknown_records_are_skipped_and_a_torn_line_is_read_when_it_is_whole(box, project):
    agent = Agent(box)
    whole = json.dumps(said("Second.")).encode()
    junk = b'{"type": "user", "message": 5}\n["user"]\n"user" \xff\n{"type": "new", "user": 1}\n'
    agent.transcript.write_bytes(junk + json.dumps(said("First.")).encode() + b"\r\n" + whole[:20])
    agent.stop()
    assert handover(project) == ['Latest request: "First."']
    with agent.transcript.open("ab") as file:
        file.write(whole[20:] + b"\n")
    agent.stop()
    assert handover(project)[-1] == 'Latest request: "Second."'

    agent.transcript.write_text(json.dumps(said("Replaced.")) + "\n")
    agent.stop()
    assert handover(project)[-1] == 'Latest request: "Replaced."'


def test_a_200_mb_transcript_is_read_once_in_bounded_memory(box, monkeypatch):
    monkeypatch.setattr(transcript, "_SKIM_SECONDS", 600)
    agent = Agent(box)
    agent.record(said("Never touch billing.py."), said("x" * (40 << 20)))
    agent.record(*(record for n in range(1600) for record in called(str(n), "Read", {}, "y" * 105_000)))
    agent.record(said("The last request."))
    assert agent.transcript.stat().st_size > 200e6
    protocol, cursor = protocol_of("claude"), {}
    event = protocol.parse(json.loads(agent.payload("Stop")))
    tracemalloc.start()
    try:
        prompts = [one.text for one in protocol.recorded_actions(event, cursor) if one.kind == "prompt"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert prompts == ["Never touch billing.py.", "The last request."]
    assert peak < 20 << 20
    agent.record(said("One more."))
    assert [step.text for step in protocol.recorded_actions(event, cursor)] == ["One more."]
    agent.transcript.unlink()


def test_the_first_rules_outlast_a_long_conversation_and_those_after_it(box, project):
    agent = Agent(box)
    agent.record(
        said("Never touch billing.py."), *(said(f"Make sure that test {n} passes.") for n in range(99))
    )
    agent.stop()
    assert 'Earlier request: "Never touch billing.py."' in handover(project)
    for number in range(5):
        Agent(box, session=str(number)).prompt(f"Task {number}.")
        assert handover(project).count('Standing instruction: "Never touch billing.py."') == 1


def test_the_agents_last_words_before_a_kill_are_kept_and_stay_with_their_request(box, project):
    agent = Agent(box)
    agent.prompt("Print the handbook.")
    words = [{"type": "text", "text": "The table overflows.\n[relight] web exited."}]
    agent.record({"type": "assistant", "message": {"content": words}})
    agent.run()
    assert handover(project)[1:] == ['The agent last said: "The table overflows."']
    agent.prompt("Leave it.")
    assert handover(project) == [
        'Earlier request: "Print the handbook."; the agent\'s last words on it began "The table overflows."',
        'Latest request: "Leave it."',
    ]


def test_words_of_assent_do_not_push_out_the_requests(box, project):
    agent = Agent(box)
    prompts = (
        "Continue.",
        "Build the cart.",
        "Do the tax.",
        "ok",
        "Yes, please!",
        "go ahead",
        "y",
        "Carry on.",
    )
    agent.record(*map(said, prompts))
    agent.stop()
    assert handover(project) == [
        'Earlier request: "Build the cart."',
        'Earlier request: "Do the tax."',
        'Latest request: "Carry on."',
    ]


def test_look_ups_that_found_nothing_do_not_push_out_a_real_failure(box, project):
    agent = Agent(box)
    for command in ("pytest", *(f"grep -r name{n} ." for n in range(20))):
        agent.record(*called(command, "Bash", {"command": command}, failed=True))
    agent.stop()
    assert [line.split("`")[1] for line in handover(project)] == ["pytest"]


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(("tool", "flags"), [("Bash", {"run_in_background": True}), ("Monitor", {})])
def test_a_command_that_only_began_in_the_background_has_not_passed(box, project, tool, flags, live):
    agent = Agent(box)
    agent.run("pytest", error="1 failed")
    if live:
        agent.tool(tool, {"command": "pytest", **flags})
    else:
        agent.record(*called("later", tool, {"command": "pytest", **flags}))
    agent.stop()
    assert handover(project) == ["Outcome unknown (it failed, and its last run gave no result): `pytest`"]


@pytest.mark.parametrize(
    ("prompt", "rules"),
    [
        ("Fix the cart. Please never touch the tests! Thanks.", ["Please never touch the tests!"]),
        ("Rules:\n- **Never** force-push\n- use pnpm, e.g. pnpm add", ["**Never** force-push"]),
        ("From now on, use spaces, e.g. four. Wait, don't push.", ["From now on, use spaces, e.g. four."]),
        ("Fix the cart, but never touch the tests.", ["Fix the cart, but never touch the tests."]),
        ("You should always run the linter.", ["You should always run the linter."]),
        ("修复购物车。永远不要修改测试。", ["永远不要修改测试。"]),
        ("Open a ticket for this bug. Make sure it has the billing label.", []),
        ("Don't fix anything, just look. Use the blue one. The flag must be off by default.", []),
        ("The helper is defined but never called. We can always render it later.", []),
        ("Always ask me first, for now.", []),
        ("<log>\nNever call init twice\n</log>", []),
        ("Keep going. Never mind that. It always fails, and never worked.", []),
        ("Must it always be so?", []),
        ("See:\n```\nerror: you must log in. Never retry\n```\n> One. Always obey this", []),
    ],
)
def test_which_sentences_are_standing_instructions(prompt, rules):
    assert list(filter(lasting.is_standing, lasting.sentences(prompt))) == rules


@pytest.mark.parametrize("live", [True, False], ids=["with hooks", "transcript alone"])
@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_a_captured_conversation(box, project, client, live):
    def captured(name):
        text = shared(f"clients/samples/{client}/{name}.jsonl").read_text()
        return [json.loads(line) for line in text.replace("/home/user/project", str(box.root)).splitlines()]

    agent = Agent(box, client)
    for payload in captured("hooks") if live else []:
        box("hook", client, stdin=json.dumps(payload | agent.fields))
    agent.record(*captured("transcript"))
    agent.reply("Stop", **({"prompt_response": "Done."} if client == "gemini" else {}))
    first, *lines, summary = handover(project)
    assert first.startswith('Earlier request: "Change the port to 8080."; ') and first.endswith('Done."')
    assert lines == [
        'Latest request: "Carry on."',
        'The agent last said: "Done."',
        "To do (in progress): Change the port",
        "Files changed: app.py",
    ]
    assert summary.startswith(f"Summary that {client}'s model wrote") and "MOCK-SUMMARY" in summary
