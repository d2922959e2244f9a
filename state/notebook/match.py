"""Which items speak of a text: for `boot --for`, and for the notes that a hook brings up."""

from __future__ import annotations

from collections import Counter

from relight.state.layout import sources
from relight.state.notebook.document import WITHDRAWN
from relight.state.notebook.load import load
from relight.state.text import clip
from relight.state.words import stems

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from relight.state.config import Config
    from relight.state.project import Project

KEYWORD = 1000.0  # added to the score of a text that holds the query word for word
_K1, _B = 1.2, 0.75
_NOTES_AT_ONCE = 3
_STEM_START = 3
_FEW_WORDS, _MANY_RULES = 10, 10


def scores(texts: Sequence[str], query: str) -> dict[int, float]:
    """BM25 by index, for the texts that share a word with the query."""
    import math

    wanted, phrase = set(stems(query)), " ".join(query.lower().split())
    lowered = [text.lower() for text in texts]
    counts = {index: Counter(stems(texts[index])) for index in _candidates(lowered, wanted)}
    holding = Counter(word for count in counts.values() for word in wanted.intersection(count))
    rarity = {word: math.log(1 + (len(texts) - n + 0.5) / (n + 0.5)) for word, n in holding.items()}
    usual_length = sum(map(len, texts)) / (len(texts) or 1) or 1
    found = {}
    for index, count in counts.items():
        damping = _K1 * (1 - _B + _B * len(texts[index]) / usual_length)
        shared = sorted(wanted.intersection(count))
        if shared:
            found[index] = sum(rarity[w] * count[w] * (_K1 + 1) / (count[w] + damping) for w in shared)
    for index, text in enumerate(lowered):
        if phrase and phrase in text and (index in found or not wanted):
            found[index] = found.get(index, 0.0) + KEYWORD
    return found


def match_notes(project: Project, config: Config, text: str) -> list[dict[str, Any]]:
    """The lessons that a prompt or an error is clearly about. A wrong one is noise in every turn."""
    lessons = [
        (document, item)
        for kind, path in sources(project, config)
        if kind in ("notes", "memory")  # The state is larger, and changes too often, to read in every turn.
        for document in [load(project, kind, path)]
        for item in document.items
        if item.role == "lesson" and item.status not in WITHDRAWN
    ]
    if not lessons:
        return []
    wanted = {word for word in stems(text[:6000]) if not word.isdigit()}
    rules = [item.gist or item.text[item.text.find(":") + 1 if item.number else 0 :] for _, item in lessons]
    words = {n: set(stems(rules[n])) for n in _candidates([rule.lower() for rule in rules], wanted, least=2)}
    holding = Counter(word for own in words.values() for word in own & wanted)
    rare = {word for word, count in holding.items() if count <= max(2, len(lessons) // 10)}
    ranked = sorted(
        (-len(own & wanted) / len(own) ** 0.5, index)
        for index, own in words.items()
        if own & rare and len(own & wanted) >= max(2, min(len(own), len(wanted)) * 0.3)
    )
    found = [n for _, n in ranked[:_NOTES_AT_ONCE]] or _by_one_word(rules, wanted)
    return [
        {
            "id": item.id,
            "number": item.number,
            "rule": clip(rules[n].strip("* "), 400),
            "file": document.file,
            "line": item.line,
        }
        for n in found
        for document, item in [lessons[n]]
    ]


def _by_one_word(rules: Sequence[str], wanted: set[str]) -> list[int]:
    """Of a short text one word is enough, if it singles out one rule among many. The longest such word."""
    if len(wanted) <= _FEW_WORDS and len(rules) >= _MANY_RULES:
        lowered = [rule.lower() for rule in rules]
        for word in sorted((word for word in wanted if len(word) > 3), key=lambda word: (-len(word), word)):
            holders = [index for index, rule in enumerate(lowered) if word in rule]
            if len(holders) == 1 and word in stems(rules[holders[0]]):
                return holders
    return []


def _candidates(lowered: Sequence[str], wanted: set[str], least: int = 1) -> list[int]:
    """The indexes of the texts that may hold the words. Stemming them all would outweigh a whole boot."""
    starts = {word[:_STEM_START] for word in wanted}
    return [
        index
        for index, text in enumerate(lowered)
        if not text.isascii() or sum(start in text for start in starts) >= min(least, len(starts) or 1)
    ]
