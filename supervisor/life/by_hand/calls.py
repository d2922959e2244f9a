"""The shell commands that the agent's client ran in this life. They stay on local storage."""

from __future__ import annotations

import os

from relight.state import files, stored
from relight.state.redact import redact
from relight.supervisor.host import activity, proc
from relight.supervisor.life import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.life.by_hand.shapes import ShellCall
    from relight.supervisor.shapes import Life

_LONGEST_LINE, _READ_BYTES = 100_000, 256 << 10


def began(project: Project, life: Life, line: str, cwd: str, *, in_background: bool) -> None:
    if len(line) <= _LONGEST_LINE:
        call = {"line": redact(line), "cwd": cwd, "in_background": in_background, "callers": proc.ancestors()}
        _append(project, life, {"began": activity.ticks_now(), "id": files.digest(line), **call})


def ended(project: Project, life: Life, line: str) -> None:
    _append(project, life, {"ended": activity.ticks_now(), "id": files.digest(line)})


def witness(project: Project, life: Life, job: str, line: str, since: int) -> None:
    """For an agent's driver, which needs no hooks: this call has ended. Its folder is not known."""
    if len(line) <= _LONGEST_LINE:
        call = {"line": redact(line), "began": since, "ended": activity.ticks_now()}
        _append(project, life, call, f"calls-of-{job}.jsonl")


def witnessed(project: Project, life: Life, job: str) -> list[ShellCall]:
    path = records.local_file(project, life, f"calls-of-{job}.jsonl")
    return [
        {
            "line": one["line"],
            "cwd": "/",
            "began": one["began"],
            "ended": one["ended"],
            "in_background": False,
        }
        for one in stored.read_records(path + ".1")[0] + stored.read_records(path)[0]
    ]


def recent(project: Project, life: Life) -> tuple[list[ShellCall], set[int]]:
    """Oldest first; and the PIDs above the hooks, which are the client and what runs it."""
    path = records.local_file(project, life, "calls.jsonl")
    calls: list[ShellCall] = []
    still_open: dict[str, ShellCall] = {}
    callers: set[int] = set()
    for record in stored.read_records(path + ".1")[0] + stored.read_records(path)[0]:
        if "began" in record:
            call: ShellCall = {
                "line": record["line"],
                "cwd": record["cwd"],
                "began": record["began"],
                "ended": None,
                "in_background": record["in_background"],
            }
            calls.append(call)
            still_open[record["id"]] = call
            callers.update(record["callers"])
        elif record["id"] in still_open:
            still_open.pop(record["id"])["ended"] = record["ended"]
    return calls, callers


def _append(project: Project, life: Life, record: dict[str, object], name: str = "calls.jsonl") -> None:
    path = records.local_file(project, life, name)
    stored.append_records(path, record)
    if os.path.getsize(path) > _READ_BYTES:
        os.replace(path, path + ".1")
