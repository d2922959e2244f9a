"""Memory's one clock. Times are ISO text in UTC, which sorts as time does and needs no parser to read."""

from __future__ import annotations

import time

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
