"""`run` and `adopt`: write one entry into relight.toml, and apply that entry alone."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from relight.state import environment, portable
from relight.state.config import current_config
from relight.state.config.edit import ConfigEdit
from relight.state.config.units import KINDS
from relight.state.errors import BadInput
from relight.state.plan import with_needs
from relight.state.project import Project
from relight.state.redact import looks_secret
from relight.supervisor.control import apply, foresight
from relight.supervisor.control.transaction import Change, Outcome
from relight.supervisor.host import membership, mounts, proc, spawn
from relight.supervisor.keep.disk import is_wiped_by_restart, would_lose
from relight.supervisor.life import identity, lives
from relight.supervisor.life.by_hand import survey

if TYPE_CHECKING:
    from relight.state.shapes import Command, Entry, Plan
    from relight.supervisor.control.wait import Progress


def run(
    project: Project,
    name: str,
    kind: str,
    values: Mapping[str, Any],
    *,
    wait: float | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """`values` are the entry's keys, as in relight.toml."""
    change = Change(project)
    with change.editing(f"run {name}", installs=True):
        old, unit = change.plan["units"].get(name), change.units.get(name)
        is_job_under_way = bool(old and old["spec"]["kind"] == "job" and unit and unit["state"] == "running")
        entry = _enter(change, name, kind, values, dict(os.environ), must_not_change=is_job_under_way)
        is_asked_already = bool(unit and unit["state"] == "waiting")
        if kind == "job" and not is_job_under_way and not is_asked_already:
            # A start script that runs this in every life must not make an agent begin its task anew.
            is_same = bool(old and old["spec"] == entry["spec"] and entry["spec"].get("agent"))
            goes_on = bool(is_same and unit and unit["state"] == "interrupted")
            apply.ask_for_attempt(project, change.plan, name, from_checkpoint=goes_on)
        entry.pop("adopt", None)
    return change.finish(wait, progress)


def adopt(project: Project, pid: int, name: str) -> Outcome:
    """Make a running process a service, without restarting it."""
    from relight.supervisor.host import resources  # It loads psutil, which `run` can do without.

    process = proc.look(pid)
    command, cwd = proc.command_line(pid), proc.working_directory(pid)
    if process is None or not command:
        raise BadInput(f"there is no process {pid}", fix="`relight status` lists those started by hand")
    if cwd is None:
        raise BadInput(f"process {pid} belongs to another user", fix="run this as that user")
    if pid in proc.ancestors() or pid == 1 or proc.variable(pid, identity.LIFE_VARIABLE):
        raise BadInput(f"process {pid} runs this command or a supervisor", fix="name the server's own PID")
    change = Change(project)
    with change.editing(f"adopt {pid} {name}", installs=True):
        if membership.is_marked(pid) or any(unit["pid"] == pid for unit in change.units.values()):
            raise BadInput(
                f"process {pid} already belongs to a service or job",
                fix="see `relight status`; if an agent's job started it, stop it and use `relight run`",
            )
        if name in change.units and change.units[name]["state"] != "stopped":
            raise BadInput(
                f"{name} is in use", fix=f"choose another name, or run `relight down {name}` first"
            )
        values, exported = survey.as_service(project, process)
        if not resources.listens(pid):
            values["restart"] = "on-failure"
            change.warnings.append(
                f"{name} listens on no port. If it is a one-off script, know that a service starts again "
                f"after a sandbox restart, and may when it ends; `relight run {name} --job` is for those"
            )
        entry = _enter(change, name, "service", values, exported, pid=pid)
        entry["adopt"] = {"life": lives.enter(project)[0]["id"], "pid": pid, "ticks": process.ticks}
    return change.finish(None, None)


def _enter(
    change: Change,
    name: str,
    kind: str,
    values: Mapping[str, Any],
    exported: dict[str, str],
    *,
    must_not_change: bool = False,
    pid: int = 0,
) -> Entry:
    project, plan = change.project, change.plan
    edit = ConfigEdit(project)
    edit.remove([other for other in KINDS if other != kind], name)
    edit.put(kind, name, _portable(project, values))
    config = edit.checked()
    declared = config["units"]
    spec = declared[name]
    dropped = edit.before["units"].get(name, {}).keys() - spec.keys()
    if dropped:
        change.warnings.append(f"the entry was replaced, and no longer has {', '.join(sorted(dropped))}")
    old_cwd = edit.before["units"].get(name, spec).get("cwd", ".")
    if old_cwd != spec.get("cwd", "."):
        change.warnings.append(
            f"this replaced the {name} that ran in {os.path.normpath(project.path(old_cwd))}."
            " To have both, give each a name of its own"
        )
    if must_not_change and spec != plan["units"][name]["spec"]:
        raise BadInput(f"the job {name} is running", fix=f"stop it first with `relight down {name}`")
    for needed in with_needs(declared, [name])[1:]:
        apply.put(project, plan, needed, declared[needed])
    entry = apply.put(project, plan, name, spec, exported, pid)
    change.warnings += [
        f"its `{key}` seems to hold a secret, and relight.toml gets committed; use --env-file"
        for key in foresight.keys_with_secrets(spec)
    ]
    change.warnings += _look_ahead(change, name, entry)
    plan["settings"] = {**plan["settings"], **config["project"], "reload": plan["settings"]["reload"]}
    change.touched = apply.want(plan, [name], change.units)[::-1]
    edit.save()
    current_config(project)
    return entry


def _portable(project: Project, values: Mapping[str, Any]) -> dict[str, Any]:
    """With the project's own path taken out, so that the entry survives a move of the mount."""
    entry = {key: value for key, value in values.items() if value not in (None, "", [], {}, ())}
    for key, value in entry.get("env", {}).items():
        if looks_secret(key, str(value)):
            raise BadInput(
                f"{key} looks like a secret, and relight.toml gets committed",
                fix=f"put {key}=... in a file that git ignores, and name it with --env-file",
            )
    cwd = project.path(entry.pop("cwd", "."))
    if cwd != project.root:
        entry["cwd"] = project.relative(cwd)
    for key in ("command", "before", "resume", "unless", "stop"):
        if key in entry:
            entry[key] = portable.stored_command(entry[key], project.root)
    if "env" in entry:
        entry["env"] = {
            key: portable.stored_word(value, project.root) if isinstance(value, str) else value
            for key, value in entry["env"].items()
        }
    return entry


def _look_ahead(change: Change, name: str, entry: Entry) -> list[str]:
    """Refuse what cannot start now, and return warnings of what will not start after a restart."""
    project, spec = change.project, entry["spec"]
    kept = change.plan["environments"][entry["environment"]]
    try:
        launch = spawn.Launch(project, spec, spec["command"], kept, {})
    except (spawn.CannotStart, BadInput) as error:
        if spec.get("after") or spec.get("before"):
            return []  # What runs first may create it.
        if isinstance(error, BadInput):
            raise
        raise BadInput(f"{name} cannot start: {error}", fix=_likely_fix(spec["command"])) from None
    warnings = list(foresight.missing_resume_script(spec, launch.cwd))
    if kept["secrets"]:
        warnings.append(
            f"not stored, because they look like secrets: {', '.join(kept['secrets'])}. {name} has them "
            "until a restart; if it needs them, put them in a file and add --env-file FILE (env_file)"
        )
    if doomed := doomed_path(project, change.plan, entry):
        warnings.append(
            f"{doomed} is not on the project's mount and may not survive a restart. Move it there, "
            f"or add a step that recreates it, `relight run {name}-setup --step -- COMMAND`, "
            f"and run {name} with --after {name}-setup"
        )
    return warnings


def _likely_fix(command: Command) -> str:
    if isinstance(command, list) and ("=" in command[0] or {"cd", "&&", "|", ";", "source"} & set(command)):
        return "put shell syntax in one quoted piece, as in -- 'cd site && PORT=1 ./serve'"
    return "check the program and --cwd; the form is `relight run NAME -- COMMAND`"


def doomed_path(project: Project, plan: Plan, entry: Entry) -> str | None:
    """What the unit needs and a restart would take, unless something that runs first may provide it."""
    keep = plan["settings"].get("keep")
    if keep and keep["installs"] and is_wiped_by_restart(project):
        return None  # `keep --list` and `doctor` name what is at risk all the same.
    spec, variables = (
        entry["spec"],
        environment.restore(plan["environments"][entry["environment"]], project.root),
    )
    if spec["kind"] == "step" or spec.get("after") or spec.get("before"):
        return None
    words = spec["command"].split() if isinstance(spec["command"], str) else spec["command"]
    words = [word.replace(portable.PLACEHOLDER, project.root) for word in words]
    cwd = project.path(spec.get("cwd", "."))
    search_path = {**variables, **spec.get("env", {})}.get("PATH", spawn.DEFAULT_PATH)
    program = spawn.find_program(words[0], search_path, cwd)
    paths = [os.path.normpath(program), os.path.realpath(program)] if program else []
    paths += [cwd, *(word for word in words[1:] if word.startswith("/") and os.path.isfile(word))]
    virtualenv = os.path.dirname(os.path.dirname(paths[0]))
    is_virtualenv = program is not None and os.path.exists(os.path.join(virtualenv, "pyvenv.cfg"))
    point = mounts.mount_of(project.root)[0]
    shares_mount = point != "/" and mounts.mount_of(virtualenv)[0] == point
    is_new = not is_wiped_by_restart(project) or would_lose(project, f"{virtualenv}/pyvenv.cfg")
    if is_virtualenv and is_new and not mounts.is_inside(virtualenv, project.root) and not shares_mount:
        return f"the virtualenv {virtualenv}"
    return next((path for path in paths if would_lose(project, path)), None)
