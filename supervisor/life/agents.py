"""All that the supervisor knows of an agent: a driver runs it, and keeps a record beside the job's attempts.

The driver (boot/agent/) is the job's command. It alone knows the clients, retries and keeps the limits.
"""

from __future__ import annotations

import os
import time

from relight.state import quick_json, stored
from relight.state.times import span
from relight.supervisor.life import jobs, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.state.shapes import Entry
    from relight.supervisor.shapes import AgentRecord, AgentStatus, Job, Life, UnitStatus

STALL_AFTER = 20 * 60.0


def record_file(project: Project, name: str) -> str:
    return os.path.join(jobs.folder(project, name), "agent.json")


def load(project: Project, name: str) -> AgentRecord | None:
    record: AgentRecord | None = stored.load_or_none(record_file(project, name))
    return record


def blank() -> AgentStatus:
    return {
        "client": "",
        "task": "",
        "phase": "starting",
        "conversation": "",
        "activity": "",
        "active_at": None,
        "steps": 0,
        "resumes": 0,
        "fresh_starts": 0,
        "stalled": False,
        "note": "",
    }


def read(project: Project, name: str, entry: Entry, running: int | None) -> AgentStatus:
    """`running` is the number of the attempt that runs, if one does."""
    record = load(project, name)
    if record is None or record["request"] != entry["request"]:
        return blank()
    agent = record["status"]
    if running is None:
        return agent
    if record["attempt"] < running:
        return agent | {"phase": "starting", "note": ""}
    silence = time.time() - (agent["active_at"] or 0)
    is_expected_to_speak = agent["phase"] in ("starting", "working")
    agent["stalled"] = is_expected_to_speak and silence > entry["spec"].get("stall_after", STALL_AFTER)
    return agent


def add_to(unit: UnitStatus, project: Project, name: str, entry: Entry, job: Job | None) -> None:
    is_running = unit["state"] == "running"
    agent = unit["agent"] = read(
        project, name, entry, job["attempt"]["number"] if job and is_running else None
    )
    unit["restarts"] = agent["resumes"]
    is_over = (unit["state"], agent["phase"]) in (("done", "finished"), ("failed", "gave-up"))
    if is_over or (is_running and not unit["detail"]):
        unit["detail"] = in_words(agent)


def in_words(agent: AgentStatus) -> str:
    ago = span(time.time() - (agent["active_at"] or time.time()))
    doing = agent["note"] or agent["activity"] or "nothing yet"
    if agent["stalled"]:
        return f"stalled, silent for {ago} after: {doing}"
    if agent["phase"] == "working":
        return f"{ago} ago: {doing}"
    opening = {"finished": "finished: ", "gave-up": "gave up: "}.get(agent["phase"], "")
    return (opening + agent["note"]).removesuffix(": ")


def open_inbox(project: Project, life: Life, name: str) -> int:
    """The driver's standard input: a pipe, so that a key which comes late is never on any disk."""
    path = _inbox(project, life, name)
    if not os.path.exists(path):
        os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR)


def pass_on(project: Project, life: Life, name: str, variables: dict[str, str]) -> None:
    """Give these to the unit's driver, if it has one that runs."""
    try:
        with open(os.open(_inbox(project, life, name), os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
            pipe.write(b"\n" + quick_json.dumps(variables).encode() + b"\n")
    except OSError:
        pass


def _inbox(project: Project, life: Life, name: str) -> str:
    return records.local_file(project, life, f"{name}.inbox")
