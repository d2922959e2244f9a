"""What one item says about itself: its checkbox, emoji, strike-through and status word."""

from __future__ import annotations

import re

from relight.state.notebook.read.vocabulary import plain

_STATUS_WORDS = {
    "superseded": r"superseded(?: by .*)?|replaced by .*|obsolete|outdated|uberholt",
    "cancelled": r"cancell?ed|dropped|abandoned|won t (?:do|fix)|wontfix|retired|rejected|skipped|descoped"
    r"|no longer needed|not needed|verworfen|entfallt|cancelad[oa]|descartad[oa]|annule|中止|取消|已取消"
    r"|취소",
    "failed": r"tried and failed|failed|tried|did ?n[o ]?t work|dead end",
    "waiting": r"(?:awaiting|waiting for|needs|pending) (?:\w+ )?(?:approval|review|sign off|decision)"
    r"|in review|waiting|承認待ち",
    "blocked": r"blocked(?: (?:by|on) .*)?|blocker|on hold|stuck|waiting (?:on|for) .*|blockiert"
    r"|bloquead[oa]|bloque|保留|阻塞",
    "open": r"open|reopened|to ?do|fixme|tbd|pending|in progress|wip|doing|ongoing|planned|next"
    r"|partial(?:ly \w+)?|not (?:yet )?(?:started|done|implemented|built|fixed|complete|completed)|not yet"
    r"|incomplete|stub only|missing|deferred|backlog|queued|failing|broken|offen|in arbeit|pendiente"
    r"|en curso"
    r"|en progreso|pendente|a faire|en cours|未着手|未完了|進行中|作業中|未対応|待办|进行中|未完成|未开始"
    r"|진행 ?중|미완료|예정|в работе",
    "done": r"done|complete|completed|finished|fixed|resolved|closed|shipped|merged|implemented|delivered"
    r"|addressed|erledigt|gemergt|fertig|hecho|completad[oa]|resuelt[oa]|feito|concluid[oa]|fait|termine|完了|済"
    r"|完成|已完成|완료|готово|сделано",
}
_STATUS = re.compile(
    "(?:"
    + "|".join(f"(?P<{status}>{words})" for status, words in _STATUS_WORDS.items())
    + r")(?: (?:on |in )?v?\d[\d a-f]*)?"
)
_BOXES = dict.fromkeys(" /~>?", "open") | dict.fromkeys("xX✓✔✅", "done") | {"-": "cancelled", "!": "blocked"}
_SYMBOLS = (
    dict.fromkeys("✅✔✓☑☒", "done")
    | dict.fromkeys("⬜☐🔲◻□⏳🔄🚧🔜❌✗🟡", "open")
    | dict.fromkeys("⛔⏸", "blocked")
)
CHECKBOX = re.compile(r"\[([ xX/~>?!✓✔✅-]?)\](?:\s+|$)")
# Writers mean different things by these, so they are shown as typed.
OWN_BOX = re.compile(r"\[[/~>?]\](?= )")
# The form that relight's own commands write. It outranks every other mark.
TAG = re.compile(
    r" \((open|blocked|waiting for approval|done|cancelled|tried and failed|superseded|retired|in force)"
    r"(?: by [#\w-]{1,12})?(?:: [^()]{0,2000})?\)$"
)
# All that stands before "(in force)" was typed as text.
PIN = re.compile(r"(?: ?\(pinned\)|📌 ?|\[pinned\] ?)(?!.* \(in force\))", re.IGNORECASE)
SUPERSEDES = re.compile(
    r"(?i:\b(?:supersedes|replaces) (?:field[ _]?note |note )?)#(\d{1,6})(?!.* \(in force\))"
)
LOOKS_MARKED = re.compile(rf"{TAG.pattern}|(?i:{PIN.pattern})|{SUPERSEDES.pattern}| #+$")
LABEL = re.compile(r"[^\w`]{0,8}([^:：`.]{1,40}?)(?:\*\*|__)?[:：](?:\*\*|__)?(?:\s+|$)")
STATUS_TITLE = re.compile(
    r"(?:\w+ )?(?:status|state|done|progress|estado|stand|statut|stato|статус)|状態|状态|상태"
)
_LEAD = re.compile(r"[^\w`\"']{0,8}([^:：\]*()—–`]{1,40}?)(?:\*\*|__)?(?:[:：\])]|(?<! )\*\*| [—–-] )")
_AFTER_HEADLINE = re.compile(r"\*\*[^*]{1,130}\*\*[:：—– -]{0,4}✅")
_HEADLINE = re.compile(r"\W{0,3}\*\*([^*]{1,130})\*\*|([^:.*`]{1,60}\)): ")
_SHOUTED = re.compile(r"\W{0,8}(TODO|FIXME|WIP|BLOCKED|DONE|CANCELL?ED|RESOLVED|FIXED)\b")
_TAIL = re.compile(
    r"(?:[(\[]([^()\[\]]{1,120})[)\]]|(?:[—–→:]| -+| ->) ([^—–→:]{1,40})|\*\*([^*]{1,30})\*\*)[\s.*:]*$"
)
_FINISHED = re.compile(
    r"(?:[✅✔✓]\ufe0f?(?: ?(?i:done|completed?|fixed|resolved|shipped|merged))?"
    r"|(?<!NOT)(?<!not)(?<! to)(?<! be) (?:DONE|COMPLETED?|FIXED|RESOLVED|SHIPPED|CLOSED|MERGED|LANDED))"
    r"(?: \([^()]*\))?[ .*]*$"
)
_DONE_WORDS = r"done|completed?|finished|fixed|resolved|closed|shipped|merged|landed|deployed|implemented"
_DONE_CELL = re.compile(
    rf"(?i)\| \W{{0,4}}(?:✅|(?:{_DONE_WORDS})(?: (?:via|in|by|on)\b|\W{{0,3}}(?:[—–(|]|$)))"
)
_DONE_REMARK = re.compile(
    rf"[^.:—–]{{1,100}}(?:[—–:]| -)\W{{1,4}}(?:(?:{_DONE_WORDS.upper()})\b(?! when| if| once)"
    r"|(?:Implemented|Fixed|Added|Shipped|Resolved) (?:an?|the|in|by|via|on)\b)"
)
_DONE_SENTENCE = re.compile(
    rf"(?i)(?:[^\s.:,;]+ ){{1,8}}(?:is|are|was|were|ha(?:s|ve) been) (?:(?:now|fully|already|all) )?"
    rf"(?:{_DONE_WORDS})(?: and \w+ed)?(?:[.*]| [(—–]|$)"
)
PAST_TENSE = re.compile(
    r"\W{0,4}(?:Successfully \w+ed|(?:Add|Remov|Updat|Implement|Complet|Creat|Refactor|Optimi[sz]|Migrat"
    r"|Replac|Finish)ed) (?!.{0,60}\b(?:is|are|but|should|must|needs?|do(?:es)?(?: not|n't))\b)"
)
SOUNDS_DONE = re.compile(
    r"✅|(?<!NOT )(?<!not )\b(?:DONE|COMPLETED?|FIXED|RESOLVED|SHIPPED|MERGED)\b"
    r"|(?i:^\W*(?:(?:also|already) done|resolved)\b)"
)
_EXCEPTION = re.compile(r"\b(?:but|except)\b")
_PROVISO = re.compile(
    r"(?i)\b(?:not|no|none|nothing|only|but|except|until|once|when|after|before|if|whether|that|why|verify"
    r"|ensure|check|confirm|sure|partial\w*|still|next|needs?)\b"
)
_STRUCK = re.compile(r"[^\w~]{0,6}~~(?=\S)(.+?)~~(.*)", re.DOTALL)
_CLOSING_REMARK = re.compile(
    r"\b(?:(cancel\w*|dropped|abandoned|won t|not needed|no longer|rejected|skipped|obsolete)"
    r"|(superseded|replaced|moved)|(done|fixed|resolved|complete\w*|shipped|merged|closed"
    r"|erledigt|resuelto))\b"
)
_PLACEHOLDER = re.compile(r"[*_]{0,2}\[[^\[\]]{8,200}\][*_]{0,2}")
_NOTHING = re.compile(
    r"(?:none|nothing|n a|no (?:\w+ ){0,2}(?:blockers?|issues|items|tasks|bugs)|keine|ningun[oa]"
    r"|nenhum|aucun|なし|无|없음)(?: (?:yet|currently|known|identified|so far|right now"
    r"|at (?:this time|present|the moment)|for now|open|pending))*"
)


def split_checkbox(text: str) -> tuple[str, str]:
    """The status of a leading checkbox, or "", and the text after it."""
    match = CHECKBOX.match(text)
    return (_BOXES[match[1] or " "], text[match.end() :]) if match else ("", text)


def leading_symbol(text: str) -> str:
    return _SYMBOLS.get(text.lstrip("*_ ")[:1], "")


def status_word(text: str) -> str:
    """The status that this phrase, as a whole, names."""
    match = _STATUS.fullmatch(plain(text[:130]))
    return match.lastgroup or "" if match else ""


def cell_status(cell: str) -> str:
    """As `status_word`, but the cell of a status column may go on, or hold only a symbol."""
    box, text = split_checkbox(cell)
    lead = re.split(r"[,;:(—–.]| - ", text[:130], maxsplit=1)[0]
    symbol = leading_symbol(text)
    first_word = "" if symbol else status_word(plain(lead).partition(" ")[0])
    return box or status_word(lead) or symbol or first_word


def tagged_status(text: str) -> str:
    match = TAG.search(PIN.sub("", text[-2100:])) if text.endswith(")") else None
    return (status_word(match[1]) or "info") if match else ""


def stated_status(text: str, box: str) -> str:
    """The status that the item gives itself, or "" if it leaves that to its section."""
    if tagged := tagged_status(text):
        return tagged
    if "~~" in text and (struck := _struck_status(text, box)):
        return struck
    if box in ("done", "cancelled"):
        return box
    lead = _LEAD.match(text) or (None if box else _SHOUTED.match(text))
    leading = status_word(lead[1]) if lead else ""
    if lead and leading and status_word(text[lead.end() :]) == "done":  # "Backlog — DONE"
        return "done"
    symbol = leading_symbol(text) or ("done" if not box and _AFTER_HEADLINE.match(text) else "")
    if symbol == "done" and leading not in ("open", "blocked", "waiting"):
        return symbol
    return leading or _trailing_status(text, box) or symbol or box or _headline_status(text)


def opens_with(status: str, text: str) -> bool:
    """Whether its first words, which no cut takes away, give that status. Then it needs no mark."""
    return bool(status) and not tagged_status(text) and stated_status(text[:100], "") == status


def reports_done(text: str, shape: str) -> bool:
    """Whether an item that stands among open work tells, in its own words, that it is finished."""
    if shape == "row":
        return bool(_DONE_CELL.search(text))
    if _DONE_REMARK.match(text):
        return not _EXCEPTION.search(text, 0, 200)
    # In a list, "The socket is closed" more likely describes a fault.
    is_report = shape == "paragraph" and _DONE_SENTENCE.match(text)
    return bool(is_report) and not _PROVISO.search(text[:160])


def says_nothing(text: str) -> bool:
    """A "None yet", under Blocked, is not a blocker; nor is a template's "[List them here]"."""
    if _PLACEHOLDER.fullmatch(text):
        return True
    opening = re.split(r"[.(—]| - ", text[:80].lstrip("(_*"))[0]
    return bool(_NOTHING.fullmatch(plain(opening))) or not plain(text[:80])


def _struck_status(text: str, box: str) -> str:
    match = _STRUCK.match(text)
    if not match:
        return ""
    rest = plain(match[2])
    if remark := _CLOSING_REMARK.search(rest[:80]):
        return "cancelled" if remark[1] else "superseded" if remark[2] else "done"
    if box == "done" or "✅" in match[2]:
        return "done"
    # Words straight after the struck ones replace them; a dash or a bracket opens a remark on them.
    return "" if rest and match[2].lstrip()[0] not in "(—–-:[*_" else "cancelled"


def _headline_status(text: str) -> str:
    """Of "**Phase 2 (deferred):** rank by date", or "**Search — merged (PR 40):** by date"."""
    headline = _HEADLINE.match(text)
    title = headline[1] or headline[2] if headline else ""
    return _trailing_status(title, "") or _trailing_status(title.rpartition(" (")[0], "")


def _trailing_status(text: str, box: str) -> str:
    if not text.endswith("`") and (tail := _TAIL.search(text[-140:])):
        phrase = tail[1] or tail[2] or tail[3]
        status = status_word(re.split(r"[,;:—]", phrase)[0])
        if status == "done" and _EXCEPTION.search(phrase):
            return ""
        # "Handle the state: done" is about a word; only a remark or capitals close an unticked box.
        if status and (tail[1] or not box or status != "done" or phrase.isupper() or "✅" in phrase):
            return status
    return "done" if not box and _FINISHED.search(text[-60:]) else ""
