"""Validators: lessons that are enforced. One that is broken or slow is reported, and blocks nothing."""

from __future__ import annotations

import os

from relight.state.validators.patterns import TooSlow, matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any, TypedDict

    from relight.state.config import Config
    from relight.state.project import Project
    from relight.state.validators.mentions import Subject

    class Verdict(TypedDict):
        name: str
        outcome: str  # pass | block | warn | broken
        message: str
        output: list[str]  # a command's last lines, redacted


WORD_START = r"(?<![\w-])"


def check_action(
    project: Project, config: Config, *, command: str = "", paths: Sequence[str] = ()
) -> list[Verdict]:
    """What the `deny` validators have against a command, or against a change to these files."""
    spellings = [
        project.relative(project.in_main(spelled))
        for path in (os.path.normpath(os.path.join(project.tree, path)) for path in paths)
        for spelled in {path, os.path.realpath(path)}
    ]
    # A backslash at a line's end joins two lines for the shell, so it must not part them for a pattern.
    texts = {"command": [command.replace("\\\n", "")] if command else [], "path": spellings}
    verdicts: list[Verdict] = []
    for name, validator in config["validator"].items():
        if "deny" not in validator or not texts[validator["on"]]:
            continue
        try:
            subjects = _subjects(validator, texts[validator["on"]])
            if not matches(validator["deny"], subjects, validator["timeout"]):
                continue
            outcome = validator["action"]
            message = (
                _reason(project, config, validator) or f"The {validator['on']} matches {validator['deny']}"
            )
        except TooSlow:
            outcome, message = (
                "broken",
                f"Its pattern took more than {validator['timeout']:g} s, so it was skipped.",
            )
        verdicts.append({"name": name, "outcome": outcome, "message": message, "output": []})
    return verdicts


def _subjects(validator: Mapping[str, Any], texts: list[str]) -> list[Subject]:
    # `enforce` once wrote its rules without the key.
    is_from_a_note = "note" in validator and validator["deny"].startswith(WORD_START)
    if validator["on"] == "path" or not validator.get("allow_mentions", is_from_a_note):
        return [(text, None) for text in texts]
    from relight.state.validators.mentions import places_that_run

    return places_that_run(texts[0])


def run_checks(
    project: Project, validators: Mapping[str, Any], *, on: str | None = None, timeout: float | None = None
) -> list[Verdict]:
    """Run the `command` validators of this moment, or all. `timeout` bounds them together."""
    import time

    from relight.state.config import current_config
    from relight.state.validators.commands import run

    deadline = None if timeout is None else time.monotonic() + timeout
    verdicts: list[Verdict] = []
    for name, validator in validators.items():
        if "command" not in validator or on not in (None, validator["on"]):
            continue
        limit = (
            validator["timeout"]
            if deadline is None
            else min(validator["timeout"], deadline - time.monotonic())
        )
        outcome, message, output = run(project, validator["command"], limit)
        if outcome == "fail":
            outcome = validator["action"]
            message = f"{message} {_reason(project, current_config(project)[0], validator)}".rstrip()
        verdicts.append({"name": name, "outcome": outcome, "message": message, "output": output})
    return verdicts


def check_all(project: Project, config: Config) -> list[Verdict]:
    """`relight check`. The outcomes go on record, so that a memory which helped is credited."""
    from relight.state import trace

    verdicts = run_checks(project, config["validator"])
    for each in verdicts:
        if each["outcome"] != "broken":
            trace.validator(project, "", each["name"], each["outcome"] == "pass", "\n".join(each["output"]))
    return verdicts


def describe(verdict: Verdict) -> str:
    word = {"pass": "passed", "block": "blocks", "warn": "warns", "broken": "is broken"}[verdict["outcome"]]
    head = f"{verdict['name']} {word}" + (f": {verdict['message']}" if verdict["message"] else "")
    return "\n".join([head, *(f"  | {line}" for line in verdict["output"])])


def _reason(project: Project, config: Config, validator: Mapping[str, Any]) -> str:
    """The validator's own reason, and the field note that it cites."""
    from relight.state.redact import redact

    reason, number = redact(" ".join(validator["reason"].split())), validator.get("note")
    if number is None:
        return reason
    from relight.state.layout import path_of
    from relight.state.notebook.load import load

    notes = load(project, "notes", path_of(project, config, "notes")).items
    text = next((item.text for item in notes if item.number == number), "")
    if text and (not reason or reason.removesuffix("…") not in text):
        return f"{reason} ({text})" if reason else text
    return f"{reason} (field note {number})".lstrip()
