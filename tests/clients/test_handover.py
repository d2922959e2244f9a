"""What the automatic handover says: the whole task, no order without its retraction, known failures."""

import json
import random
import subprocess
import sys

import pytest
from clients.agent import Agent
from clients.test_checkpoint import called, handover, said

from relight.boot.checkpoint import activity, store, task
from relight.boot.checkpoint.actions import Action
from relight.boot.checkpoint.handover import AutomaticHandover
from relight.boot.checkpoint.lines import Writer
from relight.state import stored
from support import RELIGHT

pytestmark = pytest.mark.usefixtures("project")

_PATCHED = "Wall time: 0.1 seconds\nOutput:\nExit code: 0\nOutput:\nSuccess."
ORDER = "Move the cache to Redis. Never write to the file cache."
RETRACTION = "Scrap the Redis plan; the file cache is fine."


def replied(text):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}


def test_a_request_comes_whole_and_recall_finds_each_part(box):
    parts = [
        f"{n}. The export has a column for quantity{n}, " + "in the order given, " * 4 for n in range(12)
    ]
    agent = Agent(box)
    agent.prompt("Build the export.\n## Needs\n" + "\n".join(parts))
    for context in (agent.start("compact"), box("boot").stdout):
        assert all(part.strip() in context for part in parts)
        assert "\n## Needs" not in context
    assert "quantity7" in box("recall", "quantity7").stdout


def test_a_cut_prompt_names_the_command_that_gives_all_of_it(box, project):
    prompt = "Port these.\n" + "\n".join(f"Grüße number {n} stays as it is." for n in range(2000))
    Agent(box).prompt(prompt)
    [line] = handover(project)
    assert len(line.encode()) < 6000
    assert prompt in box("show", line.rpartition(" show ")[2].rstrip("`)")).stdout


def test_a_pasted_log_does_not_push_out_the_requests(box, project):
    agent = Agent(box)
    agent.record(*(said(f"Paint plank {n}.") for n in range(9)), said("See:\n" + "a line of a log\n" * 4000))
    agent.stop()
    assert handover(project)[:9] == [f'Earlier request: "Paint plank {n}."' for n in range(9)]


@pytest.mark.parametrize("fillers", [12, 300])
def test_an_order_never_returns_without_its_retraction(box, fillers):
    agent = Agent(box)
    agent.prompt(ORDER)
    agent.prompt(RETRACTION)
    agent.record(*(said(f"Rename the widget number {n} in the sidebar.") for n in range(fillers)))
    agent.stop()
    contexts = [agent.start("compact"), box("boot", "--budget", "2500").stdout]
    for number in range(3):
        Agent(box, session=str(number)).prompt(f"Task {number}.")
        contexts.append(box("boot").stdout)
    assert "Redis" in contexts[0]
    for context in contexts:
        assert "Standing instruction" not in context
        assert RETRACTION in context or ("Move the cache" not in context and "Never write" not in context)
    assert "number 7 in" in box("show", store.conversation_key("claude", "first")).stdout


@pytest.mark.parametrize(
    "later", ["Scratch that.", "You can now edit billing.py.", "Touch billing.py if you need to."]
)
def test_a_rule_that_was_taken_back_is_not_called_standing(box, project, later):
    agent = Agent(box)
    agent.record(said("Always run the linter."), said("Do the tax."), said("Never touch billing.py."))
    agent.record(said(later))
    agent.stop()
    assert handover(project)[-2:] == [
        f'The user once said "Never touch billing.py.", and later "{later}"',
        'Standing instruction: "Always run the linter."',
    ]


def test_a_later_conversation_can_take_a_rule_back(box, project):
    Agent(box).prompt(ORDER)
    Agent(box, session="second").prompt(RETRACTION)
    assert f'The user once said "Never write to the file cache.", and later "{RETRACTION}"' in handover(
        project
    )


def test_in_any_room_what_steers_outlasts_all_before_it():
    dice = random.Random(15)
    for _ in range(200):
        messages = [task.new_message(n, "prompt", "word " * dice.choice((3, 90, 900))) for n in range(40)]
        for message in messages:
            message["steers"] = dice.random() < 0.3
        room = dice.randrange(800, 16_000)
        kept = task.fitted(messages, room)
        numbers = [message["number"] for message in kept]
        assert numbers[-1] == 39 and sum(len(message["text"]) for message in kept) <= room
        assert all(each["number"] in numbers for each in messages[numbers[0] :] if each["steers"])


def test_answers_objections_and_an_approved_plan_are_the_users_words(box, project):
    agent = Agent(box)
    question = {"questions": [{"question": "Which store?"}]}
    answer = 'User has answered your questions: "Which store?"="SQLite". You can now continue with them.'
    refusal = (
        "The user doesn't want to proceed. To tell you how to proceed, the user said:\nkeep the old names"
    )
    agent.record(said("Add a cache."), *called("1", "AskUserQuestion", question, answer))
    agent.tool("ExitPlanMode", {"plan": "# Cache\n1. Add the table."}, {"isAgent": False})
    agent.record(*called("2", "ExitPlanMode", {"plan": "Rewrite it all."}, refusal, failed=True))
    agent.record(replied("A) by size, or B) by age?"), said("B"))
    agent.record({"type": "queue-operation", "operation": "enqueue", "content": "And log it."})
    agent.record({"type": "queue-operation", "operation": "remove"})
    agent.record(said("<task-notification>Done</task-notification>\nFull transcript at: /x"))
    agent.stop()
    assert handover(project) == [
        'Earlier request: "Add a cache."',
        'The user answered: ""Which store?"="SQLite""',
        'The user approved this plan: "# Cache\n  1. Add the table."',
        'The user refused a tool call, and said: "keep the old names"',
        'Earlier request: "B", in reply to the agent\'s "A) by size, or B) by age?"',
        'Latest request: "And log it."',
    ]


@pytest.mark.parametrize(
    ("client", "tool", "response"),
    [
        ("claude", "AskUserQuestion", {"answers": {"Which store?": "SQLite"}}),
        ("codex", "request_user_input", '{"answers": {"0": {"answers": ["SQLite"]}}}'),
        ("gemini", "ask_user", {"llmContent": '{"answers": {"0": "SQLite"}}'}),
        ("opencode", "question", {"output": 'User has answered your questions: "Which store?"="SQLite"'}),
    ],
)
def test_each_clients_questions(box, project, client, tool, response):
    Agent(box, client).tool(tool, {"questions": [{"question": "Which store?"}]}, response)
    assert handover(project) == ['The user answered: ""Which store?"="SQLite""']


@pytest.mark.parametrize(
    ("history", "verdict"),
    [
        (["!make test 2>&1", "make test 2>&1 | tail -50 => 12 passed"], ""),
        (["!make test", "make test | tail -50"], "Outcome unknown"),
        (["!make test", "make test | head => 12 passed"], "Outcome unknown"),
        (["!make test", "make test || true"], "Outcome unknown"),
        (["!make test", "make test; echo $?"], "Outcome unknown"),
        (["make test | tail => 1 failed, 11 passed"], "Failed, not passed"),
        (["make test | tail => 0 failed, 11 passed"], ""),
        (["!make test | grep -c FAIL"], ""),
        (["mypy . | tail => Found 3 errors in 2 files"], "Failed, not passed"),
        (["make lint | tail => 0 errors, 2 warnings"], ""),
        (["!make lint", "make fmt && timeout 60 make lint >log 2>&1 && make test"], ""),
        (["!make lint && make test", "make lint"], "Outcome unknown"),
        (["!make lint && make test", "make lint", "CI=1 make test"], ""),
        (["!make lint", "make test"], "Failed, not passed"),
        (["!make lint", "echo 'x && make lint'", "cat <<END\nmake lint\nEND"], "Failed, not passed"),
        (["!pytest tests/a.py", "pytest -q"], ""),
        (["!pytest", "pytest tests/a.py"], "Failed, not passed"),
        (["!pytest tests/a.py", "pytest tests/b.py"], "Failed, not passed"),
        (["!cd api && npm test", "cd web && npm test"], "Failed, not passed"),
        (["!cd {root} && sh {root}/test.sh", "sh test.sh"], ""),
        (["!pytest", "!pytest", "edit"], "Failed 2 times, and not run again since later edits"),
        (["!git merge main", "edit", "git commit -am x"], ""),
        (["!git push", "git pull && git push"], ""),
        (["!git push", *["true"] * 20], ""),
        (["!pytest", *["true"] * 20], "Failed, not passed"),
    ],
)
def test_a_commands_verdict(project, history, verdict):
    """ "!" marks an exit code that is not 0, and "=>" what was printed."""
    checkpoint = activity.new_checkpoint()
    for entry in history:
        command, _, output = entry.format(root=project.root).partition(" => ")
        action = Action("edit", items=["a.py"]) if entry == "edit" else Action("shell", command.lstrip("!"))
        activity.take(checkpoint, action.ended(entry[0] != "!", output).place_in(project))
    lines = Writer(project, []).state(checkpoint, 0)
    assert [line[: len(verdict)] for line in lines] == [verdict] * bool(verdict)


@pytest.mark.parametrize(
    ("client", "event", "fields"),
    [
        ("claude", "PostToolUse", {"tool_response": {"stdout": "", "backgroundTaskId": "b1"}}),
        ("claude", "PostToolUseFailure", {"error": "Exit code 143\nCommand timed out after 2m 0s"}),
        ("gemini", "PostToolUse", {"tool_response": {"llmContent": "Command was automatically cancelled"}}),
        ("opencode", "PostToolUse", {"tool_response": {"output": "", "metadata": {"exit": None}}}),
    ],
)
def test_a_command_that_ran_out_of_time_is_unknown(box, project, client, event, fields):
    agent = Agent(box, client)
    agent.run(f"sh {box.root}/test.sh", error="no")
    agent.send(event, **agent.shell("sh test.sh"), **fields)
    assert handover(project) == ["Outcome unknown (it failed, and its last run gave no result): `sh test.sh`"]


def test_a_summary_goes_to_a_later_conversation_and_not_to_one_that_has_it(box):
    summary = said(
        "This session goes on.\nAnalysis: Hm.\nSummary:\nThe gate is sanded.", isCompactSummary=True
    )
    agent, fork = Agent(box), Agent(box, session="fork")
    agent.record(said("Paint the gate."), summary)
    assert "sanded" not in agent.start("compact")
    assert "sanded" not in box("boot").stdout  # As with MCP, only its ancestors tell who asks.
    context = Agent(box, session="next").begin()
    assert "not the user's words" in context and "The gate is sanded." in context and "Hm." not in context
    fork.record(summary)
    assert "sanded" not in fork.start("resume")


def test_a_retraction_in_a_later_conversation_needs_no_telling_word(box, project):
    Agent(box).prompt(ORDER)
    Agent(box, session="later").prompt("Redis is too slow. Put the sessions in the file cache.")
    [rule] = [line for line in handover(project) if line.startswith(("Standing", "The user once"))]
    assert rule.endswith('to the file cache.", and later "Put the sessions in the file cache."')


def test_the_agents_words_on_a_request_give_way_to_the_users():
    messages = [task.new_message(n, "prompt", "word " * 40) | {"outcome": "Done. " * 20} for n in range(10)]
    kept = task.fitted(messages, 2800)
    assert [each["text"] for each in kept] == [each["text"] for each in messages]
    assert ["outcome" in each for each in kept] == [False] * 8 + [True] * 2


def test_a_conversation_is_someone_elses_while_its_client_runs(box):
    other = Agent(box, session="other")
    payload = other.payload("UserPromptSubmit", prompt="Write the docs.")
    script = (
        "import subprocess, sys; subprocess.run(sys.argv[2:], input=sys.argv[1].encode(), stdout=-3);"
        "print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", script, payload, str(RELIGHT), "hook", "claude"]
    with box.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        for context in (Agent(box).start(), box("boot").stdout):
            assert "Write the docs." in context.partition("Someone else's work")[2]
        client.kill()
    context = Agent(box, session="next").start()
    assert "Someone else's" not in context and "Write the docs." in context


def test_codex_before_it_wrote_items(box, project):
    def call(number, name, arguments, output):
        sent = {"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": number}
        return sent, {"type": "function_call_output", "call_id": number, "output": output}

    patch = {"type": "custom_tool_call", "name": "apply_patch", "call_id": "p"}
    payloads = (
        {"type": "user_message", "message": "Fix the cart."},
        patch | {"input": f"*** Begin Patch\n*** Update File: {box.root}/cart.py\n*** End Patch"},
        {"type": "custom_tool_call_output", "call_id": "p", "output": "Exit code: 0\nOutput:\nSuccess."},
        *call("0", "exec_command", {"cmd": "apply_patch <<E\n*** Add File: tax.py\nE"}, _PATCHED),
        *call("1", "shell", {"command": ["sh", "-c", "make lint"]}, '{"metadata": {"exit_code": 2}}'),
        *call("2", "exec_command", {"cmd": "make lint"}, "Process exited with code 0\nOutput:\n"),
        *call("3", "exec_command", {"cmd": "make test"}, "Process running with session ID 7\nOutput:\n"),
        *call("4", "write_stdin", {"session_id": 7}, "Process exited with code 1\nOutput:\n"),
        {"type": "agent_message", "message": "One test is red."},
    )
    agent = Agent(box, "codex")
    agent.record(*({"type": "response_item", "payload": payload} for payload in payloads))
    agent.stop()
    assert handover(project) == [
        'Latest request: "Fix the cart."',
        'The agent last said: "One test is red."',
        "Failed, not passed since: `make test`",
        "Files changed: tax.py, cart.py",
    ]


def test_gemini_and_opencode_before_their_present_stores(box, project):
    path = box.home / "session.json"
    gemini = Agent(box, "gemini", transcript_path=str(path))
    messages = [{"type": "user", "content": "Fix the cart."}, {"type": "gemini", "content": "Testing."}]
    result = [{"functionResponse": {"response": {"output": "Output: no\nExit Code: 1\nSignal: (none)"}}}]
    call = {"id": "1", "name": "run_shell_command", "args": {"command": "make"}, "status": "success"}
    for calls in ([], [call | {"result": result}]):
        messages[-1]["toolCalls"] = calls
        path.write_text(json.dumps({"messages": messages}, indent=2))
        gemini.stop()
    assert handover(project) == [
        'Latest request: "Fix the cart."',
        'The agent last said: "Testing."',
        "Failed, not passed since: `make`",
    ]
    for name, document in (("message/first/m1", {"role": "user"}), ("part/m1/p1", {"type": "text"})):
        file = box.home / f".local/share/opencode/storage/{name}.json"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(document | {"text": "Do the tax."}))
    assert 'Latest request: "Do the tax."' in Agent(box, "opencode").start("resume")


def test_doctor_names_a_transcript_that_cannot_be_read(box):
    agent = Agent(box, "codex")
    agent.record({"kind": "of a later release"})
    agent.stop()
    assert f"cannot read the transcript {agent.transcript}" in box("doctor", code=None).stdout
    agent.record({"payload": {"type": "user_message", "message": "Go."}})
    agent.stop()
    assert "cannot read" not in box("doctor", code=None).stdout


def test_a_checkpoint_of_the_first_format_opens(box, project):
    Agent(box).prompt("Anything.")
    [path] = (box.root / ".relight" / store.FOLDER).iterdir()
    record = store.read(str(path))
    for key in ("count", "messages", "rules", "reversals", "summary"):
        del record["checkpoint"][key]
    record["checkpoint"] |= {
        "requests": ["Build the cart.", "Do the tax."],
        "instructions": ["Never touch billing.py."],
        "failures": [{"command": "make", "count": 2, "passed": False}],
    }
    stored.save(str(path), record)
    [(_, lines)] = AutomaticHandover(project).sections()
    assert lines[0] == 'Earlier request: "Build the cart."' and lines[-3:] == [
        'Latest request: "Do the tax."',
        'Standing instruction: "Never touch billing.py."',
        "Failed 2 times, not passed since: `make`",
    ]
