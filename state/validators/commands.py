"""Run one validator's command within its time limit, and leave nothing of it behind."""

from __future__ import annotations

from relight.state.command import run_command
from relight.state.project import Project, shell_line
from relight.state.redact import redact
from relight.state.text import without_controls

_LINES, _LINE_LENGTH = 15, 300
_CANNOT_RUN = (126, 127)  # what sh exits with


def run(project: Project, command: str | list[str], seconds: float) -> tuple[str, str, list[str]]:
    """("pass", "fail" or "broken"; what happened; the last lines of its output)."""
    shown = f"`{redact(shell_line(command))}`"
    if seconds <= 0:
        return "broken", f"No time was left to run {shown}.", []
    try:
        code, output, _ = run_command(project, command, seconds, cwd=project.tree, end_children=True)
    except OSError as error:
        return "broken", f"{shown} cannot be run: {error.strerror}.", []
    printed = [line for line in redact(output).splitlines() if line.strip()]
    lines = [without_controls(line)[:_LINE_LENGTH] for line in printed[-_LINES:]]
    if code is None:
        return "broken", f"{shown} timed out after {seconds:.3g} s and was stopped.", lines
    if code in _CANNOT_RUN:
        return "broken", f"{shown} cannot be run (exit code {code}).", lines
    return ("fail", f"{shown} failed with exit code {code}.", lines) if code else ("pass", "", [])
