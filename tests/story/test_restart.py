"""The story, across real restarts: new namespaces, another boot_id, no /tmp, no relight, no network."""

import os
import re

import pytest

from support import wait_for
from support.sandbox import Sandbox
from support.story import check_comeback, work
from support.units import copies, declare, starts


@pytest.mark.parametrize(
    ("first", "second", "evidence"),
    [
        ({}, {}, "boot_id changed"),
        ({"boot_id": "same"}, {"boot_id": "same"}, "PID 1 started anew"),
        ({"boot_id": "unreadable"}, {"boot_id": "unreadable"}, "PID 1 started anew"),
        ({}, {"mount": "/media", "setup": "mount -o remount,bind,noexec /media"}, "boot_id changed"),
    ],
    ids=["reboot", "container restart", "no boot_id", "moved and noexec"],
)
def test_the_story(box, first, second, evidence):
    with Sandbox(box, installed=True, **first) as life:
        work(life)
    with Sandbox(box, **second) as life:
        life.run(["sh", "-c", "command -v relight"], code=127)
        context = check_comeback(life)
        assert evidence in context and life.json("status")["life"]["number"] == 2
        life.run([*life.relight, "note", "Libraries load from any folder and any mount."], cwd="/")


def test_until_the_first_boot_everything_reads_as_orphan(box):
    declare(box, web="")
    with Sandbox(box, installed=True) as life:
        life("up")
    with Sandbox(box) as life:
        wait_for(lambda: life.json("status")["supervisor"]["state"] == "orphan", 20)
        assert life.json("status", code=1)["services"]["web"]["state"] == "orphan"
        assert not life.json("status")["life"]["here"] and starts(box, "web") == 1


def test_a_kept_tmp_and_reused_pids_fool_nobody(box):
    declare(box, web="")
    with Sandbox(box, installed=True, boot_id="same", keep_tmp=True) as life:
        life("up")
        recorded = life.json("status")["services"]["web"]["pid"]
    strangers = f"until [ ${{!:-0}} -gt {recorded} ]; do setsid sleep 4242 >/dev/null 2>&1 & done"
    with Sandbox(box, boot_id="same", keep_tmp=True) as life:
        life.run(["sh", "-c", strangers], cwd="/")
        wait_for(lambda: "sleep" in life.run(["cat", f"/proc/{recorded}/comm"]).stdout)
        wait_for(lambda: not any("setsid" in line for line in life.command_lines()))
        count = life.command_lines().count("sleep 4242")
        assert life.json("boot")["services"] == {"web": "started"}
        life("down")
        assert life.command_lines().count("sleep 4242") == count


def test_a_caller_outside_the_sandbox_starts_no_twin(box):
    declare(box, web="")
    with Sandbox(box, installed=True) as life:
        life("up")
        assert box.json("boot")["services"] == {"web": "kept"}
        box("restart", "web")
        assert len(copies(box, "web")) == 1 and starts(box, "web") == 2
        assert box.json("status")["life"] | {"number": 1, "here": False} == box.json("status")["life"]


def test_every_command_in_the_context_exists_behind_the_launcher(box):
    with Sandbox(box, installed=True) as life:
        work(life)
    with Sandbox(box) as life:
        for folder in ("/mnt", "/"):
            context = life("boot", cwd=folder).stdout
            printed = set(re.findall(r"`(sh \S+/relight \w+)", context))
            assert printed and "`relight " not in context
            for command in printed:
                life.run(["sh", "-c", f"{command} --help"], cwd=folder)


def test_drill(box):
    declare(box, web="")
    box("up")
    stranger = box.start(["sleep", "1000"])
    assert "--yes" in box("drill", code=2).stderr and starts(box, "web") == 1
    report = box("drill", "--yes").stdout
    assert "web: running" in report
    # Only where a restart wipes the system's disk may the stranger be named as a loss.
    if os.stat("/").st_dev != box.root.stat().st_dev and "A drill leaves the disk alone" in report:
        assert "The processes came back in" in report
    else:
        assert "All came back in" in report
    assert (starts(box, "web"), len(copies(box, "web")), box.json("status")["life"]["number"]) == (2, 1, 2)
    assert stranger.poll() is None


def test_drill_finds_a_service_that_needs_the_old_home(box):
    (box.home / "settings").touch()
    box.write("relight.toml", '[service.web]\ncommand = "cat ~/settings && exec sleep 1000"')
    box("up")
    assert "settings: No such file" in box("drill", "--yes", code=1).stdout


def test_drill_resumes_a_job_at_once_in_a_project_that_was_deleted_and_made_again(box):
    box("init")
    box.root.rename(box.root.with_name("deleted"))  # Kept, so that the new folder gets another inode.
    box.root.mkdir()
    box("init")
    box("run", "train", "--job", "--resume", "sleep 1000", "--", "sleep", "1000")
    assert "train: running" in box("drill", "--yes").stdout


def test_drill_does_not_pass_a_job_that_cannot_resume(box):
    box("init")
    box("run", "train", "--job", "--", "sleep", "1000")
    assert "train: interrupted" in box("drill", "--yes", code=1).stdout


def test_down_stops_the_service_that_has_filled_the_disk(box):
    with Sandbox(box, installed=True, setup="mount -t tmpfs -o size=64m tmpfs /mnt") as life:
        life("init")
        life("run", "hog", "--", "while :; do cat /dev/zero >>fill; sleep 0.01; done")
        wait_for(lambda: life.run(["sh", "-c", "echo x > probe"], code=None).returncode)
        life("down", "hog")
        assert life.json("status")["services"]["hog"]["state"] == "stopped"
        assert not any("fill" in line for line in life.command_lines())
