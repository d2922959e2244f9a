"""What hooks give to memory, and what they bring from it."""

import pytest
from clients.agent import Agent

from relight.state import trace
from relight.state.clients import CLIENTS
from relight.state.config import load_config
from relight.state.memory import review
from relight.state.memory.remember import remember

pytestmark = pytest.mark.usefixtures("project")


def traced(project):
    events = trace.read_all(project)
    return [
        (event["kind"], event["text"], event.get("ok")) for event in events if event["kind"] != "delivered"
    ]


def write_to_journal(box, summary, author="other"):
    box("journal", "add", summary, env={"RELIGHT_AGENT": author})


@pytest.mark.parametrize("client", CLIENTS)
def test_the_trace_has_each_step_once_and_no_secret(box, project, client):
    agent = Agent(box, client)
    agent.start()
    agent.prompt("Deploy it.")
    agent.run("API_TOKEN=abc123xyz789 make", error="no rule")
    agent.tool("Write", {"file_path": str(box.root / "Makefile")}, {"output": ""})
    agent.run("make")
    agent.reply("Stop", last_assistant_message="Deployed.")
    assert traced(project) == [
        ("prompt", "Deploy it.", None),
        ("command", "API_TOKEN=[redacted] make", False),
        ("edit", "Makefile", None),
        ("command", "make", True),
        ("reply", "Deployed.", None),
    ]


@pytest.mark.parametrize("ending", ["SessionEnd", "PreCompact"])
def test_reflection_proposes_a_correction_and_writes_nothing_that_git_tracks(box, project, ending):
    box.git("init", "-q")
    box.git("add", "-A")
    agent = Agent(box)
    agent.begin()
    agent.prompt("No, always use pnpm instead of npm.")
    agent.send(ending)
    assert ["pnpm" in candidate["text"] for candidate in review.queue(project, load_config(project))] == [
        True
    ]
    assert box.git("ls-files", "--others", "--modified", "--exclude-standard") == ""


def test_a_forked_conversation_is_no_second_witness(box, project):
    fork = Agent(box, session="fork")
    fork.record({"type": "user", "message": {"content": "Always use pnpm."}})
    assert "Always use pnpm." in fork.start("resume")
    assert traced(project) == []


def test_the_summarisers_own_conversation_leaves_no_mark(box):
    summariser = Agent(box, env={trace.UNTRACED: "1"})
    assert summariser.start() == summariser.prompt("Summarise this trace.") == ""
    assert "Summarise" not in Agent(box, session="next").start()


def test_a_memory_that_was_brought_up_for_a_failure_gains_when_the_command_passes(box, project):
    config = load_config(project)
    lesson = "pytest fails with connection refused until redis is started"
    memory = remember(project, config, lesson, kind="mistake", session="earlier")["id"]
    agent = Agent(box)
    agent.begin()
    review.approve(project, config, memory)
    assert lesson in agent.run("pytest", error="redis: connection refused")
    agent.run("redis-server --daemonize yes")
    agent.run("pytest")
    agent.send("SessionEnd")
    assert "helped" in box("why", memory).stdout


def test_journal_news_reaches_each_conversation_once_but_not_its_author(box):
    write_to_journal(box, "The schema is frozen")
    first, second, author = Agent(box), Agent(box, session="second"), Agent(box, "codex")
    for agent in (first, second, author):
        assert agent.begin().count("The schema is frozen") == 1
    write_to_journal(box, "The API moved to /v2", author="codex")
    assert Agent(box, agent_id="helper").start()
    for agent in (first, second):
        assert "The API moved to /v2" in agent.run()
        assert agent.prompt() == ""
    assert author.prompt() == ""


def test_the_first_entry_of_a_journal_is_news(box):
    agent = Agent(box)
    agent.begin()
    write_to_journal(box, "The schema is frozen")
    assert "The schema is frozen" in agent.prompt()


@pytest.mark.parametrize(
    "prompt",
    [
        "Build the cart. No, always use pnpm instead of npm. Never touch billing.py.",
        "Build the cart\n- always use pnpm instead of npm\n- Never touch billing.py.",
        "Build the cart\nAlways use pnpm instead of npm\nNever touch billing.py.",
    ],
)
def test_the_automatic_handover_does_not_quote_what_was_forgotten(box, project, prompt):
    agent = Agent(box)
    agent.prompt(prompt)
    agent.send("SessionEnd")
    [memory] = [each["id"] for each in review.queue(project, load_config(project)) if "pnpm" in each["text"]]
    assert "pnpm instead" in box("boot").stdout
    box("forget", memory)
    for context in (box("boot").stdout, agent.start("compact")):
        assert "pnpm" not in context
        assert "Build the cart" in context and 'Standing instruction: "Never touch billing.py."' in context
    Agent(box, session="later").prompt("Always use pnpm instead of npm.")
    assert 'Standing instruction: "Always use pnpm instead of npm."' in box("boot").stdout


def test_forgetting_a_memory_keeps_the_instruction_that_says_the_opposite(box, project):
    Agent(box).prompt("Never push to the main branch.")
    box("forget", remember(project, load_config(project), "Push to the main branch")["id"])
    assert 'Standing instruction: "Never push to the main branch."' in box("boot").stdout
