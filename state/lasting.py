"""Which of a user's sentences are meant to last, and which take something back: for memory and the handover.

Hooks pass every prompt through here, so it compiles no pattern.
"""

from __future__ import annotations

from relight.state.words import BANS

_FILLERS = frozenset(
    ("please", "also", "and", "but", "so", "oh", "ok", "okay", "no", "btw", "actually", "wait", "yes", "just")
) | {"you", "we", "should", "must", "again", "important", "rule", "note", "remember", "to"}
_RULE_OPENERS = ("never ", "always ", "don't ever ", "dont ever ", "do not ever ")
_LEADS = (" you should ", " but ", " and ", " please ")
_RULE_CUES = (
    *(" must never ", " must always ", " under no circ", " at all times "),
    *(f" {verb} {ban} " for verb in ("is", "are", "strictly") for ban in BANS),
    *(" niemals ", " ab jetzt ", " désormais ", " a partir de ahora ", " a partir de agora ", " отныне "),
)
# Elsewhere in a sentence these report as often as they order.
_FOREIGN_OPENERS = ("immer ", "nie ", "toujours ", "jamais ", "siempre ", "nunca ", "sempre ", "всегда ")
_UNSPACED_CUES = ("始终", "永远", "今后", "必ず", "絶対", "今後は", "항상", "절대", "никогда не ")
_NO_RULES = ("never mind", "immer noch ", "toujours pas ")
_STANDING_OPENERS = (
    *("whenever ", "every time you ", "each time you ", "before every ", "before each ", "after every "),
    *("after each ", "i prefer ", "prefer ", "next time ", "in future ", "in the future ", "keep in mind "),
)
_STANDING_CUES = (" from now on ", " going forward ", " as a rule ", " you must not ", " whenever you ")
_FOR_NOW = (" for now ", " right now ", " this time ", " today ", " yet ")
_REVERSALS = (
    *(" scrap ", " scratch th", " forget ", " never mind ", " nevermind ", " ignore ", " disregard "),
    *(" instead ", " actually ", " after all ", " no longer ", " anymore ", " any more ", " changed my "),
    *(" change of plan", " second thought", " take that back ", " take it back ", " cancel ", " abandon "),
    *(" revert ", " undo ", " drop the ", " drop that ", " is fine ", " are fine ", "'s fine ", " is ok"),
    *("'s ok", " you can now ", " you may ", " feel free ", " is allowed ", " are allowed ", " lifted "),
    *(" except ", " exception ", " correction ", " i was wrong ", " go back to ", " no need ", " switch "),
    *(" doch ", " vergiss ", " stattdessen ", " oublie ", " finalement ", " olvida ", "算了", "改用", "取消"),
)
_LIMITS = (" don't ", " dont ", " do not ", " only ", " avoid ", " stop ", "不要")
_PUNCTUATION = str.maketrans({"’": "'", **dict.fromkeys(',;:!.*"()—', " ")})


def sentences(text: str) -> list[str]:
    """The sentences outside code, quotations and tagged blocks: those were pasted, not said."""
    prose, closing = [], ""
    for line in map(str.strip, text.splitlines()):
        if closing:
            closing = "" if closing in line else closing
        elif line.startswith(("```", "~~~")):
            closing = "" if line[:3] in line[3:] else line[:3]
        elif not line.startswith(">"):
            before, _, rest = line.partition("<")
            end = f"</{rest.partition('>')[0]}>"
            if end in rest:
                line = f"{before}\n{rest.partition(end)[2]}"
            elif end[2:-1].replace("-", "_").isidentifier() and text.rfind(end) > text.find(line):
                line, closing = before, end
            prose.append(line)
    joined = "\n".join(prose)
    for stop in (". ", "! ", "? ", "。"):
        joined = joined.replace(stop, stop + "\n")
    joined = joined.replace("e.g. \n", "e.g. ").replace("i.e. \n", "i.e. ")
    return [sentence for line in joined.split("\n") if (sentence := _without_bullet(line.strip()))]


def is_rule(sentence: str) -> bool:
    """Whether it says what must always or never be done."""
    text = _spaced(sentence)
    core = _core(text)
    if sentence.endswith(("?", "？")) or core.startswith(_NO_RULES):
        return False
    for lead in _LEADS:  # As in "Fix the cart, but never touch the tests."
        if any(opener in text for opener in (f"{lead}never ", f"{lead}always ")):
            core = core if core.startswith(_RULE_OPENERS) else _core(text.partition(lead)[2])
    if core.startswith(_RULE_OPENERS):
        return core.count(" ") > 1 and _is_bare_verb(core.split()[1])
    return core.startswith(_FOREIGN_OPENERS) or any(cue in text for cue in _RULE_CUES + _UNSPACED_CUES)


def is_standing(sentence: str) -> bool:
    """Whether it outlasts the task that it came with. A plain "don't" or "make sure" does not."""
    text = _spaced(sentence)
    if not 5 < len(sentence) < 600 or sentence.endswith(("?", ":")) or any(cue in text for cue in _FOR_NOW):
        return False
    return (
        is_rule(sentence)
        or _core(text).startswith(_STANDING_OPENERS)
        or text.startswith((" remember that ", " rule "))
        or any(cue in text for cue in _STANDING_CUES)
    )


def takes_back(sentence: str) -> bool:
    """Whether it may withdraw or change something said before. It errs towards yes."""
    text = _spaced(sentence)
    return text.startswith((" no ", " nope ", " wait ")) or any(cue in text for cue in _REVERSALS)


def sets_a_limit(sentence: str) -> bool:
    text = _spaced(sentence)
    return any(cue in text for cue in _LIMITS)


def _spaced(sentence: str) -> str:
    return f" {' '.join(sentence.lower().translate(_PUNCTUATION).split())} "


def _core(spaced: str) -> str:
    words = spaced.split()
    first = next((place for place, word in enumerate(words) if word not in _FILLERS), len(words))
    return " ".join(words[first:]) + " "


def _without_bullet(line: str) -> str:
    return line[2:].lstrip() if line.startswith(("* ", "- ", "• ")) else line


def _is_bare_verb(word: str) -> bool:
    """Where "always run" asks for something, "always fails" and "never worked" only report."""
    reports = word.endswith(("s", "ed")) and not word.endswith(("ss", "us", "eed", "embed"))
    return not reports and word not in ("been", "seen", "had", "saw", "got", "did", "thought", "heard")
