"""Reflection: read the trace, propose what it teaches, and credit or blame what was already known."""

from __future__ import annotations

import os
import subprocess
from typing import TYPE_CHECKING

from relight.state import git, trace
from relight.state.compare import SAME
from relight.state.memory import sayings
from relight.state.memory.failures import FailedRun, action, error_line, failures
from relight.state.memory.lessons import bearing_on
from relight.state.memory.origin import Origins, source_of
from relight.state.memory.propose import draft, evidence_from, propose
from relight.state.memory.review import promote_on_evidence
from relight.state.memory.shapes import Fact
from relight.state.memory.store import Store, editing
from relight.state.plan import load_plan
from relight.state.project import STATE_NAME, Project
from relight.state.shapes import TraceEvent
from relight.state.trace import Unread
from relight.state.words import stems

if TYPE_CHECKING:
    from relight.state.config import Config

NOT_APPLIED = "the summariser in relight.toml does not run, since it has not been applied"
#: Failing and mending is most of a working day; a review queue of all of it would go unread.
_FIXES_PER_CONVERSATION = 5
_OUTCOMES = {"candidate": "Proposed", "quarantined": "Proposed, in quarantine,", "confirmed": "Confirmed"}


def at_end(project: Project, config: Config, session: str, run_command: list[str] | None = None) -> None:
    """For the hook that ends a conversation. It also catches up on those that ended without one."""
    if os.environ.get(trace.UNTRACED):
        return
    reflect(project, config)
    if run_command and has_summariser(project, config):
        # A model takes longer than a client waits for its hook.
        subprocess.Popen(
            [*run_command, "reflect"],
            cwd=project.root,
            env=os.environ | {"RELIGHT_SESSION": session},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def reflect(project: Project, config: Config) -> list[str]:
    """Learn from the unread trace by rules, with no model. Returns a line for each thing learnt."""
    unread = Unread(project, "reflected")
    if not unread.refs and config["memory"]["promote"] != "evidence":
        return []
    with editing(project, config, "reflect") as store:
        learn(store, unread)
        if promote_on_evidence(store):
            store.refresh_index()
    unread.mark_read()
    return store.lines


def learn(store: Store, unread: Unread) -> None:
    for events in unread.conversations.values():
        origins = Origins(events)
        for event in events:
            if event["ref"] in unread.refs:
                _learn_from_words(store, event, origins)
        fixes = []
        for failure in failures(events):
            if failure.event["ref"] in unread.refs:
                _blame(store, failure)
            if failure.passed and failure.passed["ref"] in unread.refs:
                _credit(store, failure, failure.passed)
                fixes += [failure] if failure.lesson() else []
        # A command that mended something teaches more than an edit, whose content is not in the trace.
        fixes.sort(key=lambda fix: all(step["kind"] == "edit" for step in fix.remedies()))
        for failure in fixes[:_FIXES_PER_CONVERSATION]:
            _learn_from_fix(store, failure, origins)


def offer(store: Store, new: Fact) -> None:
    outcome, memory = propose(store, new)
    if outcome in _OUTCOMES:
        store.lines.append(f"{_OUTCOMES[outcome]} {memory['id']}.")


def _learn_from_words(store: Store, event: TraceEvent, origins: Origins) -> None:
    if event["kind"] == "prompt":
        for kind, text in sayings.from_user(event["text"]):
            offer(store, draft(text, kind, "user", [evidence_from(event, "stated", text)]))
    elif event["kind"] == "reply":
        for kind, text in sayings.from_agent(event["text"]):
            # An agent that repeats its context confirms nothing.
            if not store.related(text, store.facts.values(), SAME):
                output = origins.copied_from(text)
                source = source_of(output) if output else "agent"
                offer(store, draft(text, kind, source, [evidence_from(event, "stated", text)]))


def _learn_from_fix(store: Store, failure: FailedRun, origins: Origins) -> None:
    text, remedies = failure.lesson(), failure.remedies()
    if not failure.passed or store.related(text, store.facts.values(), SAME):
        return  # Making a known mistake again is no confirmation of its lesson.
    evidence = [
        evidence_from(failure.passed, "stated", f"{action(failure.passed)} passed"),
        evidence_from(failure.event, "failed", f"{action(failure.event)}: {error_line(failure.event)}"),
    ]
    commands = [action(step) for step in remedies if step["kind"] == "command"]
    output = next(filter(None, map(origins.copied_from, commands)), None)
    if output:
        evidence.append(evidence_from(output, "copied", output["text"]))
    offer(store, draft(text, "mistake", source_of(output) if output else "agent", evidence))


def _blame(store: Store, failure: FailedRun) -> None:
    event = failure.event
    earlier = [
        fact
        for fact in store.living()
        if fact["kind"] == "mistake"
        and fact["created"] <= event["time"]
        and not any(
            item["session"] == event["session"] and item["how"] == "stated" for item in fact["evidence"]
        )
    ]
    for fact in bearing_on(earlier, event["text"], event.get("output", ""))[:1]:
        if store.weigh(fact, evidence_from(event, "recurred", action(event))):
            store.lines.append(f"The mistake of {fact['id']} recurred.")


def _credit(store: Store, failure: FailedRun, passed: TraceEvent) -> None:
    """Count a mended failure for the recalled memories that are about it, or about what mended it."""
    recalled = {name for step in failure.steps if step["kind"] == "recalled" for name in step.get("ids", ())}
    texts = [failure.event["text"], failure.event.get("output", "")]
    concerned = set(stems(" ".join(texts + [step["text"] for step in failure.remedies()])))
    for name in sorted(recalled):
        fact = store.facts.get(name) or store.candidates.get(name)
        about_it = fact and len(concerned.intersection(stems(fact["text"]))) >= 2
        if fact and about_it and store.weigh(fact, evidence_from(passed, "helped", action(failure.event))):
            store.lines.append(f"{name} helped.")


def has_summariser(project: Project, config: Config) -> bool:
    """Whether it may run. It is shown the trace, so relight.toml and the applied plan must agree on it."""
    command = config["memory"].get("summariser")
    if command is None or command != load_plan(project)["settings"].get("summariser"):
        return False
    return not git.tracks(project.root, STATE_NAME)  # Such a plan came with the clone.
