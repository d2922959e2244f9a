"""What happened in each conversation: .relight/trace/DAY.jsonl, only ever appended to."""

from __future__ import annotations

import os

from relight.state import clients, files, stored, times
from relight.state.redact import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from relight.state.project import Project
    from relight.state.shapes import TraceEvent

#: Set for the summariser: if it is itself an agent with hooks, its work must not be summarised in turn.
UNTRACED = "RELIGHT_UNTRACED"
_FETCHERS = frozenset(("curl", "wget", "gh", "http", "https", "lynx", "w3m"))
_TEXT_LIMIT = 4000
_OUTPUT_LIMIT = 1500
_WEB_LIMIT = 16000
_SECRET_MARGIN = 2000
_CONVERSATION_GAP = 30 * 60
_TAIL_BYTES = 1 << 16


def prompt(project: Project, session: str, text: str) -> None:
    record(project, session, "prompt", text)


def reply(project: Project, session: str, text: str) -> None:
    record(project, session, "reply", text)


def command(project: Project, session: str, command: str, ok: bool, output: str = "") -> None:
    record(project, session, "command", command, **_result(ok, output))
    if ok and output and not _FETCHERS.isdisjoint(command.split()):
        web(project, session, command, output)


def validator(project: Project, session: str, name: str, ok: bool, output: str = "") -> None:
    record(project, session, "validator", name, **_result(ok, output))


def edit(project: Project, session: str, path: str) -> None:
    record(project, session, "edit", project.relative(path))


def web(project: Project, session: str, source: str, output: str) -> None:
    record(project, session, "web", source, output=_clip(output, _WEB_LIMIT))


def delivered(project: Project, session: str, text: str) -> None:
    record(project, session, "delivered", "", bytes=len(text.encode("utf-8", "replace")))


def record(project: Project, session: str, kind: str, text: str, **details: object) -> TraceEvent:
    """Add an event, by default to the current conversation. A full or read-only mount does not fail it."""
    seconds = times.now()
    instant = times.spell(seconds)
    event: TraceEvent = {
        # The day in a reference says which file to open, and its milliseconds order the events of one second.
        "ref": f"{instant[:10]}.{int(seconds % 1 * 1000):03}{files.random_id()[:5]}",
        "time": instant,
        "session": session or current_session(project),
        "kind": kind,
        "text": _clip(text, _TEXT_LIMIT),
    }
    if os.environ.get(UNTRACED):
        return event
    try:
        project.make_state_dir()
        stored.append_records(day_file(project, instant[:10]), {**event, **details})
    except OSError:
        pass
    return event


def milliseconds(ref: str) -> str:
    return ref.partition(".")[2][:3]


def current_session(project: Project) -> str:
    """The conversation that a command belongs to: as its environment says, else the one last active.

    Without hooks, nothing tells conversations apart, so a day counts as one.
    """
    for variable in ("RELIGHT_SESSION", *clients.session_variables()):
        if os.environ.get(variable):
            return os.environ[variable]
    recently = times.instant(_CONVERSATION_GAP)
    for day in (times.day(), times.day(1)):
        for event in reversed(latest(project, day)):
            if event["time"] >= recently and event["kind"] in ("prompt", "command", "edit"):
                return event["session"]
    return f"day-{times.day()}"


def latest(project: Project, day: str) -> list[TraceEvent]:
    """The end of a day's trace, at a bounded cost."""
    try:
        size = os.stat(day_file(project, day)).st_size
    except OSError:
        return []
    return read_day(project, day, max(0, size - _TAIL_BYTES))[0]


def days(project: Project) -> list[str]:
    return sorted({times.day_in_name(name) for name in files.list_folder(project.state("trace"))} - {""})


def read_day(project: Project, day: str, offset: int = 0) -> tuple[list[TraceEvent], int]:
    """The whole events from `offset` on, and the offset to go on from. Torn lines are skipped."""
    path = day_file(project, day)
    data = stored.read_from(path, offset)
    records, offset = stored.decode_records(data if offset else joined(path, data), path, offset)
    events: list[Any] = list(filter(_is_event, records))
    return events, offset


def joined(path: str, data: bytes) -> bytes:
    """A day's packed part and then `data`. After a kill in mid-packing, the packed part already has it."""
    packed = _unpack(path + ".gz")
    return packed if packed.endswith(data) else packed + data


def read_all(project: Project, since: str = "") -> Iterator[TraceEvent]:
    for day in days(project):
        if day >= since:
            yield from read_day(project, day)[0]


def day_file(project: Project, day: str) -> str:
    return project.state("trace", f"{day}.jsonl")


def _is_event(record: dict[str, Any]) -> bool:
    is_whole = all(isinstance(record.get(key), str) for key in ("ref", "time", "session", "kind", "text"))
    return is_whole and ("ok" in record or record["kind"] != "command")


def _unpack(path: str) -> bytes:
    packed = files.read_bytes(path)
    if not packed:
        return b""
    import gzip
    import zlib

    try:
        return gzip.decompress(packed)
    except (OSError, EOFError, zlib.error):
        return b""


def _result(ok: bool, output: str) -> dict[str, object]:
    if ok:
        return {"ok": True}
    return {"ok": False, "output": redact(output[-_OUTPUT_LIMIT - _SECRET_MARGIN :])[-_OUTPUT_LIMIT:]}


def _clip(text: str, limit: int) -> str:
    # Redact before the cut, which could leave half a secret that no pattern knows.
    return redact(text[: limit + _SECRET_MARGIN])[:limit]


class Unread:
    """The part of the trace that a reader, such as reflection, has not read yet."""

    def __init__(self, project: Project, reader: str, since: str = "") -> None:
        self._file = project.state("memory", f"{reader}.json")
        self._saved: dict[str, int] = stored.load_or_none(self._file) or {}
        self._offsets = dict(self._saved)
        #: The references of the events that are new.
        self.refs: set[str] = set()
        #: Each conversation that has new events, from the day of use before the first of them.
        self.conversations: dict[str, list[TraceEvent]] = {}
        wanted = [day for day in days(project) if day >= since]
        first = len(wanted)
        for index, day in enumerate(wanted):
            events, self._offsets[day] = read_day(project, day, self._saved.get(day, 0))
            for event in events:
                first = min(first, max(index - 1, 0))
                self.refs.add(event["ref"])
                self.conversations[event["session"]] = []
        for day in wanted[first:]:
            for event in read_day(project, day)[0]:
                if event["session"] in self.conversations:
                    self.conversations[event["session"]].append(event)

    def mark_read(self) -> None:
        if self._offsets != self._saved:
            stored.save(self._file, self._offsets)
