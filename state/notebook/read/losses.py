"""Which items of an earlier version have vanished, as opposed to being ticked, reworded or moved."""

from __future__ import annotations

from collections import Counter, defaultdict

from relight.state.notebook.document import WITHDRAWN, Item
from relight.state.words import stems

_FRAMING = ("title", "heading", "label", "columns")
_WORTH_NAMING = ("work", "later", "lesson", "constraint", "decision", "objective", "dependency", "problem")
_REWORDED = 0.5  # the share of an item's words that its rewording has more than
_COMMON = 200  # a word that so many new items hold tells nothing, and would make the search quadratic
_WIPED = 0.3  # the share of its items that is left of a file that was overwritten


def survivors(old: list[Item], new: list[Item]) -> dict[int, int]:
    """For each old item that is still there, by its index: the index of what it has become."""
    by_id = {item.id: index for index, item in enumerate(new)}
    by_text = {item.text: index for index, item in enumerate(new)}
    found = {n: by_id[item.id] for n, item in enumerate(old) if item.id in by_id}
    unchanged = set(found.values())
    holders: dict[str, list[int]] = defaultdict(list)
    for index, item in enumerate(new):
        if index not in unchanged:
            for word in _words(item):
                holders[word].append(index)
    for index, item in enumerate(old):
        if index in found:
            continue
        words = _words(item)
        shared = Counter(n for word in words if len(holders[word]) < _COMMON for n in holders[word])
        for candidate, count in shared.most_common(5):
            is_same_note = item.number is not None and item.number == new[candidate].number
            if is_same_note or count > _REWORDED * len(words):
                found[index] = candidate
                break
        else:
            if is_statement(item) and item.text in by_text:  # It stood twice.
                found[index] = by_text[item.text]
    return found


def missing(old: list[Item], new: list[Item]) -> list[Item]:
    found = survivors(old, new)
    return [item for index, item in enumerate(old) if index not in found and is_statement(item)]


def worth_naming(old: list[Item], new: list[Item], kind: str, *, rolled_back: bool) -> list[Item]:
    """All that an accident took. Of what may be an edit, only what was still in force."""
    gone = missing(old, new)
    if rolled_back or not any(map(is_statement, new)):
        return gone
    if kind == "handover":  # It is meant to be rewritten.
        return []
    standing = [item for item in old if is_statement(item) and item.status not in ("done", *WITHDRAWN)]
    ids = {item.id for item in gone}
    lost = [item for item in standing if item.id in ids]
    is_wiped = len(gone) > (1 - _WIPED) * sum(map(is_statement, old)) and len(lost) == len(standing)
    if is_wiped:
        return gone
    return [item for item in lost if item.role in _WORTH_NAMING or (kind != "state" and item.role != "story")]


def is_statement(item: Item) -> bool:
    if item.shape in _FRAMING:
        return item.shape != "title" and (item.status != "info" or item.role in _WORTH_NAMING)
    return item.shape != "comment"


def _words(item: Item) -> set[str]:
    return set(stems(item.text.partition(": ")[2] or item.text if item.number else item.text))
