"""Run one validator's command within its time limit, and leave nothing of it behind."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import tempfile

from relight.state.project import Project, shell_line
from relight.state.redact import redact

_LINES, _LINE_LENGTH, _TAIL_BYTES = 15, 300, 16_384
_CANNOT_RUN = (126, 127)  # what sh exits with
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")


def run(project: Project, command: str | list[str], seconds: float) -> tuple[str, str, list[str]]:
    """("pass", "fail" or "broken"; what happened; the last lines of its output)."""
    shown = f"`{redact(shell_line(command))}`"
    if seconds <= 0:
        return "broken", f"No time was left to run {shown}.", []
    # A file, not a pipe: a child that outlives the command would hold a pipe open.
    with tempfile.TemporaryFile(dir=project.make_local()) as output:
        try:
            process = subprocess.Popen(
                ["/bin/sh", "-c", command] if isinstance(command, str) else command,
                cwd=project.root,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            return "broken", f"{shown} cannot be run: {error.strerror}.", []
        code = _wait(process, seconds)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _TAIL_BYTES))
        text = redact(output.read(_TAIL_BYTES).decode(errors="replace"))
    lines = [_CONTROL.sub("", line)[:_LINE_LENGTH] for line in text.splitlines() if line.strip()][-_LINES:]
    if code is None:
        return "broken", f"{shown} timed out after {seconds:.3g} s and was stopped.", lines
    if code in _CANNOT_RUN:
        return "broken", f"{shown} cannot be run (exit code {code}).", lines
    return ("fail", f"{shown} failed with exit code {code}.", lines) if code else ("pass", "", [])


def _wait(process: subprocess.Popen[bytes], seconds: float) -> int | None:
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        # The kernel does not reuse a group's number while any of its members lives.
        try:
            os.killpg(process.pid, signal.SIGKILL)
        except (ProcessLookupError, PermissionError):
            pass
        process.wait()
