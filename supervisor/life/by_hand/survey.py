"""What a restart would do to each process that was started by hand: one verdict for every door."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from relight.state import environment
from relight.state.errors import BadInput
from relight.supervisor.host import activity, proc
from relight.supervisor.life import unmanaged, view
from relight.supervisor.life.by_hand import advice, recipe

if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.life.by_hand.shapes import Sighting


class ProcessRow(NamedTuple):
    name: str
    command: list[str]
    pid: int
    ticks: int
    listens: list[str]  # TCP ports, and paths of Unix sockets
    fate: Literal["returns", "needs_data", "offered", "lost"]
    data: list[str]  # what it keeps where a restart would wipe it
    advice: str  # a sentence, which names the process
    fix: str  # a command that makes it return, if one is needed and known


def survey(project: Project, *, afresh: bool = True) -> list[ProcessRow]:
    """Writes nothing. Without `afresh` it gives what the supervisor or a hook saw last."""
    seen = view.look(project)
    if seen.life and not seen.here and seen.is_watched:
        return [_row(one) for one in unmanaged.last_noted(project, seen.life["number"])]
    if not seen.here or seen.life is None:
        return []
    return [_row(one) for one in unmanaged.alive(project, seen.life, seen.runs, afresh=afresh)]


def decline(project: Project, what: str) -> bool:
    """Leave the process of this name or PID out of the next life. Returns whether there is one."""
    seen = view.look(project)
    if not seen.here or seen.life is None:
        return False
    tracker = unmanaged.Tracker(project, seen.life)
    tracker.settle(seen.runs)
    named = [one.copy() for one in tracker.watch["noted"] if what in (one["name"], str(one["pid"]))]
    for one in named:
        one["declined"] = True
        tracker.put(one)
    return bool(named)


def as_service(project: Project, process: proc.Process) -> tuple[dict[str, Any], dict[str, str]]:
    """The keys of an entry that would run this process, and its environment."""
    life = view.look(project).life
    subject, is_orphan = recipe.Subject(process, activity.Listeners().of([process.pid])), process.parent == 1
    noted = (
        [one for one in unmanaged.alive(project, life, {}, afresh=True) if one["pid"] == process.pid]
        if life
        else []
    )
    made = noted[0]["recipe"] if noted else recipe.work_out(project, subject, None, is_orphan=is_orphan)
    if subject.is_retitled and not made["is_whole"]:
        raise BadInput(
            f"process {process.pid} has overwritten its command with a title",
            fix="stop it, and start it with `relight run NAME -- COMMAND`",
        )
    values = {
        "command": recipe.command_of(project, made) if made["is_whole"] else subject.words,
        "cwd": project.path(made["cwd"]),
        "env_file": made["env_files"],
        "user": made["user"],
        "daemon": made["daemon"] or None,
    }
    secrets = {name: value for name, value in subject.env.items() if name in made["environment"]["secrets"]}
    return values, environment.restore(made["environment"], project.root) | secrets


def _row(one: Sighting) -> ProcessRow:
    label, data = advice.label(one), list(one.get("data", ()))
    adopt = f"relight adopt {one['pid']} {one['name']}"
    facts = (one["name"], one["command"], one["pid"], one["ticks"], one.get("listens", []))
    if "recipe" in one and not one["recipe"]["is_whole"]:
        text = f"{label} would be lost: its full command is not known, or holds a secret."
        return ProcessRow(*facts, "lost", data, text, "")
    if data and not one.get("declined"):
        return ProcessRow(*facts, "needs_data", data, advice.on_data(one), "")
    if unmanaged.returns(one):
        return ProcessRow(*facts, "returns", data, f"{label} comes back after a restart.", "")
    if one.get("is_server") and not one.get("kept"):
        return ProcessRow(*facts, "lost", data, f"{label} would be lost in a restart.", "relight keep")
    return ProcessRow(
        *facts, "offered", data, f"{label} would be offered after a restart, and not started.", adopt
    )
