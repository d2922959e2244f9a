"""What hooks tell the model, and when they keep silent."""

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from clients.agent import Agent

from relight.boot.clients.hooks.news import background_hint, describe_events
from relight.boot.doctor.clients import findings
from relight.state.clients import CLIENTS
from support import REPO, shared, wait_for

pytestmark = pytest.mark.usefixtures("project")
every_client = pytest.mark.parametrize("client", CLIENTS)

HEAVY = """click psutil filelock watchfiles tomlkit markdown_it mcp
    typing dataclasses pathlib subprocess tomllib hashlib datetime shutil tempfile json"""
TASK = "Paint the fence"
RULE = "When alembic reports a locked revision table, stop the worker before migrating."


def service(box, name="web"):
    return box.json("status")["services"][name]


@every_client
def test_the_context_comes_once_and_then_there_is_silence(box, client):
    agent = Agent(box, client)
    assert agent.begin().count(TASK) == 1
    assert agent.prompt() == agent.run() == agent.run("false", error="no luck") == ""
    assert agent.stop() is None


@pytest.mark.parametrize("client", ["claude", "codex", "opencode"])
@pytest.mark.parametrize("source", ["compact", "resume", "clear"])
def test_the_context_comes_again_in_a_new_window(box, client, source):
    agent = Agent(box, client)
    agent.begin()
    assert TASK in agent.start(source)
    assert agent.run() == ""


def test_hooks_in_the_project_and_machine_wide_deliver_each_context_once(box):
    own, system = Agent(box), Agent(box, flags=["--system"])
    for first, second, source in [
        (own, system, "startup"),
        (system, own, "compact"),
        (own, system, "compact"),
    ]:
        assert (first.start(source) + second.start(source)).count(TASK) == 1


def test_gemini_gets_no_text_at_the_start_and_its_compaction_is_read_from_the_transcript(box):
    agent = Agent(box, "gemini")
    request = {"messages": [{"role": "user", "content": "Hello"}]}
    assert agent.start() == ""
    assert TASK in agent.prompt()
    assert agent.reply("PreCompact") == agent.reply("BeforeModel", llm_request=request) == {}
    agent.record({"$patch": {"updates": [{"id": "1"}]}})
    assert agent.run() == ""

    agent.record({"$patch": {"removeIds": ["1"]}})
    changed = agent.reply("BeforeModel", llm_request=request)["hookSpecificOutput"]["llm_request"]
    assert changed["messages"][0] == request["messages"][0]
    assert TASK in changed["messages"][1]["content"]
    assert TASK in agent.run(), "text for one request does not stay in the history"
    assert agent.reply("BeforeModel", llm_request=request) == {}


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_the_context_and_the_news_stay_under_the_clients_cap(box, client):
    box.write("relight.toml", "[notebook]\nbudget = 50000\n")
    tasks = "".join(f"- [ ] Überprüfe 日本語 number {number} of the fence\n" for number in range(2000))
    box.write("notebook/CURRENT_STATE.md", f"## Pending\n{tasks}")
    for number in range(3):
        box("journal", "add", f"Entry {number} " + "long " * 90, env={"RELIGHT_AGENT": "other"})
    agent = Agent(box, client)
    texts = [agent.start(), agent.prompt(), agent.run()]
    assert 8000 < len(texts[0].encode()) < 10_000
    assert ["".join(texts).count(f"Entry {number} ") for number in range(3)] == [1, 1, 1]


@every_client
def test_a_restart_without_a_compaction_brings_the_services_and_the_context(box, client):
    box("run", "web", "--", "sleep", "600")
    agent = Agent(box, client)
    agent.begin()
    before = service(box)["pid"]
    box.close()

    call = agent.shell("curl localhost")
    told = agent.send("PreToolUse", **call)
    assert service(box)["state"] == "running" and service(box)["pid"] != before
    told += agent.run()
    assert told.count(TASK) == 1 and "The sandbox restarted" in told
    assert agent.prompt() == ""


def test_the_first_conversation_of_a_life_hears_of_the_restart_whoever_began_it(box):
    box("run", "web", "--", "sleep", "600")
    Agent(box, session="before").begin()
    box.close()
    box("ensure")
    assert "The sandbox restarted" in Agent(box, session="first").begin()
    later = Agent(box, session="later").begin()
    assert "Life 2 of this sandbox began" in later and "The sandbox restarted" not in later


def test_parallel_tool_calls_after_a_restart_all_wait_and_one_delivers(box):
    box.write(
        "relight.toml",
        '[service.web]\ncommand = "echo >>starts; sleep 1; touch ready; sleep 600"\n'
        'ready = { command = "test -e ready" }\n',
    )
    box("up")
    agent = Agent(box)
    agent.begin()
    box.close()
    (box.root / "ready").unlink()

    def call(_):
        return agent.send("PreToolUse", **agent.shell("ls")), (box.root / "ready").exists()

    with ThreadPoolExecutor(4) as pool:
        texts, ready = zip(*pool.map(call, range(4)), strict=True)
    assert all(ready)
    assert "".join(texts).count(TASK) == 1
    assert box.read("starts") == "\n\n"


def test_a_death_and_a_finished_job_are_told_once_to_each_conversation(box):
    box("run", "web", "--", "sleep", "600")
    box("run", "train", "--job", "--", "sh", "-c", "until [ -e go ]; do sleep 0.05; done")
    agents = [Agent(box), Agent(box, session="second"), Agent(box, agent_id="helper")]
    for agent in agents:
        agent.start()
    died = service(box)["pid"]
    os.kill(died, signal.SIGKILL)
    box.write("go", "")
    wait_for(lambda: service(box)["pid"] not in (died, None))
    wait_for(lambda: box.json("status")["jobs"]["train"]["state"] == "done")
    for agent in reversed(agents):
        lines = agent.run().splitlines()
        assert sorted("web" in line for line in lines) == [False, True]
        assert sum("/.relight/relight logs train" in line for line in lines) == 1
        assert agent.run() == ""


def test_a_crash_loop_is_told_of_ever_more_rarely():
    crashes, crash = {}, {"kind": "exited", "name": "web", "text": "web exited with code 1"}
    assert [n for n in range(1, 40) if describe_events([crash], crashes, None)] == [1, 2, 3, 4, 8, 16, 32]
    assert describe_events([crash | {"kind": "failed"}], crashes, None)


def test_a_subagent_gets_a_short_context_and_takes_nothing_from_its_parent(box):
    tasks = "".join(f"- [ ] Sand board {number} of the fence\n" for number in range(300))
    box.write("notebook/CURRENT_STATE.md", f"## Pending\n{tasks}")
    parent, subagent = Agent(box), Agent(box, agent_id="helper")
    assert len(parent.begin()) > 8000
    assert 2000 < len(subagent.send("SubagentStart")) <= 4000
    assert "Sand board" in subagent.start("compact")
    assert parent.run() == ""
    box.close()
    assert "Sand board" in subagent.run()
    assert "The sandbox restarted" in parent.run()
    assert "The sandbox restarted" not in parent.start("compact")


def test_a_captured_codex_conversation_and_its_subagent_get_one_context_each(box):
    told = []
    for line in shared("clients/samples/codex/hooks-subagent.jsonl").read_text().splitlines():
        payload = json.loads(line) | {"cwd": str(box.root), "transcript_path": None}
        if TASK in box("hook", "codex", stdin=json.dumps(payload)).stdout:
            told.append(payload["hook_event_name"])
    assert told == ["SessionStart", "SubagentStart"]


def test_geminis_nameless_subagent_does_not_take_its_parents_delivery(box):
    agent = Agent(box, "gemini")
    agent.begin()
    delegation = {"tool_name": "invoke_agent", "tool_input": {}}
    agent.send("PreToolUse", **delegation)
    agent.record({"$patch": {"removeIds": ["1"]}})
    assert agent.run() == ""
    assert TASK in agent.send("PostToolUse", **delegation)


@every_client
def test_a_note_comes_with_the_prompt_or_the_error_that_it_bears_on_once(box, client):
    asking, failing = Agent(box, client), Agent(box, client, "second")
    asking.begin()
    failing.begin()
    box("note", RULE)
    assert asking.prompt("Rename the login button.") == ""
    told = asking.prompt("Why is the alembic revision table locked?")
    assert RULE in (asking.run() if client in ("cursor", "vscode") else told)  # Their prompts carry no text.
    assert asking.prompt("The alembic revision table is still locked.") == ""

    assert failing.run("echo alembic revision table locked") == ""
    assert failing.run("make", error="cc: not found") == ""
    assert RULE in failing.run("alembic upgrade head", error="ERROR: revision table is locked")
    assert failing.run("alembic upgrade head", error="ERROR: revision table is locked") == ""


def test_a_note_in_the_context_is_no_news_until_its_error_happens(box):
    box("note", RULE)
    agent = Agent(box)
    assert RULE in agent.start()
    assert agent.prompt("Why is the alembic revision table locked?") == ""
    told = [agent.run("alembic upgrade head", error="revision table is locked") for _ in range(2)]
    assert RULE in told[0] and told[1] == ""


def test_one_hint_about_a_background_command_in_each_window(box):
    agent = Agent(box)
    agent.begin()
    assert "relight run NAME" in agent.run("python3 -m http.server &")
    assert agent.run("npm start &") == ""
    agent.start("compact")
    assert "relight run NAME" in agent.run("npm start", run_in_background=True)


@pytest.mark.parametrize(
    ("command", "hinted"),
    [
        ("nohup npm start >log 2>&1 &", True),
        ("cd web && npm start & sleep 2; curl localhost", True),
        ("setsid ./serve", True),
        ("tmux new-session -d -s web ./serve", True),
        ("make 2>&1 && ls &>log |& cat", False),
        ("curl 'localhost/?a=1&b=2' \"x & y\" a\\&b # and & so on", False),
        ("cat >run.sh <<'EOF'\n./serve &\nEOF", False),
        ("a & b & wait", False),
        ("./serve & curl localhost; kill $!", False),
        ("echo $((5 & 3))", False),
        ("sh .relight/relight run web -- ./serve &", False),
    ],
)
def test_which_commands_would_die_with_the_sandbox(command, hinted):
    assert bool(background_hint(command, flagged=False)) == hinted


def test_doctor_says_when_each_clients_hook_fired_and_what_it_delivered(box, project):
    box("connect", "claude")
    box("connect", "codex")
    size = len(Agent(box).begin().encode())
    claude, codex = findings(project)
    assert claude[0] == "ok" and "(UserPromptSubmit)" in claude[1]
    assert f"at SessionStart, {size:,} bytes: the context" in claude[1]
    assert codex[:2] == ("warn", "codex: connected, but no hook has fired") and "/hooks" in codex[2]


@pytest.mark.parametrize("name", ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"])
def test_a_silent_hook_imports_nothing_heavy(box, name):
    box.write("relight.toml", '[validator.no-rm]\ndeny = "rm -rf"\nreason = "Never."\n')
    box("run", "web", "--", "sleep", "600")
    box("note", RULE)
    agent = Agent(box)
    agent.begin()
    payload = agent.payload(name, prompt="Go on.", **agent.shell("ls"))
    # Without site: an editable install brings imports of its own.
    command = [sys.executable, "-S", "-X", "importtime", "-m", "relight", "hook", "claude"]
    result = box.run(command, stdin=payload, env={"PYTHONPATH": str(REPO)})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.stdout == "" and "relight.boot.clients.hooks.turn" in imported
    assert imported & set(HEAVY.split()) == set()
