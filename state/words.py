"""From text in any script, and from code, to the words that are searched and compared."""

from __future__ import annotations

from relight.state.text import without_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from re import Match

STOP_WORDS = frozenset(
    """a about above after again all also am an and any are as at be because been before being below
    between both but by can could d did didn do does doesn doing don down during each few for from
    further had has have having he her here hers herself him himself his how i if in into is isn it its
    itself just ll m may me might more most must my myself no nor not now of off on once only or other
    our ours ourselves out over own please re s same shall she should so some such t than that the their
    theirs them themselves then there these they this those through to too under until up us ve very was
    we were what when where which while who whom whose why will with would you your yours yourself""".split()  # noqa: SIM905
)
#: After "is" or "are", these state a rule: for the notebook, for memory and for the automatic handover.
BANS = ("forbidden", "prohibited", "banned", "not allowed", "not permitted", "off limits", "off-limits")
# Scripts that put no space between words: Thai, Lao, Myanmar, Khmer, kana, Han, and Hangul for its suffixes.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_CAMEL_CASE = r"\b[A-Za-z]*(?:[a-z][A-Z]|[A-Z]{2}[a-z]{2})[A-Za-z0-9]*"
_HUMPS = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"
_OPTIONAL_MARKS = (("\u0300", "\u036f"), ("\u0591", "\u05c7"), ("\u064b", "\u065f"), ("\ufe00", "\ufe0f"))
# Porter's stemmer, which the index applies, knows endings but not these.
_IRREGULAR_FORMS = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
    child:children choose:chose,chosen come:came draw:drew,drawn drive:drove,driven eat:ate,eaten
    fall:fell,fallen feel:felt find:found fly:flew,flown forget:forgot,forgotten freeze:froze,frozen
    get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden
    hold:held index:indices keep:kept know:knew,known lead:led learn:learnt lose:lost make:made man:men
    mean:meant meet:met pay:paid person:people rebuild:rebuilt rewrite:rewrote,rewritten run:ran say:said
    see:saw,seen sell:sold send:sent show:shown sleep:slept speak:spoke,spoken spend:spent stand:stood
    take:took,taken teach:taught tell:told think:thought throw:threw,thrown understand:understood
    wear:wore,worn woman:women write:wrote,written"""
_BASE_FORMS = {
    form: base
    for base, _, forms in (group.partition(":") for group in _IRREGULAR_FORMS.split())
    for form in forms.split(",")
}
_ASCII_SEPARATORS = {code: " " for code in range(128) if not chr(code).isalnum()}


def words(text: str) -> list[str]:
    """Lower case, without accents. `readTimeout` gives itself and its parts; unspaced scripts give pairs."""
    text = without_escapes(text)
    if any(word[1:] != word[1:].lower() for word in text.split()):
        text = _substitute(_CAMEL_CASE, _with_parts, text)
    found = text.lower().translate(_ASCII_SEPARATORS).split() if text.isascii() else _unicode_words(text)
    return [_BASE_FORMS.get(word, word) for word in found]


def stems(text: str) -> list[str]:
    """The words that carry meaning, without their commonest endings: for comparing outside the index."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def stem(word: str) -> str:
    if not word.isalpha():
        return word
    for ending, replacement in (("ies", "y"), ("ied", "y"), ("ing", ""), ("ed", ""), ("ss", "ss"), ("s", "")):
        if word.endswith(ending) and len(word) - len(ending) >= 2 + (ending == "ing"):
            word = word[: -len(ending)] + replacement
            break
    word = word.removesuffix("e") if len(word) > 2 else word
    # As in the index, a verb finds its noun: "migrate" and "migration", "deploy" and "deployment".
    for ending, shortest in (("ation", 5), ("at", 5), ("ion", 5), ("ment", 5)):
        if word.endswith(ending) and len(word) - len(ending) >= shortest:
            word = word[: -len(ending)]
            break
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def _substitute(pattern: str, replacement: str | Callable[[Match[str]], str], text: str) -> str:
    import re  # Here, because hooks split every prompt, and most need no pattern.

    return re.sub(pattern, replacement, text)


def _with_parts(match: Match[str]) -> str:
    return match[0] + _substitute(_HUMPS, r" \g<0>", match[0])


def _unicode_words(text: str) -> list[str]:
    from unicodedata import category, normalize

    decomposed = normalize("NFKD", text).casefold()
    table: dict[int, str] = {}
    for character in set(decomposed):
        if any(low <= character <= high for low, high in _OPTIONAL_MARKS):
            table[ord(character)] = ""
        elif category(character) == "So":
            table[ord(character)] = f" {character} "  # An emoji is a word.
        elif category(character)[0] not in "LMN":
            table[ord(character)] = " "
    spaced = normalize("NFC", decomposed.translate(table))
    if max(spaced, default="") >= _UNSPACED[0]:
        spaced = _substitute(f"[{_UNSPACED}]+", _with_pairs, spaced)
    return spaced.split()


def _with_pairs(match: Match[str]) -> str:
    """Each pair of neighbours; and each Han character, since one alone can be a word."""
    run = match[0]
    pairs = [run[index : index + 2] for index in range(len(run) - 1)]
    singles = [character for character in run if len(run) == 1 or "\u3400" <= character <= "\u9fff"]
    return f" {' '.join(pairs + singles)} "
