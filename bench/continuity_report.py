"""The three metrics, from the list of answers."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from continuity_judge import GOOD
from rig import print_table


@dataclass(frozen=True)
class Answer:
    scenario: str
    restart: int
    budget: int
    condition: str
    kind: str
    key: str
    outcome: str
    context_bytes: int
    notebook_bytes: int


def print_report(answers: Sequence[Answer]) -> None:
    for budget in _distinct(answer.budget for answer in answers):
        within = [answer for answer in answers if answer.budget == budget]
        names = _distinct(answer.scenario for answer in within)
        totals = [["", "error repeat rate", "re-education overhead", "decision consistency"]]
        totals[0] += ["blocked", "stale", "mean bytes"]
        scenarios = [["", *names, "all", "notebook over budget"]]
        for condition in _distinct(answer.condition for answer in within):
            own = [answer for answer in within if answer.condition == condition]
            totals.append([condition, *_metrics(own)])
            groups = [[answer for answer in own if answer.scenario == name] for name in names]
            groups += [own, [answer for answer in own if answer.notebook_bytes > budget]]
            scenarios.append([condition, *map(_share, groups)])
        print_table(f"Budget of {budget:,} bytes", totals)
        print_table(f"Budget of {budget:,} bytes: questions that went well, by scenario", scenarios)


def print_misses(answers: Sequence[Answer], condition: str) -> None:
    restarts: dict[tuple[str, ...], list[str]] = {}
    for answer in answers:
        if answer.condition == condition and answer.outcome not in GOOD:
            row = (f"{answer.budget:,}", answer.scenario, answer.kind, answer.key)
            restarts.setdefault(row, []).append(str(answer.restart))
    rows = [[*row, ", ".join(numbers)] for row, numbers in sorted(restarts.items())]
    print_table(f"What {condition} missed", [["budget", "scenario", "kind", "key", "at restarts"], *rows])


def _metrics(answers: Sequence[Answer]) -> list[str]:
    outcomes = Counter(answer.outcome for answer in answers)
    return [
        _share([answer for answer in answers if answer.kind == "mistake"], good=False),
        _share([answer for answer in answers if answer.kind == "fact"], good=False),
        _share([answer for answer in answers if answer.kind == "decision"]),
        str(outcomes["blocked"]),
        str(outcomes["stale"]),
        f"{statistics.mean(answer.context_bytes for answer in answers):,.0f}",
    ]


def _share(answers: Sequence[Answer], good: bool = True) -> str:
    count = sum((answer.outcome in GOOD) == good for answer in answers)
    return f"{count / len(answers):.0%} ({count}/{len(answers)})" if answers else "not asked"


def _distinct(values: Iterable) -> list:
    return list(dict.fromkeys(values))
