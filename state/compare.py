"""Whether two statements say the same, or the opposite: by words alone, so it says when it is unsure."""

from __future__ import annotations

import re

from relight.state.words import STOP_WORDS, stem, stems, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

SAME, OPPOSED, UNSURE, UNRELATED = "same", "opposed", "unsure", ""

_NEGATIONS = frozenset(("not", "never", "no", "avoid", "without", "cannot", "dont", "instead", "rather"))
_FILLERS = frozenset(
    ("always", "remember", "actually", "really", "note", "sure", "longer", "currently", "ever")
)
# Stop words for a search, but the whole point of "before the deploy" or "is off".
_TELLING = frozenset(("before", "after", "above", "below", "up", "down", "off", "only"))
_COPULAS = frozenset(("is", "are", "was", "be"))
_LINKS = frozenset(("on", "at", "to", "in", "use", "uses", "has", "takes", "needs"))
_CHOOSES = (
    r"(?i)^\W*(?:decision:|(?:we|i)(?:'ve| have|'ll| will)?(?: (?:decided|agreed)(?: to)?)?|let'?s)"
    r" (?:use|go with|switch to|stick with|chose|settled on)\b"
)
#: What has one value at a time, so that a new value ends the old.
_SETTINGS = frozenset(
    stems("port version host hostname url address region branch name owner path timeout limit deadline size")
)
_UNITS = frozenset(stems("ms seconds minutes hours days weeks months kb mb gb percent retries workers"))
_STATES = frozenset(stems("slow fast broken stale protected locked wrong missing old new large small"))
_OPPOSITES = {
    frozenset(stems(pair)): OPPOSED
    for pair in ("enabled disabled", "true false", "allowed forbidden", "required optional", "public private")
} | {frozenset(map(stem, ("before", "after"))): UNSURE, frozenset(("up", "down")): OPPOSED}
_CLAUSE_END = r"[,;!?]|[.:](?:\s|$)|\s(?:but|because|since|so|-|—)\s"


class Statement:
    """The meaningful words in their order, and those that a negation covers."""

    def __init__(self, text: str) -> None:
        self.order: list[str] = []
        self.denied: set[str] = set()
        #: How many words come before "is", or else a link such as "on": they name what is talked about.
        self.subject_length = 0
        self.has_copula = False
        plain = re.sub(_CHOOSES, "use", text.replace("=", " is ").replace("’", "'"))
        plain = re.sub(r"(?i)(?:wo|ca)?n't\b", " not", plain)
        # A version, an address or a time is one value.
        plain = re.sub(r"(?<=\d)[.:,-](?=\d)", "x", plain).replace("++", "pp")
        plain = re.sub(r"(?i)^\W*no\s*[,.!:]|(?<=\s)-+(?=\w)", "", plain)
        plain = re.sub(r"(?i)(\bprefer\w* .{1,80}?) over ", r"\1 not ", plain)
        for clause in re.split(_CLAUSE_END, plain.lower()):
            self._read_clause(clause)
        self.words = set(self.order)

    def _read_clause(self, clause: str) -> None:
        denying = False
        for word in words(clause):
            if word in _COPULAS and not self.has_copula:
                self.subject_length, self.has_copula = len(self.order), True
            elif word in _LINKS and not self.subject_length:
                self.subject_length = len(self.order)
            if word in _NEGATIONS:
                denying = True
            elif word in _TELLING or (word not in STOP_WORDS and word not in _FILLERS):
                self.order.append(stem(word))
                if denying:
                    self.denied.add(stem(word))


def relation(one: Statement, other: Statement) -> str:
    common = one.words & other.words
    only_one, only_other = one.words - common, other.words - common
    if not common or len(common) < 0.5 * max(len(one.words), len(other.words)):
        return UNRELATED
    flipped = one.denied & common != other.denied & common
    if only_one and only_other:
        return UNRELATED if flipped or one.denied else _after_substitution(one, other, common)
    extra = only_one | only_other
    if flipped:
        # One more word can be an exception to the rule, and not its reversal.
        return UNSURE if extra else _after_flip(one, other)
    if (
        len(extra) * 4 > len(common)
        or extra & (_TELLING | one.denied ^ other.denied)
        or any(map(_is_value, extra))
    ):
        return UNRELATED
    return SAME if _same_order(one, other, common) else UNSURE


def related_pairs(statements: Sequence[Statement]) -> Iterator[tuple[int, int, str]]:
    """(earlier index, later index, relation), without comparing every pair."""
    holders: dict[str, list[int]] = {}
    for index, statement in enumerate(statements):
        # Related statements share half their words, so they share one of the rarer half.
        rare = sorted(statement.words, key=lambda word: len(holders.get(word, ())))[
            : len(statement.words) // 2 + 1
        ]
        for earlier in sorted({other for word in rare for other in holders.get(word, ())}):
            if found := relation(statements[earlier], statement):
                yield earlier, index, found
        for word in statement.words:
            holders.setdefault(word, []).append(index)


def _after_flip(one: Statement, other: Statement) -> str:
    """The relation of two statements whose negations differ. "Never use X" and "Do not ever use X" agree."""
    nested = one.denied and other.denied and (one.denied <= other.denied or other.denied <= one.denied)
    return UNSURE if nested else OPPOSED


def _after_substitution(one: Statement, other: Statement, common: set[str]) -> str:
    """The relation of two statements that differ in one place: their subject, or what they say of it."""
    start = next(index for index, word in enumerate(one.order) if word not in common)
    old, new = one.words - common, other.words - common
    one_place = one.order[:start] == other.order[:start] and all(
        set(statement.order[start : start + len(own)]) == own for statement, own in ((one, old), (other, new))
    )
    if not one_place or max(len(old), len(new)) > 2 or start < max(1, one.subject_length):
        return UNRELATED
    if opposite := _OPPOSITES.get(frozenset(old | new)):
        return opposite
    following = one.order[start + len(old) :]
    is_setting = one.order[start - 1] in _SETTINGS
    if all(map(_is_value, old | new)):
        # Other numbers tell things apart, as in "job 12 failed" and "job 13 failed".
        measures = is_setting or _UNITS.intersection(following[:1]) or re.search(r"\dx\d", one.order[start])
        if measures or start == one.subject_length:
            return OPPOSED
        return UNSURE if one.subject_length else UNRELATED
    if one.subject_length and not following:
        sets_it = is_setting and one.has_copula and start == one.subject_length
        return OPPOSED if sets_it and not _STATES & (old | new) else UNSURE
    return UNSURE if start == 1 and one.order[0] in ("us", "prefer") else UNRELATED


def _same_order(one: Statement, other: Statement, common: set[str]) -> bool:
    """Whether the words keep their order. A phrase may move to the front; "A needs B" is not "B needs A"."""
    first, second = (
        " ".join(dict.fromkeys(word for word in each.order if word in common)) for each in (one, other)
    )
    return f" {first} " in f" {second} {second} "


def _is_value(word: str) -> bool:
    return any(character.isdigit() for character in word)
