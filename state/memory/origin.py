"""Notice a statement that repeats what a tool or the web said, whatever its author claims."""

from __future__ import annotations

from collections.abc import Iterable

from relight.state.shapes import TraceEvent
from relight.state.words import stems

_RUN = 3
_COPIED_SHARE = 0.5


class Origins:
    def __init__(self, events: Iterable[TraceEvent]) -> None:
        self._events = [event for event in events if event.get("output") or event["kind"] == "prompt"]
        self._stems: dict[str, str] = {}

    def copied_from(self, text: str) -> TraceEvent | None:
        """The output that holds much of the text, unless the user said it before any output did."""
        runs = _runs(stems(text))
        for event in self._events if runs else ():
            if event["ref"] not in self._stems:
                self._stems[event["ref"]] = f" {' '.join(stems(event.get('output') or event['text']))} "
            if sum(run in self._stems[event["ref"]] for run in runs) >= _COPIED_SHARE * len(runs):
                return None if event["kind"] == "prompt" else event
        return None


def source_of(event: TraceEvent) -> str:
    return "web" if event["kind"] == "web" else "tool"


def _runs(words: list[str]) -> list[str]:
    length = min(_RUN, len(words))
    return [f" {' '.join(words[at : at + length])} " for at in range(len(words) - length + 1) if length > 1]
