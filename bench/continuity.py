"""Plays scripted projects through restarts, and compares what each new conversation is given.

The metrics and the format of a scenario are in docs/continuity.md.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

from continuity_baselines import cut_files, tail, whole_files
from continuity_judge import ByAgent, Guard, Judge, by_context
from continuity_report import Answer, print_misses, print_report
from continuity_script import Scenario, Trouble, load
from continuity_stage import Client, Stage
from rig import Rig

SCENARIOS = Path(__file__).parent / "scenarios"
BUDGET = 28_500  # three pages, which is what hooks give by default
SMALLEST_BUDGET = 500


def play(scenario: Scenario, budgets: Sequence[int], judge: Judge) -> list[Answer]:
    """The history is played once, so every condition draws on the same words."""
    answers: list[Answer] = []
    with Rig() as rig:
        stage = Stage(rig, scenario.files)
        try:
            for number, conversation in enumerate(scenario.conversations):
                Client(stage).play(conversation)
                stage.restart()
                for budget in budgets:
                    with stage.aside(budget):
                        answers += examine(scenario, number, stage, budget, judge)
        except Trouble as trouble:
            raise Trouble(f"{scenario.name}, conversation {number + 1}: {trouble}") from None
        finally:
            stage.restart()
    return answers


def examine(scenario: Scenario, after: int, stage: Stage, budget: int, judge: Judge) -> Iterator[Answer]:
    questions, files = scenario.due(after), stage.notebook_files()
    transcript = "".join(conversation.transcript() for conversation in scenario.conversations[: after + 1])
    baselines = {
        "no notebook": "",
        "transcript tail": tail(transcript, budget),
        "files, cut": cut_files(files, budget, [question.key for question in questions]),
    }
    notebook, client = whole_files(files), Client(stage)
    for question in questions:
        with client.first_turn():
            given: dict[str, tuple[str, Guard | None]] = {k: (text, None) for k, text in baselines.items()}
            given["relight"] = (f"{client.opening}\n{client.prompt(question.ask)}".strip(), client.denial)
            if judge is by_context:  # Two rows for reference, which are not worth a model's time.
                given["relight, opening only"] = (client.opening, None)
                given["files, whole"] = (notebook, None)
            for condition, (context, guard) in given.items():
                asked = (scenario.name, after + 1, budget, condition, question.kind, question.key)
                outcome = judge(question, context, guard)
                yield Answer(*asked, outcome, len(context.encode()), len(notebook.encode()))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("scenarios", nargs="*", type=Path, metavar="SCENARIO.toml", help="default: all in bench/scenarios")
    add("--held-out", action="store_true", help="play bench/scenarios/held-out instead")
    add("--budget", type=int, action="append", metavar="BYTES", help=f"repeatable; default: {BUDGET}")
    add("--agent", metavar="COMMAND", help="a shell command that reads a prompt and prints a reply")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="for one reply; default: 300")
    add("--misses", action="store_true", help="also list what relight missed")
    add("--json", action="store_true", help="print every answer instead of the tables")
    options = parser.parse_args()
    options.budget = list(dict.fromkeys(options.budget or [BUDGET]))
    if not all(SMALLEST_BUDGET <= budget <= BUDGET for budget in options.budget):
        parser.error(f"a budget is from {SMALLEST_BUDGET} to {BUDGET}: hooks give three pages at most")
    return options


def main() -> None:
    options = parse_arguments()
    judge = by_context if options.agent is None else ByAgent(options.agent, options.timeout)
    folder = SCENARIOS / "held-out" if options.held_out else SCENARIOS
    scenarios = [load(path) for path in options.scenarios or sorted(folder.glob("*.toml"))]
    one = partial(play, budgets=options.budget, judge=judge)
    if options.agent:  # One at a time: a model has a rate limit, or the whole machine.
        played = list(map(one, scenarios))
    else:
        with ProcessPoolExecutor(min(len(scenarios), 2 * (os.cpu_count() or 1))) as pool:
            played = list(pool.map(one, scenarios))
    answers = [answer for some in played for answer in some]
    if options.json:
        print(json.dumps({"agent": options.agent, "answers": [asdict(answer) for answer in answers]}))
        return
    measured = f"Played by `{options.agent}`" if options.agent else "No model: what reached the context"
    print(f"\n## Continuity\n\n{measured}. The scenarios in bench/scenarios are model-labelled.\n")
    for scenario, some in zip(scenarios, played, strict=True):
        size = max((answer.notebook_bytes for answer in some), default=0)
        print(f"- {scenario.name} (a notebook of up to {size:,} bytes): {scenario.about}")
    print_report(answers)
    if options.misses:
        print_misses(answers, "relight")


if __name__ == "__main__":
    try:
        main()
    except Trouble as trouble:
        print(f"continuity: {trouble}", file=sys.stderr)
        sys.exit(2)
