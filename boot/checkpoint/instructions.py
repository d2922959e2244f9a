"""Picks out the sentences of a prompt that are meant to outlast their turn, word for word."""

from __future__ import annotations

from itertools import pairwise

from relight.state.words import BANS

_POLITE = ("please", "also", "and", "but", "oh", "ok", "okay", "no", "btw", "actually", "wait", "sorry")
_OPENERS = (
    *("don't ", "dont ", "do not ", "avoid ", "prefer ", "remember", "keep ", "only "),
    *("important", "rule:", "note:", "use ", "stick ", "leave ", "whenever ", "every time", "each time"),
    *("always ", "never ", "before you ", "before every ", "before each ", "after every ", "after each "),
)
_ONLY_FOR_NOW = ("keep going", "keep working", "keep at it", "keep it up", "don't worry", "never mind")
_CUES = (
    *(" must ", " mustn't ", " from now on", " going forward", " in future", " in the future", " make sure "),
    *(" under no circ", " at all times", " i prefer ", " off limits", " off-limits", " should not "),
    *(" shouldn't ", " not allowed ", " but don't ", " but do not ", " and don't ", " and do not "),
    *(" please don't ", " please do not ", " don't ever ", " don't want you to "),
    *(f" {verb} {ban}" for verb in ("is", "are", "strictly") for ban in BANS),
    *(" so don't ", " so do not "),
    *(" immer ", " niemals ", " nie ", " toujours ", " jamais ", " siempre ", " nunca ", " sempre "),
    *(" всегда ", " никогда "),
)
_CUES_WITHOUT_SPACES = ("不要", "必须", "始终", "永远", "必ず", "絶対", "しないで", "항상", "절대")


def standing_instructions(prompt: str) -> list[str]:
    """Outside code blocks and quotations, which are someone else's words."""
    prose = "\n".join(line for line in prompt.split("\n") if not line.lstrip().startswith(">"))
    prose = "\n".join(prose.split("```")[::2])
    for stop in (". ", "! ", "? ", "。"):
        prose = prose.replace(stop, stop + "\n")
    prose = prose.replace("e.g. \n", "e.g. ").replace("i.e. \n", "i.e. ")
    sentences = (_without_bullet(line.strip()) for line in prose.split("\n"))
    return [sentence for sentence in sentences if _is_rule(sentence)]


def _without_bullet(line: str) -> str:
    return line[2:].lstrip() if line.startswith("* ") else line.lstrip("-• ")


def _is_rule(sentence: str) -> bool:
    if not 5 < len(sentence) < 600 or sentence.endswith("?"):
        return False
    text = sentence.lower().replace("’", "'").replace(",", "").replace("*", "").rstrip(".!")
    words = text.split()
    while words and words[0] in _POLITE:
        if words[:2] in (["no", "more"], ["no", "new"]):
            return True
        del words[0]
    text = " ".join(words)
    if text.startswith(_OPENERS) and not text.startswith(_ONLY_FOR_NOW):
        return True
    if len(words) > 1 and words[0] == "stop" and words[1].endswith("ing"):
        return True
    if any(cue in f" {text} " for cue in _CUES + _CUES_WITHOUT_SPACES):
        return True
    pairs = pairwise(words)
    return any(word in ("always", "never") and _is_bare_verb(following) for word, following in pairs)


def _is_bare_verb(word: str) -> bool:
    """Where "always run" asks for something, "always fails" and "never worked" only report."""
    reports = word.endswith(("s", "ed")) and not word.endswith(("ss", "us", "eed", "embed"))
    return not reports and word not in ("mind", "been", "seen", "had")
