"""Run a user's command to its end, or to its time limit."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from typing import IO, NamedTuple

from relight.state.project import Project


class Ended(NamedTuple):
    code: int | None  # None if its time ran out
    output: str
    errors: str  # standard error, where it was kept apart


def run_command(
    project: Project,
    command: str | list[str],
    seconds: float,
    *,
    cwd: str = "",
    variables: Mapping[str, str] | None = None,
    given: str = "",
    errors_apart: bool = False,
    end_children: bool = False,
    last_bytes: int = 16_384,
) -> Ended:
    """In `cwd` or the project's root, with `given` as its input. Raises OSError if it cannot be started.

    At the time limit its whole process group is killed; with `end_children`, also when it ends by itself.
    """
    local = project.make_local()
    # Files, not pipes: a command that reads nothing, or leaves a child behind, cannot hang this process.
    with (
        tempfile.TemporaryFile(dir=local) as stdin,
        tempfile.TemporaryFile(dir=local) as stdout,
        tempfile.TemporaryFile(dir=local) as stderr,
    ):
        stdin.write(given.encode("utf-8", "replace"))
        stdin.seek(0)
        process = subprocess.Popen(
            ["/bin/sh", "-c", command] if isinstance(command, str) else command,
            cwd=cwd or project.root,
            env={**os.environ, **(variables or {})},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr if errors_apart else stdout,
            start_new_session=True,
        )
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            if end_children or process.returncode is None:
                _end_group(process)
        return Ended(code, _tail(stdout, last_bytes), _tail(stderr, last_bytes))


def _end_group(process: subprocess.Popen[bytes]) -> None:
    # The kernel does not reuse a group's number while any of its members lives.
    try:
        os.killpg(process.pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass
    process.wait()


def _tail(file: IO[bytes], size: int) -> str:
    start = max(0, os.fstat(file.fileno()).st_size - size)
    return os.pread(file.fileno(), size, start).decode(errors="replace")
