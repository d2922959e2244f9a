"""The `keep` command: turn keeping on, name a path, or stop keeping something."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from relight.state.config import current_config, load_config
from relight.state.config.edit import ConfigEdit
from relight.state.config.schema import suggestion
from relight.state.config.settings import KEEP_DEFAULTS
from relight.state.errors import BadInput, RelightError
from relight.state.plan import load_plan
from relight.state.project import Project
from relight.supervisor import rules
from relight.supervisor.control import commands
from relight.supervisor.control.transaction import Change, Outcome
from relight.supervisor.host import membership, open_files
from relight.supervisor.keep import account, disk, paths, report, shelter, worker
from relight.supervisor.keep.round import Round
from relight.supervisor.life import keep_state, launch, lives, unmanaged, view
from relight.supervisor.life.by_hand import advice, pause, returns, survey

if TYPE_CHECKING:
    from relight.state.shapes import KeepSettings, Plan
    from relight.supervisor.shapes import Life

_SURVIVES = "The system lies on the project's own disk here, and survives if that does. Nothing is copied."


def keep(project: Project, named: Sequence[str] = ()) -> Outcome:
    """Turn [keep] on, add these paths, and return once all that there is to keep is on the mount."""
    life, asked, warnings = _enter(project), [], []
    for path in map(paths.resolve, named):
        if paths.is_in_place(project, path):
            continue
        if disk.device(path) == disk.device(project.root):
            warnings.append(f"{path} lies on the project's disk already")
        elif os.path.exists(path) or not os.path.lexists(paths.copy_of(project, path)):
            paths.check(project, path)
            asked.append(path)
    _apply(project, "keep", {})
    _bring_back(project, life)
    listed = [paths.resolve(path) for path in load_config(project)["keep"].get("paths", [])]
    for path in dict.fromkeys(asked + listed):
        is_new = os.path.exists(path) and not os.path.lexists(paths.copy_of(project, path))
        if (path in asked or is_new) and disk.device(path) != disk.device(project.root):
            _move(project, life, path)
    return _save(project, life, warnings)


def remove(project: Project, what: str) -> Outcome:
    """Stop keeping a path, an item that `--list` names, one of the table's three kinds, or "all"."""
    life, settings = _enter(project), keep_state.settings_of(load_plan(project))
    if settings is None:
        raise BadInput("nothing is kept", fix="`relight keep` turns it on")
    _bring_back(project, life)
    listed = {paths.resolve(path): path for path in settings.get("paths", [])}
    for path in list(listed) if what == "all" else listed.keys() & {paths.resolve(what)}:
        with _paused(project, life, path), worker.turn(project):
            paths.move_out(project, path)
            del listed[path]
            _apply(project, f"keep --remove {path}", {"paths": list(listed.values()) or None}, wait=0)
    if what == "all":
        with worker.turn(project):
            _apply(project, "keep --remove all", None)
            shutil.rmtree(shelter.store_folder(project), ignore_errors=True)
        return Outcome(True, ["Nothing is kept any more."], [])
    if what in KEEP_DEFAULTS:
        _apply(project, f"keep --remove {what}", {what: False})
    elif len(listed) == len(settings.get("paths", [])) and not survey.decline(project, what):
        names = {item["name"] for item in report.report(project, afresh=True)["kept"]}
        name = what if what in names else paths.resolve(what)
        if name not in names and not any(kept.startswith(name + "/") for kept in names):
            raise BadInput(f"{what!r} is not kept", fix=suggestion(what, {*names, *KEEP_DEFAULTS, "all"}))
        _apply(project, f"keep --remove {what}", {"skip": [*settings.get("skip", []), paths.spell(name)]})
    return _save(project, life, [])


def _enter(project: Project) -> Life:
    if reason := launch.why_guest(project, view.look(project), resident=False):
        raise RelightError(f"`keep` must run in the sandbox itself: {reason}")
    return lives.enter(project)[0]


def _apply(project: Project, what: str, values: dict[str, Any] | None, wait: float | None = None) -> None:
    """Write these values to [keep], or with None remove the table; and apply it."""
    change = Change(project)
    with change.editing(what, installs=True):
        edit = ConfigEdit(project)
        if values is None:
            edit.drop("keep")
        else:
            edit.set("keep", _not_in_file(project, change.plan, edit.before.get("keep")) | values)
        change.plan["settings"]["keep"] = edit.save().get("keep")
        change.plan["active"] |= values is not None
        current_config(project)
    change.finish(wait, None)


def _not_in_file(project: Project, plan: Plan, written: KeepSettings | None) -> dict[str, Any]:
    """What git may have taken from relight.toml. A path that is still in place must stay named."""
    applied: dict[str, Any] = dict(keep_state.settings_of(plan) or KEEP_DEFAULTS)
    if written is None:
        return applied
    listed = written.get("paths", [])
    moved = [path for path in applied.get("paths", []) if paths.is_in_place(project, paths.resolve(path))]
    dropped = [path for path in moved if paths.resolve(path) not in map(paths.resolve, listed)]
    return {"paths": listed + dropped} if dropped else {}


def _round(project: Project, life: Life) -> Round:
    return Round(project, life, keep_state.settings_of(load_plan(project)))


def _bring_back(project: Project, life: Life) -> None:
    with worker.turn(project):
        _round(project, life).bring_back()


def _move(project: Project, life: Life, path: str) -> None:
    earlier = load_config(project)["keep"].get("paths", [])
    if inner := next((kept for kept in earlier if paths.resolve(kept).startswith(path + "/")), None):
        raise BadInput(
            f"holds {inner}, which is kept", file=path, fix=f"`relight keep --remove {inner}` first"
        )
    listed = earlier if path in map(paths.resolve, earlier) else [*earlier, paths.spell(path)]
    with _paused(project, life, path), worker.turn(project):
        # Named first: data that had moved but was not named would not be put back.
        _apply(project, f"keep {path}", {"paths": listed}, wait=0)
        try:
            if not paths.is_in_place(project, path):
                paths.move_in(project, disk.Disk(project), path)
        except (OSError, RelightError):
            if not os.path.lexists(paths.copy_of(project, path)):
                _apply(project, f"keep {path} failed", {"paths": earlier or None}, wait=0)
            raise


@contextmanager
def _paused(project: Project, life: Life, path: str) -> Iterator[None]:
    """A server would go on writing to the old files, so those that use the path are stopped meanwhile."""
    real, runs = os.path.realpath(path), view.from_inside(project, life).runs
    users = {*open_files.users_of(real), *open_files.residents_of(real)}
    leads: dict[str, membership.Leads] = {
        name: ([[run["pid"] or 0, run["ticks"]], *run.get("known", [])], None)
        for name, run in runs.items()
        if run["kind"] == "service" and rules.has_processes(run)
    }
    trees = membership.find_members(life["id"], leads) if users and leads else {}
    names = [name for name, tree in trees.items() if name in leads and users & {one.pid for one in tree}]
    if names:
        commands.down(project, names)
    try:
        with pause.paused(project, life, real):
            yield
    finally:
        if names:
            commands.restart(project, names)


def _save(project: Project, life: Life, warnings: list[str]) -> Outcome:
    with worker.turn(project):
        keeping = _round(project, life)
        warnings += keeping.settle()
    unmanaged.Tracker(project, life).settle(view.from_inside(project, life).runs)
    if not keeping.is_needed:
        return Outcome(True, [_SURVIVES], warnings)
    items, trouble = keeping.summary["items"], keeping.progress["save_trouble"]
    kept = account.in_words(item for item in items if not item["risk"])
    lines = [f"Kept: {kept}." if kept else "Keeping is on. No install or file is new so far."]
    warnings += [advice.on_return(project, item) for item in returns.tell_missed(project, life)]
    servers = survey.survey(project, afresh=False)
    lines += [row.advice for row in servers if row.fate == "returns"]
    warnings += [
        row.advice + (f" `{row.fix}`" if row.fix else "") for row in servers if row.fate != "returns"
    ]
    untold = ("limit", "full", "failed", "skipped", "off", "passing")
    at_risk = [item for item in items if item["risk"] not in untold]
    return Outcome(not trouble, lines + trouble, warnings + account.warnings(at_risk))
