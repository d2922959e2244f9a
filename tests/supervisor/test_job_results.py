"""A job's result is its real one, and no work is ended without a word."""

import pytest

from support import is_running, need_programs, wait_for
from support.units import await_state, kill_supervisor, named, starts, unit

AWAIT_GO = "while [ ! -e go ]; do sleep 0.05; done"
IDLE = "bash -c 'exec -a leftover sleep 1000'"


def run_job(box, command, *options):
    box.write("relight.toml", box.read("relight.toml"))
    box("run", "t", "--job", *options, "--", command)


@pytest.mark.parametrize("detach", ["nohup", "setsid"])
def test_work_that_was_detached_on_purpose_goes_on_to_its_end(box, detach):
    run_job(box, f"{detach} sh -c '{AWAIT_GO}; echo ok >result' &")
    box("wait", "t")
    assert unit(box, "t")["reason"] == "leftovers" and "running" in unit(box, "t")["detail"]
    kill_supervisor(box)
    box("ensure")
    box.write("go", "")
    wait_for(lambda: box.read("result") == "ok\n")


def test_what_a_job_left_running_ends_before_its_next_attempt_and_with_down(box):
    run_job(box, f"nohup {IDLE} &")
    box("wait", "t")
    (first,) = wait_for(lambda: named(box, "leftover"))
    box("restart", "t")
    box("wait", "t")
    assert not is_running(first) and len(wait_for(lambda: named(box, "leftover"))) == 1
    box("down")
    assert not named(box, "leftover") and box("events").stdout.count("had left running was stopped") == 2
    assert unit(box, "t")["state"] == "done"


@pytest.mark.parametrize(("command", "state"), [(f"{IDLE} &", "done"), (f"setsid {IDLE} & exit 3", "failed")])
def test_a_job_says_what_it_cut_off(box, command, state):
    run_job(box, command)
    assert "cut off sleep (PID" in await_state(box, "t", state)["detail"]
    assert "cut off sleep (PID" in box("events").stdout and not named(box, "leftover")


@pytest.mark.parametrize("is_watched", [True, False])
def test_a_script_that_kills_its_own_group_as_it_exits_is_done_once(box, is_watched):
    script = f"#!/bin/sh\ntrap 'trap \"\" TERM; kill 0' EXIT\necho $$ >>starts.t\n{AWAIT_GO}\n"
    box.write("job.sh", script).chmod(0o755)
    run_job(box, "./job.sh", "--resume", "./job.sh")
    wait_for(lambda: starts(box, "t"))
    wrapper = unit(box, "t")["pid"]
    if not is_watched:
        kill_supervisor(box)
    box.write("go", "")
    wait_for(lambda: not is_running(wrapper))
    box("wait", "t")
    assert unit(box, "t")["exit_code"] == 0 and starts(box, "t") == 1


def test_a_persons_session_on_a_jobs_tmux_server_outlives_the_job(box):
    need_programs("tmux")
    run_job(box, f"tmux -S socket new -d -s work 'sleep 1000'; touch up; {AWAIT_GO}; exit 1")
    wait_for((box.root / "up").exists)
    box.run(["tmux", "-S", "socket", "new", "-d", "-s", "person", "sleep 1000"])
    box.write("go", "")
    assert "left tmux" in await_state(box, "t", "failed")["detail"]
    box("down")
    box.run(["tmux", "-S", "socket", "has-session", "-t", "person"])
