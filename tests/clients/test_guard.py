"""Validators in hooks: before a tool call, and at a stop."""

import pytest
from clients.agent import Agent

from relight.state.clients import CLIENTS
from support import command_line, wait_for

pytestmark = pytest.mark.usefixtures("project")

GUARDS = """
[validator.no-sed]
deny = 'sed\\s+-i.*\\.php'
reason = "Edit PHP with a script."
note = 1
[validator.generated]
deny = '^dist/'
on = "path"
reason = "The build writes it."
[validator.force]
deny = '--force'
action = "warn"
reason = "Think twice."
"""
CHECK = '[validator.tests]\ncommand = "echo >>runs; echo 3 failed; test -e mended"\non = "handover"\n'


@pytest.mark.parametrize("client", CLIENTS)
def test_a_denial_gives_the_reason_and_the_field_note_every_time(box, client):
    box("note", "sed once emptied index.php")
    box.write("relight.toml", GUARDS)
    agent = Agent(box, client)
    for _ in range(2):
        reason = agent.denial(**agent.shell("cd site && sed -i s/a/b/ index.php"))
        assert "Edit PHP with a script." in reason and "sed once emptied index.php" in reason
    assert agent.denial(**agent.shell("sed -n 1p index.php")) is None


def test_a_command_is_also_denied_in_claude_codes_monitor_tool(box):
    box.write("relight.toml", GUARDS)
    call = {"tool_name": "Monitor", "tool_input": {"command": "sed -i s/a/b/ index.php"}}
    assert "Edit PHP with a script." in Agent(box).denial(**call)


@pytest.mark.parametrize(
    ("client", "tool", "arguments"),
    [
        ("claude", "Edit", {"file_path": "ROOT/dist/app.js"}),
        ("codex", "apply_patch", {"command": "*** Begin Patch\n*** Update File: ../dist/app.js\n"}),
        ("codex", "Bash", {"command": "apply_patch <<'E'\n*** Begin Patch\n*** Add File: ../dist/a.js\nE"}),
        ("gemini", "write_file", {"file_path": "../dist/app.js"}),
        ("copilot", "Write", {"path": "ROOT/dist/app.js", "file_text": ""}),
        ("copilot", "str_replace_editor", {"command": "insert", "path": "ROOT/dist/app.js"}),
        ("cursor", "Delete", {"file_path": "ROOT/dist/app.js"}),
        ("vscode", "create_file", {"filePath": "ROOT/dist/a.js"}),
        ("claude", "mcp__files__move_file", {"source": "ROOT/a.js", "destination": "ROOT/dist/a.js"}),
        ("opencode", "write", {"filePath": "ROOT/src/../dist/app.js"}),
    ],
)
def test_an_edit_is_denied_by_its_path_from_wherever_the_agent_is(box, client, tool, arguments):
    box.write("relight.toml", GUARDS)
    agent = Agent(box, client, cwd=str(box.write("src/app.js", "").parent))
    arguments = {key: value.replace("ROOT", str(box.root)) for key, value in arguments.items()}
    assert "The build writes it." in agent.denial(tool_name=tool, tool_input=arguments)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_warning_is_told_once_and_grants_nothing(box, client):
    box.write("relight.toml", GUARDS)
    agent = Agent(box, client)
    agent.begin()
    assert "Think twice." in agent.run("git push --force")
    assert agent.run("git push --force") == ""


def test_a_denial_does_not_use_up_the_context(box):
    box.write("relight.toml", GUARDS)
    agent = Agent(box)
    agent.begin()
    box.close()
    assert agent.denial(**agent.shell("sed -i x a.php"))
    assert "Paint the fence" in agent.run()


@pytest.mark.parametrize("client", [client for client in CLIENTS if client != "opencode"])
def test_a_stop_is_held_once_until_the_user_speaks_again(box, client):
    box.write("relight.toml", CHECK)
    box("up")
    agent = Agent(box, client)
    agent.begin()
    reason = agent.stop()
    assert "tests" in reason and "3 failed" in reason
    agent.prompt(reason)  # Gemini CLI sends the reason back as a prompt.
    agent.run()
    assert agent.stop(again=True) is agent.stop() is None
    agent.prompt("Try again.")
    assert agent.stop()


def test_validators_that_passed_run_again_only_after_more_work(box):
    box.write("relight.toml", CHECK)
    box.write("mended", "")
    box("up")
    agent = Agent(box)
    assert agent.stop() is None
    agent.prompt("What is a fence?")
    assert agent.stop() is None
    assert box.read("runs") == "\n"
    (box.root / "mended").unlink()
    agent.run("rm mended")
    assert agent.stop()


def test_a_validator_that_nobody_applied_does_not_run(box):
    box.write("relight.toml", CHECK)
    assert Agent(box).stop() is None
    assert box.read("runs") == ""


def test_a_slow_validator_does_not_hold_the_stop(box):
    slow = '[validator.slow]\ncommand = "sleep 600"\non = "handover"\n'
    box.write("relight.toml", f'{slow}[clients]\nstop_timeout = "200ms"\n')
    box("up")
    assert Agent(box).stop() is None
    wait_for(lambda: ["sleep", "600"] not in map(command_line, box.processes()))
