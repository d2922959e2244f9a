"""`ingest`: keep a conversation where recall finds it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypedDict

from relight.state import files, stored
from relight.state.dates import normal_instant
from relight.state.encoding import decode_text
from relight.state.errors import BadInput
from relight.state.layout import MemoryFolders
from relight.state.locks import Writing
from relight.state.project import Project
from relight.state.recall.search import Searcher
from relight.state.recall.sources import MAX_CONVERSATION_BYTES
from relight.state.redact import redact

if TYPE_CHECKING:
    from relight.state.config import Config

MAX_BYTES = MAX_CONVERSATION_BYTES // 2
MAX_TEXT = 1 << 20
_EXAMPLE = '{"id": "D1:3", "session": "1", "time": "2026-05-08T13:56:00", "speaker": "user", "text": "…"}'
_OTHER_NAMES = {"content": "text", "role": "speaker", "timestamp": "time", "session_id": "session"}
_redacted_name = lru_cache(maxsize=64)(redact)


class Ingested(TypedDict):
    file: str
    added: int
    replaced: int
    unchanged: int
    notices: list[str]


def ingest_file(project: Project, config: Config, path: str) -> Ingested:
    data = files.read_bytes(path, MAX_BYTES)
    if data is None:
        raise BadInput("does not exist", file=path, fix="name a file of JSON lines")
    return ingest(project, config, data, path, project.relative(os.path.realpath(path)))


def ingest(project: Project, config: Config, data: bytes, shown_as: str, name: str) -> Ingested:
    """All of the turns, or none. Under one `name`, a turn replaces that with the same session and id."""
    if len(data) > MAX_BYTES:
        raise BadInput(f"has more than {MAX_BYTES:,} bytes", file=shown_as, fix="split it")
    turns = _read_turns(decode_text(data, shown_as), shown_as)
    folder = MemoryFolders(project, config).ingested
    stem = re.sub(r"[^\w-]+", "-", os.path.splitext(os.path.basename(name))[0], flags=re.ASCII).strip("-")
    path = os.path.join(folder, f"{stem[:60] or 'conversation'}-{files.digest(name)[:6]}.jsonl")
    with Writing(project, "ingest", timeout=600):
        added, replaced = _store(path, turns)
    with Searcher(project, config) as searcher:
        return {
            "file": project.relative(path),
            "added": added,
            "replaced": replaced,
            "unchanged": len(turns) - added - replaced,
            "notices": ([] if turns else [f"{shown_as} holds no turn with a text"]) + searcher.notices,
        }


def _store(path: str, turns: dict[tuple[str, str], bytes]) -> tuple[int, int]:
    """Returns how many turns were added, and how many replaced."""
    lines = (files.read_bytes(path) or b"").splitlines(keepends=True)
    stored.read_records(path, max(0, sum(map(len, lines[:-1]))))  # Refuses a later release's file.
    known = set(lines)
    folder = os.path.dirname(path)
    for name in files.list_folder(folder):
        other = os.path.join(folder, name)
        if name.endswith(".jsonl") and other != path:
            elsewhere = set((files.read_bytes(other) or b"").splitlines(keepends=True))
            # A copy of a file under another name; one turn in common would prove nothing.
            if elsewhere.issuperset(turns.values()) and not lines:
                return 0, 0
    fresh = {key: line for key, line in turns.items() if line not in known}
    changed = len(fresh)
    for place, line in enumerate(lines if fresh else ()):
        try:
            turn = json.loads(line)
            lines[place] = fresh.pop((turn["session"], turn["id"]), line)
        except (ValueError, KeyError, TypeError, RecursionError):
            lines[place] = line.removesuffix(b"\n") + b"\n"
    if changed:
        data = b"".join([*lines, *fresh.values()])
        if len(data) > MAX_CONVERSATION_BYTES:
            raise BadInput(f"would pass {MAX_CONVERSATION_BYTES:,} bytes", file=path, fix="use another name")
        files.make_folders(folder)
        files.write_atomic(path, data)
    return len(fresh), changed - len(fresh)


def _read_turns(text: str, file: str) -> dict[tuple[str, str], bytes]:
    turns: dict[tuple[str, str], bytes] = {}
    for number, record in _records(text, file):
        try:
            turn = _turn(record)
        except ValueError as error:
            raise BadInput(str(error), file=file, line=number, fix=f"write it like {_EXAMPLE}") from None
        if not turn["text"].strip():
            continue
        turn["id"] = turn["id"] or f"{len(turns) + 1}-{files.digest(turn['text'])[:6]}"
        line = json.dumps({"format": 1, **turn}, ensure_ascii=False).encode("utf-8", "replace") + b"\n"
        if turns.setdefault((turn["session"], turn["id"]), line) != line:
            problem = f"the id {turn['id']!r} was already given to another turn of this session"
            raise BadInput(problem, file=file, line=number, fix="give each turn its own id, or none")
    return turns


def _records(text: str, file: str) -> Iterator[tuple[int, object]]:
    """Each JSON value with its line: one a line, indented over several, or all in one list."""
    decoder, between = json.JSONDecoder(strict=False), re.compile(r"[\s,\[\]\ufeff]*")
    position, number = 0, 1
    while (gap := between.match(text, position)) and gap.end() < len(text):
        number += gap[0].count("\n")
        try:
            record, position = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "nested too deeply, or a number too long")
            fix = f"write one object a line, like {_EXAMPLE}"
            raise BadInput(f"is not JSON ({reason})", file=file, line=number, fix=fix) from None
        yield number, record
        number += text.count("\n", gap.end(), position)


def _turn(record: object) -> dict[str, str]:
    if not isinstance(record, dict):
        raise ValueError("is not a JSON object")
    given: dict[str, Any] = {key.strip().lower(): value for key, value in record.items()}
    given = {_OTHER_NAMES[key]: value for key, value in given.items() if key in _OTHER_NAMES} | given
    if "text" not in given:
        raise ValueError('has no "text"')
    if isinstance(given["text"], list):  # The parts of a chat message.
        parts = (part.get("text") if isinstance(part, dict) else part for part in given["text"])
        given["text"] = "\n".join(part for part in parts if isinstance(part, str))
    turn = {key: _scalar(key, given.get(key)) for key in ("id", "session", "time", "speaker", "text")}
    if len(turn["text"]) > MAX_TEXT:
        raise ValueError(f"has a text of {len(turn['text']):,} characters; the limit is {MAX_TEXT:,}")
    return turn | {
        "time": turn["time"] and _instant(turn["time"]),
        "speaker": _redacted_name(turn["speaker"]),
        "text": redact(turn["text"]),
    }


def _scalar(key: str, value: object) -> str:
    if isinstance(value, dict | list):
        raise ValueError(f'"{key}" must be a string')
    return "" if value is None else str(value).strip()


@lru_cache(maxsize=64)
def _instant(spelled: str) -> str:
    try:
        return normal_instant(spelled)
    except ValueError as error:
        raise ValueError(f"the time {spelled[:60]!r} {error}") from None
