"""What running text holds without being marked as such: a loose end, an order or a warning."""

from __future__ import annotations

import re
from typing import NamedTuple

from relight.state.notebook.document import clip

_ORDER_WORDS = (
    r"never|do not|don['’]t|always|must(?: not)?|avoid|under no|read this first|make sure|remember to"
    r"|be sure to|nunca|siempre|sempre|jamais|toujours|niemals|nie|immer|никогда|всегда|нельзя"
    r"|no (?:usar|tocar|borrar|deben?)"
)
_ALARM = (
    r"(?:\w+ )?(?:important|critical|warning|caution|rules?|constraints?|invariant|gotcha"
    r"|trap|wichtig|achtung|importante|regla|regel)\b[^:.]{0,20}:"
)
# The first that matches decides.
_TONES = (
    (
        "work",
        r"\b(?:TODO|FIXME|TBD)\b(?![./ -](?:md|entr|list|file|comment))(?!\.\w)"
        r"|(?:^|[.;*—(] ?)(?i:(?:still )?open(?: \w+)?|offen|remaining(?: \w+)?|pending|follow-?ups?"
        r"|next(?: steps?| up)?|blocked|blocker|pendiente|outstanding|not (?:yet )?done|known (?:gaps?"
        r"|issues?))[*]{0,2}:",
    ),
    (
        "constraint",
        rf"(?i)(?:^\W{{0,8}}|[.!:;—]\** \W{{0,3}})(?:(?:{_ORDER_WORDS})(?![\w-])|{_ALARM})|[⚠🚨❗🛑🚫]",
    ),
    (
        "loose end",
        r"(?i)\b(?:not (?:yet|been) \w+|(?:is|are|was|were)(?: not|n't) (?:implemented|done"
        r"|wired|tested|verified|fixed|deployed|merged|built|run)|still (?:needs?|open|missing"
        r"|pending|broken|fails?|failing|to|has to|not|un\w+|requires?|required|lacks?|outstanding"
        r"|owed)|remains? (?:open|to|un\w+|pending|blocked|outstanding|required)|remaining (?:work"
        r"|tasks?|steps?|gates?|blockers?|items?)|needs? to be|yet to|blocked (?:by|on|until)"
        r"|waiting (?:for|on)|awaiting|untested|unverified|unresolved|deferred|next (?:step"
        r"|task|session|action)|(?:open|known) (?:question|issue|bug|gap|decision)|needed:|(?:approval"
        r"|decision|sign-off|retest|review) (?:is )?(?:needed|required|pending)|todav[ií]a no"
        r"|no \w+ todav[ií]a|fehl(?:t|en) noch|reste à|follow-up|noch nicht|noch offen|pendiente|falta)\b"
        r"|尚未|还没|未修|待确认|未対応|未実装|아직",
    ),
    (
        "caution",
        r"\b(?:(?i:never|must|do not|don't|always|forbidden|not allowed|beware|careful|gotcha"
        r"|deliberately|on purpose|should not|shouldn't|nunca|jamais|niemals|muss|müssen|darf nicht"
        r"|debe|doit)|NOT|ONLY|NO)\b|禁止|必ず|必须|不要|不得|一律|금지|반드시",
    ),
)
_PATTERNS = tuple((name, re.compile(pattern)) for name, pattern in _TONES)
_SENTENCE_START = re.compile(r"(?<=[.!?;])[*_]{0,2} +(?![a-z]\.)|(?<=[。；！])")
_HEADLINE = re.compile(r"\W{0,4}\*\*[^*]{1,130}\*\*:?")
_NEAR_START = 70


class Tone(NamedTuple):
    name: str  # work | constraint | loose end | caution, or "" for none
    position: int


def tone_of(text: str) -> Tone:
    prose = re.sub(r"`[^`]*`", lambda code: "x" * len(code[0]), text) if "`" in text else text
    for name, pattern in _PATTERNS:
        if match := pattern.search(prose):
            return Tone(name, match.end() - 1)
    return Tone("", 0)


def gist(text: str, position: int) -> str:
    """What the text is about, and then from the sentence at `position` on; "" if that is its beginning."""
    start = max((match.end() for match in _SENTENCE_START.finditer(text, 0, position)), default=0)
    if start < _NEAR_START:
        return ""
    headline = _HEADLINE.match(text, 0, start)
    subject = f"{headline[0]} …" if headline else clip(text[:start], 45)
    return f"{subject}\n{text[start:]}"
