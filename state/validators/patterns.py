"""Search for a user's regular expression within a time limit: a careless one can run for years."""

from __future__ import annotations

import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal

    from relight.state.validators.mentions import Subject
else:
    import _signal as signal  # The same calls, without the enums that take a millisecond to build.

_SEARCH = (
    "import json,re,sys; p,texts=json.load(sys.stdin); p=re.compile(p,re.M); sys.exit(0 if any("
    "p.search(t) if starts is None else any(p.match(t,at) for at in starts) for t,starts in texts) else 3)"
)
_START_UP = 2.0


class TooSlow(Exception):
    pass


def matches(pattern: str, texts: list[Subject], seconds: float) -> bool:
    try:
        # The timer counts this process's own CPU time, so a busy machine makes no pattern seem slow.
        before = signal.signal(signal.SIGVTALRM, _interrupt)
    except ValueError:  # Only the main thread gets signals.
        return _matches_elsewhere(pattern, texts, seconds)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
        compiled = re.compile(pattern, re.MULTILINE)
        return any(
            compiled.search(text) if starts is None else any(compiled.match(text, at) for at in starts)
            for text, starts in texts
        )
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def _interrupt(*_: object) -> None:
    raise TooSlow


def _matches_elsewhere(pattern: str, texts: list[Subject], seconds: float) -> bool:
    import json
    import subprocess

    try:
        ended = subprocess.run(
            [sys.executable, "-IS", "-c", _SEARCH],
            input=json.dumps([pattern, texts]).encode(),
            capture_output=True,
            timeout=seconds + _START_UP,
        )
    except subprocess.TimeoutExpired:
        raise TooSlow from None
    return ended.returncode == 0
