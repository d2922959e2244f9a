"""Times and durations as text: for people, and as memory stores them. `dates` reads such text."""

from __future__ import annotations

import time

DAY = 86400


def moment(timestamp: float) -> str:
    """For people: 2026-05-08 13:56:00 UTC."""
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(timestamp))


def span(seconds: float) -> str:
    """A duration in its largest useful unit: "45 s", "12 min", "5 h", "3 days"."""
    seconds = max(seconds, 0.0)
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 2 * 3600:
        return f"{seconds // 60:.0f} min"
    if seconds < 2 * DAY:
        return f"{seconds // 3600:.0f} h"
    return f"{seconds // DAY:.0f} days"


def now() -> float:
    return time.time()


def instant(ago: float = 0.0) -> str:
    """Now, or that many seconds ago, as it is stored."""
    return spell(now() - ago)


def spell(seconds: float) -> str:
    """As it is stored: 2026-05-08T13:56:00Z."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def day(days_ago: int = 0) -> str:
    return instant(days_ago * DAY)[:10]


def day_in_name(name: str) -> str:
    """The date that a file name such as 2026-05-08.md starts with, or ""."""
    start = name[:10]
    return (
        start if len(start) == 10 and start[4] == start[7] == "-" and start.replace("-", "").isdigit() else ""
    )
