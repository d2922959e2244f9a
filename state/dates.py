"""Dates as people and exports spell them."""

from __future__ import annotations

import math
import re
from datetime import UTC, datetime
from unicodedata import normalize

_MONTHS = (
    "jan ene gen|feb fev|mar maer mrz|apr abr avr|may mai mag|jun juin giu|jul juil lug|aug ago aou"
    "|sep set|oct okt out ott|nov|dec dez dic"
)
_MONTH_OF = {start: number for number, names in enumerate(_MONTHS.split("|"), 1) for start in names.split()}
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<month>[^\W\d]{3,10})\.?"
_YEAR = r"(?:19|2\d)\d\d"
_YEAR_FIRST = re.compile(
    rf"(?<!\d)({_YEAR})[-/.年년] ?(\d\d?)[-/.月월] ?(\d\d?)(?!\d)|\b(20\d\d)(\d\d)(\d\d)\b"
)
_YEAR_LAST = re.compile(rf"(?<![\d.])(\d\d?)([-/.])(\d\d?)\2({_YEAR}|(?<=/)\d\d)(?!\d)")
_WITH_MONTH_NAME = (
    re.compile(rf"\b{_DAY}[ /-]?(?:of |de )?{_MONTH},?[ /-]?(?:de )?(?P<year>\d{{4}})"),
    re.compile(rf"\b{_MONTH}[ /-]?{_DAY}(?:,? |[,/-])(?P<year>\d{{4}})"),
    re.compile(rf"\b(?P<year>{_YEAR})[ /-]{_MONTH}[ /-]{_DAY}(?![\d:])"),
)
_CLOCK = re.compile(
    r"(?i)(?<![\d:+])(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.\d+)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?(?P<gap> ?(?:z|utc|gmt)?)(?P<zone>[+-](?:0\d|1[0-4]):?[0-5]\d(?!\d))?"
)
_YEAR_1973, _YEAR_5138 = 1e8, 1e11


def find_time(text: str, *, day_first: bool = True) -> float | None:
    """Unix time of the first date in running text, with its time of day. Without a zone it counts as UTC."""
    clock = _CLOCK.search(text)
    # In running text "10:00-11:30" is a span, not a zone.
    is_span = bool(clock and (clock["zone"] or "").startswith("-") and not (clock["second"] or clock["gap"]))
    try:
        return _at(_calendar_day(text, day_first), clock, has_zone=not is_span).timestamp()
    except ValueError:
        return None


def normal_instant(value: object) -> str:
    """A value that should be a date, as ISO text in UTC. Raises ValueError, which says what is wrong."""
    try:
        found = _whole_value(str(value).strip())
        found = found.astimezone(UTC) if found.tzinfo else found
    except (OverflowError, OSError):
        raise ValueError("is out of range") from None
    return found.replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def _whole_value(text: str) -> datetime:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if number >= _YEAR_1973:
        return datetime.fromtimestamp(number / 1000 if number >= _YEAR_5138 else number, UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        clock = _CLOCK.search(text[:100])
    rest = text[:100].replace(clock[0], " ") if clock else text[:100]
    rest = re.sub(r"(?<=\d)[tT]\b|\b(?:UTC|GMT|CES?T|[ECMP][SD]T)\b", " ", rest)
    rest = " ".join(rest.split())
    if not re.search(r"\d{4}", rest):
        raise ValueError("is not a date")
    if numbers := re.fullmatch(r"\D*(\d+)([^\w]+)(\d+)[^\w]+(\d+)\D*", rest):
        joint = "." if "." in numbers[2] else "/"
        rest = joint.join(numbers.group(1, 3, 4))
    day = _calendar_day(rest, day_first=True)
    # With dots the day comes first wherever they are used.
    if day != _calendar_day(rest, day_first=False) and not re.search(r"\d\.\d+\.\d", rest):
        raise ValueError("could have its day or its month first")
    if ":" in rest:
        raise ValueError("is not a date")
    return _at(day, clock, has_zone=True)


def _calendar_day(text: str, day_first: bool) -> tuple[int, int, int]:
    if match := _YEAR_FIRST.search(text):
        year, month, day = (int(part) for part in match.groups() if part)
        return year, month, day
    if match := _YEAR_LAST.search(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4]) + 2000 * (len(match[4]) == 2)
        return (year, second, first) if first > 12 or (day_first and second <= 12) else (year, first, second)
    for pattern in _WITH_MONTH_NAME:
        for match in pattern.finditer(text):
            name = normalize("NFKD", match["month"].lower()).encode("ascii", "ignore").decode()
            if number := _MONTH_OF.get(name[:4]) or _MONTH_OF.get(name[:3]):
                return int(match["year"]), number, int(match["day"])
    raise ValueError("is not a date")


def _at(day: tuple[int, int, int], clock: re.Match[str] | None, has_zone: bool) -> datetime:
    hour, minute, second = (int(clock[part] or 0) if clock else 0 for part in ("hour", "minute", "second"))
    if clock and clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    zone = datetime.strptime(clock["zone"], "%z").tzinfo if clock and clock["zone"] and has_zone else UTC
    try:
        return datetime(*day, hour, minute, second, tzinfo=zone)
    except ValueError:
        raise ValueError("is not a date") from None
