"""A scratch folder, a service that reports each of its starts, and every process that was started there."""

from __future__ import annotations

import os
import select
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from relight.state.project import Project
from relight.supervisor.host.linux import become_subreaper

# The supervisor is not asked whether a service runs: the service says so itself, on a pipe.
_SERVICE = '#!/bin/sh\n{extra}\necho "$1 $$" >{pipe}\nexec sleep 100000\n'


class Rig:
    """One at a time: all descendants of this process count as the rig's."""

    def __init__(self, extra: str = "") -> None:
        become_subreaper()
        self.folder = Path(tempfile.mkdtemp(prefix="bench-")).resolve()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        os.mkfifo(self.folder / "pipe")
        self._pipe = os.open(self.folder / "pipe", os.O_RDWR | os.O_NONBLOCK)
        self._script = self.folder / "service"
        self._script.write_text(_SERVICE.format(extra=extra, pipe=self.folder / "pipe"))
        self._script.chmod(0o755)

    def command(self, name: str) -> list[str]:
        return [str(self._script), name]

    def start(self, command: Sequence[str]) -> subprocess.Popen[bytes]:
        nowhere = subprocess.DEVNULL
        return subprocess.Popen(
            command, cwd=self.folder, env=self.env, stdin=nowhere, stdout=nowhere, stderr=nowhere
        )

    def run(self, command: Sequence[str], stdin: bytes = b"") -> bytes:
        done = subprocess.run(command, cwd=self.folder, env=self.env, input=stdin, capture_output=True)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{(done.stdout + done.stderr).decode()[-2000:]}")
        return done.stdout

    def timed(self, command: Sequence[str], stdin: bytes = b"") -> float:
        """Milliseconds."""
        began = time.perf_counter()
        self.run(command, stdin)
        return (time.perf_counter() - began) * 1000

    def await_starts(self, count: int, timeout: float = 120) -> dict[str, int]:
        """The PIDs of the next services to start, by name; fewer if the time runs out."""
        data, deadline = b"", time.monotonic() + timeout
        while data.count(b"\n") < count and (left := deadline - time.monotonic()) > 0:
            if select.select([self._pipe], [], [], left)[0]:
                data += os.read(self._pipe, 1 << 16)
        return {name: int(pid) for name, pid in (line.split() for line in data.decode().splitlines())}

    def processes(self) -> list[psutil.Process]:
        return [process for process in psutil.Process().children(recursive=True) if _is_live(process)]

    def services(self) -> list[psutil.Process]:
        return [process for process in self.processes() if command_of(process) == ["sleep", "100000"]]

    def machinery(self) -> list[psutil.Process]:
        """The supervisor's own processes: all that is not a service."""
        return [process for process in self.processes() if command_of(process)[:1] not in (["sleep"], [])]

    def kill_all(self) -> None:
        while processes := self.processes():
            for end in (psutil.Process.suspend, psutil.Process.kill):
                for process in processes:
                    try:
                        end(process)
                    except psutil.NoSuchProcess:
                        continue
        self.reap()
        while select.select([self._pipe], [], [], 0)[0]:
            os.read(self._pipe, 1 << 16)

    def reap(self) -> None:
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            pass

    def __enter__(self) -> Rig:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill_all()
        os.close(self._pipe)
        for folder in (Project(self.folder).local(), self.folder):
            shutil.rmtree(folder, ignore_errors=True)


def figure(samples: Sequence[float]) -> str:
    """The median, and the quartiles as its spread."""
    low, middle, high = (
        statistics.quantiles(samples, method="inclusive") if len(samples) > 1 else [samples[0]] * 3
    )
    digits = 0 if middle >= 100 else 1
    return f"{middle:,.{digits}f} ({low:,.{digits}f}–{high:,.{digits}f})"


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print(f"| {' | '.join(row)} |", flush=True)


def _is_live(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


def command_of(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.Error:
        return []
