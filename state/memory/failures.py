"""Failures in the trace: what went wrong, and what was done before it passed."""

from __future__ import annotations

import builtins
import errno
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache

from relight.state.shapes import TraceEvent
from relight.state.shell import scripts
from relight.state.text import shorten, without_escapes

_MOST_STEPS = 40
_SIMILAR = 0.6
# Their failure is an answer, and their success mends nothing.
_ONLY_LOOKS = re.compile(
    r"(?:cat|ls|grep|rg|find|head|tail|less|echo|pwd|which|type|wc|diff|stat|file|tree|ps|test|\[|sleep|cd|true"
    r"|sed -n|command -v|git (?:status|diff|log|show|grep|blame)"
    r"|(?:sh \S*)?relight (?:recall|remember|why|status|logs|show|journal|note|state|feedback))(?:\s.*)?"
)
_PLUMBING = re.compile(r"^cd \S+ *(?:&&|;) *| *2>&1| *2> */dev/null| *\| *(?:tail|head)\b[^|;&]*$")
_ERROR_WORDS = re.compile(r"(?i)error|exception|fatal|fail|denied|refused|not found|no such|cannot|panic")
# A lesson names its error only in these words, so no tool can write a word of it.
_KNOWN_ERRORS = (
    *(name for name in dir(builtins) if name.endswith("Error")),
    *(name for name in errno.errorcode.values() if len(name) > 5),
    *map(os.strerror, errno.errorcode),
    *("command not found", "Segmentation fault", "timed out", "out of memory", "Cannot find module"),
)


@dataclass
class FailedRun:
    """`steps` are the events between the failure and `passed`, if it ever passed."""

    event: TraceEvent
    steps: list[TraceEvent] = field(default_factory=list)
    passed: TraceEvent | None = None

    def remedies(self) -> list[TraceEvent]:
        """The steps that could have mended it."""
        changed = self.passed and action(self.passed) != action(self.event)
        return [step for step in self.steps if _acts(step)] + (
            [self.passed] if self.passed and changed else []
        )

    def lesson(self) -> str:
        """In the agent's own commands and paths; "" if nothing was done, as with a flaky test."""
        remedies = self.remedies()
        if not remedies or len(self.steps) > _MOST_STEPS:
            return ""
        output = self.event.get("output", "").lower()
        error = max((name for name in _KNOWN_ERRORS if name.lower() in output), key=len, default="")
        subject = _code(self.event) if self.event["kind"] == "command" else f"Validator {self.event['text']}"
        opening = f"{subject} failed" + (f" ({error})" if error else "")
        if remedies[-1] is self.passed:
            return f"{opening}; {_code(remedies[-1])} worked."
        edited = list(dict.fromkeys(step["text"] for step in remedies if step["kind"] == "edit"))[-3:]
        ran = list(dict.fromkeys(_code(step) for step in remedies if step["kind"] == "command"))[-2:]
        done = [f"{verb} {', '.join(what)}" for verb, what in (("running", ran), ("editing", edited)) if what]
        return f"{opening}, and passed after {' and '.join(done)}."


def failures(events: list[TraceEvent]) -> Iterator[FailedRun]:
    """The failures in one conversation. A command that fails again before it passes counts once."""
    unresolved: dict[str, FailedRun] = {}
    previous = ""
    for event in events:
        key = action(event) if "ok" in event and not _looks(event) else ""
        if key and event["ok"]:
            mended = key if key in unresolved else previous if _is_variant(previous, key) else ""
            if failure := unresolved.pop(mended, None):
                failure.passed = event
                yield failure
        for failure in unresolved.values():
            if len(failure.steps) <= _MOST_STEPS or event["kind"] == "recalled":
                failure.steps.append(event)
        if key and not event["ok"]:
            unresolved.setdefault(key, FailedRun(event))
        if key or event["kind"] == "edit":
            previous = key if key and not event["ok"] else ""
    yield from unresolved.values()


def action(event: TraceEvent) -> str:
    """The command without what only moves its output about."""
    return _PLUMBING.sub("", " ".join(event["text"].split()))


def error_line(event: TraceEvent) -> str:
    lines = [line.strip() for line in without_escapes(event.get("output", "")).splitlines() if line.strip()]
    named = [line for line in lines if re.search(r"\w(?:Error|Exception)\b", line)]
    return (named or [line for line in lines if _ERROR_WORDS.search(line)] or lines or [""])[-1]


def signature(event: TraceEvent) -> str:
    """A key that is equal for two failures that differ only in counts, times and addresses."""
    program = action(event).partition(" ")[0]
    failure = f"{program} {error_line(event)}" if event.get("output") else action(event)
    return re.sub(r"0x[0-9a-f]+|/tmp/\S+|\d+", "0", failure)


def _is_variant(failed: str, passed: str) -> bool:
    """Whether the next command is the failed one, spelled otherwise."""
    if not failed or max(len(failed), len(passed)) > 300:
        return False
    one, other = failed.split(), passed.split()
    kept_whole = set(one) < set(other) or set(other) < set(one)
    return (kept_whole or one[1:] == other[1:] != []) and (
        SequenceMatcher(None, one, other).ratio() >= _SIMILAR or one[-1] == other[-1]
    )


def _looks(event: TraceEvent) -> bool:
    return event["kind"] == "command" and _only_looks(action(event))


@lru_cache(maxsize=4096)  # An event is asked about once for each failure that it may have mended.
def _only_looks(line: str) -> bool:
    return all(
        _ONLY_LOOKS.fullmatch(" ".join(command.typed)) and ">" not in "".join(command.redirects)
        for command in scripts(line)[0].commands
        if command.words
    )


def _acts(event: TraceEvent) -> bool:
    return event["kind"] == "edit" or (event["kind"] == "command" and event["ok"] and not _looks(event))


def _code(event: TraceEvent) -> str:
    return f"`{shorten(action(event), 120)}`"
