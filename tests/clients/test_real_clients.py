"""The real clients against a scripted model, in sandboxes where relight exists only on the mount."""

import os
import re
import sys

import pytest
from clients.model import SUMMARY, Call, Run
from clients.real import ClaudeCode, Codex, CopilotCli, GeminiCli, OpenCode

# The first test of a client may have to install it.
pytestmark = [pytest.mark.usefixtures("project"), pytest.mark.timeout(900)]

SLOW_GEMINI = pytest.param(GeminiCli, marks=pytest.mark.slow)
SLOW_OPENCODE = pytest.param(OpenCode, marks=pytest.mark.slow)
SLOW_COPILOT = pytest.param(CopilotCli, marks=pytest.mark.slow)
every_client = pytest.mark.parametrize(
    "client", [ClaudeCode, Codex, SLOW_COPILOT, SLOW_GEMINI, SLOW_OPENCODE]
)

TASK = "Paint the fence"
PYTHON = os.path.realpath(sys.executable)
GUARD = '[validator.no-touch]\ndeny = "touch forbidden"\nreason = "That file must stay absent."\n'
DENIAL = "[relight] Validator no-touch: That file must stay absent"
# It takes a while to listen, so a tool call that was not made to wait for it would fail.
WEB = f"""
[service.web]
command = "echo >>starts; sleep 1; exec {PYTHON} -m http.server 8000 --bind 127.0.0.1"
ready = {{ port = 8000 }}
"""
FETCH = f"{PYTHON} -c \"import socket; socket.create_connection(('127.0.0.1', 8000))\" && touch reached"
PRIVATE_ETC = "cp -a /etc /dev/shm/etc 2>/dev/null || :; mount --bind /dev/shm/etc /etc"


def connected(box, client, config=""):
    box.write("relight.toml", config)
    if commented := {GeminiCli: ".gemini/settings.json", OpenCode: "opencode.jsonc"}.get(client):
        box.write(commented, "{\n  // These two clients allow comments.\n}\n")
    box("connect", client.name)


@pytest.mark.parametrize("client", [ClaudeCode, Codex, SLOW_GEMINI, SLOW_OPENCODE])
def test_the_context_is_in_the_first_request_and_in_the_first_after_a_compaction(box, client):
    connected(box, client)
    with client(box) as life:
        add_a_task = Run("echo '- [ ] Oil the gate' >>notebook/CURRENT_STATE.md")
        script = [add_a_task, Run("sh missing.sh"), *life.filling_the_window(), Run("true"), Run("true")]
        turns = life.converse("Mend the garden. Never dig up the roses.", *script)
        after = life.model.compacted_before[0]
    assert [turn.count(TASK) for turn in turns] == [1] * len(turns)
    assert SUMMARY in turns[after]
    assert "[ ] Oil the gate" in turns[after - 1] and "Automatic handover" not in turns[after - 1]
    for words in (
        "Oil the gate",
        'Standing instruction: "Never dig up the roses."',
        "since: `sh missing.sh`",
    ):
        assert words in turns[after] and words in turns[-1]


@every_client
def test_after_a_restart_the_service_and_the_work_are_back_before_the_first_tool_call(box, client):
    connected(box, client, WEB)
    with client(box) as life:
        life.sandbox("up")
        life.converse("Mend the garden.", Run("sh missing.sh"), life.sandbox.kill, code=None)
    with client(box) as life:
        turns = life.converse("Go on.", Run(FETCH))
        assert sum("http.server" in line for line in life.sandbox.command_lines()) == 1
    assert (box.root / "reached").exists()
    assert box.read("starts") == "\n\n"
    for words in (TASK, "The sandbox restarted", "Mend the garden.", "since: `sh missing.sh`"):
        assert words in turns[0]


@every_client
def test_a_denied_command_does_not_run_and_a_note_follows_its_error(box, client):
    connected(box, client, GUARD)
    rule = "A missing trellis manifest means no such file was generated: run make manifest."
    with client(box) as life:
        note = Run(f'sh .relight/relight note "$(cat {box.write("rule", rule).name})" >/dev/null')
        turns = life.converse("Go.", Run("touch forbidden"), note, Run("cat trellis manifest && touch x"))
    assert not (box.root / "forbidden").exists()
    assert DENIAL not in turns[0] and DENIAL in turns[1]
    assert rule not in turns[2] and rule in turns[3]


@every_client
def test_a_resumed_conversation_keeps_its_prompt_and_its_past_is_read_from_the_transcript(box, client):
    with client(box) as life:
        life.converse("Mend the garden.", Run("sh missing.sh"))
        connected(box, client)
        [turn] = life.converse("Now the pond.", resume=True)
    for words in (TASK, "Now the pond.", 'request: "Mend the garden."', "since: `sh missing.sh`"):
        assert words in turn


@every_client
def test_mcp_starts_from_the_mount(box, client):
    connected(box, client)
    with client(box) as life:
        turns = life.converse("Go.", *life.mcp_call("journal", summary="The pond leaks"))
    assert f"{client.name}, note: The pond leaks" in turns[-1]
    assert "Journal " not in turns[-1].rpartition("Added ")[2], "its own entry is no news to it"


@pytest.mark.parametrize("client", [ClaudeCode, Codex, SLOW_COPILOT, SLOW_GEMINI])
def test_a_failing_handover_validator_holds_the_stop_once(box, client):
    connected(
        box, client, '[validator.tests]\ncommand = "echo $((1+2)) roses failed; false"\non = "handover"\n'
    )
    with client(box) as life:
        life.sandbox("up")
        first, second = life.converse("Go.")
    assert "3 roses failed" not in first and "3 roses failed" in second
    assert "3 roses failed" not in box("boot").stdout


@every_client
def test_system_hooks_need_no_approval_and_do_not_double_the_projects(box, client):
    box("connect", "other")
    with client(box, setup=f"mount -t tmpfs tmpfs /dev/shm; {PRIVATE_ETC}") as life:
        life.approves_hooks = False
        life.sandbox("connect", client.name, "--system")
        assert TASK in life.converse("Go.")[0]
        life.approves_hooks = True
        life.sandbox("connect", client.name)
        assert life.converse("Go.")[0].count(TASK) == 1


def test_codex_skips_hooks_until_they_are_approved_and_connecting_again_keeps_the_approval(box):
    connected(box, Codex)
    with Codex(box) as life:
        life.approves_hooks = False
        assert TASK not in life.converse("Go.")[0]
        life.approves_hooks = True
        assert TASK in life.converse("Go.")[0]
        life.sandbox("connect", "codex")
        assert {hook["trustStatus"] for hook in life.hooks()} == {"trusted"}


def test_claude_code_still_asks_for_what_it_would_have_asked(box):
    connected(box, ClaudeCode, GUARD)
    with ClaudeCode(box) as life:
        life.allowed = "Read"
        life.converse("Go.", Run(f'{PYTHON} -c \'open("ran", "w")\' &'))
    assert not (box.root / "ran").exists()


def test_under_codexs_own_sandbox_the_hooks_start_what_the_agent_asks_for(box):
    connected(box, Codex)
    with Codex(box) as life:
        life.sandbox_mode = "workspace-write"
        turns = life.converse("Go.", Run("sh .relight/relight run web -- sleep 600"), Run("true"))
        status = life.sandbox.json("status")
    assert (status["services"]["web"]["state"], status["life"]["number"]) == ("running", 1)
    assert turns[-1].count(TASK) == 1


@pytest.mark.parametrize("client", [ClaudeCode, SLOW_COPILOT, SLOW_GEMINI, SLOW_OPENCODE])
def test_a_subagent_is_guarded_and_gets_its_own_context(box, client):
    errand = {"description": "Look", "prompt": "Look around"}
    delegation = {
        ClaudeCode: Call("Agent", errand | {"run_in_background": False}),
        CopilotCli: Call("task", errand | {"agent_type": "general-purpose", "name": "look"}),
        GeminiCli: Call("invoke_agent", {"agent_name": "generalist", "prompt": "Look around"}),
        OpenCode: Call("task", errand | {"subagent_type": "general"}),
    }
    connected(box, client, GUARD)
    with client(box) as life:
        parent, *subagent, parent_again = life.converse("Go.", delegation[client], Run("touch forbidden"))
    assert not (box.root / "forbidden").exists() and DENIAL in subagent[1]
    assert parent.count(TASK) == parent_again.count(TASK) == 1
    assert {turn.count(TASK) for turn in subagent} == {0 if client is GeminiCli else 1}


@pytest.mark.parametrize("wired", [["claude"], ["claude", "copilot"]], ids="+".join)
def test_copilot_is_served_once_and_under_its_own_name(box, wired):
    box.write("relight.toml", '[validator.vendor]\ndeny = "^vendor/"\non = "path"\n')
    box.write("vendor/kept", "")
    for client in wired:
        box("connect", client)
    with CopilotCli(box) as life:
        turns = life.converse(
            "Go.",
            Call("create", {"path": "/mnt/vendor/x", "file_text": "x"}),
            Run("sh .relight/relight handover 'The gate is oiled'; cat missing.txt", full=True),
            Run("true"),
            Run("true"),
        )
        assert life.model.compacted_before
        doctor = life.sandbox("doctor", code=None).stdout
    assert turns[0].count(TASK) == turns[-1].count(TASK) == 1
    assert "Validator vendor" in turns[1] and not (box.root / "vendor/x").exists()
    assert "Automatic handover of this conversation" in turns[-1]
    assert "UTC by copilot" in box.read("notebook/HANDOVER.md")
    assert "copilot: a hook last fired" in doctor and "claude: connected, but no hook has fired" in doctor


@pytest.mark.parametrize("way", ["--worktree", "EnterWorktree"])
def test_claude_code_in_a_worktree_has_the_projects_services_notebook_and_validators(box, way):
    rules = '[validator.vendor]\ndeny = "^vendor/"\non = "path"\n'
    rules += '[validator.here]\ncommand = "pwd >/mnt/checked"\n'
    connected(box, ClaudeCode, WEB + rules)
    box.git("init", "-q")
    box.git("add", ".")
    box.git("commit", "-qm", "Start")
    tree = "/mnt/.claude/worktrees/w"
    with ClaudeCode(box) as life:
        life.sandbox("up")
        life.allowed += ",EnterWorktree"
        life.options = [way, "w"] if way == "--worktree" else []
        script = [
            *[Call(way, {"name": "w"})] * (way == "EnterWorktree"),
            Call("Write", {"file_path": f"{tree}/vendor/x", "content": "x"}),
            lambda: Run(re.search(r"`(sh \S+ note)", life.model.turns[0])[1] + " 'The gate squeaks'"),
            *life.mcp_call("handover", summary="Half done"),
        ]
        turns = life.converse("Go.", *script)
    assert turns[0].count(TASK) == 1 and f"You work in the worktree {tree}" in turns[1]
    assert "Validator vendor: The path matches" in turns[-1]
    assert "The gate squeaks" in box.read("notebook/FIELD_NOTES.md")
    assert tree in box.read("notebook/HANDOVER.md") and "worktree-w" in box.read("notebook/HANDOVER.md")
    assert (box.read("checked"), box.read("starts")) == (tree + "\n", "\n")
    assert not (box.root / ".claude/worktrees/w/.relight").exists()


def test_doctor_tells_an_agent_under_bare_that_its_hooks_are_off(box):
    connected(box, ClaudeCode)
    with ClaudeCode(box) as life:
        life.options = ["--bare"]
        first, second = life.converse("Go.", Run("sh .relight/relight doctor"))
    assert TASK not in first and "no hook runs under `--bare`" in second
