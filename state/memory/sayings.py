"""The sentences of a conversation that are meant to last: rules, corrections and decisions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from relight.state.lasting import is_rule, sentences

_LONGEST, _FEWEST_WORDS = 400, 3
_CORRECTS = (
    r"(?:no+|nope|wrong|actually|correction|that'?s (?:wrong|not right|incorrect)|i (?:already )?told you)"
)
_LASTS = (
    r"(?:(?:from now on|going forward|in (?:the )?future|next time|for the record)[,:]?"
    r"|(?:remember|note|keep in mind)(?: that|[,:]))"
)
_OPENING = re.compile(
    r"(?i)[\s*•-]*(?:(?:ok(?:ay)?|also|and|but|so|again|btw|please|right|great|thanks|yes)\b[\s,:!]*)*"
    rf"(?:(?P<corrects>{_CORRECTS})(?:\s*[,.:!—–-]+\s*|\s*$)"
    rf"|(?P<lasts>{_LASTS})\s+|(?P<to>remember to ))?"
    r"(?:please )?"
)
_DECIDED = r"^decision:|\b(?:we|i)(?:'ve| have)? (?:decided|agreed|chose|settled on)\b"
# From a user this is a decision; from an agent it only narrates the next step.
_INTENDS = (
    r"\b(?:let'?s|we'?ll|we will|we(?:'re| are)(?: going to)?) (?:go(?:ing)? with|use|switch(?:ing)? to"
    r"|stick(?:ing)? (?:with|to)|standardi[sz]e on)\b"
)
_KINDS = (
    ("decision", f"{_DECIDED}|{_INTENDS}"),
    ("constraint", r"\bmust not\b"),
    (
        "preference",
        r"^(?:i|we)(?:'d| would)? (?:prefer|rather)\b|^(?:don'?t|do not|avoid|prefer|stop \w+ing)\b",
    ),
    ("preference", r"^(?:we )?use\b.*(?:\binstead\b|\brather than\b|\bnot\b)"),
    ("preference", r"^we (?:don'?t|do not|only) \w+"),
)
_PASSING = re.compile(
    r"(?i)\b(?:for now|right now|this time|just yet|yet\W*$|never ?mind"
    r"|(?:don'?t|do not) (?:worry|bother|know|stop)"
    r"|no (?:problem|worries|thanks)|thank(?:s| you))"
    r"|^(?:\S+ ){1,3}(?:it|that|this|them|anything)\W*$"
)
_STATES = re.compile(r"(?i)\b(?:is|are|was|has|lives?|runs?|listens?|needs?)\b")
_INSTRUCTS = re.compile(r"(?i)^(?:use|run|put|keep|write|we|you should)\b")


def from_user(prompt: str) -> Iterator[tuple[str, str]]:
    """(kind, statement) for each sentence of a prompt that is meant to last."""
    corrected = False
    for sentence in sentences(prompt):
        opening = _OPENING.match(sentence.replace("’", "'"))
        assert opening  # Every part of it is optional.
        statement = sentence[opening.end() :]
        corrects = corrected or bool(opening["corrects"])
        corrected = corrects and not statement  # As in "No. Use pnpm."
        if _may_last(statement) and (
            kind := _kind(statement.replace("’", "'"), corrects, opening["lasts"] or opening["to"])
        ):
            yield kind, statement[0].upper() + statement[1:]


def from_agent(reply: str) -> Iterator[tuple[str, str]]:
    for sentence in sentences(reply):
        statement = sentence.lstrip("*•- ").replace("**", "")
        if _may_last(statement) and re.search(_DECIDED, statement.replace("’", "'"), re.I):
            yield "decision", statement


def _may_last(statement: str) -> bool:
    return (
        len(statement.split()) >= _FEWEST_WORDS - (statement[:4].lower() == "use ")
        and len(statement) <= _LONGEST
        and not statement.endswith(("?", ":"))
        and not _PASSING.search(statement.replace("’", "'"))
    )


def _kind(statement: str, corrects: bool, lasts: str | None) -> str:
    if is_rule(statement):
        return "constraint"
    for kind, pattern in _KINDS:
        if re.search(pattern, statement, re.I):
            return kind
    if (corrects or lasts) and _INSTRUCTS.match(statement):
        return "preference"
    if (corrects or lasts) and _STATES.search(statement):
        return "fact"
    return "preference" if lasts else ""
