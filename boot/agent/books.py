"""The driver's books: the agent's record on the mount, and its lines in the log."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from relight.boot.agent.transcript import Shelf
from relight.state import events, files, stored
from relight.state.errors import RelightError, explain
from relight.state.project import Project, shell_line
from relight.state.redact import redact
from relight.state.text import shorten, without_controls
from relight.supervisor.life import agents, jobs

if TYPE_CHECKING:
    from relight.state.shapes import Entry
    from relight.supervisor.shapes import AgentRecord

    Phase = Literal["starting", "working", "retrying", "needs-key", "finished", "gave-up"]

_LONGEST = 500


class Superseded(Exception):
    """Another sandbox took this one for dead, and has resumed the agent."""


class Books:
    def __init__(self, project: Project, name: str, entry: Entry) -> None:
        self.project, self.name, self.shelf = project, name, Shelf(project)
        job = jobs.latest(project, name)
        number, earlier = job["attempt"]["number"] if job else 1, agents.load(project, name)
        self._successor = jobs.attempt_file(project, name, number + 1, "")
        self.record = _take_up(earlier, entry)
        self.status = self.record["status"]
        #: An earlier driver was cut off before its first record, or that has been lost.
        self.lacks_history = bool(job and job["attempt"]["resumes"] and not self.record["attempt"])
        if self.lacks_history and earlier is None:
            self.record["is_lost"] = os.path.exists(agents.record_file(project, name))
        self.record["attempt"], self.status["active_at"] = number, time.time()
        self._counted = time.monotonic()
        self._complaints: dict[str, str] = {}

    def enter(self, phase: Phase, note: str = "") -> None:
        self.count_time()
        note = self.fit(note)
        if note and phase != "finished" and (phase, note) != (self.status["phase"], self.status["note"]):
            self.log(f"relight: {'gave up: ' * (phase == 'gave-up')}{note}")
        self.status["phase"], self.status["note"] = phase, note
        self.save(durable=True)

    def count_time(self) -> None:
        before, self._counted = self._counted, time.monotonic()
        if self.status["phase"] != "needs-key":
            self.record["seconds"] += self._counted - before

    def save(self, *, durable: bool = False) -> None:
        def write() -> None:
            self.project.make_state_dir()  # The agent may have run `git clean`.
            stored.save(agents.record_file(self.project, self.name), self.record, durable=durable)

        if os.path.exists(self._successor):
            raise Superseded
        self.count_time()
        self.attempt("keep its record", write)

    def attempt(self, what: str, action: Callable[[], object]) -> object:
        """A full or absent mount must not stop the agent, so each trouble is told once and tried again."""
        try:
            result = action()
        except (OSError, RelightError) as error:
            cause = getattr(error, "strerror", None) or explain(error)
            if self._complaints.get(what) != cause:
                self._complaints[what] = cause
                self.tell("trouble", f"cannot {what}: {explain(error)}")
            return None
        self._complaints.pop(what, None)
        return result

    def whole_task(self, found: str) -> str:
        """As it first was, since the file that it came from may have changed."""
        path = os.path.join(jobs.folder(self.project, self.name), "task.json")
        kept = stored.load_or_none(path) if self.status["task"] else None
        if kept is None and found:
            self.status["task"] = self.fit(found)
            self.attempt("keep its task", lambda: stored.save(path, self.mask(found), durable=True))
        return str(kept or found)

    def tell(self, kind: str, text: str) -> None:
        self.log(f"relight: {text}")
        events.record(self.project, events.event(kind, self.fit(f"agent {self.name}: {text}"), self.name))

    def log(self, text: str) -> None:
        try:
            print(self.mask(text), flush=True)
        except OSError:
            pass

    def mask(self, text: str) -> str:
        return self.shelf.mask(text.encode(errors="replace")).decode(errors="replace")

    def fit(self, text: str) -> str:
        """For the record, which status and notifications quote."""
        return shorten(redact(without_controls(self.mask(text)[: _LONGEST * 8])), _LONGEST)


def _take_up(earlier: AgentRecord | None, entry: Entry) -> AgentRecord:
    """The same task goes on. So it does after `up`, but with its limits counted anew."""
    if earlier and earlier["request"] == entry["request"]:
        return earlier
    record: AgentRecord = {
        "status": agents.blank(),
        "request": entry["request"],
        "command": files.digest(shell_line(entry["spec"]["command"])),
        "attempt": 0,
        "life": "",
        "seconds": 0.0,
        "counted_resumes": 0,
        "idle_tries": 0,
        "faults": 0,
        "is_at_work": False,
        "is_lost": False,
        "calls": [],
        "output": "",
    }
    if earlier and entry.get("from_checkpoint") and earlier["command"] == record["command"]:
        record["status"], record["calls"], record["life"] = (
            earlier["status"],
            earlier["calls"],
            earlier["life"],
        )
        record["attempt"], record["counted_resumes"] = earlier["attempt"], -1  # This resume is free.
        record["cwd"] = earlier.get("cwd", "")
        if record["status"]["phase"] == "gave-up":
            record["status"]["phase"] = "starting"
    return record
