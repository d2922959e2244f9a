"""Starting, restarting and stopping."""

import os
import signal
import socket
import subprocess

import psutil
import pytest

from support import RELIGHT, free_port, is_running, need_root, wait_for
from support.units import await_state, copies, declare, idler, kill, named, starts, supervisors, unit


def test_up_works_on_a_bare_file_and_a_second_up_changes_nothing(box):
    declare(box, web="")
    box("up")
    [pid] = copies(box, "web")
    assert "already running" in box("up").stdout
    assert copies(box, "web") == [pid] == [unit(box, "web")["pid"]]
    assert box("ensure").stdout == ""


def test_a_fresh_clone_runs_nothing_until_up(box):
    declare(box, web="")
    result = box.json("boot")
    assert result["services"] == {} and "differ on web" in result["context"]
    wait_for(lambda: not box.processes())  # On a disk that a restart wipes, relight takes a look at that.
    assert starts(box, "web") == 0


def test_the_supervisor_outlives_the_callers_group_and_holds_none_of_its_descriptors(box):
    declare(box, web="")
    reader, writer = os.pipe()
    caller = box.start(
        ["sh", "-c", f"{RELIGHT} up >/dev/null && kill -9 0"], start_new_session=True, pass_fds=[writer]
    )
    os.close(writer)
    assert caller.wait() == -signal.SIGKILL
    assert os.read(reader, 1) == b""
    os.close(reader)
    [pid] = supervisors(box)
    assert os.getsid(pid) not in (pid, caller.pid) and len(copies(box, "web")) == 1


def test_twenty_concurrent_boots_give_one_of_everything(box):
    declare(box, web="", db="")
    box("up")
    box.close()
    calls = [box.start([RELIGHT, "boot", "--json"], stdout=subprocess.PIPE) for _ in range(20)]
    outputs = [call.communicate()[0] for call in calls]
    assert [call.returncode for call in calls] == [0] * 20
    assert sum(b'"restarted": true' in output for output in outputs) == 1
    wait_for(lambda: copies(box, "web") and copies(box, "db"))
    assert (len(supervisors(box)), starts(box, "web"), starts(box, "db")) == (1, 2, 2)


def test_a_crashed_service_is_restarted(box):
    declare(box, web="")
    box("up")
    kill(copies(box, "web")[0])
    wait_for(lambda: copies(box, "web"))
    assert wait_for(lambda: unit(box, "web")["restarts"]) == 1
    assert "web was killed by SIGKILL; started again" in box("events").stdout


def test_a_failed_start_is_reported_with_its_log_and_backs_off(box):
    box.write("relight.toml", '[service.bad]\ncommand = "echo no such table; exit 3"')
    assert "| no such table" in box("up", code=1).stderr
    wait_for(lambda: "next start in 0.4 s" in box("events").stdout)
    box.close()
    booted = box.json("boot", code=0)
    assert booted["services"] == {"bad": "failed"} and "no such table" in booted["context"]
    box("status", code=1)


@pytest.mark.parametrize(
    ("policy", "code", "state"),
    [("never", 1, "failed"), ("never", 0, "stopped"), ("on-failure", 0, "stopped")],
)
def test_restart_policies_that_let_a_service_end(box, policy, code, state):
    box.write("relight.toml", f'[service.a]\ncommand = "echo >> ran; exit {code}"\nrestart = "{policy}"')
    box("up", code=code)
    assert await_state(box, "a", state)["exit_code"] == code
    box("ensure", code=code)
    assert box.read("ran") == "\n"


def test_down_stays_down_in_the_next_life(box):
    declare(box, web="", db="")
    box("up")
    box("down", "web")
    assert not copies(box, "web")
    box.close()
    assert box.json("boot")["services"] == {"web": "stopped", "db": "started"}
    box("down")
    wait_for(lambda: not box.processes())
    box.close()
    assert box.json("boot")["services"] == {"web": "stopped", "db": "stopped"}
    assert box.json("status", code=0)["supervisor"]["state"] == "stopped"


def test_up_restarts_only_what_changed_and_stops_what_was_removed(box):
    box.write(".env", "A=1")
    declare(box, same="", edited="", dotenv='env_file = ".env"', gone="")
    box("up")
    box.write(".env", "A=2")
    declare(box, same="", edited='env = { B = "1" }', dotenv='env_file = ".env"')
    box("up")
    assert [starts(box, name) for name in ("same", "edited", "dotenv")] == [1, 2, 2]
    assert not copies(box, "gone") and not unit(box, "gone")


def test_run_applies_its_own_entry_alone_and_rm_takes_it_out(box):
    declare(box, "# mine\n", other="")
    before = box.read("relight.toml")
    box("run", "web", "--", *idler(box, "web").split())
    box("run", "web", "--", *idler(box, "web").split())
    assert (starts(box, "web"), starts(box, "other")) == (1, 0)
    box("restart", "web")
    assert starts(box, "web") == 2
    box("rm", "web")
    assert not copies(box, "web") and box.read("relight.toml").strip() == before.strip()


def test_start_follows_after_and_stop_reverses_it(box):
    box.write(
        "talk.sh",
        'trap "sleep $2; echo stop $1 >> order; exit" INT\nsleep $2; echo start $1 >> order; echo up\n'
        "while :; do sleep 1000 & wait; done",
    )
    common = 'ready = { log = "^up$" }\nstop_signal = "INT"'
    box.write(
        "relight.toml",
        f'[service.web]\ncommand = "sh talk.sh web 0.2"\nafter = ["db", "migrate"]\n{common}\n'
        '[job.migrate]\ncommand = "echo migrate >> order"\nafter = "db"\n'
        f'[service.db]\ncommand = "sh talk.sh db 0"\nafter = ["tools"]\n{common}\n'
        '[step.tools]\ncommand = "sleep 0.2; echo tools >> order"\n',
    )
    box("up")
    box("down")
    assert box.read("order").splitlines() == [
        "tools",
        "start db",
        "migrate",
        "start web",
        "stop web",
        "stop db",
    ]


def test_independent_services_start_side_by_side(box):
    declare(box, a='ready = { command = "test -e starts.b" }', b='ready = { command = "test -e starts.a" }')
    box("up")


def test_ready_by_port_and_http(box):
    ports = free_port(), free_port()
    slow = "sleep 0.3; exec python3 -m http.server -b 127.0.0.1"
    box.write(
        "relight.toml",
        f'[service.a]\ncommand = "{slow} {ports[0]}"\nready = {{ port = {ports[0]} }}\n'
        f'[service.b]\ncommand = "{slow} {ports[1]}"\nready = {{ http = "http://127.0.0.1:{ports[1]}/" }}',
    )
    box("up")
    for port in ports:
        socket.create_connection(("127.0.0.1", port)).close()


def test_boot_reports_what_is_still_starting(box):
    box.write("gate", "")
    declare(box, '[project]\nboot_wait = "0.5s"', slow='ready = { command = "test -e gate", timeout = "1h" }')
    box("up")
    box.close()
    (box.root / "gate").unlink()
    assert "Still starting: slow" in box("boot").stdout


def test_a_service_that_never_gets_ready_is_reported_and_holds_back_its_followers(box):
    declare(box, db='ready = { command = "test -e gate", timeout = "0.3s" }', web='after = ["db"]')
    assert "not ready after 0.3 s" in box("up", code=1).stderr
    assert (unit(box, "db")["state"], unit(box, "web")["state"]) == ("unhealthy", "waiting")
    box.write("gate", "")
    await_state(box, "web", "running")


def test_a_hung_service_is_restarted_by_its_health_check(box):
    port = free_port()
    health = f'{{ http = "http://127.0.0.1:{port}/", every = "0.2s", timeout = "2s", failures = 2 }}'
    box.write(
        "relight.toml",
        f'[service.web]\ncommand = "python3 -m http.server -b 127.0.0.1 {port}"\n'
        f"ready = {{ port = {port} }}\nhealth = {health}",
    )
    box("up")
    hung = unit(box, "web")["pid"]
    os.kill(hung, signal.SIGSTOP)
    wait_for(lambda: unit(box, "web")["pid"] not in (None, hung))
    assert not is_running(hung) and "failed 2 health checks" in box("events").stdout


def test_before_runs_ahead_of_each_start(box):
    declare(box, web='before = "echo before >> starts.web"')
    box("up")
    kill(copies(box, "web")[0])
    wait_for(lambda: starts(box, "web") == 4)
    assert box.read("starts.web").split()[::2] == ["before", "before"]


def test_a_service_that_ignores_the_stop_signal_is_killed_after_its_grace(box):
    box.write("relight.toml", '[service.a]\ncommand = "trap \'\' TERM; sleep 1000"\nstop_timeout = "0.2s"')
    box("up")
    box("down", "a")
    assert not named(box, "sleep") and "did not stop in time" in box("events").stdout


RUNAWAYS = """
setsid bash -c 'exec -a runaway-session sleep 1000' &
(setsid bash -c 'exec -a runaway-double sleep 1000' &)
(env -i TEST_BOX=$TEST_BOX setsid bash -c 'exec -a runaway-bare sleep 1000' &)
exec sleep 1000
"""


@pytest.mark.parametrize("end", ["down", "crash", "crash with no supervisor"])
def test_the_whole_tree_ends(box, end):
    box.write("tree.sh", RUNAWAYS)
    box.write("relight.toml", '[service.tree]\ncommand = "sh tree.sh"')
    box("up")
    wait_for(lambda: len(named(box, "runaway")) == 3)
    first, leader = named(box, "runaway"), unit(box, "tree")["pid"]
    if end == "down":
        box("down", "tree")
    else:
        if end != "crash":
            kill(supervisors(box)[0])
        kill(leader)
        box("ensure", code=None)
        wait_for(lambda: unit(box, "tree")["pid"] not in (None, leader))
    assert not any(map(is_running, first))


def test_a_daemonising_service_is_told_to_stay_in_the_foreground(box):
    box.write("relight.toml", '[service.a]\ncommand = "sleep 1000 &"')
    assert "run it in the foreground" in box("up", code=1).stderr


@pytest.mark.parametrize("declares_port", [True, False])
def test_a_stranger_on_the_port_is_named_and_left_alone(box, declares_port):
    box("init")
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        port = stranger.getsockname()[1]
        flags = ["--ready-port", port] if declares_port else []
        result = box("run", "web", *flags, "--", "python3", "-m", "http.server", port, code=1)
        assert f"port {port} is held by PID {os.getpid()}" in result.stderr
    await_state(box, "web", "running")


def test_watch_restarts_on_matching_files_only(box):
    box.write("site/deep/a.py", "1")
    declare(box, web='watch = ["site/**/*.py"]', other='watch = ["site/*.txt"]')
    box("up")
    wait_for(lambda: box.write("site/deep/a.py", str(os.urandom(4))) and starts(box, "web") > 1)
    assert starts(box, "other") == 1 and "site/deep/a.py changed" in box("events").stdout


def test_live_reload_applies_an_edit_and_refuses_a_broken_one(box):
    declare(box, "[project]\nreload = true", web="", resting="")
    box("up")
    box("down", "resting")
    declare(box, "[project]\nreload = true", web="", resting="", added="")
    wait_for(lambda: copies(box, "added"))
    box.write("relight.toml", "")
    box("up", "--reload")
    box.write("relight.toml", "[service.web")
    wait_for(lambda: "the reload was refused" in box("events").stdout)
    assert [len(copies(box, name)) for name in ("web", "added", "resting")] == [1, 1, 0]


def test_user(box):
    need_root()
    box.write("relight.toml", '[service.a]\ncommand = ["sleep", "1000"]\nuser = "nobody"\ncwd = "/"')
    box("up")
    assert psutil.Process(unit(box, "a")["pid"]).username() == "nobody"


def test_a_service_whose_need_was_stopped_is_reported_with_the_way_out(box):
    declare(box, db="", app='after = ["db"]')
    box("up")
    assert "app comes after db" in box("down", "db").stderr
    box.close()
    booted = box.json("boot")
    assert booted["services"] == {"db": "stopped", "app": "failed"}
    assert "/.relight/relight up app` starts both" in booted["context"]
    box("up", "app")


def test_run_names_the_keys_that_it_drops(box):
    declare(box, web='restart = "never"')
    assert "no longer has restart" in box("run", "web", "--", "sleep", "1000").stderr


def test_a_script_with_a_bad_first_line_is_explained(box):
    box("init")
    box.write("serve", "#!/bin/sh\r\nsleep 9\r\n").chmod(0o755)
    assert "CRLF" in box("run", "a", "--", "./serve", code=1).stderr
