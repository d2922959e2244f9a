"""Take a memory out of the notebook and out of every index."""

from __future__ import annotations

from typing import TYPE_CHECKING

from relight.state.compare import SAME
from relight.state.memory import facts
from relight.state.memory.shapes import Fact
from relight.state.memory.store import Store, editing
from relight.state.project import Project
from relight.state.recall.search import Searcher
from relight.state.words import stems

if TYPE_CHECKING:
    from relight.state.config import Config

_PLACES_NAMED = 5


def forget(project: Project, config: Config, memory_id: str) -> str:
    with editing(project, config, "forget") as store:
        fact, standing = store.find(memory_id)
        twins = _twins(store, fact)
        for each in twins if standing == "rejected" else (fact, *twins):
            store.reject(each, facts.FORGOTTEN)
            store.lines.append(f"Forgot {each['id']}.")
        store.refresh_index()
    facts.drop_caches(project)
    with Searcher(project, config, semantic=False) as searcher:
        searcher.scrub()
        places = _still_said(searcher, fact["text"])
    lines = [f"Forgot {fact['id']}. `relight review approve {fact['id']}` brings it back."]
    lines += [f"Forgot {twin['id']} too, which says the same." for twin in twins]
    lines += [f"Recall still finds its words in {', '.join(places)}."] if places else []
    return "\n".join(lines)


def _twins(store: Store, fact: Fact) -> list[Fact]:
    """Duplicates that no sleep has merged yet, and those in the archive."""
    others = [*store.facts.values(), *store.candidates.values(), *store.retired.values()]
    same = store.related(fact["text"], others, SAME)
    return [
        other
        for other in others
        if other["id"] != fact["id"]
        and (other in same or facts.retired_as(other) == facts.MERGED_INTO + fact["id"])
        # Each event is its own, as when sleep merges.
        and "event" not in (other["shelf"], fact["shelf"])
    ]


def _still_said(searcher: Searcher, text: str) -> list[str]:
    """The notes, logs and conversations that still hold the text. They are not memory's to change."""
    own = set(stems(text))
    hits = searcher.search(text, _PLACES_NAMED)
    return [hit["source"] for hit in hits if own and own.issubset(stems(hit["text"]))]
