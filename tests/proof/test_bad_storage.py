"""A full, read-only or vanished mount: services keep running, nothing is corrupted, the cause is named."""

import sys

import pytest

from support import units, wait_for
from support.fuse import fuse_sandbox, mounting
from support.sandbox import Sandbox

# The pipe keeps the echo out of the service's own shell, which a failed write must not end.
PRINTER = "echo $$ >> /tmp/starts; while :; do echo tick | cat; sleep 0.1; done"


def starts(life):
    return life.run(["cat", "/tmp/starts"], cwd="/", code=None).stdout.split()


def is_there(life, pid):
    return life.run(["test", "-e", f"/proc/{pid}/cwd"], cwd="/", code=None).returncode == 0


def trouble(life):
    return " ".join(life.json("status")["supervisor"]["trouble"])


def crash(life):
    before = starts(life)
    life.run(["sh", "-c", f"kill -9 {before[-1]}"], cwd="/")
    wait_for(lambda: len(starts(life)) > len(before), what="the restart")


@pytest.mark.parametrize("full", ["/mnt", "/tmp"])
def test_a_full_disk(box, full):
    with Sandbox(box, installed=True, setup="mount -t tmpfs tmpfs /mnt") as life:
        life("init")
        life("note", "Seed the database first")
        life("run", "web", "--", PRINTER)
        stored = ["cat", "relight.toml", ".relight/plan.json", "notebook/FIELD_NOTES.md"]
        before = life.run(stored).stdout
        life.run(["sh", "-c", f"mount -o remount,size=150m {full}; cat /dev/zero > {full}/fill"], code=1)
        if full == "/mnt":
            for command in (["run", "other", "--", "sleep", "600"], ["note", "One more lesson"]):
                assert "the disk is full" in life(*command, code=1).stderr
            assert "the disk is full" in life("doctor", code=1).stdout
        crash(life)
        if full == "/mnt":
            wait_for(lambda: "the disk is full" in trouble(life))
        life.run(["sh", "-c", f"kill -9 {life.json('status')['supervisor']['pid']}"])
        booted = life.json("boot", code=0)
        assert booted["services"] == {"web": "adopted"} and "Seed the database" in booted["context"]
        assert life.run(stored).stdout == before

        life.run(["rm", f"{full}/fill"])
        life("run", "other", "--", "sleep", "600")
        wait_for(lambda: trouble(life) == "")
        assert len(starts(life)) == 2 and is_there(life, starts(life)[-1])


def test_a_program_that_would_die_of_a_failed_print_prints_on_a_full_disk(box):
    program = "import os, time\nwhile not os.path.exists('/tmp/go'): time.sleep(0.05)\n"
    program += "print('x' * 20000); print('still here'); time.sleep(600)"
    with Sandbox(box, installed=True, setup="mount -t tmpfs -o size=100m tmpfs /mnt") as life:
        life("init")
        life("run", "web", "--", "python3", "-c", program)
        life.run(["sh", "-c", "cat /dev/zero > fill; touch /tmp/go"])
        wait_for(lambda: "still here" in life("logs", "web").stdout)
        assert life.json("status")["services"]["web"]["restarts"] == 0
        life.run(["rm", "fill"])
        wait_for(lambda: "still here" in life.run(["cat", ".relight/logs/web.log"]).stdout)


def test_a_job_that_ends_on_a_full_disk_is_not_run_again(box):
    job = "echo $$ >> /tmp/starts; until [ -e /tmp/go ]; do sleep 0.05; done; exit 3"
    with Sandbox(box, installed=True, setup="mount -t tmpfs -o size=100m tmpfs /mnt") as life:
        life("init")
        life("run", "train", "--job", "--resume", job, "--", job)
        life.run(["sh", "-c", "cat /dev/zero > fill; touch /tmp/go"])
        wait_for(lambda: life.json("status")["jobs"]["train"]["exit_code"] == 3)
        life.run(["sh", "-c", f"kill -9 {life.json('status')['supervisor']['pid']}"])
        life("ensure", code=None)
        life.run(["rm", "fill"])
        end = ["cat", ".relight/jobs/train/1/end.json"]
        wait_for(lambda: '"exit_code":3' in life.run(end, code=None).stdout)
        assert life.json("status")["jobs"]["train"]["state"] == "failed" and len(starts(life)) == 1


def test_a_mount_that_comes_back_read_only(box):
    with Sandbox(box, installed=True) as life:
        life("init")
        life("state", "add", "pending", "Wire the refund button")
        life("run", "web", "--", PRINTER)
    before = {path: path.read_bytes() for path in box.root.rglob("*") if path.is_file()}
    with Sandbox(box, setup="mount -o remount,bind,ro /mnt") as life:
        booted = life.json("boot", code=0)
        assert booted["restarted"] and booted["services"] == {"web": "started"}
        assert "read-only" in booted["context"] and "Wire the refund button" in booted["context"]
        assert life.json("boot")["services"] == {"web": "kept"}
        assert "the mount is read-only" in life("down", code=1).stderr
        crash(life)
        wait_for(lambda: "tick" in life("logs", "web", "-n", "2").stdout)
        assert {path: path.read_bytes() for path in before} == before

        life.run(["mount", "-o", "remount,bind,rw", "/mnt"])
        wait_for(lambda: trouble(life) == "")
        assert box.json("status")["life"]["number"] == 2
        life("down")
        assert len(starts(life)) == 2 and not is_there(life, starts(life)[-1])


def test_a_mount_that_dies_is_taken_away_and_comes_back(box):
    with fuse_sandbox(box, "bindfs", installed=True) as life:
        life("init")
        life("run", "web", "--cwd", "/tmp", "--", PRINTER)
        supervisor = life.json("status")["supervisor"]["pid"]
        life.run(["sh", "-c", "kill -9 $(cat /srv/daemon)"], cwd="/")
        wait_for(lambda: "the mount is gone" in life("-C", life.mount, "status", cwd="/", code=None).stderr)
        crash(life)

        life.run(["umount", "-l", life.mount], cwd="/")
        crash(life)
        assert life.run(["ls", "-A"]).stdout == "", "nothing may be written where the mount was"

        life.run(["sh", "-ec", mounting("bindfs")], cwd="/")
        wait_for(lambda: life("status", code=None).returncode == 0 and trouble(life) == "")
        status = life.json("status")
        assert status["supervisor"]["pid"] == supervisor and status["life"]["number"] == 1
        assert [str(status["services"]["web"]["pid"])] == starts(life)[2:]
        assert "the mount is gone" in life("events").stdout


# The books alone, because a running supervisor's heartbeat could fall into the outage and hide the fault.
SAVE_DURING_AN_OUTAGE = """
import subprocess, sys
from relight.state.project import Project
from relight.supervisor.daemon import ledger, mount_guard
from relight.supervisor.life import lives

project = Project(sys.argv[1])
books = ledger.Ledger(mount_guard.Footing(project, lives.enter(project)[0], None), {}, foreground=False)
subprocess.run(["mount", "-t", "tmpfs", "tmpfs", project.root], check=True)
books.flush()
subprocess.run(["umount", project.root], check=True)
books.flush(retry=True)
"""


def test_an_outage_between_two_heartbeats_is_named(box):
    with Sandbox(box, installed=True) as life:
        life("init")
        life.run([sys.executable, "-c", SAVE_DURING_AN_OUTAGE, life.mount], cwd="/")
        assert "the mount is gone" in life("events").stdout


def test_a_damaged_plan_is_read_from_its_spare(box):
    units.declare(box, web="")
    box("up")
    box.close()
    box.write(".relight/plan.json", "")
    assert box.json("boot")["services"] == {"web": "started"}
