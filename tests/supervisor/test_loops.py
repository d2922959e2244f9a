"""Nothing stalls the supervisor's loop, and a service's own loop is calmed and named."""

import socket

import pytest

from relight.supervisor import rules
from relight.supervisor.daemon.log_search import LogSearch
from relight.supervisor.life import logs
from relight.supervisor.rules import endings, loops
from support import RELIGHT, wait_for
from support.units import await_state, copies, declare, kill, starts, unit

ENTRY = {"spec": {"kind": "service"}, "digest": "", "request": ""}


def turns(lifetimes, code, reason="exited"):
    """The run that follows these ends, and the pause after each."""
    run, pauses = rules.new_run(ENTRY, None), []
    for lived in lifetimes:
        run |= {"began": 0.0, "exit_code": code, "reason": reason, "detail": "the cause"}
        run = endings.of_crashed(ENTRY, run, lived, endings.Leftovers())
        pauses.append(round(run["deadline"] - lived, 1))
        run = rules.new_run(ENTRY, run)
    return run | {"phase": "running"}, pauses


@pytest.mark.parametrize(
    ("lived", "code", "reason", "is_outage"),
    [
        (4, 1, "exited", True),
        (11, 1, "exited", True),
        (25, None, "unhealthy", True),
        (11, 137, "killed", False),
        (11, 0, "exited", False),
    ],
)
def test_a_slow_loop_is_calmed_and_named_until_a_run_outlives_it(lived, code, reason, is_outage):
    run, pauses = turns([lived] * 27, code, reason)
    assert pauses[0] == 0 and pauses[-1] == loops.MAX_BACKOFF
    loop = loops.present(run, lived - 1)
    assert (loop["count"], loop["reason"], loops.is_outage(loop)) == (27, reason, is_outage)
    assert "the cause" in loops.in_words(loop)
    assert loops.present(run, 3 * lived) is None


def test_rare_crashes_and_a_few_kills_cost_no_pause():
    assert set(turns([600] * 20, 1)[1]) == set(turns([2] * 9, 137, "killed")[1]) == {0}
    assert loops.present(turns([7200] * 20, 1)[0], 0) is None


@pytest.mark.parametrize(("lifetimes", "is_loop"), [([20] * 15, True), ([20, 7, 45, 12, 30] * 3, False)])
def test_changed_files_are_a_loop_only_if_they_come_like_clockwork(lifetimes, is_loop):
    run = rules.new_run(ENTRY, None)
    for lived in lifetimes:
        changed = loops.after_change(run | {"pid": 1, "began": 0.0}, ("watch", "a changed"), lived)
        run = rules.new_run(ENTRY, changed)
    assert (changed["restart_at"] > lived) == bool(loops.present(changed, lived)) == is_loop


def test_status_and_the_context_name_a_service_that_keeps_crashing(box):
    box.write("relight.toml", '[service.a]\ncommand = "sleep 1.3; exit 7"')
    box("up", code=None)
    found = await_state(box, "a", "unhealthy")
    assert found["reason"] == "restarting" and found["loop"]["cause"] == "exited with code 7"
    (finding,) = box.json("status", code=1)["findings"]
    assert (finding["severity"], finding["kind"], finding["name"]) == ("error", "restarting", "a")
    assert "keeps crashing" in box("status", code=1).stdout and "keeps crashing" in box("boot").stdout


def test_a_loop_is_explained_by_the_start_that_died(box):
    box.write(".relight/logs/a.log", f"{logs.MARK}\nBegun\nOut of luck\n{logs.MARK}\nBegun\n")
    assert logs.last_output(box.project, "a", 5) == ["Begun"]
    assert logs.last_output(box.project, "a", 5, before_latest=True) == ["Begun", "Out of luck"]


def test_a_service_that_writes_what_it_watches_is_named(box):
    box.write(
        "relight.toml", '[service.a]\ncommand = "sleep 0.3; date +%N >src/x; sleep 99"\nwatch = ["src"]'
    )
    box.write("src/x", "")
    box("up", "--timeout", "0")
    assert wait_for(lambda: unit(box, "a")["loop"])["cause"] == "src/x changed"


@pytest.mark.parametrize(
    ("pattern", "noise"),
    [
        (".*Listening on", "#" * 430_000),
        ("^Listening on", "50%\r" * 100_000),
        ("(a+)+$|Listening on", "a" * 60 + "!\n"),
        ("one\ntwo Listening", "x\n" * 9 + "one\ntwo "),
    ],
    ids=["long line", "progress bar", "exponential", "two lines"],
)
def test_a_log_search_finds_its_line_after_any_noise(tmp_path, pattern, noise):
    log = tmp_path / "log"
    log.write_text(noise + "Liste")
    search = LogSearch(pattern, str(log), 0)
    assert not search.search()
    with log.open("a") as file:
        file.write("ning on 8000\n")
    assert any(search.search() for _ in range(100))


def test_an_endless_pattern_holds_up_no_other_service(box):
    slow = '[service.slow]\ncommand = "while :; do printf %060dx 0; echo; sleep 0.1; done"\n'
    declare(box, slow + 'ready = { log = "(0+)+$" }', web="")
    box("up", "--timeout", "0")
    wait_for(lambda: box.read(".relight/logs/slow.log").count("0x") > 3 and copies(box, "web"))
    kill(copies(box, "web")[0])
    wait_for(lambda: starts(box, "web") == 2)


def test_systemd_is_asked_to_wait_for_a_slow_stop(box):
    box.write("relight.toml", '[service.a]\ncommand = "trap \'\' TERM; sleep 999"\nstop_timeout = "5m"')
    box("up")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{box.tag}")
        systemd.settimeout(30)
        served = box.start([RELIGHT, "serve", "--take-over"], env={"NOTIFY_SOCKET": f"@{box.tag}"})
        assert systemd.recv(100) == b"READY=1"
        served.terminate()
        assert any(systemd.recv(100).startswith(b"EXTEND_TIMEOUT_USEC=") for _ in range(5))
