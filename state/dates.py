"""Dates as people and exports spell them, turned into the one form that memory stores."""

from __future__ import annotations

import math
import re
from datetime import UTC, datetime

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"t?(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap])?\.?m?\.? ?(?:z|utc|gmt)?([+-]\d\d:?\d\d)?"
)
_YEAR_1973, _YEAR_5138 = 1e8, 1e11


def normal_instant(value: object) -> str:
    """ISO text in UTC. A time without a zone counts as UTC. Raises ValueError, which says what is wrong."""
    try:
        found = _parse(str(value).strip())
        found = found.astimezone(UTC) if found.tzinfo else found
    except (OverflowError, OSError):
        raise ValueError("is out of range") from None
    return found.replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def seconds(instant: str) -> float:
    """Unix time of a stored day or instant; 0 if it is none."""
    try:
        return datetime.fromisoformat(instant).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return 0.0


def _parse(text: str) -> datetime:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if number >= _YEAR_1973:
        return datetime.fromtimestamp(number / 1000 if number >= _YEAR_5138 else number, UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _parse_words(text[:100].lower())


def _parse_words(text: str) -> datetime:
    hour = minute = second = 0
    zone = None
    if clock := _CLOCK.search(text):
        hour, minute, second = int(clock[1]), int(clock[2]), int(clock[3] or 0)
        hour = hour % 12 + 12 * (clock[4] == "p") if clock[4] else hour
        zone = datetime.strptime(clock[5], "%z").tzinfo if clock[5] else None
        text = text.replace(clock[0], " ")
    year, month, day = _calendar_day(text)
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=zone)
    except ValueError:
        raise ValueError("is not a date") from None


def _calendar_day(text: str) -> tuple[int, int, int]:
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    named = [_MONTHS.index(word[:3]) + 1 for word in re.findall("[a-z]+", text) if word[:3] in _MONTHS]
    if len(named) == 1 and len(numbers) == 2 and max(numbers) > 999:
        return max(numbers), named[0], min(numbers)
    if named or len(numbers) != 3 or max(numbers[0], numbers[2]) < 1000:
        raise ValueError("is not a date")
    first, second, last = numbers
    if first > 999:
        return first, second, last
    if first > 12 or first == second or (second <= 12 and re.search(r"\d\.\d+\.\d", text)):
        return last, second, first
    if second > 12:
        return last, first, second
    raise ValueError("could have its day or its month first")
