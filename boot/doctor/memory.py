"""What `doctor` says about memory. It changes nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from relight.state import files
from relight.state.journal.replay import replay
from relight.state.memory import index_file
from relight.state.memory.reflect import NOT_APPLIED, has_summariser
from relight.state.memory.review import waiting_in
from relight.state.memory.store import Store
from relight.state.memory.summariser import failure_file
from relight.state.project import Project
from relight.state.recall import models

if TYPE_CHECKING:
    from relight.state.config import Config

Finding = tuple[str, str, str]
_LONG_QUEUE = 50


def findings(project: Project, config: Config) -> Iterator[Finding]:
    store, journal = Store(project, config), replay(project, config)
    waiting = len(waiting_in(store))
    counts = f"facts: {len(store.living())}, to review: {waiting}, journal entries: {len(journal['entries'])}"
    yield "ok", f"memory ({counts})", ""
    for problem in store.problems + journal["problems"]:
        yield "warn", f"skipped {problem.cause}", problem.fix or "mend the file"
    if waiting >= _LONG_QUEUE:
        yield "warn", f"{waiting} memories wait for a review, and fade meanwhile", "`relight review`"
    size = (files.stamp(store.places.index) or (0, 0))[1]
    if size >= index_file.LIMIT:
        text = f"{project.relative(store.places.index)} has {size:,} bytes, which leaves no room for facts"
        yield "warn", text, "move the details into a folder under [memory] folders"
    if "summariser" in config["memory"] and not has_summariser(project, config):
        yield "warn", NOT_APPLIED, "`relight up`"
    elif "summariser" in config["memory"] and (failure := files.read_bytes(failure_file(project))):
        yield "warn", failure.decode(errors="replace"), "mend [memory] summariser; `relight reflect`"
    yield from _recall_findings(project, config)


def _recall_findings(project: Project, config: Config) -> Iterator[Finding]:
    import sqlite3

    database = sqlite3.connect(":memory:")
    try:
        database.execute("CREATE VIRTUAL TABLE probe USING fts5(words)")
    except sqlite3.OperationalError:
        yield "fail", "this Python's SQLite has no FTS5, which recall needs", "use another build of Python"
    finally:
        database.close()
    for folder in config["memory"]["folders"]:
        if not os.path.exists(project.path(os.path.expanduser(folder))):
            yield "warn", f"recall cannot search {folder}: it does not exist", "correct [memory] folders"
    if config["memory"].get("semantic") and not models.are_present(models.models_folder(project, config)):
        yield "warn", "semantic recall has no models, so words alone rank", "`relight recall --download`"
