"""Old days: each becomes a line of episodes/YYYY-MM.md; its log is archived, and its trace packed."""

from __future__ import annotations

import gzip
import os
import re
from collections import Counter

from relight.state import files, times, trace
from relight.state.cache import problem_of
from relight.state.errors import BadInput
from relight.state.layout import ARCHIVE, dated_logs
from relight.state.memory.store import Store
from relight.state.notebook import daily
from relight.state.project import Project
from relight.state.redact import redact
from relight.state.text import shorten
from relight.state.words import stems

_HIGHLIGHTS, _HIGHLIGHT_LENGTH = 3, 160
_LASTING = re.compile(
    r"(?i)\b(?:deci\w+|chose|fix\w*|learn\w+|lesson|note|fail\w*|done|ship\w*|handover|cause)\b"
)
_STAMP = re.compile(r"^\d\d:\d\d \S+: ")


def summarise_old_days(store: Store) -> list[str]:
    """Write episodes for the old days, and return those whose trace is due to be packed."""
    oldest_kept = times.day(store.config["memory"]["keep_days"])
    logs: dict[str, list[str]] = {}
    for name in dated_logs(store.places.daily):
        if name[:10] < oldest_kept:
            logs.setdefault(name[:10], []).append(name)
    traced = [
        day
        for day in trace.days(store.project)
        if day < oldest_kept and os.path.exists(trace.day_file(store.project, day))
    ]
    for day in sorted({*logs, *traced}):
        entries = [entry for name in logs.get(day, ()) for entry in _archive(store, name)]
        if summary := " ".join(filter(None, (_highlights(entries), _activity(store.project, day)))):
            _add_episode(store, day, redact(summary), is_new=bool(entries))
    return traced


def pack_trace(project: Project, day: str) -> None:
    """Compress a day's trace. It loses nothing, so it is not logged for undo."""
    path = trace.day_file(project, day)
    if (data := files.read_bytes(path)) is not None:
        files.write_atomic(path + ".gz", gzip.compress(trace.joined(path, data), mtime=0))
        files.remove(path)


def _archive(store: Store, name: str) -> list[str]:
    path = os.path.join(store.places.daily, name)
    try:
        entries = [
            _STAMP.sub("", text.replace(daily.NOTEBOOK_MARK, ": ")) for _, text in daily.read_entries(path)
        ]
    except BadInput as error:
        store.problems.append(problem_of(store.project, path, error))
        return []
    data, target = store.read(path) or b"", os.path.join(store.places.daily, ARCHIVE, name)
    if store.read(target) not in (None, data):
        target = f"{target[:-3]}-{files.digest(data)[:6]}.md"
    store.write(target, data)
    store.write(path, None)
    store.lines.append(f"Archived {store.project.relative(path)}.")
    return entries


def _highlights(entries: list[str]) -> str:
    """The entries that tell of an outcome and cover most of the day's words, in their own order."""
    words = [set(stems(entry)) for entry in entries]
    untold = Counter(word for own in words for word in own)
    chosen: set[int] = set()

    def worth(index: int) -> float:
        return sum(untold[word] for word in words[index]) * (3 if _LASTING.search(entries[index]) else 1)

    for _ in range(min(_HIGHLIGHTS, len(entries))):
        best = max(sorted(set(range(len(entries))) - chosen), key=worth)
        chosen.add(best)
        for word in words[best]:
            untold[word] = 0
    told = "; ".join(shorten(entries[index], _HIGHLIGHT_LENGTH).rstrip(".") for index in sorted(chosen))
    return told and told + (f" (and {len(entries) - len(chosen)} more)." if entries[_HIGHLIGHTS:] else ".")


def _activity(project: Project, day: str) -> str:
    """Counts and paths only: episodes are committed, and prompts and outputs are not for git."""
    events = trace.read_day(project, day)[0]
    commands = [event for event in events if event["kind"] == "command"]
    edited = Counter(event["text"] for event in events if event["kind"] == "edit")
    failed = sum(not event["ok"] for event in commands)
    parts = [f"Commands: {len(commands)}, failed: {failed}."] if commands else []
    if edited:
        parts.append(f"Edited {', '.join(shorten(path, 80) for path, _ in edited.most_common(5))}.")
    return " ".join(parts)


def _add_episode(store: Store, day: str, summary: str, is_new: bool) -> None:
    path = os.path.join(store.places.episodes, f"{day[:7]}.md")
    before = store.read(path) or f"# {day[:7]}\n\n".encode()
    line = f"- {day}: {summary}\n".encode()
    if line not in before and (is_new or f"- {day}: ".encode() not in before):
        store.write(path, before.removesuffix(b"\n") + b"\n" + line)
        store.lines.append(f"Summarised {day} in {store.project.relative(path)}.")
