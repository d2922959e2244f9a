"""Jobs run once, and steps once in a life."""

import subprocess

from support import RELIGHT, is_running, wait_for
from support.units import await_state, declare, kill, kill_supervisor, unit

GATED = "echo start >> runs; echo epoch 7; until [ -e gate ]; do sleep 0.02; done; exit $(cat gate)"


def runs(box):
    return box.read("runs").split()


def start_job(box, *flags):
    box("init")
    box("run", "train", "--job", *flags, "--", GATED)
    wait_for(lambda: runs(box))


def open_gate(box, code):
    box.write("gate.new", str(code)).rename(box.root / "gate")


def test_a_finished_job_never_runs_again_unasked(box):
    start_job(box, "--resume", "echo resume >> runs")
    open_gate(box, 0)
    box("wait", "train")
    box.close()
    box("boot")
    box("up")
    assert "done already" in box("up", "train").stderr
    assert unit(box, "train")["state"] == "done" and runs(box) == ["start"]
    box("restart", "train")
    box("wait", "train")
    assert runs(box) == ["start", "start"]


def test_up_does_not_start_a_job_that_is_not_named(box):
    declare(box, '[job.train]\ncommand = "echo start >> runs"', web="")
    assert "relight up train" in box("up").stderr
    assert unit(box, "train")["state"] == "stopped" and not runs(box)


def test_the_exit_code_is_recorded_with_no_supervisor(box):
    start_job(box)
    pid = unit(box, "train")["pid"]
    kill_supervisor(box)
    open_gate(box, 7)
    wait_for(lambda: not is_running(pid))
    assert (unit(box, "train")["state"], unit(box, "train")["exit_code"]) == ("failed", 7)
    assert "exit code 7" in box("wait", "train", code=1).stdout
    assert runs(box) == ["start"]


def test_run_answers_for_a_jobs_start_and_wait_for_its_end(box):
    box("init")
    box("run", "quick", "--job", "--", "exit 3")
    box("wait", "quick", code=1)
    assert unit(box, "quick")["exit_code"] == 3


def test_an_adopted_job_keeps_its_exit_code(box):
    start_job(box)
    kill_supervisor(box)
    box("ensure")
    open_gate(box, 4)
    assert await_state(box, "train", "failed")["exit_code"] == 4


def test_an_interrupted_job_waits_and_shows_its_last_lines(box):
    start_job(box)
    wait_for(lambda: "epoch 7" in box("logs", "train").stdout)
    box.close()
    context = box("boot").stdout
    assert "train was interrupted" in context and "epoch 7" in context
    assert unit(box, "train") | {"state": "interrupted", "exit_code": None} == unit(box, "train")
    assert "interrupted" in box("wait", "train", code=1).stdout and runs(box) == ["start"]


def test_resumes_that_keep_dying_with_the_sandbox_stop_after_the_third(box):
    start_job(box, "--resume", "echo resume >> runs; sleep 1000")
    for resumes in (1, 2, 3):
        box.close()
        box("boot")
        wait_for(lambda resumes=resumes: runs(box).count("resume") == resumes)
    box.close()
    assert "may be the cause" in box("boot").stdout
    assert unit(box, "train")["state"] == "interrupted" and len(runs(box)) == 4
    box("up", "train")
    wait_for(lambda: runs(box).count("resume") == 4)


def test_a_job_that_someone_kills_has_failed_and_is_not_resumed(box):
    start_job(box, "--resume", "echo resume >> runs")
    kill(unit(box, "train")["pid"])
    assert await_state(box, "train", "failed")["exit_code"] == 137
    box.close()
    box("boot")
    assert runs(box) == ["start"]


def test_a_job_that_was_stopped_stays_stopped(box):
    start_job(box, "--resume", "echo resume >> runs")
    box("down", "train")
    box.close()
    box("boot")
    box("up")
    assert unit(box, "train")["state"] == "interrupted" and runs(box) == ["start"]


def test_repeating_the_command_does_not_repeat_a_running_job(box):
    box("init")
    command = [RELIGHT, "run", "train", "--job", "--", GATED]
    calls = [box.start(command, stdout=subprocess.DEVNULL) for _ in range(6)]
    assert [call.wait() for call in calls] == [0] * 6
    assert "is running" in box("run", "train", "--job", "--", "true", code=2).stderr
    box.write("relight.toml", box.read("relight.toml").replace("epoch 7", "epoch 8"))
    box("up")
    assert "running" in box("wait", "train", "--timeout", "0.2s", code=1).stdout
    assert runs(box) == ["start"]


def test_a_step_runs_once_in_each_life_unless_it_need_not(box):
    box.write("relight.toml", '[step.tools]\ncommand = "echo start >> runs"\nunless = "test -e have"')
    box("up")
    kill_supervisor(box)
    box("up")
    assert len(runs(box)) == 1
    box.close()
    box("boot")
    assert len(runs(box)) == 2
    box.write("have", "")
    box.close()
    box("boot")
    assert len(runs(box)) == 2 and unit(box, "tools")["state"] == "done"


def test_a_failed_step_holds_back_what_needs_it_until_up_tries_again(box):
    declare(box, '[step.tools]\ncommand = "cat have"', web='after = ["tools"]')
    assert "No such file" in box("up", code=1).stderr
    box.close()
    booted = box.json("boot")
    assert booted["services"] == {"web": "failed"} and "Step tools failed" in booted["context"]
    box.write("have", "")
    box("up")


def test_a_step_that_ends_with_no_supervisor_is_not_repeated(box):
    declare(box, f'[step.tools]\ncommand = "{GATED}"', web='after = ["tools"]')
    box("up", "--timeout", "0")
    pid = wait_for(lambda: unit(box, "tools")["pid"])
    kill_supervisor(box)
    open_gate(box, 0)
    wait_for(lambda: not is_running(pid))
    box("ensure", code=None)
    await_state(box, "web", "running")
    assert runs(box) == ["start"]
