import json
import os
import re
import sys
import tomllib

import pytest
from clients.agent import Agent

from relight.boot.clients.protocol import protocol_of
from relight.boot.doctor.clients import findings
from relight.state.clients import CLIENTS
from support import BARE_PATH
from support.sandbox import Sandbox

pytestmark = pytest.mark.usefixtures("project")

OWN_HOOK = {"type": "command", "command": "./lint.sh"}
USERS_FILES = {
    "claude": {
        ".claude/settings.json": json.dumps(
            {"permissions": {"deny": ["Read(.env)"]}, "hooks": {"Stop": [{"hooks": [OWN_HOOK]}]}}, indent=4
        ),
        ".mcp.json": '{"mcpServers": {"db": {"command": "db", "args": ["é"]}}}\n',
    },
    "codex": {
        ".codex/hooks.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [OWN_HOOK]}]}}, indent="\t"),
        ".codex/config.toml": '# mine\nmodel = "m"\n\n[mcp_servers.db]\ncommand = "db" # local\n',
    },
    "gemini": {".gemini/settings.json": '{\n  // mine\n  "ui": {"theme": "dark"} // at night\n}\n'},
    "opencode": {"opencode.jsonc": '{\n  "$schema": "https://example.invalid/config.json", // mine\n}\n'},
    "cursor": {".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "./lint.sh"}]}}'},
    "vscode": {".vscode/mcp.json": '{\n  "servers": {"db": {"command": "db"}}, // mine\n}\n'},
    "other": {"AGENTS.md": "# Rules\n\nBe brief.\n"},
}


def users_files(box):
    found = (path for path in box.root.rglob("*") if path.is_file() and ".relight" not in path.parts)
    return {str(path.relative_to(box.root)): path.read_bytes() for path in found}


def wired_command(box, client="codex"):
    return json.loads(box.read(protocol_of(client).hooks_file))["hooks"]["PreToolUse"][-1]["hooks"][0][
        "command"
    ]


def fire(box, command, cwd, installed):
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(cwd)})
    result = box.run(
        ["sh", "-c", command], cwd=cwd, stdin=payload, env={} if installed else {"PATH": BARE_PATH}
    )
    assert result.stderr == ""
    return result.stdout


@pytest.mark.parametrize("client", USERS_FILES)
def test_connect_keeps_the_users_text_is_idempotent_and_can_be_undone(box, client):
    for name, text in USERS_FILES[client].items():
        box.write(name, text)
    before = users_files(box)
    assert re.search(r"^\+.*relight", box("connect", client, "--dry-run").stdout, re.MULTILINE)
    assert users_files(box) == before
    assert not (box.root / ".relight").exists()

    box("connect", client)
    connected = users_files(box)
    for name, text in USERS_FILES[client].items():
        letters = iter(box.read(name))
        assert "relight" in box.read(name)
        assert all(letter in letters for letter in text), "nothing of the user's was taken out"
    assert "updated" not in box("connect", client).stdout
    assert users_files(box) == connected

    box("connect", client, "--remove")
    assert users_files(box) == before


@pytest.mark.parametrize("client", [*CLIENTS, "aider"])
def test_remove_takes_away_the_files_that_connect_made(box, client):
    before = users_files(box)
    box("connect", client)
    assert users_files(box) != before
    box("connect", client, "--remove")
    box("connect", client, "--remove")
    assert users_files(box) == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_stays_one(box, encoding):
    path = box.write(".claude/settings.json", '{\r\n  "model": "é"\r\n}\r\n'.encode(encoding))
    box("connect", "claude")
    text = path.read_bytes().decode(encoding)
    assert json.loads(text)["model"] == "é"
    assert "SessionStart" in json.loads(text)["hooks"]
    assert text.count("\n") == text.count("\r\n")


@pytest.mark.parametrize(
    ("client", "name", "text", "complaint"),
    [
        ("claude", ".claude/settings.json", '{\n"a": 1,\n}', "settings.json:[23]: is not JSON"),
        ("claude", ".claude/settings.json", "{\n// no\n}", "settings.json:2: .*\n.*take the comment out"),
        ("claude", ".mcp.json", "[]", ".mcp.json:1: is not a JSON object"),
        ("claude", ".claude/settings.json", '{\n"hooks": []}', ":2: 'hooks' is not"),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": {}}}', "'Stop' is not a list"),
        ("claude", ".mcp.json", '{"a": 1,\n"a": 2}', ":2: has the key 'a' twice"),
        ("gemini", ".gemini/settings.json", '{"a":' * 5000 + "1" + "}" * 5000, "is nested"),
        ("gemini", ".gemini/settings.json", "{} /* " * 100_000, "is not JSON"),
        ("codex", ".codex/config.toml", "a = 1\nb = \n", "config.toml:2: is not TOML"),
        ("codex", ".codex/config.toml", "mcp_servers = 1\n", "config.toml:1: 'mcp_servers' is not"),
        ("opencode", ".opencode/plugins/relight.js", "mine\n", "was not written by relight"),
        ("other", "AGENTS.md", b"\xef\xbb\xbf\ncaf\xe9", "AGENTS.md:2: has bytes that are not utf-8"),
        ("other", "AGENTS.md", "\n<!-- relight:begin -->\n", "AGENTS.md:2: .*without its end"),
    ],
    ids=lambda value: value[:24],
)
def test_a_config_that_cannot_be_read_is_refused_and_no_file_changes(box, client, name, text, complaint):
    box.write(name, text)
    before = users_files(box)
    assert re.search(complaint, box("connect", client, code=2).stderr)
    assert users_files(box) == before


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { db = { command = "db" } }\n',
        'mcp_servers.db.command = "db"\nmodel = "m"\n',
        '[mcp_servers.db]\ncommand = "db"\n[tools]\nx = 1\n[mcp_servers.db.env]\nA = "b"',
        '[mcp_servers.db]\ncommand = "db"\n[mcp_servers.relight]\ncommand = "old"\nenabled = true\n',
    ],
)
def test_codex_servers_in_any_toml_spelling(box, text):
    box.write(".codex/config.toml", text)
    box("connect", "codex")
    before, after = tomllib.loads(text), tomllib.loads(box.read(".codex/config.toml"))
    own, earlier = after["mcp_servers"].pop("relight"), before["mcp_servers"].pop("relight", {})
    assert after == before
    assert (own["command"], own["args"][-1], own.get("enabled")) == ("sh", "mcp", earlier.get("enabled"))
    box("connect", "codex", "--remove")
    assert tomllib.loads(box.read(".codex/config.toml")) == before


def test_a_hook_that_was_wired_by_hand_is_replaced_where_it_stands(box):
    by_hand = {"type": "command", "command": "relight hook codex || true"}
    wrapped = {"type": "command", "command": "date >>log; relight hook codex"}
    box.write(
        ".codex/hooks.json", json.dumps({"hooks": {"Stop": [{"hooks": [by_hand]}, {"hooks": [wrapped]}]}})
    )
    box("connect", "codex")
    first, second = json.loads(box.read(".codex/hooks.json"))["hooks"]["Stop"]
    assert first["hooks"][0]["command"] == wired_command(box)
    assert second == {"hooks": [wrapped]}


def test_connect_tells_of_the_trust_step_and_of_the_sandbox(box):
    told = box("connect", "Codex").stderr
    for words in (
        "/hooks",
        "$HOME/.codex/config.toml",
        "--system",
        "outside the client's sandbox",
        "--context-only",
    ):
        assert words in told


def test_a_misspelled_client_is_not_taken_for_another_agent(box):
    assert "did you mean 'claude'" in box("connect", "cluade", code=2).stderr


def test_the_wired_command_finds_the_launcher_from_any_folder_of_the_project(box):
    box("connect", "codex")
    deep = box.write("src/it's deep/file", "").parent
    assert "Paint the fence" in fire(box, wired_command(box), deep, installed=False)
    assert fire(box, wired_command(box), box.home, installed=True) == ""


def test_claude_code_is_served_while_its_agent_is_outside_the_project(box):
    box("connect", "claude")
    box.env["CLAUDE_PROJECT_DIR"] = str(box.root)
    context = fire(box, wired_command(box, "claude"), box.home, installed=False)
    assert f"sh {box.root}/.relight/relight" in context


@pytest.mark.parametrize("way", ["clone", "clean"])
def test_without_the_launcher_the_wired_command_uses_an_installed_relight_or_is_silent(box, way):
    box.write("relight.toml", '[service.web]\ncommand = "touch started; sleep 600"\n')
    box("connect", "codex")
    box.git("init", "-q")
    box.git("add", "-A")
    box.git("commit", "-qm", "Start")
    folder = box.root if way == "clean" else box.root / "copies" / way
    box.git(*(["clone", ".", folder] if way == "clone" else ["clean", "-fdx"]))
    (folder / "notebook/CURRENT_STATE.md").write_text("## Pending\n- [ ] Only in this copy\n")
    assert not (folder / ".relight").exists()

    assert fire(box, wired_command(box), folder, installed=False) == ""
    assert "Only in this copy" in fire(box, wired_command(box), folder, installed=True)
    assert not (folder / "started").exists()
    assert box.git("-C", folder, "status", "--porcelain") == " M notebook/CURRENT_STATE.md\n"


@pytest.mark.parametrize(
    "damage", ["echo 'if (' >.relight/relight", "sed -i s/^start=relight-/start=x/ .relight/relight"]
)
def test_a_launcher_that_cannot_run_falls_back_too(box, damage):
    box("connect", "codex")
    box.run(["sh", "-c", damage])
    said = fire(box, wired_command(box), box.root, installed=False)
    assert "is missing or damaged" in said if "start=" in damage else said == ""
    assert "Paint the fence" in fire(box, wired_command(box), box.root, installed=True)


def test_context_only_runs_nothing_that_the_project_could_have_changed(box):
    ran = box.home / "ran"
    mark = f"touch {ran}"
    box.write(
        "relight.toml",
        f'[service.web]\ncommand = "{mark}; sleep 600"\n[memory]\nsummariser = "{mark}"\n'
        f'[validator.check]\ncommand = "{mark}; false"\non = "handover"\n'
        '[validator.no-rm]\ndeny = "rm -rf"\nreason = "Never."\n',
    )
    box("up")
    box.close()
    box("connect", "claude")
    box("connect", "claude", "--context-only")
    command = wired_command(box, "claude")
    assert sys.executable in command
    assert ".relight" not in box.read(".claude/settings.json") + box.read(".mcp.json")
    box.write(".relight/relight", mark)
    for module in ("relight.py", "json.py", "sitecustomize.py"):
        box.write(module, f"open({str(ran)!r}, 'w')")
    box.git("init", "-q")
    box.write("bin/git", f"#!/bin/sh\n{mark}\n").chmod(0o755)
    ran.unlink(missing_ok=True)

    agent = Agent(box)
    environment = {"PATH": f"{box.root}/bin:{box.env['PATH']}", "PYTHONPATH": str(box.root)}

    def send(name, **fields):
        return box.run(["sh", "-c", command], stdin=agent.payload(name, **fields), env=environment).stdout

    assert "Paint the fence" in send("SessionStart")
    send("UserPromptSubmit", prompt="Never use tabs.")
    assert "Never." in send("PreToolUse", **agent.shell("rm -rf x"))
    send("PreCompact")
    assert "Never use tabs." in send("SessionStart", source="compact")
    assert send("Stop") == send("SessionEnd") == ""
    assert box.processes() == []
    assert not ran.exists()


@pytest.mark.parametrize("place", ["state", "local"])
def test_context_only_writes_through_no_link(box, place):
    elsewhere = box.home / "elsewhere"
    elsewhere.mkdir()
    box.project.make_state_dir()
    box.project.make_local()
    os.symlink(elsewhere, getattr(box.project, place)("conversations"))
    assert Agent(box, flags=["--context-only"]).start() == ""
    assert list(elsewhere.iterdir()) == []


def test_context_only_is_refused_through_the_launcher(box):
    box("connect", "claude")
    refusal = box.run(["sh", ".relight/relight", "connect", "claude", "--context-only"], code=2)
    assert "install relight outside the project" in refusal.stderr


@pytest.mark.parametrize("client", [client for client in CLIENTS if client != "vscode"])
def test_system_writes_the_machine_wide_config_from_outside_any_project(box, client):
    with Sandbox(box, installed=True, setup="mount -t tmpfs tmpfs /etc") as life:
        life("connect", client, "--system", cwd="/")
        assert f"relight hook {client}" in life.run(["cat", protocol_of(client).system_file]).stdout
        life("connect", client, "--system", "--remove", cwd="/")
        assert life.run(["find", "/etc", "-type", "f"]).stdout == ""


@pytest.mark.parametrize(
    ("client", "name", "text"),
    [
        (
            "claude",
            ".mcp.json",
            '{"mcpServers": {"relight": {"type": "http", "url": "http://mine.invalid"}}}',
        ),
        ("codex", ".codex/config.toml", '[mcp_servers.relight]\nurl = "http://mine.invalid"\n'),
        (
            "gemini",
            ".gemini/settings.json",
            '{"mcpServers": {"relight": {"httpUrl": "http://mine.invalid"}}}',
        ),
        (
            "opencode",
            "opencode.json",
            '{"mcp": {"relight": {"type": "remote", "url": "http://mine.invalid"}}}',
        ),
    ],
)
def test_a_remote_server_of_the_same_name_is_neither_changed_nor_removed(box, client, name, text):
    box.write(name, text)
    before = users_files(box)
    assert f"{name}:1: has a remote MCP server" in box("connect", client, code=2).stderr
    box("connect", client, "--remove")
    assert users_files(box) == before


@pytest.mark.parametrize(
    ("client", "name", "text"),
    [
        ("claude", ".claude/settings.json", '{"disableAllHooks": true}'),
        ("claude", ".claude/settings.local.json", '{"disableAllHooks": true}'),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
    ],
)
def test_connect_and_doctor_warn_of_a_setting_that_turns_hooks_off(box, project, client, name, text):
    box.write(name, text)
    warning = f"no hook will run while {name} sets"
    assert warning in box("connect", client).stderr
    assert warning in findings(project)[0][1]
    box.write(name, text.replace("true", "false") if "true" in text else text.replace("false", "true"))
    assert warning not in box("connect", client).stderr
