"""Times and durations as people read them. The wall clock is for display only."""

from __future__ import annotations

import time


def moment(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(timestamp))


def span(seconds: float) -> str:
    """A duration in its largest useful unit: "45 s", "12 min", "5 h", "3 days"."""
    seconds = max(seconds, 0.0)
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 2 * 3600:
        return f"{seconds // 60:.0f} min"
    if seconds < 2 * 86400:
        return f"{seconds // 3600:.0f} h"
    return f"{seconds // 86400:.0f} days"


DAY = 86400


def now() -> float:
    return time.time()


def instant(ago: float = 0.0) -> str:
    return spell(now() - ago)


def spell(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def day(days_ago: int = 0) -> str:
    return instant(days_ago * DAY)[:10]


def day_in_name(name: str) -> str:
    """The date that a file name such as 2026-05-08.md starts with, or ""."""
    start = name[:10]
    return (
        start if len(start) == 10 and start[4] == start[7] == "-" and start.replace("-", "").isdigit() else ""
    )
