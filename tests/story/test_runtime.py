"""relight's own code on the mount: from every kind of install, through upgrades, under any Python."""

import glob
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import BARE_PATH, REPO, unavailable, wait_for
from support.sandbox import Sandbox
from support.story import check_comeback, work
from support.units import copies, declare, kill, starts, supervisors

HEAVY = {"click", "psutil", "filelock", "watchfiles", "tomlkit", "markdown_it"}
SLOW = {"typing", "dataclasses", "pathlib", "subprocess", "tomllib", "hashlib", "datetime", "shutil"}


def call(*command, cwd=None):
    result = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_of_the_source(folder):
    folder.mkdir()
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPO / name, folder)
    for name in ("relight", "boot", "state", "supervisor", "systemd"):
        shutil.copytree(
            REPO / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    return folder


@pytest.mark.timeout(600)
@pytest.mark.parametrize("kind", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_the_story_from_an_install_outside_the_checkout(box, kind):
    source = copy_of_the_source(box.home / "source")
    if kind == "wheel":
        call(sys.executable, "-m", "build", cwd=source)
        [requirement] = source.glob("dist/*.whl")
    else:
        for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "all"]):
            box.git("-C", source, *arguments)
        requirement = f"git+file://{source}"
    venv = box.root / "venv"
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    call(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "-q", requirement)
    [packages] = venv.glob("lib/*/site-packages")
    assert (packages / "relight/py.typed").exists() and (
        packages / "relight/systemd/relight.service"
    ).exists()
    assert not any((packages / name).exists() for name in ("supervisor", "boot", "state"))
    with Sandbox(box) as life:
        life.relight = ["/mnt/venv/bin/python", "-m", "relight"]
        work(life)
    shutil.rmtree(venv)
    with Sandbox(box) as life:
        check_comeback(life)
        life("run", "nap", "--", "sleep", "1000")


def test_an_upgrade_replaces_the_runtime_and_the_supervisor_but_no_service(box):
    declare(box, web="")
    box("up")
    newer = copy_of_the_source(box.home / "source")
    (newer / "relight/__init__.py").write_text(
        (REPO / "relight/__init__.py").read_text() + '__version__ = "99"\n'
    )
    # Gets the lock the moment that it is let go, as a caller in another namespace might.
    onlooker = box.start(["flock", "--shared", ".relight/lives/1/alive.lock", "true"])
    box.run([sys.executable, "-m", "relight", "up"], env={"PYTHONPATH": str(newer)})
    assert box.run(["sh", ".relight/relight", "--version"]).stdout == "relight 99\n"
    wait_for(lambda: "web adopted" in box("events").stdout)
    assert len(supervisors(box)) == starts(box, "web") == 1 and onlooker.poll() is None
    kill(copies(box, "web")[0])
    wait_for(lambda: starts(box, "web") == 2)


def other_python():
    folders = [*os.environ["PATH"].split(":"), *glob.glob(os.path.expanduser("~/.pyenv/versions/*/bin"))]
    candidates = [os.environ.get("RELIGHT_TEST_OTHER_PYTHON", "")]
    candidates += [f"{folder}/python3.{minor}" for minor in range(15, 10, -1) for folder in folders]
    for path in filter(os.path.isfile, candidates):
        asked = subprocess.run([path, "-c", "import sys; print(sys.version_info[1])"], capture_output=True)
        if asked.returncode == 0 and int(asked.stdout) != sys.version_info[1]:
            return path
    return unavailable("needs a second Python minor version (RELIGHT_TEST_OTHER_PYTHON)")


def test_another_python_minor_version(box):
    python = other_python()
    declare(box, web='watch = ["*.conf"]')
    box("up")
    box.close()
    launcher, bare = ["sh", ".relight/relight"], {"PATH": BARE_PATH, "RELIGHT_PYTHON": python}
    assert "Resumed: web" in box.run([*launcher, "boot"], env=bare).stdout
    assert Path(f"/proc/{supervisors(box)[0]}/exe").samefile(python)
    box.run([*launcher, "note", "Compiled for one version, read by another."], env=bare)
    wait_for(lambda: box.write("a.conf", str(os.urandom(4))) and starts(box, "web") > 2)


def test_with_no_python_the_launcher_says_so_and_blocks_no_hook(box):
    box("init")
    hidden = {
        os.path.realpath(path)
        for path in glob.glob("/usr/bin/python3*") + glob.glob("/usr/local/bin/python3*")
    }
    hidden |= {os.path.realpath(sys.executable), *map(os.path.realpath, glob.glob("/opt/*/bin/python3"))}
    with Sandbox(box, setup="\n".join(f"mount --bind /dev/null {path}" for path in hidden)) as life:
        assert "no Python 3.11 or later" in life("boot", code=1).stderr
        life("hook", "claude", code=1)


@pytest.mark.parametrize("command", [["ensure"], ["status"], ["status", "--json"], ["boot"]])
def test_a_call_with_nothing_to_do_imports_no_library(box, command):
    declare(box, web="")
    box("init")
    box("note", "A lesson, so that there is a notebook to parse.")
    box("up")
    box("boot")
    at_start = box.run([sys.executable, "-c", "import sys; print(*sys.modules)"]).stdout.split()
    imported = box.imported_modules(*command) - set(at_start)
    assert "relight.supervisor.life.status" in imported and not imported & (HEAVY | SLOW)


def test_local_storage_that_others_can_write_is_passed_over(box):
    box("init")
    with Sandbox(box) as life:
        life.run(["mkdir", "-m", "777", "/tmp/relight-0"])
        life.run(["mount", "-t", "tmpfs", "tmpfs", "/var/tmp"])
        life("--version")
        assert (
            life.run(["ls", "/tmp/relight-0"]).stdout == "" != life.run(["ls", "/var/tmp/relight-0"]).stdout
        )
