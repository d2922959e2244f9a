"""Take a memory out of the notebook and out of every index."""

from __future__ import annotations

from typing import TYPE_CHECKING

from relight.state.memory import facts
from relight.state.memory.folders import drop_cache
from relight.state.memory.shapes import Fact
from relight.state.memory.store import Store, editing
from relight.state.project import Project
from relight.state.recall.search import scrub

if TYPE_CHECKING:
    from relight.state.config import Config


def forget(project: Project, config: Config, memory_id: str) -> str:
    with editing(project, config, "forget") as store:
        fact, standing = store.find(memory_id)
        if standing != "rejected":
            for copy in (fact, *_merged_into(store, fact)):
                store.reject(copy, "forgotten")
            store.lines.append(f"Forgot {fact['id']}.")
            store.refresh_index()
    drop_cache(project, facts.CACHE)
    scrub(project, config)
    return f"Forgot {fact['id']}. `relight review approve {fact['id']}` brings it back."


def _merged_into(store: Store, fact: Fact) -> list[Fact]:
    """Its duplicates in the archive, which say the same."""
    return [old for old in store.retired.values() if old["retired"].endswith(f"merged into {fact['id']}")]
