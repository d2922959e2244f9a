"""The Python API: `from relight import api`. Everything else in the package is internal."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Literal

from relight.arguments import checked
from relight.boot import sequence, setup
from relight.conversation import Conversation, Reply
from relight.state.config import current_config
from relight.state.errors import BadInput, RelightError
from relight.state.memory import show as showing
from relight.state.notebook import items
from relight.state.notebook.edit import handover as handovers
from relight.state.notebook.edit import notes, work
from relight.state.notebook.edit.write import Done
from relight.state.project import default_folder, find_project
from relight.state.recall import search
from relight.state.recall.shapes import Answer
from relight.state.validators.gate import handover_gate
from relight.supervisor.control import commands, follow_logs, keeping
from relight.supervisor.control.ensure import begin
from relight.supervisor.control.transaction import Outcome
from relight.supervisor.keep.report import report
from relight.supervisor.keep.shapes import KeepReport
from relight.supervisor.life.findings import is_well
from relight.supervisor.life.logs import tail
from relight.supervisor.life.status import read_status
from relight.supervisor.shapes import Status

__all__ = [
    "BadInput",
    "Conversation",
    "Done",
    "Outcome",
    "RelightError",
    "Reply",
    "boot",
    "down",
    "ensure",
    "handover",
    "init",
    "keep",
    "kept",
    "logs",
    "note",
    "recall",
    "run",
    "show",
    "state",
    "state_add",
    "state_mark",
    "status",
    "up",
    "wait",
]

#: A folder in the project. None is $RELIGHT_PROJECT, or else the working directory.
Folder = str | os.PathLike[str] | None


@checked
def init(project: Folder = None) -> str:
    """Set the folder up as a project, and return its path."""
    return setup.init(project or default_folder(for_new=True))[0].root


@checked
def run(
    name: str,
    command: str | Sequence[str | os.PathLike[str]],
    *,
    kind: Literal["service", "step", "job"] = "service",
    project: Folder = None,
    timeout: float | None = None,
    **keys: Any,
) -> Outcome:
    """Write the entry into relight.toml and start it. `keys` are its further keys, such as `ready`."""
    words = [os.fspath(word) if isinstance(word, os.PathLike) else word for word in command]
    values = {"command": command if isinstance(command, str) else words, **keys}
    return commands.run(find_project(project), name, kind, values, wait=timeout)


@checked
def up(*names: str, project: Folder = None, timeout: float | None = None) -> Outcome:
    """Apply relight.toml, and start these entries or all."""
    return commands.up(find_project(project), names, wait=timeout)


@checked
def down(*names: str, project: Folder = None, timeout: float | None = None) -> Outcome:
    """Stop these entries, or all and the supervisor."""
    return commands.down(find_project(project), names, wait=timeout)


@checked
def ensure(project: Folder = None) -> bool:
    """Resume the plan, and return whether all that is wanted runs."""
    resumed = begin(find_project(project)).finish()
    return is_well(resumed["status"]) and not resumed["trouble"]


@checked
def boot(project: Folder = None, *, budget: int | None = None, query: str = "") -> dict[str, Any]:
    """Resume the plan, and return what `relight boot --json` prints."""
    return sequence.public(sequence.boot(find_project(project), budget=budget, query=query))


@checked
def status(project: Folder = None) -> Status:
    """What `relight status --json` prints."""
    return read_status(find_project(project))


@checked
def logs(name: str, lines: int = 50, *, project: Folder = None) -> list[str]:
    """The last lines that a service, step or job printed, also before a restart."""
    found = find_project(project)
    follow_logs.choose(found, [name])  # Refuses an unknown name.
    return tail(found, name, lines)


@checked
def wait(name: str, *, project: Folder = None, timeout: float | None = None) -> bool:
    """Wait until a job has ended or a service is ready. False if it failed, or the time ran out."""
    return commands.wait_for(find_project(project), name, timeout, None)[1]


@checked
def keep(*paths: str | os.PathLike[str], project: Folder = None) -> Outcome:
    """Turn keeping on, keep these paths too, and return once all is on the mount."""
    return keeping.keep(find_project(project), [os.fspath(path) for path in paths])


@checked
def kept(project: Folder = None) -> KeepReport:
    """What `relight keep --list --json` prints."""
    return report(find_project(project), afresh=True)


@checked
def state(project: Folder = None) -> list[dict[str, Any]]:
    """The notebook's items, each with its `id`, `status` and `text`."""
    return items.list_items(find_project(project))


@checked
def state_add(
    section: str, text: str, *, why: str = "", author: str | None = None, project: Folder = None
) -> Done:
    """Add an item to a section, such as "pending", "decisions" or "constraints"."""
    return work.add(find_project(project), section, text, why=why, author=author)


@checked
def state_mark(
    item: str, status: str, *, why: str = "", author: str | None = None, project: Folder = None
) -> Done:
    """Give the item with this id, or these words, a status such as "done" or "blocked"."""
    return work.mark(find_project(project), item, status, why, author)


@checked
def note(
    rule: str, *, episode: str = "", pinned: bool = False, author: str | None = None, project: Folder = None
) -> Done:
    """Write a field note."""
    return notes.add(find_project(project), rule, episode=episode, pinned=pinned, author=author)


@checked
def handover(
    summary: str,
    *,
    pending: Sequence[str] = (),
    problems: Sequence[str] = (),
    force: bool = False,
    author: str | None = None,
    project: Folder = None,
) -> Done:
    """Write the handover. A handover validator that fails raises RelightError, unless `force` is set."""
    found = find_project(project)
    gate = handover_gate(found, force)
    pending, problems = ([each] if isinstance(each, str) else each for each in (pending, problems))
    return handovers.write(found, summary, pending=pending, problems=problems, author=author, gate=gate)


@checked
def show(name: str, *, project: Folder = None) -> str:
    """An item, a field note, a fact, a prompt or a notebook file, in full."""
    return showing.show(find_project(project), name)


@checked
def recall(query: str, *, limit: int = 10, project: Folder = None) -> Answer:
    """What `relight recall --json` prints."""
    found = find_project(project)
    return search.recall(found, current_config(found)[0], query, limit=limit)
