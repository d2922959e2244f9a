"""Clients that load one another's hook files."""

import json
import subprocess

import pytest
from clients.agent import Agent

from relight.boot.doctor.clients import findings
from support import BARE_PATH, need_root

pytestmark = pytest.mark.usefixtures("project")

TASK = "Paint the fence"
GUARDS = "[validator.no-sed]\ndeny = 'sed -i'\n[validator.built]\ndeny = '^dist/'\non = 'path'\n"


def said(project):
    return "\n".join(text for _, text, _ in findings(project))


@pytest.mark.parametrize("client", ["copilot", "cursor", "vscode"])
@pytest.mark.parametrize("has_its_own", [False, True])
def test_a_client_on_claude_codes_hooks_is_served_once_under_its_own_name(box, project, client, has_its_own):
    box.write("relight.toml", GUARDS)
    agent = Agent(box, client, wired=[client] * has_its_own + ["claude"])
    assert agent.begin().count(TASK) == 1
    assert agent.denial(**agent.shell("sed -i x y"))
    agent.run("make lint", error="E501")
    assert agent.send("PreCompact", trigger="auto") == ""
    context = agent.run()
    assert context.count(TASK) == 1
    assert "Failed, not passed since: `make lint`" in context
    assert f"{client}: a hook last fired" in said(project) and "claude" not in said(project)


def test_an_unknown_caller_is_neither_blocked_nor_counted_as_served(box, project):
    box.write("relight.toml", GUARDS)
    stranger = Agent(box, client_type="wren")
    assert stranger.begin() == ""
    assert stranger.denial(**stranger.shell("sed -i x y")) is None
    assert "an unknown client ran the hooks of claude (its events have client_type)" in said(project)
    assert "last fired" not in said(project)


def test_claude_code_is_still_known_when_a_release_adds_a_key(box):
    path = f"{box.home}/config/projects/-app/first.jsonl"
    assert TASK in Agent(box, transcript_path=path, timestamp="now", mood="new").begin()


def test_cursor_always_gets_json_and_a_stop_that_the_user_forced_is_not_held(box):
    box.write("relight.toml", '[validator.tests]\ncommand = "false"\n')
    box("up")
    agent = Agent(box, "cursor")
    assert box("hook", "cursor", stdin=agent.payload("PreToolUse", **agent.shell("ls"))).stdout == "{}\n"
    assert agent.reply("Stop", status="aborted") == {}


def test_vs_code_is_known_by_the_keys_that_its_documentation_names(box):
    payload = {"hookEventName": "SessionStart", "sessionId": "s", "timestamp": "now", "source": "new"}
    reply = json.loads(box("hook", "claude", stdin=json.dumps(payload)).stdout)
    assert TASK in reply["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(
    ("client", "tool", "arguments", "is_denied"),
    [
        ("claude", "PowerShell", {"command": "sed -i x y"}, True),
        ("claude", "mcp__shell__execute", {"command": "sed", "args": ["-i", "x", "y"]}, True),
        ("claude", "mcp__files__read_file", {"path": "dist/a.js"}, False),
        ("copilot", "write_bash", {"shellId": "1", "input": "sed -i x y"}, True),
        ("copilot", "apply_patch", "*** Begin Patch\n*** Add File: dist/a.js\n", True),
        ("copilot", "str_replace_editor", {"command": "view", "path": "dist/a.js"}, False),
        ("vscode", "create_and_run_task", {"task": {"command": "sed -i x y"}}, True),
        ("vscode", "multi_replace_string_in_file", {"replacements": [{"filePath": "dist/a.js"}]}, True),
        ("vscode", "editFiles", {"files": ["src/a.js", "dist/a.js"]}, True),
    ],
)
def test_any_tool_that_runs_a_command_or_changes_a_file_is_guarded(box, client, tool, arguments, is_denied):
    box.write("relight.toml", GUARDS)
    assert bool(Agent(box, client).denial(tool_name=tool, tool_input=arguments)) == is_denied


def test_doctor_names_a_job_whose_client_runs_without_hooks(box, project):
    box.write("relight.toml", "[job.night]\ncommand = ['claude', '--bare', '-p', 'Go']\n")
    assert "claude (night): no hook runs under `--bare`" in said(project)


def test_a_user_who_cannot_reach_the_launcher_is_told_why_though_nothing_is_installed(box):
    need_root()
    box("connect", "claude")
    box.root.chmod(0o755)
    hook = json.loads(box.read(".claude/settings.json"))["hooks"]["SessionStart"][0]["hooks"][0]
    options = {"cwd": box.root, "user": 65534, "env": {"PATH": BARE_PATH}, "stdin": subprocess.DEVNULL}
    reply = json.loads(subprocess.check_output(["sh", "-c", hook["command"]], **options))
    assert "belongs to another user" in reply["hookSpecificOutput"]["additionalContext"]
