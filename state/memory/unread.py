"""The part of the trace that reflection, or the summariser, has not read yet."""

from __future__ import annotations

from relight.state import stored, trace
from relight.state.memory.shapes import Event
from relight.state.project import Project


class Unread:
    def __init__(self, project: Project, reader: str, since: str = "") -> None:
        self._file = project.state("memory", f"{reader}.json")
        self._saved: dict[str, int] = stored.load_or_none(self._file) or {}
        self._offsets = dict(self._saved)
        #: The references of the events that are new.
        self.refs: set[str] = set()
        #: Each conversation that has new events, from the day of use before the first of them.
        self.conversations: dict[str, list[Event]] = {}
        days = [day for day in trace.days(project) if day >= since]
        first = len(days)
        for index, day in enumerate(days):
            events, self._offsets[day] = trace.read_day(project, day, self._saved.get(day, 0))
            for event in events:
                first = min(first, max(index - 1, 0))
                self.refs.add(event["ref"])
                self.conversations[event["session"]] = []
        for day in days[first:]:
            for event in trace.read_day(project, day)[0]:
                if event["session"] in self.conversations:
                    self.conversations[event["session"]].append(event)

    def mark_read(self) -> None:
        if self._offsets != self._saved:
            stored.save(self._file, self._offsets)
