"""`recall`: bring the index up to date, rank, and say where each hit comes from."""

from __future__ import annotations

import os
import sys

from relight.state.errors import BadInput, RelightError
from relight.state.memory import facts
from relight.state.recall import lexical, models
from relight.state.recall.index import DatabaseError, Index
from relight.state.recall.ranking import KINDS, STAGES, Standing
from relight.state.recall.sources import list_sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import TypeVar

    from relight.state.config import Config
    from relight.state.project import Project
    from relight.state.recall.semantic import Semantic
    from relight.state.recall.shapes import Answer, Hit

    Result = TypeVar("Result")

MAX_LIMIT = 1000
_JUDGED_BEYOND_LIMIT = 40
_CREDITED = 3
_NOTICES = 10
#: A single recall embeds new entries for at most this long; `ingest` and `--batch` embed them all.
_EMBEDDING_SECONDS = 10.0
# Damage to a page can show as a value of the wrong type, and not as SQLite's own error.
_DAMAGE = (DatabaseError, ValueError, TypeError, LookupError)
_EXTRA = ("onnxruntime", "onnx", "tokenizers")


class Searcher:
    """`with Searcher(...) as searcher:` answers any number of queries from the files as they were then."""

    def __init__(
        self, project: Project, config: Config, semantic: bool | None = None, embed_for: float | None = None
    ) -> None:
        self._project, self._config, self._embed_for = project, config, embed_for
        self._standing = Standing(project, config)
        self._semantic: Semantic | None
        self._semantic, self._fallback = _load_ranker(project, config, semantic)
        self._index = Index(project)
        #: Files that were skipped, and why the ranking is not semantic where it was meant to be.
        self.notices: list[str] = []

    def __enter__(self) -> Searcher:
        self._mending(self._update)
        return self

    def __exit__(self, *_: object) -> None:
        self._index.close()

    def search(self, query: str, limit: int = 10, stage: str = "", kinds: Iterable[str] = ()) -> list[Hit]:
        chosen = tuple(kinds)
        _check(limit, stage, chosen)
        return self._mending(lambda: self._search(query, limit, stage, chosen))

    def scrub(self) -> None:
        """Leave nothing in the index's file of what is gone."""
        self._mending(self._index.scrub)

    def _update(self) -> None:
        problems = self._index.update(list_sources(self._project, self._config))
        self.notices = [f"skipped {problem}" for problem in problems[:_NOTICES]] + self._fallback
        if problems[_NOTICES:]:
            self.notices.append(f"skipped {len(problems) - _NOTICES} more")
        if self._semantic:
            self.notices += self._semantic.update(self._index, self._embed_for)

    def _search(self, query: str, limit: int, stage: str, kinds: tuple[str, ...]) -> list[Hit]:
        judged = limit + _JUDGED_BEYOND_LIMIT
        scores = lexical.rank(self._index, query, judged, kinds)
        if self._semantic and query.strip():
            scores = self._semantic.rank(self._index, query, scores, kinds)
        best = sorted(scores, key=lambda number: (-scores[number], -number))[:judged]
        rows = self._index.rows(best)
        hits: list[Hit] = []
        for number in best:
            if number in rows and (factor := self._standing.factor(rows[number], stage)):
                hits.append({**rows[number], "score": round(scores[number] * factor, 4)})
        return sorted(hits, key=lambda hit: -hit["score"])[:limit]

    def _mending(self, work: Callable[[], Result]) -> Result:
        try:
            return work()
        except _DAMAGE:
            self._index.discard()
        try:
            self._update()
            return work()
        except DatabaseError as error:
            raise RelightError(f"cannot build the search index in {self._project.local()}: {error}") from None


def recall(
    project: Project,
    config: Config,
    query: str,
    *,
    limit: int = 10,
    stage: str = "",
    kinds: Iterable[str] = (),
    semantic: bool | None = None,
    session: str = "",
) -> Answer:
    """Search, and note in the trace which memories were shown, so that one that helps gets the credit."""
    with Searcher(project, config, semantic, _EMBEDDING_SECONDS) as searcher:
        results = searcher.search(query, limit, stage, kinds)
    if shown := [hit["id"] for hit in results if hit["kind"] in facts.KINDS][:_CREDITED]:
        from relight.state import trace

        trace.record(project, session, "recalled", query, ids=shown)
    return {"query": query, "results": results, "notices": searcher.notices}


def _check(limit: int, stage: str, kinds: tuple[str, ...]) -> None:
    if not 1 <= limit <= MAX_LIMIT:
        raise BadInput(f"the limit cannot be {limit}", fix=f"use a number from 1 to {MAX_LIMIT}")
    if stage and stage not in STAGES:
        raise BadInput(f"there is no stage {stage!r}", fix="use one of: " + ", ".join(STAGES))
    for kind in set(kinds).difference(KINDS):
        raise BadInput(f"there is no kind {kind!r}", fix="use one of: " + ", ".join(KINDS))


def _load_ranker(project: Project, config: Config, wanted: bool | None) -> tuple[Semantic | None, list[str]]:
    """The semantic ranker if it is to be used and can be; else None, and a notice if it was expected."""
    wanted = config["memory"].get("semantic") if wanted is None else wanted
    if wanted is False:
        return None, []
    folder = models.models_folder(project, config)
    if not models.are_present(folder):
        installed = any(all(os.path.isdir(f"{place}/{name}") for name in _EXTRA) for place in sys.path)
        notice = "ranked by words alone: semantic recall has no models until `relight recall --download`"
        return None, [notice] if wanted or installed else []
    try:
        from relight.state.recall.semantic import Semantic

        return Semantic(folder), []
    except ImportError:
        return None, [f"ranked by words alone: {models.NEEDS_EXTRA}"]
    except Exception as error:  # The runtime and the tokenizer raise bare exceptions for a damaged file.
        reason = " ".join(str(error).split())[:200]
        return None, [
            f"ranked by words alone: a model failed to load ({reason}); `relight recall --download`"
        ]
