"""Logs and stacks of handovers: which headings are entries, and which of them is the newest."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

from relight.state.notebook.document import Item
from relight.state.notebook.read.vocabulary import plain, section_of

_MONTHS = (
    "jan ene gen|feb fev|mar maerz mrz|apr abr avr|may mai mag|jun juin giu|jul juil lug|aug ago aou"
    "|sep set|oct okt out ott|nov|dec dez dic"
)
_MONTH_OF = {start: number for number, names in enumerate(_MONTHS.split("|"), 1) for start in names.split()}
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR_FIRST = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-/.年년] ?(\d\d?)[-/.月월] ?(\d\d?)(?!\d)|\b(20\d\d)(\d\d)(\d\d)\b"
)
_YEAR_LAST = re.compile(r"(?<![\d.])(\d\d?)([-/.])(\d\d?)\2((?:19|20)\d\d|(?<=/)\d\d)(?!\d)")
_WITH_MONTH_NAME = (
    re.compile(rf"\b{_DAY}[ -](?:of |de )?(?P<month>[^\W\d]{{3,10}})\.?,?[ -](?:de )?(?P<year>\d{{4}})"),
    re.compile(rf"\b(?P<month>[^\W\d]{{3,10}})\.? {_DAY},? (?P<year>\d{{4}})"),
)
_CLOCK = re.compile(r"(?<![\d:+])([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?(?: ?([ap])m\b)?", re.IGNORECASE)
_SESSION = (
    r"hand ?(?:over|off)|sessions?|sesion|sessao|sitzung|ubergabe|セッション|引き継ぎ|交接|핸드오프|세션"
    r"|сессия"
)
_SESSION_WORD = re.compile(rf"\b(?:{_SESSION})\b")
_SERIAL = re.compile(rf"^(?:\w+ )?(?:{_SESSION}|day|round|iteration|update|entry) (\d{{1,5}})\b")
_EARLIER = re.compile(rf"^(?:previous|prior|earlier|older|old|past|archived|이전|前回の?) ?(?:{_SESSION})")
_ARCHIVE = re.compile(r"\b(?:archiv\w*|older|earlier|previous|past)\b")
_DATE_LABEL = re.compile(r"\W{0,4}(?:date|datum|fecha|when|written)\W{0,4}:", re.IGNORECASE)
_AUTHOR = re.compile(r" UTC by (\S+)$")
_STANDING = ("pending", "blocked", "waiting", "constraints", "decisions", "objectives", "later")


@dataclass
class Entry:
    index: int  # of its heading
    is_session: bool  # a sitting's whole account, which a later one replaces; not a dated topic
    time: float | None = None
    serial: int | None = None
    author: str = ""
    age: int = 0  # how many newer ones there are
    behind: float = 0  # seconds before the newest


def find_entries(items: list[Item]) -> dict[int, Entry]:
    """Entries by the index of their heading, and of each sibling heading that belongs to one."""
    siblings: dict[int, list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        if item.shape == "heading":
            siblings[item.parent].append(index)
    found: dict[int, Entry] = {}
    for indexes in siblings.values():
        entries = _ordered(items, indexes)
        found |= entries
        # "## Session 2", "## Next", "## Session 3", "## Next": each "Next" is part of its session.
        repeats = Counter(plain(items[index].text) for index in indexes)
        current = None
        for index in indexes:
            current = entries.get(index, current)
            title = plain(items[index].text)
            if _EARLIER.match(title) and index not in entries:
                found[index] = Entry(index, is_session=True, age=len(entries) + 1)
            elif current and repeats[title] > 1:
                found[index] = current
    _age_archives(items, [entry for index, entry in found.items() if entry.index == index])
    return found


def _age_archives(items: list[Item], entries: list[Entry]) -> None:
    """The first entry under "Archive" is the newest there, but not in the file."""
    times = sorted(entry.time for entry in entries if entry.time is not None)
    for entry in entries:
        above = items[entry.index].parent
        if entry.time is not None and above >= 0 and _ARCHIVE.search(plain(items[above].text)):
            entry.age = max(entry.age, len(times) - bisect_right(times, entry.time))
            entry.behind = times[-1] - entry.time


def read_time(text: str, *, day_first: bool = True) -> float | None:
    """The first date in the text, with its time of day, as UTC."""
    date = _read_date(text, day_first)
    if date is None:
        return None
    hour = minute = second = 0
    if clock := _CLOCK.search(text):
        hour, minute, second = int(clock[1]), int(clock[2]), int(clock[3] or 0)
        if clock[4]:
            hour = hour % 12 + (12 if clock[4].lower() == "p" else 0)
    try:
        return datetime(*date, hour, minute, second, tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _read_date(text: str, day_first: bool) -> tuple[int, int, int] | None:
    if match := _YEAR_FIRST.search(text):
        year, month, day = (int(part) for part in match.groups() if part)
        return year, month, day
    if match := _YEAR_LAST.search(text):
        first, second, year = int(match[1]), int(match[3]), 2000 + int(match[4]) % 100
        return (year, second, first) if first > 12 or (day_first and second <= 12) else (year, first, second)
    for pattern in _WITH_MONTH_NAME:
        for match in pattern.finditer(text):
            name = plain(match["month"])
            if number := _MONTH_OF.get(name[:4]) or _MONTH_OF.get(name[:3]):
                return int(match["year"]), number, int(match["day"])
    return None


def _ordered(items: list[Item], headings: list[int]) -> dict[int, Entry]:
    entries = _candidates(items, headings, day_first=True)
    if not entries:
        return {}
    # 02/03/2025 is read whichever way puts the entries in order, and then closer together.
    entries = min(entries, _candidates(items, headings, day_first=False), key=_disorder)
    times = [entry.time for entry in entries if entry.time is not None]
    serials = [entry.serial for entry in entries if entry.serial is not None]
    trend = _trend(times) or _trend(serials)
    if not trend and not any(entry.author for entry in entries):
        return {entry.index: entry for entry in entries}  # No sign of which is newer, so all stay current.
    newest_first = entries[::-1] if trend > 0 else entries[:]
    if len(times) == len(entries):
        # By day, unless all have a time of day: an entry without one may be the day's last.
        unit = 1 if all(time % 86400 for time in times) else 86400
        newest_first.sort(key=lambda entry: -((entry.time or 0) // unit))
    else:
        newest_first.sort(key=lambda entry: -(entry.time or 0) if entry.author else 0)
    newer: Counter[str] = Counter()
    newest = max(times, default=0)
    for position, entry in enumerate(newest_first):
        entry.age = newer[entry.author] if entry.author else position
        entry.behind = newest - entry.time if entry.time and entry.age else 0
        newer[entry.author] += 1
    return {entry.index: entry for entry in entries}


def _candidates(items: list[Item], headings: list[int], day_first: bool) -> list[Entry]:
    entries = []
    for index in headings:
        title = items[index].text[:300]
        words = plain(title)
        below = (item.text[:100] for item in items[index + 1 : index + 3] if item.parent == index)
        time = read_time(" ".join([title, *filter(_DATE_LABEL.match, below)]), day_first=day_first)
        serial = _SERIAL.match(words)
        if (time is None and not serial) or (
            section_of(title) in _STANDING and not serial and not words[0].isdigit()
        ):
            continue
        only_date = words[0].isdigit() or sum(map(str.isalpha, words)) < 22
        author = _AUTHOR.search(title)
        is_session = bool(_SESSION_WORD.search(words) or (time and only_date))
        entries.append(
            Entry(index, is_session, time, int(serial[1]) if serial else None, author[1] if author else "")
        )
    # A single "Current state (date)" is kept up to date, whatever is logged beside it.
    summaries = [entry for entry in entries if section_of(items[entry.index].text) == "summary"]
    is_standing = len(summaries) == 1 and not _SESSION_WORD.search(plain(items[summaries[0].index].text))
    return [entry for entry in entries if not is_standing or entry is not summaries[0]]


def _trend(values: list[float] | list[int]) -> int:
    steps = sum((later > earlier) - (later < earlier) for earlier, later in pairwise(values))
    return steps or (values[-1] > values[0]) - (values[-1] < values[0]) if values else 0


def _disorder(entries: list[Entry]) -> tuple[int, float]:
    times = [entry.time for entry in entries if entry.time is not None]
    return -abs(_trend(times)), max(times, default=0) - min(times, default=0)
