"""The commands that change what runs: up, down, restart, remove and reload."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from typing import TYPE_CHECKING

from relight.state import events, files
from relight.state.config import current_config, load_config
from relight.state.config.edit import ConfigEdit
from relight.state.config.units import KINDS
from relight.state.errors import BadInput
from relight.state.project import Project
from relight.supervisor import apply, jobs
from relight.supervisor.change import Change, Outcome
from relight.supervisor.register import adopt, run

if TYPE_CHECKING:
    from relight.supervisor.waiting import Progress

__all__ = ["Outcome", "adopt", "down", "reload", "remove", "restart", "run", "up"]


def up(
    project: Project,
    names: Iterable[str] = (),
    *,
    wait: float | None = None,
    progress: Progress | None = None,
) -> Outcome:
    return apply_file(Change(project), list(names)).finish(wait, progress)


def apply_file(change: Change, names: list[str]) -> Change:
    project = change.project
    apply.refuse_unknown(names, load_config(project)["units"])
    with change.editing(" ".join(["up", *names]), installs=True):
        config, plan = load_config(project), change.plan
        removed = [name for name in plan["units"] if name not in config["units"] and not names]
        apply.apply_file(project, plan, config, names)
        by_default = [name for name, spec in config["units"].items() if apply.starts_by_itself(spec)]
        change.touched = apply.want(plan, names or by_default, change.units) + removed
        for name in names:
            state = change.units[name]["state"] if name in change.units else None
            if plan["units"][name]["spec"]["kind"] != "job":
                continue
            if state in ("failed", "interrupted"):
                apply.ask_for_attempt(project, plan, name, from_checkpoint=True)
            elif state == "done":
                change.warnings.append(f"{name} is done already; `relight restart {name}` runs it again")
        current_config(project)
    idle_jobs = [name for name, entry in plan["units"].items() if entry["spec"]["kind"] == "job"]
    idle_jobs = [
        name for name in idle_jobs if not plan["units"][name]["wanted"] and not jobs.latest(project, name)
    ]
    if idle_jobs and not names:
        change.warnings.append(f"a job starts only when it is named: `relight up {idle_jobs[0]}`")
    return change


def reload(project: Project) -> None:
    """Apply an edit of relight.toml. New entries start; what was stopped stays stopped."""
    try:
        config = load_config(project)
    except BadInput as error:
        events.record(project, events.event("trouble", f"the reload was refused: {error}"))
        raise
    if not config["project"]["reload"]:
        return  # Turned off; or the file is empty for a moment, which must not stop everything.
    change = Change(project, resident=True)
    with change.editing("reload of relight.toml"):
        plan = change.plan
        new = [name for name, spec in config["units"].items() if apply.starts_by_itself(spec)]
        new = [name for name in new if name not in plan["units"]]
        apply.apply_file(project, plan, config, [])
        if plan["active"]:
            wanted = [name for name, entry in plan["units"].items() if entry["wanted"]]
            needed = [need for name in wanted for need in plan["units"][name]["spec"].get("after", ())]
            apply.want(plan, new + [name for name in needed if name not in change.units], {})
    if change.seen.is_watched:
        change.finish(0, None)


def down(
    project: Project,
    names: Iterable[str] = (),
    *,
    wait: float | None = None,
    progress: Progress | None = None,
) -> Outcome:
    names, change = list(names), Change(project)
    with change.editing(" ".join(["down", *names])):
        plan = change.plan
        apply.refuse_unknown(names, plan["units"] | current_config(project)[0]["units"])
        is_up = [name for name, unit in change.units.items() if unit["pid"] or unit["state"] == "running"]
        change.touched = [name for name in names if name in plan["units"]] if names else is_up
        for name in change.touched if names else plan["units"]:
            plan["units"][name]["wanted"] = False
        plan["active"] &= bool(names)
        for other, entry in plan["units"].items():
            for name in set(names).intersection(entry["spec"].get("after", ()) if entry["wanted"] else ()):
                if plan["units"][name]["spec"]["kind"] != "job":
                    change.warnings.append(f"{other} comes after {name}, so it cannot start again without it")
    return change.finish(wait, progress)


def restart(
    project: Project, names: Iterable[str], *, wait: float | None = None, progress: Progress | None = None
) -> Outcome:
    names, change = list(names), Change(project)
    with change.editing(" ".join(["restart", *names])):
        plan = change.plan
        for name in names:
            if name not in plan["units"] and name in current_config(project)[0]["units"]:
                raise BadInput(f"{name} has not been applied yet", fix=f"run `relight up {name}`")
        apply.refuse_unknown(names, plan["units"])
        apply.want(plan, names, change.units)
        change.touched = names
        for name in names:
            plan["units"][name]["request"] = files.random_id()
            if plan["units"][name]["spec"]["kind"] == "job":
                apply.ask_for_attempt(project, plan, name, from_checkpoint=False)
    return change.finish(wait, progress)


def remove(
    project: Project, name: str, *, wait: float | None = None, progress: Progress | None = None
) -> Outcome:
    change = Change(project)
    with change.editing(f"rm {name}"):
        edit, plan = ConfigEdit(project), change.plan
        declared = edit.before["units"]
        apply.refuse_unknown([name], declared | plan["units"])
        everything = {other: entry["spec"] for other, entry in plan["units"].items()} | declared
        if needing := [other for other, spec in everything.items() if name in spec.get("after", ())]:
            raise BadInput(
                f"{needing[0]} comes after {name}", fix=f"remove {needing[0]} first, or its `after`"
            )
        if name in declared:
            edit.remove(KINDS, name)
            edit.save()
        plan["units"].pop(name, None)
        change.touched = [name]
    outcome = change.finish(wait, progress)
    if outcome.ok and wait != 0:
        shutil.rmtree(jobs.folder(project, name), ignore_errors=True)
    return outcome
