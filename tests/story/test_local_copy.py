"""The code runs from a local copy, and damage to that or to the runtime on the mount is never run."""

import json
import re

from support import REPO
from support.sandbox import Sandbox

CODE = "/tmp/relight-0/code"
ZERO = 'for f in {}; do head -c "$(stat -c %s "$f")" /dev/zero >/tmp/zero; cat /tmp/zero >"$f"; done'
PARTS = ["runtime/relight-*.py", "runtime/*-0.*.zip", "runtime/click-*.zip", "relight", "python/relight.py"]


def shell(life, line):
    return life.run(["sh", "-ec", line]).stdout


def test_a_local_copy_that_was_damaged_or_thinned_out_is_made_again(box):
    box("init")
    with Sandbox(box) as life:
        version = life("--version").stdout
        for damage in (
            ZERO.format(f"{CODE}/*.py"),
            ZERO.format(f"{CODE}/*.zip"),
            ZERO.format("/tmp/relight-0/unpacked/click-*/click/__pycache__/core.*"),
            ZERO.format("/tmp/relight-0/unpacked/click-*/.contents"),
            f"rm {CODE}/*.zip /tmp/relight-0/unpacked/click-*/click/core.py",
            f"for f in {CODE}/*.py; do echo 'print(42)' >$f; done",
        ):
            shell(life, damage)
            assert life("--version").stdout == version, damage


def test_someone_elses_copy_is_not_run(box):
    box("init")
    with Sandbox(box, setup="mount -t tmpfs tmpfs /dev/shm") as life:
        life("--version")
        shell(life, "chmod 777 /tmp/relight-0; mount -t tmpfs tmpfs /var/tmp")
        where = "import sys; sys.path.insert(0, '.relight/python'); import relight; print(relight.__file__)"
        assert life.run(["python3", "-c", where]).stdout.startswith("/var/tmp/relight-0/code/")


def test_damage_on_the_mount_is_named_and_up_repairs_it(box):
    box("init")
    for part in PARTS:
        damaged = sorted((box.root / ".relight").glob(part))
        for path in damaged:
            path.write_bytes(bytes(path.stat().st_size))
        if part.startswith("runtime/"):
            with Sandbox(box) as life:
                assert f"{damaged[0].name} is missing or damaged" in life("--version", code=1).stderr
        box("up")
        assert all(path.read_bytes().strip(b"\0") for path in damaged if path.exists()), part
    with Sandbox(box) as life:
        life("--version")


def test_a_hook_names_the_damage_to_the_user_and_the_agent(box):
    box("init")
    [start] = box.root.glob(".relight/runtime/*.py")
    start.write_bytes(b"\0" * 100)
    with Sandbox(box) as life:
        reply = json.loads(life("hook", "claude", stdin='{"hook_event_name": "SessionStart"}', code=1).stdout)
    assert start.name in reply["systemMessage"] == reply["hookSpecificOutput"]["additionalContext"]


def test_without_an_install_up_repairs_from_the_local_copy_or_says_what_it_cannot(box):
    box("init")
    with Sandbox(box) as life:
        life("up")
        shell(life, ZERO.format(".relight/runtime/relight-* .relight/runtime/watchfiles-*"))
        warned = life("up").stderr
        assert re.findall(r"runtime/(\w+)-\S+ is missing or damaged", warned) == ["watchfiles"]
    with Sandbox(box) as life:
        assert life("--version").stderr == ""


def test_the_source_stands_in_for_a_damaged_compiled_archive(box):
    box("init")
    next(box.root.glob(".relight/runtime/relight-*.zip")).write_bytes(b"")
    with Sandbox(box) as life:
        life("--version")


def test_a_python_program_imports_the_api_from_the_mount_as_documented(box):
    [line] = re.findall(r"^import sys; .*$", (REPO / "docs/api.md").read_text(), re.MULTILINE)
    box("init")
    box("run", "nap", "--", "sleep", "1000")
    box.close()
    program = f"""{line.replace("/mnt/shop", "/mnt")}
import shutil; shutil.rmtree('/tmp/relight-0')  # as a cleaner might
print(api.boot()["services"], api.run("doze", "sleep 1000").ok)"""
    with Sandbox(box) as life:
        assert life.run(["python3", "-c", program], cwd="/").stdout == "{'nap': 'started'} True\n"
        assert {unit["state"] for unit in life.json("status")["services"].values()} == {"running"}
