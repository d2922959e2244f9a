"""Commands that return and leave a service running, and the ways to stop one."""

import shutil

import psutil
import pytest

from support import is_running, need_programs, need_root, wait_for
from support.units import await_state, kill, kill_supervisor, named, starts, unit

#: A double fork whose middle process outlives the command. The PID file comes last, and a worker after it.
DAEMON = """import os, signal, sys, time
if os.fork(): sys.exit()
os.setsid(); time.sleep(0.2)
if os.fork(): sys.exit()
print(os.getpid(), file=open("starts.d", "a"), flush=True)
print(os.getpid(), file=open("d.pid", "w"), flush=True)
os.execv("/bin/bash", ["daemon-main", "-c", "(exec -a daemon-worker sleep 1000) & wait"])
"""
POOL = """(trap 'echo worker >>signalled' TERM; touch up; while [ ! -e finish ]; do sleep 0.05; done) &
trap 'echo main >>signalled; touch finish; wait; exit' TERM
wait
"""


def declare_daemon(box, keys):
    box.write("daemon.py", DAEMON)
    box.write("relight.toml", f'[service.d]\ncommand = "python daemon.py"\n{keys}\n')


def await_main(box, number):
    wait_for(lambda: starts(box, "d") == number and len(named(box, "daemon-worker")) == 1)
    pid = int(box.read("starts.d").split()[-1])
    wait_for(lambda: unit(box, "d")["pid"] == pid)
    return pid


@pytest.mark.parametrize("keys", ["daemon = true", 'pid_file = "d.pid"'])
def test_a_daemon_is_followed_restarted_once_adopted_and_stopped(box, keys):
    stranger = box.start(["sleep", "1000"])
    box.write("d.pid", str(stranger.pid))
    declare_daemon(box, keys)
    box("up")
    kill(await_main(box, 1))
    second = await_main(box, 2)
    kill_supervisor(box)
    box("ensure", code=None)
    assert await_main(box, 2) == second
    box("down")
    assert not named(box, "daemon-") and stranger.poll() is None


def test_a_daemon_that_forked_while_no_supervisor_lived_is_found(box):
    declare_daemon(box, 'pid_file = "d.pid"')
    box.write("daemon.py", "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)\n" + DAEMON)
    box("up", "--timeout", "0")
    launcher = wait_for(lambda: unit(box, "d")["pid"])
    kill_supervisor(box)
    box.write("go", "")
    wait_for(lambda: starts(box, "d") and not is_running(launcher))
    box("ensure", code=None)
    await_main(box, 1)


def test_a_daemon_under_su_is_found_without_its_marks(box):
    need_root()
    need_programs("su", "setsid")
    inner = f"TEST_BOX={box.tag} setsid -f bash -c 'exec -a daemon-main sleep 1000'"
    box.write("relight.toml", "")
    box("run", "d", "--daemon", "--", shutil.which("su"), "-", "-s", "/bin/sh", "root", "-c", inner)
    assert [unit(box, "d")["pid"]] == named(box, "daemon-main")
    box("down")
    assert not named(box, "daemon-main")


def test_a_daemon_without_the_key_is_tried_once_and_the_fix_is_named(box):
    command = "echo x >>starts.d; setsid bash -c 'exec -a daemon-main sleep 1000' & sleep 0.3"
    box.write("relight.toml", "")
    box("run", "d", "--", command, code=None)
    found = await_state(box, "d", "failed")
    assert found["reason"] == "daemonized" and "--daemon" in found["detail"]
    assert starts(box, "d") == 1 and not named(box, "daemon-main")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('command = "true"\ndaemon = true', "left nothing running"),
        ('command = "sleep 1000"\ndaemon = true', "stays in the foreground"),
        ('command = "setsid sleep 1000 &"\npid_file = "no.pid"', "did not write its PID to no.pid"),
    ],
)
def test_a_daemon_that_is_none_is_named(box, keys, words):
    box.write("relight.toml", f'[service.d]\n{keys}\nready = {{ command = "true", timeout = "1s" }}\n')
    box("up", "--timeout", "0", code=None)
    wait_for(lambda: words in box("events").stdout)


@pytest.mark.parametrize(("stop", "event"), [("kill $(cat d.pid)", "d stopped"), ("exit 3", "with code 3")])
def test_the_stop_command_runs_even_for_a_removed_entry_and_a_signal_follows_its_failure(box, stop, event):
    declare_daemon(box, f'pid_file = "d.pid"\nstop = "echo asked >>stops; {stop}"')
    box("up")
    await_main(box, 1)
    box("rm", "d")
    assert box.read("stops") == "asked\n" and not named(box, "daemon-")
    assert event in box("events").stdout and "in time" not in box("events").stdout


@pytest.mark.parametrize(
    "keys", ['command = "sh pool.sh"', 'command = "cd . && sh pool.sh"\nrestart = "on-failure"']
)
def test_without_stop_group_only_the_main_process_is_signalled(box, keys):
    box.write("pool.sh", POOL)
    box.write("relight.toml", f"[service.pool]\n{keys}\nstop_group = false\n")
    box("up")
    wait_for((box.root / "up").exists)
    tree = psutil.Process(unit(box, "pool")["pid"]).children(recursive=True)
    box("down")
    assert box.read("signalled") == "main\n" and not any(is_running(member.pid) for member in tree)
    assert "in time" not in box("events").stdout


def test_without_stop_group_sigkill_still_reaches_all(box):
    command = "bash -c 'exec -a worker sleep 1000' & exec sleep 1000"
    box.write(
        "relight.toml", f'[service.a]\ncommand = "{command}"\nstop_group = false\nstop_timeout = "0.3s"'
    )
    box("up")
    box("down")
    assert not named(box, "worker") and "did not stop in time" in box("events").stdout
