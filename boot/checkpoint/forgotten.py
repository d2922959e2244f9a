"""Strikes out of a checkpoint's quotations what `relight forget` has taken back."""

from __future__ import annotations

import os
import re

from relight.state.memory import facts, sayings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.boot.checkpoint.shapes import Checkpoint
    from relight.state.project import Project

_MARK = "[forgotten]"
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.) |(?<=。)|\s[-*•] |\n")


def strike_forgotten(project: Project, rejected_folder: str, checkpoints: list[Checkpoint]) -> None:
    """Edit the checkpoints in memory. Their files stay, so approving the memory again restores the words."""
    forgotten = [
        (os.path.getmtime(project.path(fact["file"])), _wording(text))
        for fact in facts.read_from(project, rejected_folder)
        if facts.retired_as(fact) == facts.FORGOTTEN
        for text in (fact["text"], *(item["quote"] for item in fact["evidence"] if item["how"] == "stated"))
    ]
    for checkpoint in checkpoints:
        # In a conversation that began later, the user has said it anew.
        if wordings := {wording for when, wording in forgotten if wording and when >= checkpoint["started"]}:
            _strike(checkpoint, wordings)


def _strike(checkpoint: Checkpoint, wordings: set[str]) -> None:
    rules = [rule["text"] for rule in checkpoint["rules"] if _says(rule["text"], wordings)]

    def struck(text: str) -> str:
        sentences = [sentence for sentence in _SENTENCE_END.split(text) if _says(sentence, wordings)]
        for words in sentences + rules:
            text = text.replace(words, _MARK)
        return text

    checkpoint["rules"] = [rule for rule in checkpoint["rules"] if rule["text"] not in rules]
    checkpoint["reversals"] = [each for each in checkpoint["reversals"] if not _says(each["text"], wordings)]
    for rule in checkpoint["rules"]:
        rule["later"] = [struck(sentence) for sentence in rule["later"]]
    for message in checkpoint["messages"]:
        message["text"], message["asked"] = struck(message["text"]), struck(message["asked"])
        message["outcome"] = struck(message.get("outcome", ""))
    if summary := checkpoint["summary"]:
        summary["text"] = struck(summary["text"])
    checkpoint["reply"] = struck(checkpoint["reply"])


def _says(sentence: str, wordings: set[str]) -> bool:
    """Whether the sentence is one of the wordings, apart from an opening like "No, ".

    A part is not enough: to forget "Use npm" is not to forget "Never use npm".
    """
    spelled = _wording(sentence)
    if spelled in wordings:
        return True
    return spelled.endswith(tuple(wordings)) and any(
        _wording(statement) in wordings for _, statement in sayings.from_user(sentence)
    )


def _wording(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
