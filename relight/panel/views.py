"""What the page's other tabs show. `choice` is the log or the file that the reader picked, or ""."""

from __future__ import annotations

import os
from typing import Any

from relight.boot.clients.hooks.records import last_delivery
from relight.boot.sequence import last_spending
from relight.panel import seen
from relight.panel.markdown import to_html
from relight.panel.watched import Watched
from relight.state import files
from relight.state.encoding import decode_text
from relight.state.errors import BadInput
from relight.state.journal.replay import replay
from relight.state.layout import sources
from relight.state.memory import review as memory_review
from relight.state.plan import load_plan
from relight.state.redact import redact
from relight.state.text import without_controls
from relight.supervisor.life.logs import tail

_LOG_LINES, _LINE_LENGTH, _JOURNAL_ENTRIES, _CANDIDATES = 500, 2000, 200, 200
_FILE_BYTES, _FILE_CHARACTERS_SHOWN = 16 << 20, 300_000


def logs(watched: Watched, choice: str) -> dict[str, Any]:
    names = list(load_plan(watched.project)["units"])
    if not names:
        return {"names": [], "name": None, "lines": []}
    name = _pick(choice, names, "service, step or job")
    text = "\n".join(_as_on_a_terminal(line) for line in tail(watched.project, name, _LOG_LINES))
    # Redacted as a whole, because a private key spans lines.
    return {
        "names": names,
        "name": name,
        "lines": [line[:_LINE_LENGTH] for line in redact(text).splitlines()],
    }


def context(watched: Watched, choice: str) -> dict[str, Any]:
    """The text that a hook last handed to the agent, and the one in BOOT.md; by default the newer."""
    versions: dict[str, dict[str, Any]] = {}
    if delivery := last_delivery(watched.project):
        source = f"Delivered to {delivery['client']} at {delivery['event']}"
        versions["Delivered"] = {"source": source, "time": delivery["time"], "text": delivery["context"]}
    path = watched.project.state("BOOT.md")
    if (data := files.read_bytes(path, _FILE_BYTES)) is not None:
        text = data.decode(errors="replace")
        versions["BOOT.md"] = {"source": "Written to BOOT.md", "time": os.stat(path).st_mtime, "text": text}
    if not versions:
        return {"names": [], "name": None}
    newest = max(versions, key=lambda name: versions[name]["time"])
    name = _pick(choice or newest, list(versions), "context")
    return {
        "names": list(versions),
        "name": name,
        **versions[name],
        "spending": last_spending(watched.project),
    }


def notebook(watched: Watched, choice: str) -> dict[str, Any]:
    project = watched.project
    listed = (path for _, path in sources(project, watched.config()))
    paths = {project.relative(path): path for path in listed if os.path.isfile(path)}
    if not paths:
        return {"names": [], "name": None}
    name = _pick(choice, list(paths), "notebook file")
    text = decode_text(files.read_bytes(paths[name], _FILE_BYTES) or b"", name)
    return {
        "names": list(paths),
        "name": name,
        "time": os.stat(paths[name]).st_mtime,
        "html": to_html(text[:_FILE_CHARACTERS_SHOWN]),
        "characters_left_out": max(len(text) - _FILE_CHARACTERS_SHOWN, 0),
    }


def journal(watched: Watched, choice: str) -> dict[str, Any]:
    """The newest entries; `choice` keeps one author's."""
    replayed = replay(watched.project, watched.config())
    chosen = [entry for entry in replayed["entries"] if choice in ("", entry["author"])]
    return {
        "names": sorted({entry["author"] for entry in replayed["entries"]}),
        "name": choice,
        "entries": [
            {**entry, "summary": redact(entry["summary"]), "body": redact(entry["body"])}
            for entry in reversed(chosen[-_JOURNAL_ENTRIES:])
        ],
        "total": len(chosen),
        "problems": replayed["problems"],
    }


def review(watched: Watched, choice: str) -> dict[str, Any]:
    """The memory candidates that wait for a person; `choice` keeps one kind."""
    queue = memory_review.queue(watched.project, watched.config())
    chosen = [candidate for candidate in queue if choice in ("", candidate["kind"])]
    kinds = sorted({candidate["kind"] for candidate in queue})
    shown = [{**candidate, "seen": seen.of_memory(candidate)} for candidate in chosen[:_CANDIDATES]]
    return {"names": kinds, "name": choice, "candidates": shown, "total": len(chosen)}


def _pick(choice: str, names: list[str], what: str) -> str:
    """Only a name from the list is ever opened, so a request cannot name a path."""
    if choice and choice not in names:
        raise BadInput(f"this project has no {what} called {choice!r}")
    return choice or names[0]


def _as_on_a_terminal(line: str) -> str:
    """Without colour codes, and with only the last drawing of a progress bar."""
    return without_controls(line.rstrip("\r\n").rpartition("\r")[2])
