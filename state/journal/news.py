"""The journal entries that an agent has not had yet."""

from __future__ import annotations

import os
import time

from relight.state import files, stored
from relight.state.cache import settled_stamp
from relight.state.files import markdown_names
from relight.state.layout import journal_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.config import Config
    from relight.state.project import Project

_AT_ONCE = 10
_READER_SECONDS = 30 * 86400


def take_news(project: Project, config: Config, agent: str, reader: str = "") -> list[str]:
    """Lines for what others wrote since this agent last asked. A long backlog comes over several turns.

    `reader` tells apart the conversations of one agent, so that none consumes another's news.
    """
    folder = journal_dir(project, config)
    if not os.path.isdir(folder):
        return []
    key = files.digest(f"{agent} {reader}")
    cursor_file = project.state("journal", f"{key}.json")
    cursor = stored.load_or_none(cursor_file)
    stamp = settled_stamp(folder)
    if cursor and stamp and cursor["stamp"] == stamp:
        return []
    # Names, not a time: a git merge brings in entries older than the newest that was read.
    names = markdown_names(folder)
    had_file = project.state("journal", f"{key}.had.json")
    had = stored.load_or_none(had_file)
    unread = set(names).difference(had or ())
    lines, held_back = _lines(project, config, agent, unread, newcomer=had is None) if unread else ([], set())
    try:
        project.make_state_dir()
        if had is None and unread:
            _drop_old_readers(os.path.dirname(had_file))
        if unread:
            stored.save(had_file, sorted({*(had or ()), *names} - held_back))
        if stamp and not held_back:
            stored.save(cursor_file, {"stamp": stamp})
    except OSError:
        return []  # With no way to note a delivery, it would be repeated on every turn.
    return lines


def _drop_old_readers(folder: str) -> None:
    """Delete the cursors of readers that stayed away. One that comes back is treated as a newcomer."""
    for name in files.list_folder(folder):
        stamp = files.stamp(os.path.join(folder, name))
        if stamp and stamp[2] / 1e9 < time.time() - _READER_SECONDS:
            files.remove(os.path.join(folder, name))


def _lines(
    project: Project, config: Config, agent: str, unread: set[str], newcomer: bool
) -> tuple[list[str], set[str]]:
    """The lines, and the names of the files that wait for the next turn."""
    from relight.state.journal.replay import describe, replay

    journal = replay(project, config)
    news = [
        entry
        for entry in journal["entries"]
        if os.path.basename(entry["file"]) in unread
        and entry["author"] != agent
        and not entry["superseded_by"]
    ]
    # An agent that joins after months needs the latest entries, and not all of them.
    ranked = sorted(reversed(news) if newcomer else news, key=lambda entry: not entry["conflicts"])
    chosen = {entry["id"] for entry in ranked[:_AT_ONCE]}
    lines = [f"Journal {describe(entry)}" for entry in news if entry["id"] in chosen]
    if ranked[_AT_ONCE:]:
        lines.append(f"{len(news) - _AT_ONCE} more journal entries: `{project.command()} journal`.")
    damaged = [text for text in journal["problems"] if os.path.basename(text.file) in unread]
    lines += [f"Journal, skipped: {text}" for text in damaged[:_AT_ONCE]]
    return lines, set() if newcomer else {os.path.basename(entry["file"]) for entry in ranked[_AT_ONCE:]}
