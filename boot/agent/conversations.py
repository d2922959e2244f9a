"""`[keep] conversations`: every client's conversations about this project, on the mount and back."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from relight.boot.agent import home
from relight.boot.agent.client import ClientRun, Resumable, client_class
from relight.boot.agent.transcript import KEPT_CONVERSATIONS, KEPT_DAYS, Shelf
from relight.state import events, files
from relight.state.config.agent import RESUMABLE
from relight.state.errors import RelightError, explain
from relight.state.plan import load_plan
from relight.state.project import Project
from relight.state.times import DAY
from relight.state.worktrees import twins_of
from relight.supervisor.life import agents, conversation_watch, keep_state

if TYPE_CHECKING:
    from relight.supervisor.shapes import ConversationWatch


def put_back(project: Project, life_id: str) -> None:
    """Once in a life."""
    shelf, trouble = Shelf(project), list[str]()
    with _collecting(trouble), shelf.turn():
        if conversation_watch.are_back(project, life_id) or not _is_wanted(project):
            return
        driven = _of_agents(project)
        for client in _clients(project):
            for conversation in set(shelf.conversations(client.name)) - driven:
                _collect(trouble, client.transcript(shelf, conversation).put_back)
        files.write_atomic(conversation_watch.back_file(project, life_id), b"", durable=False)
    if trouble:
        events.record(project, events.event("trouble", f"a conversation is not back: {trouble[0]}"))


def save(project: Project, *, afresh: bool = False) -> list[str]:
    """Keep what has changed since the last call, and note which files to watch. Returns any trouble."""
    if not _is_wanted(project):
        return []
    shelf, clients = Shelf(project), _clients(project)
    shelf.hide(home.known_keys(os.environ, clients))
    with shelf.turn():
        before = conversation_watch.read(project)
        watch: ConversationWatch = {"stamps": {}, "saved": {}, "trouble": []}
        saved = before["saved"] if before and not afresh else {}
        with _collecting(watch["trouble"]):
            driven = _of_agents(project)
            for client in clients:
                _save_client(shelf, client, driven, saved, watch)
            if watch["saved"].keys() - saved.keys():
                shelf.prune(spared=driven)
        if watch["trouble"] and not (before and before["trouble"]):
            events.record(
                project, events.event("trouble", f"a conversation is not kept: {watch['trouble'][0]}")
            )
        conversation_watch.write(project, watch)
    return watch["trouble"]


def prune(project: Project) -> None:
    Shelf(project).prune(spared=_of_agents(project))


def forget(project: Project) -> None:
    """Delete the copies, but for those of agents that have not finished."""
    shelf = Shelf(project)
    with shelf.turn():
        shelf.prune(spared=_of_agents(project), most=0)


def _save_client(
    shelf: Shelf, client: ClientRun, driven: set[str], saved: dict[str, float], watch: ConversationWatch
) -> None:
    roots, kept = [shelf.project.root, *twins_of(shelf.project.root)], shelf.conversations(client.name)
    # Each stamp is taken before its file is read, so that no change falls between the two.
    watch["stamps"] |= {
        path: conversation_watch.stamp(path) for root in roots for path in client.places(root)
    }
    for found in _recent([one for root in roots for one in client.conversations(root)]):
        if found.id in driven:
            continue  # Its driver keeps it, and alone knows its key.
        written = found.written
        if found.file:
            watch["stamps"][found.file], written = (
                conversation_watch.stamp(found.file),
                Resumable.of(found.id, found.file).written,
            )
        is_current = found.id in kept and saved.get(found.id) == written
        if is_current or _collect(watch["trouble"], client.transcript(shelf, found.id).save):
            watch["saved"][found.id] = written


def _recent(found: list[Resumable]) -> list[Resumable]:
    """What pruning would take is not copied in the first place."""
    fresh = [one for one in found if time.time() - one.written < KEPT_DAYS * DAY]
    return sorted(fresh, key=lambda one: -one.written)[:KEPT_CONVERSATIONS]


def _is_wanted(project: Project) -> bool:
    return keep_state.keeps_conversations(load_plan(project))


def _of_agents(project: Project) -> set[str]:
    """The conversations of agents that have not finished."""
    names = [name for name, entry in load_plan(project)["units"].items() if entry["spec"].get("agent")]
    found = [record["status"] for name in names if (record := agents.load(project, name))]
    return {agent["conversation"] for agent in found if agent["phase"] != "finished"}


def _clients(project: Project) -> list[ClientRun]:
    return [client_class(name)(os.environ, project.root) for name in RESUMABLE]


@contextmanager
def _collecting(trouble: list[str]) -> Iterator[None]:
    try:
        yield
    except (OSError, RelightError) as error:
        trouble.append(" ".join(explain(error).split()))


def _collect(trouble: list[str], step: Callable[[], object]) -> bool:
    with _collecting(trouble):
        step()
        return True
    return False
