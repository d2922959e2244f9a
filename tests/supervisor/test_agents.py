"""Agents without a real client: a user's own loop, the limits, command lines and the transcript's copy."""

import json
import os
import time

import psutil
import pytest

from relight.boot.agent import command, home, verdict
from relight.boot.agent.claude import ClaudeCodeRun
from relight.boot.agent.codex import CodexRun
from relight.boot.agent.transcript import KEPT_CONVERSATIONS, Shelf
from relight.state import environment
from relight.state.errors import BadInput, FormatTooNew
from support import wait_for

TASK = "Port the exporter"
LOOP = (
    'echo x >>turns; echo "turn $(wc -l <turns)"; echo "$RELIGHT_RESUME_NOTE" >note; test -e end || sleep 600'
)


def night(box):
    return box.json("status")["jobs"]["night"]


def run_loop(box, line, *options, **more):
    return box("run", "night", "--agent", *options, "--resume", line, "--", line, **more)


def await_turn(box, number):
    wait_for(lambda: night(box)["agent"]["activity"] == f"turn {number}", 60)


def test_a_loop_outlasts_more_restarts_than_a_job_and_a_kill_of_its_driver(box):
    box("init")
    run_loop(box, LOOP)
    for turn in range(1, 6):
        await_turn(box, turn)
        box.close()
        # A start script may well repeat the command that began it.
        run_loop(box, LOOP) if turn == 5 else box("boot")
    await_turn(box, 6)
    wait_for(lambda: "The sandbox restarted" in box.read("note"))
    assert "Another agent, night, is at work" in box("boot").stdout
    box.write("end", "")
    psutil.Process(night(box)["pid"]).children()[0].kill()
    box("wait", "night")
    assert (night(box)["agent"]["resumes"], night(box)["detail"]) == (6, "finished: turn 7")
    box.close()
    box("boot")
    assert night(box)["state"] == "done" and box.read("turns") == "x\n" * 7


@pytest.mark.parametrize(
    ("line", "limit", "words", "turns"),
    [
        ("echo x >>turns; echo $(date +%T) broken; exit 3", "--max-tries=1", "no progress (max_tries)", 2),
        ("echo x >>turns; wc -l turns; exit 3", "--max-resumes=2", "resumed 2 times (max_resumes)", 3),
        ("echo x >>turns; trap 'exit 0' TERM; sleep 600 & wait", "--max-time=4s", "(max_time)", 1),
    ],
)
def test_a_limit_ends_it_for_good_and_is_told(box, line, limit, words, turns):
    box.write("relight.toml", '[notify]\ncommand = "echo $RELIGHT_EVENT $RELIGHT_MESSAGE >>told"\n')
    box("up")
    run_loop(box, line, limit)
    box("wait", "night", code=1)
    wait_for(lambda: "failure agent night gave up" in box.read("told"))
    box.close()
    assert words in box("boot").stdout and night(box)["state"] == "failed"
    assert box.read("turns") == "x\n" * turns
    box("up", "night")
    wait_for(lambda: box.read("turns").count("x") > turns)


def test_a_missing_env_file_is_waited_for_and_its_key_stays_out_of_the_log(box):
    box("init")
    secrets = box.home / "keys.env"
    secrets.write_text("LLM_API_KEY=first-0123456789\n")
    run_loop(box, f'echo "$LLM_API_KEY" | tee ~/got; {LOOP}', "--env-file", secrets)
    await_turn(box, 1)
    box.close()
    secrets.unlink()
    box("boot")
    wait_for(lambda: [found for found in box.json("status")["findings"] if "keys.env" in found["text"]])
    secrets.write_text("LLM_API_KEY=second-0123456789\n")
    await_turn(box, 2)
    assert (box.home / "got").read_text() == "second-0123456789\n"
    assert "0123456789" not in box("logs", "night").stdout and "turn 2" in box("logs", "night").stdout


def test_a_driver_stops_once_another_sandbox_has_taken_its_turn(box):
    box("init")
    run_loop(box, "while :; do echo $$ >pid; date +%N; sleep 0.1; done")
    loop = psutil.Process(int(wait_for(lambda: box.read("pid"))))
    (box.root / ".relight/jobs/night/2").mkdir()
    wait_for(lambda: not loop.is_running())
    assert "another sandbox has resumed this agent" in box("logs", "night").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--agent", "--", "claude", TASK], 'claude -p "TASK"'),
        (["--agent", "--", "claude", "-p", "--allowedTools", "Bash", TASK], "no task was found"),
        (["--agent", "--", "cat task.md | claude -p"], "$(cat FILE)"),
        (["--agent", "--", "codex", "exec", "--ephemeral", TASK], "leave out --ephemeral"),
        (["--agent", "--", "./night.sh"], "--resume COMMAND"),
        (["--agent", "--step", "--", "claude", "-p", TASK], "one of --agent and --step"),
        (["--agent", "--user", "nobody", "--", "claude", "-p", TASK], "as that user"),
        (["--agent", "--max-time", "soon", "--", "claude", "-p", TASK], "a duration"),
        (["--job", "--max-time", "1h", "--", "true"], "--max-time needs --agent"),
    ],
)
def test_what_cannot_be_resumed_is_refused_before_it_runs(box, arguments, words):
    box.write("relight.toml", "")
    assert words in box("run", "night", *arguments, code=2).stderr
    assert box.read("relight.toml") == ""


def test_run_tells_that_hooks_are_off_and_an_exit_code_of_0_is_no_finish(box):
    box("init")
    box.write("wrapper", "#!/bin/sh\necho WARNING: no error; echo Not here; echo - To go on, ask\n").chmod(
        0o755
    )
    options = ["--agent", "--client", "claude", "--max-tries", "1"]
    assert "under `--bare`" in box("run", "night", *options, "--", "./wrapper", "--bare", "-p", TASK).stderr
    box("wait", "night", code=1)
    assert "exited with code 0; Not here" in night(box)["detail"]


@pytest.mark.parametrize(
    ("typed", "resumed"),
    [
        (
            "claude --tools Bash Edit -p TASK -c --output-format=json --system-prompt 'Be brief'",
            "claude --tools Bash Edit -p --system-prompt Be brief STREAM --resume ID -- GO",
        ),
        (
            "A=1 timeout 8h npx @anthropic-ai/claude-code@2 -p --novel TASK",
            "env A=1 timeout 8h npx @anthropic-ai/claude-code@2 -p --novel STREAM --resume ID -- GO",
        ),
        ('claude -p "$(echo TASK)" --session-id 7', "claude -p STREAM --resume ID -- GO"),
        (
            "codex -c a=b exec TASK --full-auto -s read-only",
            "codex -c a=b exec --full-auto -s read-only --cd / STREAM resume ID -- GO",
        ),
        ("codex exec resume --last TASK -m o", "codex exec -m o --cd / STREAM resume ID -- GO"),
        ("gemini -y --prompt=TASK -r latest", "gemini -y STREAM --resume ID --prompt=GO"),
        ("opencode run -m a/b Port the exporter", "opencode run -m a/b STREAM --session ID -- GO"),
    ],
)
def test_a_resume_keeps_the_wrapper_and_the_flags(typed, resumed):
    words = command.words_of(typed.replace("TASK", f"'{TASK}'"), cwd="/", env={})
    found = command.understand(words, True)
    client = found.client({}, "/")
    assert found.task == TASK
    again = " ".join(found.program + client.arguments(found.again(), "GO", "ID"))
    assert again == resumed.replace("STREAM", " ".join(client.stream))


def test_a_new_conversation_keeps_the_worktree_but_not_the_choice_of_the_old_one():
    found = command.understand(["claude", "-p", TASK, "-w", "port", "--session-id", "7"], True)
    assert (found.again(), found.anew()) == ([["-p"]], [["-p"], ["-w", "port"]])


def test_a_task_may_look_like_options_or_shell_and_checking_it_runs_nothing(tmp_path):
    task = "- [ ] don't `rm` it; a | b"
    assert command.understand(["claude", "-p", task], True).task == task
    command.words_of(f'claude -p "$(touch {tmp_path}/ran; echo "a | b")"')
    assert not (tmp_path / "ran").exists()
    with pytest.raises(BadInput):
        command.words_of(["sh", "-c", "claude -p x > out"])


@pytest.mark.parametrize(
    ("complaint", "cause"),
    [
        ("Not logged in · Please run /login", "key"),
        ("Missing environment variable: `MOCK_KEY`.", "key"),
        ("When using Gemini API, you must specify the GEMINI_API_KEY environment variable.", "key"),
        ("APIError 401 Nope.", "key"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "outage"),
        ("You've hit your limit · resets 3am", "outage"),
        ("error: unknown option '--fast'", "fault"),
        ("2026-05-08T04:47:55.401Z ERROR no rollout for 01a2c020-2c27-503a at chunk.js:502:14", "fault"),
    ],
)
def test_failures_are_told_apart(complaint, cause):
    assert verdict.cause(complaint) == cause


def test_an_agent_keeps_a_clients_settings_but_not_its_callers_run_or_any_key():
    exported = {"CLAUDE_CODE_USE_BEDROCK": "1", "CLAUDE_CODE_SESSION_ID": "7", "CLAUDE_CODE_OAUTH_TOKEN": "t"}
    kept = environment.capture(exported, "/work", for_agent=True)
    assert (kept["variables"], kept["secrets"]) == (
        {"CLAUDE_CODE_USE_BEDROCK": "1"},
        ["CLAUDE_CODE_OAUTH_TOKEN"],
    )
    assert environment.unstored({"ANTHROPIC_API_KEY": "new", "OTHER": "1"}, kept) == {
        "ANTHROPIC_API_KEY": "new"
    }


class Chat:
    def __init__(self, box, conversation="one"):
        self.client, self.shelf = ClaudeCodeRun(box.env, str(box.root)), Shelf(box.project)
        self.path = box.home / f".claude/projects/-work/{conversation}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.copy = box.root / f".relight/transcripts/claude/{conversation}/projects/-work/{self.path.name}"
        self.transcript = self.client.transcript(self.shelf, conversation)

    def add(self, text):
        with self.path.open("a") as file:
            file.write(text)
        self.transcript.save()


def test_the_copy_grows_by_whole_lines_without_keys_and_survives_a_tear_and_a_rewrite(box):
    chat, token = Chat(box), "login-0123456789abcdef"
    (box.home / ".claude/.credentials.json").write_text(json.dumps({"oauth": {"accessToken": token}}))
    chat.shelf.hide(home.known_keys({}, [chat.client]))
    chat.add(f'"one"\n"{token[:9]}')
    inode = chat.copy.stat().st_ino
    chat.add(f'{token[9:]}"\n')
    whole = f'"one"\n"{"*" * len(token)}"\n'
    assert (chat.copy.read_text(), chat.copy.stat().st_ino) == (whole, inode)
    chat.copy.write_text(whole + '"tor')
    chat.path.unlink()
    assert chat.transcript.put_back() and chat.path.read_text() == whole
    chat.add('"three"\n')
    assert chat.copy.read_text() == whole + '"three"\n'
    chat.path.write_text('"anew"\n')
    assert chat.transcript.put_back() and chat.transcript.save() and chat.copy.read_text() == '"anew"\n'
    chat.copy.unlink()
    assert chat.transcript.save(thoroughly=True) and chat.copy.read_text() == '"anew"\n'
    box.write(".relight/transcripts/format.json", '{"format":2}')
    with pytest.raises(FormatTooNew):
        chat.transcript.put_back()


def test_old_and_surplus_conversations_are_pruned_but_never_a_working_agents(box):
    chats = [Chat(box, f"c{number}") for number in range(KEPT_CONVERSATIONS + 3)]
    for number, chat in enumerate(chats):
        chat.add("{}\n")
        os.utime(chat.copy, (0, time.time() - (40 * 86400 if number < 2 else 1000 - number)))
    chats[0].shelf.prune(spared={"c0"})
    assert [chat.path.stem for chat in chats if not chat.copy.exists()] == ["c1", "c2"]


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        ('[model_providers.a]\nenv_key = "A_API_KEY"\nbase_url = "https://example.invalid/v1"\n', True),
        ('[model_providers.a]\nexperimental_bearer_token = "short"\n', False),
        ('[mcp_servers.a]\nenv = { GITHUB_TOKEN = "abc" }\n', False),
    ],
)
def test_settings_are_kept_unless_they_hold_a_secret(box, text, is_kept):
    client, shelf, path = CodexRun(box.env, "/"), Shelf(box.project), box.home / ".codex/config.toml"
    path.parent.mkdir()
    path.write_text(text)
    home.keep_settings(shelf, client)
    path.unlink()
    home.put_back_settings(shelf, client)
    assert path.exists() == is_kept
