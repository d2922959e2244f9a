"""Reinforced lessons as chat examples for fine-tuning."""

from __future__ import annotations

from typing import TYPE_CHECKING

from relight.state.config import project_name
from relight.state.memory.shapes import Fact
from relight.state.memory.store import Store
from relight.state.memory.strength import support
from relight.state.project import Project
from relight.state.redact import redact
from relight.state.words import stems

if TYPE_CHECKING:
    from relight.state.config import Config

_QUESTIONS = {
    "fact": "What do you know about {}?",
    "preference": "How do we like it done: {}?",
    "decision": "What did we decide about {}?",
    "pattern": "What has worked here for {}?",
    "mistake": "What has gone wrong before with {}?",
    "constraint": "Which rule applies to {}?",
}
_SUBJECT_WORDS = 3
_NOT_A_SUBJECT = frozenset(stems("always never use prefer avoid decided let go run"))


def export(project: Project, config: Config, least_support: int = 1) -> list[dict[str, list[dict[str, str]]]]:
    """Approved, standing, undisputed facts whose confirmations exceed their doubts by `least_support`."""
    living = Store(project, config).living()
    disputed = {name for fact in living if fact["disputes"] for name in (fact["id"], *fact["disputes"])}
    system = f"You are the coding agent of the project {project_name(project, config)}."
    return [
        {
            "messages": [
                {"role": "system", "content": system},
                {"role": "user", "content": redact(_question(fact))},
                {"role": "assistant", "content": redact(fact["text"])},
            ]
        }
        for fact in living
        if support(fact) >= least_support and fact["shelf"] == "standing" and fact["id"] not in disputed
    ]


def _question(fact: Fact) -> str:
    """The failure that the lesson helped with, where there is one; else a question on its first words."""
    for evidence in reversed(fact["evidence"]):
        if evidence["how"] == "helped":
            return f"`{evidence['quote']}` fails. What do you know that could help?"
    telling = [word.strip("`'\".,;:()") for word in fact["text"].split() if set(stems(word)) - _NOT_A_SUBJECT]
    return _QUESTIONS[fact["kind"]].format(" ".join(telling[:_SUBJECT_WORDS])[:80] or "this project")
