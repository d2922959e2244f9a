"""Sleep: reflect, promote, forget, merge, consolidate and archive, as one change that can be undone."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, TypedDict

from relight.state import files, stored, times
from relight.state.locks import Writing
from relight.state.memory import changes, episodes, facts
from relight.state.memory.reflect import learn
from relight.state.memory.review import promote_on_evidence
from relight.state.memory.settle import settle_all
from relight.state.memory.shapes import Fact
from relight.state.memory.store import Store, editing
from relight.state.memory.strength import support
from relight.state.project import Project
from relight.state.trace import Unread

if TYPE_CHECKING:
    from relight.state.config import Config

_FIRST_EVIDENCE, _LATEST_EVIDENCE = 5, 45


class Slept(TypedDict):
    """`change` is the number to undo it by; 0 if nothing was changed."""

    change: int
    lines: list[str]
    problems: list[str]


def sleep(project: Project, config: Config, *, dry_run: bool = False) -> Slept:
    if dry_run:
        project = Project(project.root)
        project.keeps_caches = False
    with editing(project, config, "sleep", dry_run=dry_run) as store:
        unread = Unread(project, "reflected")
        learn(store, unread)
        promote_on_evidence(store)
        _forget_stale(store)
        settle_all(store)
        _write_evidence(store)
        to_pack = episodes.summarise_old_days(store)
        store.lines += [f"Packed the trace of {day}." for day in to_pack]
        store.refresh_index()
    if not dry_run:
        unread.mark_read()
        with Writing(project, "memory"):
            for day in to_pack:
                episodes.pack_trace(project, day)
            _drop_old_signals(store)
    return {"change": store.change_number, "lines": store.lines, "problems": list(store.problems)}


def undo(project: Project, config: Config, number: int | None = None) -> Slept:
    """Take back a change, by default the latest. A file that has changed since is named, and left alone."""
    with editing(project, config, "undo") as store:
        change = changes.to_undo(project, number)
        store.undoes = change["number"]
        store.lines.append(f"Undid change {change['number']} ({change['what']}, {change['time']}).")
        edits = changes.edits_of(project, change)
        left = [path for path, (_, after) in edits.items() if store.read(path) != after]
        # A file keeps its name as it moves. Half an undo would double it, or revive what was forgotten.
        staying = set(map(os.path.basename, left))
        for path, (before, _) in edits.items():
            if os.path.basename(path) not in staying:
                store.write(path, before)
    index = store.places.index
    if left:
        with editing(project, config) as again:
            again.refresh_index()
    problems = [f"{project.relative(path)}: has changed since, so it stays" for path in left if path != index]
    return {"change": store.change_number, "lines": store.lines, "problems": problems}


def _forget_stale(store: Store) -> None:
    for fact in list(store.facts.values()):
        if reason := store.strength.stale_because(fact):
            store.retire(fact, reason)
            store.lines.append(f"Retired {fact['id']}: {reason}.")
    for candidate in list(store.candidates.values()):
        # Reflection proposes constraints too, and unreviewed they would pile up for ever.
        plain: Fact = {**candidate, "kind": "fact"}
        if reason := store.strength.stale_because(plain):
            store.retire(candidate, f"never reviewed, and {reason}")
            store.lines.append(f"Dropped the candidate {candidate['id']}: {reason}.")


def _write_evidence(store: Store) -> None:
    oldest_signal = times.day(store.config["memory"]["keep_days"])
    for fact in list(store.facts.values()):
        if not fact["consolidated"] and support(fact) > 0:
            confidence = store.strength.confidence(fact)
            fact = {**fact, "consolidated": True, "confidence": confidence, "assessed": times.instant()}
            store.lines.append(f"Consolidated {fact['id']}.")
        elif fact != store.written[fact["id"]]:
            store.lines.append(f"Recorded new evidence on {fact['id']}.")
        else:
            continue
        # An item may go only once its signal has, or it would count again.
        cut = len(fact["evidence"]) - _LATEST_EVIDENCE
        kept = [
            item
            for index, item in enumerate(fact["evidence"])
            if not _FIRST_EVIDENCE <= index < cut or item["time"] >= oldest_signal
        ]
        store.save_fact({**fact, "evidence": kept})


def _drop_old_signals(store: Store) -> None:
    """Drop old evidence from the signals file. Recent evidence stays, so that undoing a sleep loses none."""
    oldest = times.day(store.config["memory"]["keep_days"])
    signals = stored.read_records(store.places.signals)[0]
    kept = [
        signal
        for signal in signals
        if facts.is_evidence(signal.get("evidence")) and signal["evidence"]["time"] >= oldest
    ]
    if kept != signals:
        files.write_atomic(store.places.signals, stored.encode_records(kept))
