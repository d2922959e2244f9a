"""What turns a client's hooks off."""

import pytest

from relight.boot.clients.connect.switches import hooks_off


@pytest.fixture(autouse=True)
def home(box, monkeypatch):
    monkeypatch.setenv("HOME", str(box.home))


@pytest.mark.parametrize(
    ("client", "command", "cause"),
    [
        ("claude", ["claude", "--bare", "-p", "Go"], "--bare"),
        ("claude", "cd app && claude -p 'Go on' --safe-mode", "--safe-mode"),
        ("claude", ["bash", "-lc", "CLAUDE_CODE_SIMPLE=1 claude -p Go"], "CLAUDE_CODE_SIMPLE=1"),
        ("claude", ["claude", "--setting-sources", "user,local"], "--setting-sources user,local"),
        ("claude", ["claude", "--setting-sources", ""], "--setting-sources"),
        ("claude", ["claude", "--settings", '{"disableAllHooks": true}'], "disableAllHooks"),
        ("codex", ["codex", "exec", "--disable", "hooks", "Go"], "--disable hooks"),
        ("codex", "codex -c features.hooks=false exec Go", "features.hooks=false"),
        ("opencode", ["opencode", "run", "--pure", "Go"], "--pure"),
        ("claude", ["claude", "-p", "Explain git clone --bare to me"], None),
        ("claude", ["claude", "--setting-sources=user,project"], None),
        ("claude", "claude -p 'unclosed", None),
        ("gemini", ["gemini", "--bare"], None),
    ],
)
def test_a_command_line(project, client, command, cause):
    said = hooks_off(project, client, command)
    assert cause in said if cause else said is None


def test_a_setting_in_home_counts_unless_the_project_overrides_it(box, project):
    box.write("../home/.claude/settings.json", '{"disableAllHooks": true}')
    assert "~/.claude/settings.json sets disableAllHooks" in hooks_off(project, "claude")
    box.write(".claude/settings.json", '{"disableAllHooks": false}')
    assert hooks_off(project, "claude") is None
