"""What running text holds without being marked as such: a loose end, an order, a decision or a warning."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from relight.state.notebook.read.vocabulary import CACHED_TEXTS
from relight.state.words import BANS

ORDERS = ("constraint", "requirement")
_ORDER_WORDS = (
    r"never|do not|don['’]t|always|must(?: not)?|avoid|under no|read this first|make sure|remember to"
    r"|be sure to|nunca|siempre|sempre|jamais|toujours|niemals|nie|immer|никогда|всегда|нельзя"
    r"|no (?:usar|tocar|borrar|deben?)"
)
_ALARM = (
    r"(?:\w+ )?(?:important|critical|warning|caution|rules?|constraints?|invariant|gotcha"
    r"|trap|wichtig|achtung|importante|regla|regel)\b[^:.]{0,20}:|(?:[\w/-]+ ){2,6}(?:rule|policy)\**:"
)
_UN_WORD = r"un(?!changed|affected|touched|der)\w+"
# An order that is stated, not given: it counts wherever it stands in a sentence.
_REQUIREMENT = (
    r"\b(?:NEVER|ALWAYS|MUST|MANDATORY|D[Oo] NOT|DON'T|FROZEN|before ANY)\b|\b[Dd]o \*\*(?:not|NOT)\b"
    r"|(?i:\b(?:must (?:not|never|always|only|stay|remain)|(?:should|may|shall) (?:never|only|ever)"
    rf"|(?:is|are) (?:strictly )?(?:{'|'.join(BANS)}|mandatory|immutable|frozen"
    r"|required (?:before|for (?:all|any|every)))"
    r"|(?:every|all|each) (?:\w+ ){1,3}(?:should|must)|nothing else (?:may|should|can|\w+s)"
    r"|only (?:\S+ ){1,4}may"
    r"|non-negotiable|hard (?:rule|limit|requirement)|before (?:any|every)|from now on"
    r"|(?:without|requires?|needs?) (?:\S+ ){0,3}(?:asking|approval|authori[sz]ation|permission|consent"
    r"|sign-off|go-ahead)|darf nicht|no se debe|prohibido|interdit)\b)"
    r"|禁止|严禁|必须|不要|不得|絶対|금지|절대"
)
_LOOSE_END = (
    r"\b(?:BLOCKED|BLOCKER|PENDING(?! ?[,→|])|UNTESTED|NOT YET|NOT DONE)\b|(?i:\b(?:"
    # what has not happened
    r"not (?:yet|been) \w+|no (?:\w+ ){1,3}yet|yet to|(?:has|have)(?: not|n't) (?:yet|been)"
    r"|(?:is|are|was|were|but)(?: not|n't) (?:implemented|done|wired|tested|verified|fixed|deployed|merged"
    r"|built|run)|untested|unverified|unresolved|undecided|deferred"
    # what is left
    rf"|still (?:needs?|open|missing|pending|broken|fails?|failing|to|has to|not|{_UN_WORD}|requires?"
    rf"|required|lacks?|outstanding|owed)|remains? (?:open|to|{_UN_WORD}|pending|blocked|outstanding"
    r"|required)"
    r"|remaining (?:work|tasks?|steps?|gates?|blockers?|items?)|left (?:to do|open|for)|follow-up"
    r"|(?:is|are) (?:blocked|pending|outstanding|missing|broken)|\w+ (?:pending|outstanding)(?=[.,;)*]|$)"
    r"|unfinished|unanswered|under (?:active )?development|(?:the|one|a) (?:\w+ )?gap\b(?! between)"
    r"|future work|stubs? only|needs? to be|(?:we|you|someone) (?:still )?(?:needs?|have|has) to|needed:"
    r"|next (?:step|task|session|action)|(?:open|known) (?:question|issue|bug|gap|decision)"
    # what it waits for
    r"|blocked (?:by|on|until)|waiting (?:for|on)|awaiting"
    r"|(?:approval|decision|sign-off|retest|review) (?:is )?(?:needed|required|pending)"
    # other languages
    r"|todav[ií]a no|no \w+ todav[ií]a|pendiente|falta|reste à|noch nicht|noch offen"
    r"|fehl(?:t|en) (?:\S+ ){0,4}noch|steh(?:t|en) noch aus"
    r")\b)|尚未|还没|未修|待确认|待办|待处理|未完成|未対応|未実装|아직"
)
# The first that matches decides.
_TONES = (
    (
        "work",
        r"(?<!not a )\b(?:TODO|FIXME|TBD)\b(?![./ -](?:md|entr|list|file|comment))(?!\.\w)"
        r"|(?:^|[.;*—(] ?)(?i:(?:still )?open(?: \w+)?|offen|remaining(?: \w+)?|pending|follow-?ups?"
        r"|next(?: steps?| up)?|blocked|blocker|pendiente|outstanding|not (?:yet )?done|known (?:gaps?"
        r"|issues?))[*]{0,2}:|\bSTILL (?:OPEN|PENDING|TO ?DO)\b",
    ),
    (
        "constraint",
        rf"(?i)(?:^\W{{0,8}}|(?:[.!:;—]| -)\** \W{{0,3}})"
        rf"(?:(?:{_ORDER_WORDS})(?![\w-])|{_ALARM})|[⚠🚨❗🛑🚫]",
    ),
    ("requirement", _REQUIREMENT),
    ("loose end", _LOOSE_END),
    (
        "decision",
        r"(?i)(?:^\W{0,8}|[.!:;—]\** |\b(?:we|i|user|owner|team) )(?:decided|agreed|chose|settled on|opted"
        r"|switched to|changed to)\b|\bwe (?:now|no longer) \w|\bdecision (?:is|was)\b",
    ),
    (
        "caution",
        r"\b(?:(?i:never|must|do not|don't|always|forbidden|not allowed|beware|careful|gotcha"
        r"|deliberately|intentionally|by design|source of truth|canonical for|on purpose|should not"
        r"|shouldn't|nunca|jamais|niemals|muss|müssen|darf nicht"
        r"|debe|doit)|NOT|ONLY|NO)\b|必ず|一律|반드시",
    ),
)
_PATTERNS = {name: re.compile(pattern) for name, pattern in _TONES}


class Tone(NamedTuple):
    name: str  # work | constraint | requirement | loose end | decision | caution, or "" for none
    position: int


@lru_cache(maxsize=CACHED_TEXTS)
def tone_of(text: str) -> Tone:
    prose = _without_code(text)
    for name, pattern in _PATTERNS.items():
        if match := pattern.search(prose):
            return Tone(name, match.end() - 1)
    return Tone("", 0)


def names_open_work(text: str) -> bool:
    """Whatever else it holds."""
    return bool(tone_of(text).name) and any(
        _PATTERNS[name].search(_without_code(text)) for name in ("work", "loose end")
    )


def _without_code(text: str) -> str:
    return re.sub(r"`[^`]*`", lambda code: "x" * len(code[0]), text) if "`" in text else text
