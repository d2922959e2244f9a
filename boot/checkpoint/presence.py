"""Whether a conversation is still open, by the client's process that sends its hooks."""

from __future__ import annotations

import os

from relight.supervisor.host import proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.boot.checkpoint.shapes import Record

_BETWEEN = ("sh", "bash", "dash", "zsh", "ash", "busybox", "env", "timeout", "relight")


def client_process() -> list[int]:
    """The PID and start ticks of the nearest ancestor that is neither a shell nor relight."""
    own = proc.command_line(os.getpid())
    for pid in proc.ancestors()[1:]:
        process = proc.look(pid)
        if process and process.name not in _BETWEEN and proc.command_line(pid) != own:
            return [pid, process.ticks]
    return []


def is_live(other: Record, own: Record | None) -> bool:
    """Whether `other` is open beside the reader, whose own record may be unknown."""
    if not _is_open(other) or own is None:
        return _is_open(other) and not is_caller(other)
    if other["client"] == "framework":  # One program holds many at once, and says when each ends.
        return True
    # A client that begins another conversation, as at /clear, does not always say that it left this one.
    return other["process"] != own.get("process") or other["fired"]["time"] > own["checkpoint"]["started"]


def is_caller(record: Record) -> bool:
    """Whether this process runs under that conversation's client."""
    return record["client"] != "framework" and _is_open(record) and record["process"][0] in proc.ancestors()


def _is_open(record: Record) -> bool:
    process = record.get("process")
    return bool(process and record["fired"]["event"] != "SessionEnd" and proc.is_alive(*process))
