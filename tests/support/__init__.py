"""Shared by all tests: a project driven through the real program, and waits on conditions."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil
import pytest

from relight.state.project import Project

REPO = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
RELIGHT = str(BIN / "relight")
BARE_PATH = "/usr/bin:/bin"


def wait_for(condition, timeout=30, what=None):
    """Poll until the condition gives something true, and return that."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < timeout, f"timed out waiting for {what or condition}"
        time.sleep(min(0.02 + waited / 10, 0.25))  # Many conditions start a process, and tests share the CPU.
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def unavailable(reason):
    """Skip for a missing tool or right. CI provides them all, so there it fails instead."""
    if os.environ.get("RELIGHT_TEST_NO_SKIPS"):
        pytest.fail(f"CI must provide this: {reason}")
    pytest.skip(reason)


def need_programs(*names):
    for name in names:
        if not shutil.which(name):
            unavailable(f"needs the program {name}")


def need_confinement(*words):
    """Skip where this command cannot confine another, as in a container that masks parts of /proc."""
    need_programs(words[0])
    tried = subprocess.run([*words, "true"], capture_output=True, text=True)
    if tried.returncode:
        unavailable(f"needs root or user namespaces ({tried.stderr.strip()})")


def need_root():
    if os.geteuid() != 0:
        unavailable("needs root")


def shared(relative):
    """A reference file beside the checkout. Those are not part of the project, so it may be absent."""
    path = REPO.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}")
    return path


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def command_line(process):
    """Empty for a process that has ended since it was listed."""
    try:
        return process.cmdline()
    except psutil.Error:
        return []


class Box:
    """A project folder and a scratch HOME. `box("status", "--json")` runs the installed relight in it."""

    def __init__(self, folder):
        self.root = folder / "project"
        self.home = folder / "home"
        self.root.mkdir()
        self.home.mkdir()
        self.project = Project(self.root)
        # Every process started from this box inherits the tag, which is how `close` knows its own.
        self.tag = uuid.uuid4().hex
        self.env = {"PATH": f"{BIN}:{BARE_PATH}", "HOME": str(self.home), "TEST_BOX": self.tag}

    def __call__(self, *arguments, **options):
        return self.run([RELIGHT, *arguments], **options)

    def run(self, command, *, code=0, env=None, cwd=None, stdin="", timeout=120):
        """Run a command to its end, and assert its exit code unless `code` is None."""
        result = subprocess.run(
            [str(word) for word in command],
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        assert "Traceback (most recent call last)" not in result.stderr.replace("| Traceback", ""), (
            result.stderr
        )
        assert code is None or result.returncode == code, (
            f"{result.returncode}\n{result.stdout}{result.stderr}"
        )
        return result

    def start(self, command, *, env=None, **options):
        """Start a command in the background; `close` ends it."""
        options = {"cwd": self.root, "stdin": subprocess.DEVNULL} | options
        return subprocess.Popen([str(word) for word in command], env=self.env | (env or {}), **options)

    def json(self, *arguments, code=None, **options):
        return json.loads(self(*arguments, "--json", code=code, **options).stdout)

    def write(self, relative, text):
        path = self.root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def read(self, relative):
        path = self.root / relative
        return path.read_text() if path.exists() else ""

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return self.run(["git", *identity, *arguments]).stdout

    def imported_modules(self, *arguments, stdin=""):
        """The modules that one call imports."""
        result = self(*arguments, stdin=stdin, code=None, env={"PYTHONPROFILEIMPORTTIME": "1"})
        lines = (line for line in result.stderr.splitlines() if line.startswith("import time:"))
        return {line.rsplit("|", 1)[1].strip() for line in lines}

    def processes(self):
        """The live processes that this box started."""
        found = []
        for process in psutil.process_iter():
            try:
                if process.environ().get("TEST_BOX") == self.tag and is_running(process.pid):
                    found.append(process)
            except (psutil.Error, OSError):
                continue
        return found

    def kill_all(self):
        """SIGKILL all that this box started, stopped first so that none sees another die."""
        while found := self.processes():
            for end in (psutil.Process.suspend, psutil.Process.kill):
                for process in found:
                    try:
                        if end is psutil.Process.suspend:
                            found += [child for child in process.children() if child not in found]
                        end(process)
                    except psutil.NoSuchProcess:
                        continue
            wait_for(lambda found=found: not any(is_running(process.pid) for process in found))

    def close(self):
        """End every process and drop the local folder: also the cheapest way to end a life."""
        self.kill_all()
        shutil.rmtree(self.project.local(), ignore_errors=True)
