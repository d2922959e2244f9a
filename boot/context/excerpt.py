"""Shorten a text to its subject and to what it asks for: a remedy, an order, a condition, a reason."""

from __future__ import annotations

import re
from itertools import pairwise

from relight.state.text import clip

_CLAUSE_START = re.compile(
    r"(?<=[.!?;])(?<!\b[ei]\.[ge]\.)[*_)]{0,2} +|(?<=[。；！])|(?<= [—–]) "
    r"|(?<=,) (?=so |but |unless |until )"
)
_ASKS = re.compile(
    r"(?i:(?<![\w/-])(?:must|never|always|do not|don['’]t|(?:should|needs?|ha(?:s|ve) to)(?= \S)|instead"
    r"|unless|until|todo|yet|still|remains?|blocked|pending|deferred|required|follow-up|revisit"
    r"|(?:fix|rules?|remedy|solution|workaround|lesson|next|action|open|offen|apply)\W{0,2}:)(?![\w/-])"
    r"|^\W*(?:so )?(?:use|run|keep|check|prefer|avoid|add|set|make|ask|verify|treat|call|remove|let)\b)"
    r"|\bNOT\b|必须|禁止|不要|必ず"
)
_EXPLAINS = re.compile(r"(?i)\b(?:only|if|when|once|before|because|otherwise|decided)\b")
_OPENS_WITH_ITS_CASE = re.compile(
    r"\W*(?:When|Whenever|If|For|After|Before|While|Once|To|In|On) [^.]{1,200},"
)
_UNSPLIT = re.compile(r"`[^`]*`|\([^()]{1,80}\)|^\*\*[^*]{1,200}(?=[^*]\*\*)")
_LONGEST_READ, _CLAUSE, _LONGEST_CLAUSE, _AFTER_ASK = 30_000, 120, 200, 70


def excerpt(text: str, limit: int, *, is_task: bool = False) -> str:
    """About `limit` characters; more, rather than lose what is asked for."""
    first, *others = clauses = _clauses(text[:_LONGEST_READ])
    # Then the opening itself is what is asked for.
    is_rule = (
        is_task
        or not others
        or text.startswith("**")
        or bool(_ASKS.search(first) or _OPENS_WITH_ITS_CASE.match(text))
    )
    # Where no word tells, the last clause is the likeliest to hold the remedy.
    worth = {
        n: 0 if _ASKS.search(clause) else 1 if _EXPLAINS.search(clause) else 2 if n == len(others) else 3
        for n, clause in enumerate(others, 1)
    }
    kept = {0: _clipped(first, limit)}
    size = len(kept[0])
    for place, n in enumerate(sorted(worth, key=worth.__getitem__)):
        clause = _clipped(clauses[n], max(limit // 2, _CLAUSE))
        is_sure = (place == 0 and not is_rule) or (worth[n] == 0 and size < limit * 7 // 5)
        if not is_sure and size + len(clause) > limit:
            break
        kept[n], size = clause, size + len(clause)
    joined = kept[0]
    for before, n in pairwise(sorted(kept)):
        joined += (" " if n == before + 1 or joined.endswith("…") else " … ") + kept[n]
    return joined


def _clipped(clause: str, limit: int) -> str:
    """It may run over, where what it asks for comes late."""
    ask = _OPENS_WITH_ITS_CASE.match(clause) or _ASKS.search(clause)
    return clip(clause, max(limit, min(ask.end() + _AFTER_ASK, _LONGEST_CLAUSE) if ask else 0))


def _clauses(text: str) -> list[str]:
    """Code, a short aside in brackets and a headline in bold are not split."""
    prose = _UNSPLIT.sub(lambda span: "x" * len(span[0]), text)
    starts = [0, *(match.end() for match in _CLAUSE_START.finditer(prose)), len(text)]
    return [clause for start, end in pairwise(starts) if (clause := text[start:end].strip())] or [text]
