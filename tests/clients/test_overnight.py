"""`run --agent` and `[keep] conversations` with the real clients, in sandboxes that lose $HOME."""

import random
import time

import psutil
import pytest
from clients.model import Call
from clients.night import TASK, Mason, Night
from clients.real import ClaudeCode, Codex, GeminiCli, OpenCode

from support import wait_for

pytestmark = pytest.mark.timeout(1800)

ALL = (ClaudeCode, Codex, GeminiCli, OpenCode)


def clients(*in_ci):
    cases = [pytest.param(client, marks=[] if client in in_ci else pytest.mark.slow) for client in ALL]
    return pytest.mark.parametrize("client", cases)


def hold_at(number):
    """A step that stays in its command until the test lets it go."""
    return f"while [ $(wc -l <stones) = {number} ] && [ ! -e go ]; do sleep 0.1; done"


def kill_at_random(box, client, steps, kills, pause=0.2):
    chance = random.Random(f"{client.name} {kills}")
    # Every step prints the key, as a careless agent would.
    night = Night(box, client, Mason(steps, each=f"env | grep _KEY; sleep {pause}"))
    conversations = set()
    for stone in sorted(chance.choices(range(steps - 3), k=kills)):
        # However fast the machine, work is left for the later lives.
        night.mason.trouble = lambda step, stone=stone: "hang" if step > stone + 2 else None
        with night.life(is_new_kernel=night.lives == 5):
            laid = len(night.stones())
            night.run() if night.lives == 1 else night.boot()
            night.until((box.root / f".relight/jobs/night/{night.lives}").exists)
            # Where that stone lies already, the kill comes while the agent is on its way back.
            night.until(lambda stone=stone: len(night.stones()) >= stone)
            deadline = time.monotonic() + chance.uniform(0, 0.6 if stone > laid else 4)
            while time.monotonic() < deadline and len(night.stones()) < max(stone + 2, laid + 1):
                time.sleep(0.005)
        conversations |= {night.record()["conversation"]} if night.stones() else set()
    night.mason.trouble, earlier = lambda step: None, night.stones()
    with night.life():
        night.boot()
        agent = night.end()
    assert night.stones() == list(range(1, steps + 1)), night.log()
    assert (box.root / f".relight/jobs/night/{kills + 1}").exists(), "every kill cut off an attempt"
    assert conversations == {agent["conversation"]} and agent["fresh_starts"] == 0
    last = night.mason.requests[-1]
    assert TASK in last and "The sandbox restarted" in last
    # Not each one: a kill can take the result of the step that it cuts off.
    assert any(f"stone {stone} lies" in last for stone in earlier)
    assert night.files_with_the_key() == []
    assert (agent["phase"], agent["note"], agent["task"]) == ("finished", "The path is laid.", TASK)
    asked = len(night.mason.requests)
    with night.life() as sandbox:
        night.boot()
        sandbox("up", "night")
        assert night.job()["state"] == "done" and len(night.mason.requests) == asked


@pytest.mark.parametrize("client", [ClaudeCode, Codex])
def test_a_task_ends_in_one_conversation_through_a_few_kills(box, client):
    kill_at_random(box, client, steps=10, kills=3)


@pytest.mark.slow
@pytest.mark.parametrize("client", ALL)
def test_twenty_steps_through_ten_kills(box, client):
    kill_at_random(box, client, steps=20, kills=10)


@pytest.mark.slow
@pytest.mark.parametrize("client", [ClaudeCode, Codex])
def test_steps_that_take_no_time_are_not_repeated_either(box, client):
    kill_at_random(box, client, steps=40, kills=8, pause=0)


@pytest.mark.slow
def test_a_git_clean_and_a_background_command_cost_nothing(box):
    night = Night(box, ClaudeCode, Mason(3, each=hold_at(2)))
    box.git("init", "-q")
    script = [Call("Bash", {"command": "sleep 999", "run_in_background": True})]
    night.mason.trouble = lambda step: script.pop() if script else None
    with night.life():
        night.run()
        night.until(lambda: night.stones() == [1, 2])
        box.git("clean", "-fdxq", "-e", "stones", "-e", "relight.toml")
        night.until(
            lambda: night.record() and box.read(".relight/plan.json") and box.read(".relight/relight")
        )
        night.until(lambda: list(box.root.glob(".relight/transcripts/claude/*/projects/*/*.jsonl")))
    box.write("go", "")
    script.append(Call("Bash", {"command": "sleep 5 && touch slept", "run_in_background": True}))
    with night.life():
        night.boot()
        agent = night.end()
    assert night.stones() == [1, 2, 3] and agent["fresh_starts"] == 0 and (box.root / "slept").exists()


@clients(ClaudeCode)
def test_it_waits_for_its_key_and_the_services_and_is_told_what_was_cut_off(box, client):
    night = Night(box, client, Mason(3, each=hold_at(2) + "; ls /tmp/served >>seen"))
    box("connect", client.name)
    with night.life() as sandbox:
        sandbox(
            "run",
            "web",
            "--ready-command",
            "test -e /tmp/served",
            "--",
            "sleep 3; touch /tmp/served; sleep 999",
        )
        night.run()
        night.until(lambda: night.record().get("activity", "").startswith("echo 2"))
        night.until(lambda: night.stones() == [1, 2])
    box.write("go", "")
    asked = len(night.mason.requests)
    with night.life() as sandbox:
        sandbox("boot")
        night.until(lambda: night.record()["phase"] == "needs-key")
        assert next(iter(night.key)) in sandbox("status").stdout and len(night.mason.requests) == asked
        night.boot()
        night.end()
        assert "> echo 3 >>stones" in sandbox("logs", "night").stdout
    first = night.mason.requests[asked]
    assert "The sandbox restarted" in first and "its outcome is unknown: `echo 2 >>stones" in first
    assert night.stones() == [1, 2, 3] and box.read("seen") == "/tmp/served\n" * 2
    assert night.files_with_the_key() == []


@clients(ClaudeCode)
def test_a_rate_limit_is_sat_out_and_a_hang_reads_as_stalled_until_it_is_broken(box, client):
    night = Night(box, client, Mason(3))
    box.write("relight.toml", '[notify]\ncommand = "echo $RELIGHT_EVENT: $RELIGHT_MESSAGE >>told"\n')
    is_limited = is_hanging = True
    night.mason.trouble = lambda step: (
        429 if step == 2 and is_limited else "hang" if step == 3 and is_hanging else None
    )
    with night.life() as sandbox:
        sandbox("up")
        patience = "6s" if client is ClaudeCode else "30s"
        night.run("--stall-after", patience, env={"CLAUDE_CODE_MAX_RETRIES": "1"})
        night.until(lambda: night.stones() == [1] and night.record()["phase"] == "retrying")
        is_limited = False
        night.until(lambda: night.stones() == [1, 2])
        night.until(
            lambda: night.job()["agent"]["stalled"] and "failure: agent night: stalled" in box.read("told")
        )
        is_hanging = False
        agent = night.end()
        night.until(lambda: "finished: agent night finished: The path is laid." in box.read("told"))
    assert night.stones() == [1, 2, 3] and agent["fresh_starts"] == 0 and agent["resumes"] >= 2
    assert "no answer for" in night.mason.requests[-1] and "stone 1 lies" in night.mason.requests[-1]


@clients(Codex)
def test_a_conversation_that_is_gone_begins_anew_with_the_task_and_the_context(box, client):
    night = Night(box, client, Mason(3, each=hold_at(2)))
    box.write("notebook/CURRENT_STATE.md", "## Pending\n- [ ] Paint the fence\n")
    with night.life():
        night.run()
        night.until(lambda: night.stones() == [1, 2] and night.record()["activity"].startswith("echo 2"))
    old, asked = night.record()["conversation"], len(night.mason.requests)
    box.write("go", "")
    for path in (box.root / ".relight/transcripts" / client.name / old).rglob("*.jsonl"):
        path.write_text("not what it wrote\n")
    with night.life() as sandbox:
        night.boot()
        agent = night.end()
        assert f"{old} cannot be resumed" in sandbox("events").stdout
    assert agent["fresh_starts"] == 1 and agent["conversation"] != old and night.stones() == [1, 2, 3]
    for words in (TASK, "Paint the fence", "Part of it may be done", "The sandbox restarted"):
        assert words in night.mason.requests[asked]


@clients(Codex)
def test_down_stops_it_a_crash_does_not_and_a_second_sandbox_starts_no_copy(box, client):
    night = Night(box, client, Mason(3, each=f"{hold_at(1)}; {hold_at(2).replace('go ', 'go2 ')}"))
    with night.life() as sandbox:
        night.run()
        night.until(lambda: night.stones() == [1])
        conversation = night.until(lambda: night.record()["conversation"])
        sandbox("down", "night")
        assert night.job()["state"] == "interrupted"
        assert not [line for line in sandbox.command_lines() if "node_modules" in line or "stones" in line]
        box.write("go", "")
        sandbox("up", "night", env=night.key)
        night.until(lambda: night.stones() == [1, 2])
        first = night.now
        with night.life(is_new_kernel=True) as other:
            night.boot()
            assert night.job()["state"] == "running" and not [
                line for line in other.command_lines() if " drive " in line
            ]
        night.now = first
        [driver] = [one for one in sandbox.init.children(recursive=True) if _is_driver(one)]
        driver.children()[0].terminate()
        night.until(lambda: night.record()["resumes"] == 2)
        box.write("go2", "")
        agent = night.end()
    assert night.stones() == [1, 2, 3] and agent["conversation"] == conversation


@clients()
def test_it_goes_on_where_the_mount_has_another_path(box, client):
    night = Night(box, client, Mason(3, each=hold_at(2)))
    with night.life():
        night.run(more=["--skip-trust"] * (client is GeminiCli))
        night.until(lambda: night.stones() == [1, 2] and night.record()["activity"].startswith("echo 2"))
    box.write("go", "")
    with night.life(at="/media"):
        night.boot()
        agent = night.end()
    assert night.stones() == [1, 2, 3] and agent["fresh_starts"] == 0, night.log()


@pytest.mark.slow
def test_claude_code_goes_on_in_the_worktree_that_it_made(box):
    night = Night(box, ClaudeCode, Mason(3, each=hold_at(2)))
    box.git("init", "-q")
    box.git("commit", "-qm", "Begin", "--allow-empty")
    with night.life():
        night.run(more=["--worktree"])
        [stones] = night.until(lambda: list(box.root.glob(".claude/worktrees/*/stones")))
        night.until(lambda: stones.read_text() == "1\n2\n")
    stones.with_name("go").touch()
    with night.life():
        night.boot()
        night.end()
    assert stones.read_text() == "1\n2\n3\n", night.log()


def _is_driver(process):
    try:
        return process.name().startswith("python") and process.cmdline()[-2:] == ["drive", "night"]
    except psutil.Error:
        return False


@clients(ClaudeCode, Codex)
def test_a_persons_conversation_is_back_for_the_clients_own_resume(box, client):
    box.write("relight.toml", "[keep]\ninstalls = false\nservers = false\n")
    box("init")
    with client(box) as life:
        life.approves_hooks = False
        life.sandbox("up")
        life.converse("Mend the garden.")
        life.sandbox.run(["mkdir", "/tmp/elsewhere"])
        life.sandbox.run([life.program, *life.arguments("My diary.", False)], cwd="/tmp/elsewhere", code=None)
        wait_for(lambda: life.sandbox.json("status")["keep"]["state"] == "current")
    kept = box.root / ".relight/transcripts"
    assert kept.stat().st_mode & 0o077 == 0
    assert not [path for path in kept.rglob("*") if path.is_file() and b"My diary" in path.read_bytes()]
    with client(box) as life:
        life.approves_hooks = False
        life.sandbox("boot")
        [turn] = life.converse("Now the pond.", resume=True)
        assert "Mend the garden." in turn
        life.sandbox("keep", "--remove", "conversations")
    assert not list(kept.rglob("*.jsonl"))
