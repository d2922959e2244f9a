"""More than one sandbox on a mount: a short one for each command, or two that live side by side."""

import json

import pytest

from support import RELIGHT, need_confinement, units, wait_for
from support.fuse import fuse_sandbox
from support.sandbox import Sandbox


@pytest.fixture
def confined(box):
    bwrap = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", box.root, box.root]
    bwrap += ["--unshare-pid", "--unshare-net", "--die-with-parent"]
    need_confinement(*bwrap)
    return lambda *arguments, **options: box.run([*bwrap, RELIGHT, *arguments], **options)


def test_a_confined_command_starts_nothing_and_says_why(box, confined):
    box("init")
    refusal = confined("run", "web", "--", units.idler(box, "web"), code=1).stderr
    assert "confined by bwrap" in refusal and "relight serve" in refusal
    assert not json.loads(confined("boot", "--json").stdout)["restarted"]
    assert units.starts(box, "web") == 0 and len(list(box.root.glob(".relight/lives/*"))) == 1
    assert box.json("boot")["services"] == {"web": "started"}


def test_confined_commands_steer_the_supervisor_outside(box, confined):
    units.declare(box, db="")
    box("up")
    confined("run", "web", "--", units.idler(box, "web"))
    confined("run", "once", "--job", "--", "echo ran >> ran")
    confined("wait", "once")
    booted = json.loads(confined("boot", "--json").stdout)
    assert not booted["restarted"] and booted["services"] == {"db": "kept", "web": "kept"}
    confined("down", "db")
    assert not units.copies(box, "db") and len(units.copies(box, "web")) == units.starts(box, "web") == 1
    assert box.read("ran") == "ran\n" and box.json("status")["life"]["number"] == 1


# Each bindfs mount has locks of its own, so there the heartbeat alone must tell, as between two machines.
@pytest.mark.parametrize("mount", ["shared locks", "bindfs"])
def test_two_live_sandboxes_run_an_exclusive_service_and_a_job_once(box, mount):
    def sandbox(**options):
        return fuse_sandbox(box, mount, **options) if mount == "bindfs" else Sandbox(box, **options)

    job = "[job.train]\ncommand = 'echo start >> job; sleep 600'\nresume = 'echo resume >> job'\n"
    units.declare(box, job, web="", writer="exclusive = true")
    box("init")
    with sandbox() as first, sandbox() as second:
        first("up", "web", "writer", "train")
        second("boot")
        wait_for(lambda: units.starts(box, "web") == 2)
        beats = set()
        wait_for(lambda: beats.add(box.read(".relight/heartbeats/3")) or len(beats) > 3)
        status = second.json("status")
        assert status["services"]["writer"]["state"] == "waiting"
        assert "another sandbox" in status["services"]["writer"]["detail"]
        assert status["jobs"]["train"]["state"] == "running"
        assert [other["life"]["number"] for other in status["others"]] == [2]
        assert [other["life"]["number"] for other in first.json("status")["others"]] == [3]
        second("up", "train")
        assert (units.starts(box, "writer"), box.read("job")) == (1, "start\n")

        first.kill()
        wait_for(lambda: units.starts(box, "writer") == 2 and box.read("job") == "start\nresume\n", 60)
        wait_for(lambda: second.json("status")["jobs"]["train"]["state"] == "done")
        assert units.starts(box, "web") == 2 and box.read("job") == "start\nresume\n"
