"""Rank by meaning too: blend in each entry's closeness to the query, then let a reranker read the best."""

from __future__ import annotations

import time
from functools import lru_cache
from typing import Any

import numpy

from relight.state import files
from relight.state.recall.encoders import Encoder
from relight.state.recall.excerpt import excerpt
from relight.state.recall.index import Index
from relight.state.recall.models import model_file

_CLOSENESS_SHARE = 0.3
#: A cosine below this is no likeness at all, even if nothing is closer.
_UNRELATED = 0.2
_CLOSEST, _RERANKED = 50, 20
_EMBEDDED_CHARACTERS, _READ_CHARACTERS = 700, 600
_LARGEST_LOGIT = 11
_BATCH = 64
_SCALE = 127


class Semantic:
    def __init__(self, folder: str) -> None:
        self._embedder, self._reranker = (
            _encoder(folder, role, files.stamp(model_file(folder, role))) for role in ("embedder", "reranker")
        )
        self._numbers: list[int] = []
        self._vectors: Any = None

    def update(self, index: Index, seconds: float | None) -> list[str]:
        """Embed the entries that have no vector yet, facts and notes first. Returns a notice if some wait."""
        began, waiting = time.monotonic(), index.unembedded()
        while waiting and (seconds is None or time.monotonic() - began < seconds):
            rows, waiting = index.rows(waiting[:_BATCH]), waiting[_BATCH:]
            index.add_vectors(
                [
                    (number, row["text"], self._packed(row["speaker"], row["text"]))
                    for number, row in rows.items()
                ]
            )
        stored = index.vectors()
        self._numbers = [number for number, _ in stored]
        packed = numpy.frombuffer(b"".join(vector for _, vector in stored), numpy.int8)
        self._vectors = packed.reshape(len(stored), -1).astype(numpy.float32) / _SCALE if stored else None
        if not waiting:
            return []
        return [f"{len(waiting):,} entries are not embedded yet; `relight recall --batch </dev/null` does it"]

    def rank(
        self, index: Index, query: str, by_words: dict[int, float], kinds: tuple[str, ...]
    ) -> dict[int, float]:
        query = query.encode("utf-8", "replace").decode()
        most = max(by_words.values(), default=1)
        scores = {row: (1 - _CLOSENESS_SHARE) * score / most for row, score in by_words.items()}
        for row, closeness in self._closeness(index, query, by_words, kinds).items():
            scores[row] = scores.get(row, 0) + _CLOSENESS_SHARE * closeness
        best = sorted(scores, key=lambda row: (-scores[row], row))[:_RERANKED]
        for number, entry in index.rows(best).items():
            read = _spoken(entry["speaker"], excerpt(entry["text"], query, _READ_CHARACTERS))
            logit = self._reranker.relevance(query, read)
            scores[number] += min(1, max(0, (logit + _LARGEST_LOGIT) / (2 * _LARGEST_LOGIT)))
        return scores

    def _closeness(
        self, index: Index, query: str, by_words: dict[int, float], kinds: tuple[str, ...]
    ) -> dict[int, float]:
        """From 0 to 1, of the closest rows and of those that the words found."""
        if self._vectors is None:
            return {}
        cosines = self._vectors @ self._embedder.vector(query)
        if kinds:
            cosines *= numpy.isin(self._numbers, index.of_kinds(kinds))
        closest = [place for place in numpy.argsort(-cosines)[:_CLOSEST] if cosines[place] >= _UNRELATED]
        found = numpy.flatnonzero(numpy.isin(self._numbers, list(by_words)))
        top = max(float(cosines.max()), _UNRELATED)
        return {self._numbers[place]: max(float(cosines[place]), 0) / top for place in (*closest, *found)}

    def _packed(self, speaker: str, text: str) -> bytes:
        vector = self._embedder.vector(_spoken(speaker, text)[:_EMBEDDED_CHARACTERS])
        return bytes(numpy.round(vector * _SCALE).astype(numpy.int8).tobytes())


def _spoken(speaker: str, text: str) -> str:
    return f"{speaker}: {text}" if speaker else text


@lru_cache(maxsize=2)
def _encoder(folder: str, role: str, stamp: object) -> Encoder:
    """A server loads each model once, and again if its file (the `stamp`) has changed."""
    return Encoder(folder, role)
