"""The commands that change what runs: up, down, restart, remove and reload."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from relight.state import environment, events, files, portable
from relight.state.config import current_config, load_config
from relight.state.config.edit import ConfigEdit
from relight.state.config.units import KINDS
from relight.state.errors import BadInput
from relight.state.plan import load_plan
from relight.state.project import Project
from relight.state.redact import looks_secret
from relight.supervisor import rules
from relight.supervisor.control import apply, ensure
from relight.supervisor.control.apply import refuse_unknown
from relight.supervisor.control.register import adopt, run
from relight.supervisor.control.transaction import Change, Outcome
from relight.supervisor.life import jobs, keep_state
from relight.supervisor.runtime import install

if TYPE_CHECKING:
    from relight.supervisor.control.wait import Progress
    from relight.supervisor.shapes import UnitStatus

__all__ = ["Outcome", "adopt", "down", "reload", "remove", "restart", "run", "up"]


def up(
    project: Project,
    names: Iterable[str] = (),
    *,
    wait: float | None = None,
    progress: Progress | None = None,
) -> Outcome:
    change = apply_file(Change(project), list(names))
    change.warnings += install.repair(project)
    return change.finish(wait, progress)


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
    check: Callable[[Change], None] | None = None,
) -> Outcome:
    """`check` runs under the plan's lock, and raises to refuse."""
    names, change = list(names), Change(project)
    with change.editing(" ".join(["down", *names])):
        if check:
            check(change)
        plan = change.plan
        apply.refuse_unknown(names, plan["units"] | current_config(project)[0]["units"])
        is_up = [name for name, unit in change.units.items() if unit["pid"] or unit["state"] == "running"]
        change.touched = [name for name in names if name in plan["units"]] if names else is_up
        for name in change.touched if names else plan["units"]:
            plan["units"][name]["wanted"] = False
        plan["active"] &= bool(names)
        if not names and keep_state.settings_of(plan) is not None:
            change.warnings.append("until `relight up`, keeping saves only at a hook, `boot` or `keep`")
        for other, entry in plan["units"].items():
            for name in set(names).intersection(entry["spec"].get("after", ()) if entry["wanted"] else ()):
                if plan["units"][name]["spec"]["kind"] != "job":
                    change.warnings.append(f"{other} comes after {name}, so it cannot start again without it")
    return change.finish(wait, progress)


def restart(
    project: Project,
    names: Iterable[str],
    *,
    wait: float | None = None,
    progress: Progress | None = None,
    check: Callable[[Change], None] | None = None,
    from_checkpoint: bool = False,
) -> Outcome:
    """`check` is as in `down`. With `from_checkpoint` a job goes on by its `resume`, as after `up NAME`."""
    names, change = list(names), Change(project)
    with change.editing(" ".join(["continue" if from_checkpoint else "restart", *names])):
        if check:
            check(change)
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
                apply.ask_for_attempt(project, plan, name, from_checkpoint=from_checkpoint)
    return change.finish(wait, progress)


def remove(project: Project, name: str, *, progress: Progress | None = None) -> Outcome:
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
    outcome = change.finish(None, progress)
    if outcome.ok:
        jobs.forget(project, name)
    return outcome


def wait_for(
    project: Project, name: str, timeout: float | None, progress: Progress | None = None
) -> tuple[UnitStatus, bool]:
    """The unit, and whether it got there. Returns early if it never will unasked."""
    apply.refuse_unknown([name], load_plan(project)["units"])
    began = time.monotonic()
    while True:
        status = ensure.ensure(project, wait=0)["status"]
        units = apply.unit_statuses(status)
        apply.refuse_unknown([name], units)
        unit, waited = units[name], time.monotonic() - began
        if name in status["services"]:
            goes_on = unit["state"] in ("waiting", "starting", "backoff")
        else:
            goes_on = unit["state"] in ("waiting", "running") or _will_resume(project, name, unit)
        is_watched = status["supervisor"]["state"] == "alive" or unit["state"] == "running"
        if not (goes_on and is_watched) or (timeout is not None and waited >= timeout):
            return unit, unit["state"] == ("running" if name in status["services"] else "done")
        if progress:
            progress([name])
        time.sleep(min(0.02 + waited / 20, 0.5))


def _will_resume(project: Project, name: str, unit: UnitStatus) -> bool:
    entry = load_plan(project)["units"].get(name)
    if unit["state"] != "interrupted" or not unit["wanted"] or entry is None:
        return False
    return rules.job_start(entry, jobs.latest(project, name)) is not None


def kept_environment(project: Project, name: str | None) -> tuple[dict[str, str], list[str]]:
    """The variables of one unit, or of all with the later winning; and the names of the secrets left out."""
    plan = load_plan(project)
    refuse_unknown([name] if name else [], plan["units"])
    variables: dict[str, str] = {}
    secrets: set[str] = set()
    for entry in [plan["units"][name]] if name else plan["units"].values():
        kept = plan["environments"][entry["environment"]]
        restored = environment.restore(kept, project.root)
        if "PATH" in restored:
            restored["PATH"] = environment.merge_path(restored["PATH"], variables.get("PATH", ""))
        variables |= restored | {
            key: portable.typed_word(value, kept, project.root)
            for key, value in entry["spec"].get("env", {}).items()
            if name
        }
        secrets.update(kept["secrets"])
    secrets.update(key for key, value in variables.items() if looks_secret(key, value))
    # Anything else would be shell syntax to `eval`.
    is_name = re.compile(r"[A-Za-z_][A-Za-z0-9_]*").fullmatch
    exported = {key: value for key, value in variables.items() if is_name(key) and key not in secrets}
    return exported, sorted(filter(is_name, secrets))
