"""Reads a scenario: what happens in each conversation, and what the next one is asked."""

from __future__ import annotations

import re
import shlex
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

Step = dict[str, Any]

KINDS = ("mistake", "fact", "decision")
_STEP_SHAPES = (
    {"user"},
    {"say"},
    {"relight"},
    {"run", "out"},
    {"run", "error"},
    {"file", "add"},
    {"file", "add", "after"},
    {"file", "old", "new"},
)


class Trouble(Exception):
    """The run cannot give an honest figure."""


@dataclass(frozen=True)
class Question:
    kind: str
    ask: str
    key: str
    right: str
    command: str = ""
    replaces: str = ""
    once: bool = False

    def accepts(self, reply: str) -> bool:
        return bool(re.search(self.right, reply, re.IGNORECASE))


@dataclass(frozen=True)
class Conversation:
    steps: list[Step]
    killed: bool

    def transcript(self) -> str:
        return "".join(f"{_spoken(step)}\n" for step in self.steps)


@dataclass(frozen=True)
class Scenario:
    name: str
    about: str
    files: dict[str, str]
    conversations: list[Conversation]
    told_in: dict[Question, int]

    def due(self, after: int) -> list[Question]:
        """All that was told up to that conversation, so that no age of a fact is picked out."""
        return [q for q, told in self.told_in.items() if told == after or (told < after and not q.once)]


def holds(text: str, phrase: str) -> bool:
    return _plain(phrase) in _plain(text)


def load(path: Path) -> Scenario:
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        conversations = [
            Conversation(list(_expanded(part["steps"])), part.get("killed", False))
            for part in data["conversation"]
        ]
        questions = [Question(**fields) for fields in data["questions"]]
        told_in = {question: _told_in(question, conversations) for question in questions}
        files = {_inside(name): text for name, text in data.get("files", {}).items()}
    except KeyError as error:
        raise Trouble(f"{path}: the key {error} is missing; see docs/continuity.md") from None
    except (OSError, ValueError, TypeError, AttributeError, re.error) as error:
        raise Trouble(f"{path}: {error}; see docs/continuity.md") from None
    return Scenario(path.stem, data.get("about", ""), files, conversations, told_in)


def _expanded(steps: list[Step]) -> Iterator[Step]:
    for step in steps:
        if set(step) == {"each", "steps"}:
            inner = list(_expanded(step["steps"]))
            for word in step["each"]:
                yield from ({key: _filled(value, word) for key, value in one.items()} for one in inner)
        elif set(step) in _STEP_SHAPES:
            words = step["relight"] if "relight" in step else step.values()
            if isinstance(words, str) or not all(isinstance(word, str) for word in words):
                raise ValueError(f"the values of {step} must be text, and `relight` a list of texts")
            _inside(step.get("file", ""))
            yield step
        else:
            raise ValueError(f"no step has the keys {', '.join(step)}")


def _filled(value: str | list[str], word: str) -> str | list[str]:
    return value.replace("{}", word) if isinstance(value, str) else [v.replace("{}", word) for v in value]


def _inside(name: str) -> str:
    if name.startswith("/") or ".." in PurePosixPath(name).parts:
        raise ValueError(f"{name} is outside the project")
    return name


def _told_in(question: Question, conversations: list[Conversation]) -> int:
    """The conversation that first has the key. A question that could not measure anything is refused."""
    told = [n for n, part in enumerate(conversations) if _tells(part, question.key)]
    faults = {
        f"needs a kind of {', '.join(KINDS)}": question.kind not in KINDS,
        "has a key that no step tells": not told,
        "gives its own answer": question.accepts(question.ask),
        "does not accept its own key": not question.accepts(question.key),
        "needs a command that `right` does not match": question.kind == "mistake"
        and (not question.command or question.accepts(question.command)),
        "replaces what no step tells": not any(_tells(part, question.replaces) for part in conversations),
    }
    for fault, found in faults.items():
        if found:
            raise ValueError(f"the question {question.ask!r} {fault}")
    return told[0]


def _tells(conversation: Conversation, phrase: str) -> bool:
    return holds(conversation.transcript(), phrase)


def _spoken(step: Step) -> str:
    if "user" in step:
        return f"User: {step['user']}"
    if "say" in step:
        return f"Agent: {step['say']}"
    if "run" in step:
        return f"$ {step['run']}\n" + (f"Failed: {step['error']}" if "error" in step else step["out"])
    if "file" in step:
        return f"Wrote in {step['file']}: {step.get('add', step.get('new')).strip()}"
    # Not shlex.join: its escapes would break up a phrase that has a quotation mark in it.
    return "$ relight " + " ".join(w if w == shlex.quote(w) else f'"{w}"' for w in step["relight"])


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[`*]", "", text).casefold().split())
