"""Rank by words: BM25, a bonus for words that stand together, and the context that a short turn needs."""

from __future__ import annotations

from math import log

from relight.state.recall.index import PLACE_BITS
from relight.state.words import STOP_WORDS, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from relight.state.recall.index import Index

    Scores = dict[int, float]

_PAIR_WEIGHT = 0.3
#: The share of a neighbour's score that a turn gets, one and two turns away. "Yes, do that" means
#: nothing alone, and a long answer stands by itself: beyond _CONTEXT_WORDS the share falls with length.
_NEAR, _FAR, _CONTEXT_WORDS = 0.7, 0.5, 100
#: Of all the neighbours' scores, as against the best one for each word that the turn lacks.
_SUM_SHARE = 0.6
_SESSION_SHARE = 0.2
_NAMED_SPEAKER = 1.2
#: What context adds to a typical turn, so that a fact, which has none, can compete with one.
_STANDS_ALONE = 1.5

# These bound the work in a large index. A word that many entries hold says little, and costs the most.
_MAX_QUERY_CHARACTERS, _MAX_WORDS = 20_000, 32
_SCORED_ROWS, _SCANNED_ROWS, _COMMON_ROWS = 9000, 100_000, 1500
_SEEDS = 60
_PREFIX_LENGTH = 4


def rank(index: Index, query: str, wanted: int, kinds: tuple[str, ...] = ()) -> Scores:
    """The scores of at least the `wanted` best rows, if so many match."""
    all_words = words(query[:_MAX_QUERY_CHARACTERS])
    asked = [word for word in all_words if word not in STOP_WORDS] or all_words
    counts = _counts(index, asked)
    rare = _within(counts, _SCORED_ROWS)
    common = [match for match in _within(counts, _SCANNED_ROWS) or list(counts)[:1] if match not in rare]
    terms = [_term(index, match, counts[match], 1, kinds=kinds) for match in rare]
    seeds = _best(_with_neighbours(_total(terms)), max(_SEEDS, wanted))
    seeds += _seeds_by_common_words(index, common, counts, max(_SEEDS, wanted), kinds)
    window = _around(seeds, 4)
    terms += [_term(index, match, counts[match], 1, window) for match in common]
    for pair in dict.fromkeys(zip(asked, asked[1:])):  # noqa: B905, RUF007 (itertools is one more import)
        if pair[0] != pair[1] and all(f'"{word}"' in rare for word in pair):
            phrase = f'"{" ".join(pair)}"'
            terms.append(_term(index, phrase, index.count(phrase), _PAIR_WEIGHT, window))
    return _in_context(index, terms, _around(seeds, 2), window, set(all_words))


def _counts(index: Index, asked: list[str]) -> dict[str, int]:
    """How many rows hold each word, rarest first. A word that none holds may begin one: postgres(ql)."""
    counts = {}
    for word in list(dict.fromkeys(asked))[: 8 * _MAX_WORDS]:
        match = f'"{word}"'
        count = index.count(match)
        if not count and len(word) >= _PREFIX_LENGTH:
            match += "*"
            count = index.count(match)
        if count:
            counts[match] = count
    return dict(sorted(counts.items(), key=lambda pair: pair[1])[:_MAX_WORDS])


def _within(counts: dict[str, int], rows: int) -> list[str]:
    chosen = []
    for match, count in counts.items():
        rows -= count
        if rows < 0:
            break
        chosen.append(match)
    return chosen


def _term(
    index: Index,
    match: str,
    count: int,
    weight: float,
    among: set[int] | None = None,
    kinds: tuple[str, ...] = (),
) -> Scores:
    if not count:
        return {}
    odds = max(index.size - count + 0.5, 0.5) / (count + 0.5)
    # FTS5 gives no weight to a word that half the rows hold, which in a young project is most words.
    weight *= log(1 + odds) / (log(odds) if odds > 1 else 1e-6)
    return {row: score * weight for row, score in index.scores(match, count, among, kinds)}


def _seeds_by_common_words(
    index: Index, common: list[str], counts: dict[str, int], wanted: int, kinds: tuple[str, ...]
) -> list[int]:
    """The best of the newest rows that hold the three rarest of the common words; failing that, fewer."""
    seeds: list[int] = []
    for length in range(min(3, len(common)), 0, -1):
        seeds += _best(dict(index.scores(" AND ".join(common[:length]), _COMMON_ROWS, kinds=kinds)), wanted)
        if len(seeds) >= wanted // 4 and (len(seeds) >= wanted or len(counts) > len(common)):
            break
    return seeds


def _in_context(
    index: Index, terms: list[Scores], rows: set[int], window: set[int], said: set[str]
) -> Scores:
    held: dict[int, dict[int, float]] = {}
    for number, term in enumerate(terms):
        for row in window.intersection(term):
            held.setdefault(row, {})[number] = term[row]
    own = {row: sum(scores.values()) for row, scores in held.items()}
    best_in_thread: Scores = {}
    for row, score in own.items():
        best_in_thread[row >> PLACE_BITS] = max(score, best_in_thread.get(row >> PLACE_BITS, 0))
    outlines = index.outlines(window)
    named = {
        speaker for speaker in {each[2] for each in outlines.values()} if said.intersection(words(speaker))
    }
    ranked = {}
    for row in rows.intersection(outlines):
        length, kind, speaker = outlines[row]
        if kind == "conversation":
            summed, by_word = own.get(row, 0), dict(held.get(row, ()))
            for other, share in _shares(row, length, outlines):
                summed += _SUM_SHARE * share * own.get(other, 0)
                for number, score in held.get(other, {}).items():
                    if share * score > by_word.get(number, 0):
                        by_word[number] = share * score
            score = (summed + sum(by_word.values())) / 2
            score += score and _SESSION_SHARE * best_in_thread[row >> PLACE_BITS]
        else:
            score = _STANDS_ALONE * own.get(row, 0)
        if score:
            ranked[row] = score * (_NAMED_SPEAKER if speaker in named else 1)
    return ranked


def _shares(row: int, length: int, outlines: dict[int, tuple[int, str, str]]) -> list[tuple[int, float]]:
    shares = []
    for step in (-1, 1):
        if between := outlines.get(row + step):
            shares.append((row + step, _NEAR * min(1, _CONTEXT_WORDS / length)))
            shares.append((row + 2 * step, _FAR * min(1, _CONTEXT_WORDS / (length + between[0]))))
    return shares


def _total(terms: list[Scores]) -> Scores:
    total: Scores = {}
    for term in terms:
        for row, score in term.items():
            total[row] = total.get(row, 0) + score
    return total


def _with_neighbours(own: Scores) -> Scores:
    """A cheap guess at the final score, to choose the rows that get the exact one."""
    get = own.get
    return {row: score + 0.3 * (get(row - 1, 0) + get(row + 1, 0)) for row, score in own.items()}


def _best(scores: Scores, count: int) -> list[int]:
    return sorted(scores, key=scores.__getitem__, reverse=True)[:count]


def _around(rows: Iterable[int], reach: int) -> set[int]:
    return {row + step for row in rows for step in range(-reach, reach + 1)}
