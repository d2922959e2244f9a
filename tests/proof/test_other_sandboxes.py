"""The restart story on weak mounts and other kernels."""

import pytest

from support import story, wait_for
from support.fuse import fuse_sandbox
from support.machines import GVisor, Qemu

JOB = "echo ran >> /tmp/ran; cp /tmp/ran ran; sleep 6000"
RUNAWAY = "(setsid sleep 7777 &); exec sleep 6000"


def first_life(life):
    story.work(life)
    life("run", "train", "--job", "--", JOB)
    wait_for(lambda: life.run(["cat", "ran"], code=None).stdout)


def comeback(life):
    assert "train" in story.check_comeback(life)
    wait_for(lambda: life.json("status")["jobs"]["train"]["state"] == "interrupted")


def second_life(life):
    comeback(life)
    life("run", "runaway", "--", RUNAWAY)
    life.run(["sh", "-c", f"kill -9 {life.json('status')['supervisor']['pid']}"])
    assert life.json("boot")["services"] == {"web": "adopted", "runaway": "adopted"}
    assert life.json("doctor")["ok"]
    life("down")
    assert not [line for line in life.command_lines() if "7777" in line or "http.server" in line]
    life.run(["test", "!", "-e", "/tmp/ran"])


@pytest.mark.parametrize(
    "kind", ["bindfs", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("rclone", "rclone-cached"))]
)
def test_on_fuse(box, kind):
    with fuse_sandbox(box, kind, installed=True) as life:
        first_life(life)
        # What a caching mount has not stored yet is lost with it, whatever relight does.
        wait_for(lambda: box.read("ran") and box.read(".relight/jobs/train/1/attempt.json"))
    with fuse_sandbox(box, kind) as life:
        second_life(life)
        assert ("no appends" in life("doctor").stdout) == (kind == "rclone")


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_under_gvisor(box):
    box("init")
    with GVisor(box) as life:
        assert "gVisor" in life.run(["dmesg"]).stdout
        first_life(life)
    with GVisor(box) as life:
        second_life(life)


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_across_a_kernel_reboot(box):
    box("init")
    with Qemu(box) as life:
        first_life(life)
    with Qemu(box) as life:
        comeback(life)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_kernel_whose_clock_is_set(box):
    box("init")
    box("run", "web", "--", "sleep", "6000")
    box.close()
    with Qemu(box) as life:
        life("ensure", code=None)
        wait_for(lambda: life("status", code=None).returncode == 0, 600)
        before = life.json("status")
        for jump in ("+400 days", "-800 days"):
            life.run(["date", "-s", jump])
            life("ensure")
            now = life.json("status")
            assert (now["life"], now["supervisor"]["pid"]) == (before["life"], before["supervisor"]["pid"])
            assert now["services"]["web"]["pid"] == before["services"]["web"]["pid"]
