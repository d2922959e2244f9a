import json
import os

import pytest

from support import RELIGHT, need_confinement, unavailable, units, wait_for
from support.sandbox import Sandbox


def said(report, level):
    return "\n".join(
        f"{each['text']} | {each['fix']}" for each in report["findings"] if each["level"] == level
    )


def test_a_sound_project_on_a_mount_of_its_own_has_no_complaint(box):
    with Sandbox(box, installed=True) as life:
        if life.run(["stat", "-f", "-c", "%T", "."]).stdout == "tmpfs\n":
            unavailable("needs a folder for temporary files that is on a disk (TMPDIR)")
        life("init")
        life("run", "web", "--", "sleep", "600")
        report = life.json("doctor", code=0)
    assert report["ok"] and said(report, "warn") == ""
    assert "atomic writes, appends, locks" in said(report, "ok")
    assert {each["area"] for each in report["findings"]} >= {"mount", "sandbox", "memory", "clients"}


def test_it_works_before_init_and_leaves_nothing_behind(box):
    assert "fix: `relight init`" in box("doctor").stdout
    assert os.listdir(box.root) == [] and not box.processes()


@pytest.mark.parametrize(
    ("setup", "folder", "words"),
    [
        ("mount -t tmpfs tmpfs /mnt", "/mnt", "which is memory: it will not survive"),
        ("mount -t tmpfs -o size=1m tmpfs /mnt", "/mnt", "only 1.0 MB free"),
        ("", "/tmp/home", "not survive"),
    ],
)
def test_storage_that_will_not_last_is_named_with_the_fix(box, setup, folder, words):
    with Sandbox(box, installed=True, setup=setup) as life:
        warnings = said(life.json("doctor", code=0, cwd=folder), "warn")
    assert words in warnings and "move the project" in warnings


def test_a_read_only_mount_fails(box):
    box("init")
    with Sandbox(box, setup="mount -o remount,bind,ro /mnt") as life:
        assert "the mount is read-only" in said(life.json("doctor", code=1), "fail")


def test_a_mount_without_exec_is_fine(box):
    box("init")
    with Sandbox(box, setup="mount -o remount,bind,noexec /mnt") as life:
        assert "no programs: start scripts as `sh FILE`" in said(life.json("doctor", code=0), "ok")


@pytest.mark.parametrize(
    "sandbox",
    [
        ["bwrap", "--dev-bind", "/", "/", "--proc", "/proc", "--unshare-pid", "--die-with-parent"],
        ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"],
    ],
    ids=lambda words: words[0],
)
def test_a_sandbox_for_each_command_is_named_with_the_fix(box, sandbox):
    need_confinement(*sandbox)
    warnings = said(json.loads(box.run([*sandbox, RELIGHT, "doctor", "--json"]).stdout), "warn")
    assert "command ends" in warnings and "`relight serve` outside" in warnings


def test_an_unknown_sandbox_gives_itself_away_by_its_short_lives(box):
    units.declare(box, web="")
    for _ in range(4):
        with Sandbox(box, installed=True, boot_id="same") as life:
            life("up", "--timeout", "0")
            wait_for(lambda: life("status", code=None).returncode == 0)
    assert "may kill every process after each command" in said(box.json("doctor"), "warn")


def test_broken_files_fail_and_the_other_checks_go_on(box):
    box("init")
    box.write("relight.toml", "[service.web]\ncomand = 'x'\n")
    archive = next(box.root.glob(".relight/runtime/relight-*.zip"))
    os.truncate(archive, 1000)
    report = box.json("doctor", code=1)
    assert "relight.toml:2" in said(report, "fail") and "did you mean 'command'" in said(report, "fail")
    assert f"{archive.name} is missing or damaged" in said(report, "fail")
    assert "atomic writes" in said(report, "ok")


def test_it_names_what_is_down_and_what_will_not_come_back(box):
    units.declare(box, web="")
    box("up", env={"API_TOKEN": "value4711"})
    report = box.json("doctor", code=0)
    assert "web will not have API_TOKEN" in said(report, "warn") and "4711" not in json.dumps(report)
    units.kill_supervisor(box)
    (box.root / "idler").unlink()
    box.write("relight.toml", box.read("relight.toml") + "[step.new]\ncommand = 'true'\n")
    report = box.json("doctor", code=1)
    assert "not at work (orphan) | `relight ensure`" in said(report, "fail")
    assert "web could not start again" in said(report, "fail")
    assert "differs from relight.toml in new" in said(report, "warn")
    assert not units.supervisors(box)


def test_it_shares_the_verdict_of_status(box):
    units.declare(box, db="", web='after = ["db"]')
    box("up")
    box("down", "db")
    units.kill(units.unit(box, "web")["pid"])
    units.await_state(box, "web", "waiting")
    assert "web waits for db, which is down" in said(box.json("doctor", code=1), "fail")
