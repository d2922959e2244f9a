"""The supervisor's books: the runs, the events and the trouble, and their way to the files."""

from __future__ import annotations

import os
import time

from relight.state import events, files, stored
from relight.state.errors import explain
from relight.supervisor.host import proc
from relight.supervisor.life import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.shapes import Record, Run

_KEPT_EVENTS = 20_000  # while the mount is full or gone


class Ledger:
    def __init__(self, footing: Footing, runs: dict[str, Run], *, foreground: bool) -> None:
        self._footing = footing
        myself = proc.look(os.getpid())
        self.record: Record = {
            "supervisor": {
                "pid": os.getpid(),
                "ticks": myself.ticks if myself else 0,
                "began": time.monotonic(),
                "running": True,
                "foreground": foreground,
                "locked": False,
            },
            "plan": "",
            "trouble": [],
            "runs": runs,
        }
        self.changed = True
        self.prints_events = foreground
        self.notify: Callable[[dict[str, object]], None] | None = None
        self._early_events: list[dict[str, object]] | None = []
        self._events: list[dict[str, object]] = []
        self._unwritten: list[dict[str, object]] = []
        self._trouble: dict[str, str] = {}
        self._mount_is_behind = False

    def tell(self, kind: str, text: str, name: str = "", **details: object) -> None:
        self._events.append(events.event(kind, text, name, **details))

    def touch(self) -> None:
        """Have the next `flush` write the record."""
        self.changed = True

    def put(self, name: str, run: Run) -> Run:
        self.record["runs"][name], self.changed = run, True
        return run

    def set_trouble(self, subject: str, text: str | None) -> None:
        """Name what is wrong with a subject, or with None that it is well again."""
        if self._trouble.get(subject) == text:
            return
        if text is None:
            del self._trouble[subject]
        else:
            if subject not in self._trouble:
                self.tell("trouble", text)
            self._trouble[subject] = text
        self.record["trouble"] = list(dict.fromkeys(self._trouble.values()))
        self.changed = True

    def flush(self, *, retry: bool = False) -> None:
        """Write what is new. Events go first, so that whoever sees a new state can read why."""
        project, life = self._footing.project, self._footing.life
        told, self._events = self._events, []
        self._unwritten = (self._unwritten + told)[-_KEPT_EVENTS:]
        is_due = bool(told or (retry and self._unwritten))
        if is_due and self._footing.has_mount() and events.record(project, *self._unwritten):
            self._unwritten = []
        for event in told:
            self._pass_on(event)
        if self.changed or (retry and self._mount_is_behind):
            self.changed = False
            self.record["supervisor"]["locked"] = self._footing.mount_lock is not None
            data = stored.encode(self.record)
            self._write_to_mount(data)
            records.write_local_record(project, life, data)

    def acknowledge(self, plan_id: str) -> None:
        """Let the commands that wait know that this plan has been acted on."""
        self.changed |= self.record["plan"] != plan_id
        self.record["plan"] = plan_id

    def close(self) -> None:
        self.record["supervisor"]["running"], self.changed = False, True
        self.tell("supervisor", "the supervisor ended")
        self.flush()

    def take_early_events(self) -> list[dict[str, object]]:
        """The events from before `notify` could be set. Call it once."""
        early, self._early_events = self._early_events or [], None
        return early

    def _pass_on(self, event: dict[str, object]) -> None:
        if self._early_events is not None:
            self._early_events.append(event)
        elif self.notify:
            self.notify(event)
        if self.prints_events:
            try:
                print(event["text"], flush=True)
            except OSError:
                self.prints_events = False

    def _write_to_mount(self, data: bytes) -> None:
        self._mount_is_behind = True
        if not self._footing.has_mount():
            # Named here too, since it may be back before the next heartbeat looks. A rename is no outage.
            if self._footing.new_address() is None:
                self.set_trouble("mount", self._footing.out_of_reach())
            return
        path = records.life_file(self._footing.project, self._footing.life["number"], "record.json")
        try:
            files.write_atomic(path, data, durable=False)
        except FileNotFoundError:
            return  # .relight/ was deleted; the next heartbeat writes it again.
        except OSError as error:
            self.set_trouble("record", f"cannot save what runs: {explain(error)}")
        else:
            self._mount_is_behind = False
            self.set_trouble("record", None)
