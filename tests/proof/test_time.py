"""A clock that jumps, and a sandbox or a supervisor that is paused."""

import json
import os
import time
from pathlib import Path

import psutil
import pytest

from relight.supervisor.life.records import BEAT_EVERY, STALE_AFTER
from support import is_running, need_programs, units, wait_for

HEALTH = "health = { command = 'true', every = '100ms', timeout = '5s', failures = 1 }"


def pids(box):
    status = box.json("status", code=0)
    return status["supervisor"]["pid"], status["services"]["web"]["pid"], status["life"]["number"]


def preload(box, source, **variables):
    need_programs("cc")
    shim = box.home / "shim.so"
    box.run(["cc", "-shared", "-fPIC", "-o", shim, Path(__file__).with_name(source)])
    box.env |= {"LD_PRELOAD": str(shim), **variables}


def beat(box):
    try:
        return json.loads(box.read(".relight/heartbeats/1"))["body"]["time"]
    except ValueError:
        return time.time()  # It was being written.


@pytest.mark.parametrize("days", [400, -400])
def test_a_jump_of_the_clock_changes_nothing(box, days):
    units.declare(box, web=HEALTH)
    offset = box.home / "offset"
    preload(box, "shifted_clock.c", CLOCK_OFFSET_LINK=str(offset))
    box("up")
    before = pids(box)
    offset.symlink_to(str(days * 86400))
    assert pids(box) == before
    wait_for(lambda: abs(beat(box) - time.time() - days * 86400) < 60, what="a heartbeat by the new clock")
    booted = box.json("boot")
    assert not booted["restarted"] and booted["services"] == {"web": "kept"} and pids(box) == before
    units.kill(before[1])
    wait_for(lambda: units.starts(box, "web") == 2)


def test_a_pause_is_not_a_restart(box):
    units.declare(box, web="health = { command = 'sleep 0.3', every = '10ms', timeout = '5s', failures = 1 }")
    box("up")
    before, paused = pids(box), []
    while running := [process for process in box.processes() if process not in paused]:
        for process in running:
            box.run(["sh", "-c", f"kill -STOP {process.pid}"], code=None)
        paused += running
    wait_for(lambda: time.time() - beat(box) > STALE_AFTER + BEAT_EVERY, what="the heartbeat to grow old")
    assert box.json("status", code=1)["supervisor"]["state"] == "stale"
    box.run(["sh", "-c", "kill -CONT " + " ".join(str(process.pid) for process in paused)], code=None)
    booted = box.json("boot")
    assert not booted["restarted"] and booted["services"] == {"web": "kept"}
    wait_for(lambda: box("status", code=None).returncode == 0)
    assert pids(box) == before and units.starts(box, "web") == 1


def start_with_a_trap(box, check):
    """The supervisor, and a file which, once made, stops it as it next starts a process."""
    units.declare(box, web=HEALTH.replace("true", check))
    preload(box, "frozen_start.c", FREEZE_FOLDER=str(box.home))
    box("up")
    supervisor = psutil.Process(pids(box)[0])
    return supervisor, box.home / str(supervisor.pid)


def hold(supervisor, trap, seconds):
    wait_for(lambda: not trap.exists() and supervisor.status() == psutil.STATUS_STOPPED)
    began = time.monotonic()
    wait_for(lambda: time.monotonic() - began > seconds, what="the pause to last")


def test_a_pause_that_finds_the_supervisor_at_work_fails_no_health_check(box):
    supervisor, trap = start_with_a_trap(box, "echo >> checks")
    before = pids(box)
    for _ in range(2):
        trap.touch()
        hold(supervisor, trap, seconds=5.5)
        checks = len(box.read("checks"))
        supervisor.resume()
        wait_for(lambda checks=checks: len(box.read("checks")) > checks + 3)
        assert pids(box) == before


def test_a_supervisor_that_stalls_in_every_check_still_finds_a_hung_service(box):
    supervisor, trap = start_with_a_trap(box, "test ! -e hung || sleep 1000")
    trap.touch()

    def has_failed():
        if not trap.exists():  # It also starts other processes than checks, and stalls in those too.
            hold(supervisor, trap, seconds=1.5)
            box.write("hung", "")
            trap.touch()
            supervisor.resume()
        return "failed 1 health checks" in box("events").stdout

    wait_for(has_failed, timeout=60)


@pytest.mark.parametrize("loses_its_lock", [False, True])
def test_a_supervisor_that_froze_as_it_started_is_replaced(box, loses_its_lock):
    units.declare(box, web="")
    box("up")
    box.close()
    freezer = box.write("freezer", "#!/bin/sh\necho $$ > frozen\nkill -STOP $$\n")
    freezer.chmod(0o755)
    launcher = box.read(".relight/relight")
    box.write(".relight/relight", f'[ "$1" != supervise ] || [ -e frozen ] || exec {freezer}\n{launcher}')
    first = box.start(["sh", ".relight/relight", "ensure"])
    frozen = int(wait_for(lambda: box.read("frozen")))
    first.kill()
    first.wait()
    if loses_its_lock:
        os.remove(box.project.local("launch.lock"))
    box.run(["sh", ".relight/relight", "ensure"])
    wait_for(lambda: units.starts(box, "web") == 2)
    if loses_its_lock:  # Then its successor ends it, once the services have started.
        wait_for(lambda: not is_running(frozen))
    assert not is_running(frozen)
