"""Logs and stacks of handovers: which headings are entries, and which of them is the newest."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from relight.state.dates import find_time
from relight.state.notebook.document import Item
from relight.state.notebook.read.vocabulary import plain, section_of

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
class DatedHeading:
    index: int  # of its heading
    is_session: bool  # a sitting's whole account, which a later one replaces; not a dated topic
    time: float | None = None
    serial: int | None = None
    author: str = ""
    age: int = 0  # how many newer ones there are
    behind: float = 0  # seconds before the newest


def find_entries(items: list[Item]) -> dict[int, DatedHeading]:
    """Entries by the index of their heading. A sibling heading that belongs to one is moved under it."""
    siblings: dict[int, list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        if item.shape == "heading":
            siblings[item.parent].append(index)
    found: dict[int, DatedHeading] = {}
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
                found[index] = DatedHeading(index, is_session=True, age=len(entries) + 1)
            elif current and repeats[title] > 1 and index not in entries:
                items[index].parent = current.index
    _age_archives(items, list(found.values()))
    return found


def _age_archives(items: list[Item], entries: list[DatedHeading]) -> None:
    """The first entry under "Archive" is the newest there, but not in the file."""
    times = sorted(entry.time for entry in entries if entry.time is not None)
    for entry in entries:
        above = items[entry.index].parent
        if entry.time is not None and above >= 0 and _ARCHIVE.search(plain(items[above].text)):
            entry.age = max(entry.age, len(times) - bisect_right(times, entry.time))
            entry.behind = times[-1] - entry.time


def _ordered(items: list[Item], headings: list[int]) -> dict[int, DatedHeading]:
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


def _candidates(items: list[Item], headings: list[int], day_first: bool) -> list[DatedHeading]:
    entries = []
    for index in headings:
        title = items[index].text[:300]
        words = plain(title)
        below = (item.text[:100] for item in items[index + 1 : index + 3] if item.parent == index)
        time = find_time(" ".join([title, *filter(_DATE_LABEL.match, below)]), day_first=day_first)
        serial = _SERIAL.match(words)
        if (time is None and not serial) or (
            section_of(title) in _STANDING and not serial and not words[0].isdigit()
        ):
            continue
        only_date = words[0].isdigit() or sum(map(str.isalpha, words)) < 22
        author = _AUTHOR.search(title)
        is_session = bool(_SESSION_WORD.search(words) or (time and only_date))
        entries.append(
            DatedHeading(
                index, is_session, time, int(serial[1]) if serial else None, author[1] if author else ""
            )
        )
    # A single "Current state (date)" is kept up to date, whatever is logged beside it.
    summaries = [entry for entry in entries if section_of(items[entry.index].text) == "summary"]
    is_standing = len(summaries) == 1 and not _SESSION_WORD.search(plain(items[summaries[0].index].text))
    return [entry for entry in entries if not is_standing or entry is not summaries[0]]


def _trend(values: list[float] | list[int]) -> int:
    steps = sum((later > earlier) - (later < earlier) for earlier, later in pairwise(values))
    return steps or (values[-1] > values[0]) - (values[-1] < values[0]) if values else 0


def _disorder(entries: list[DatedHeading]) -> tuple[int, float]:
    times = [entry.time for entry in entries if entry.time is not None]
    return -abs(_trend(times)), max(times, default=0) - min(times, default=0)
