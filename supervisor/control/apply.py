"""From what relight.toml declares to what the plan wants. Changes the plan in memory only."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from relight.state import environment, files
from relight.state.config.schema import suggestion
from relight.state.errors import BadInput
from relight.state.plan import specs, with_needs
from relight.state.project import Project
from relight.supervisor.host import conditions, proc
from relight.supervisor.life import identity, jobs

if TYPE_CHECKING:
    from relight.state.config import Config
    from relight.state.shapes import Entry, Environment, Plan, Spec
    from relight.supervisor.shapes import Status, UnitStatus

_DOWN_AND_OUT = ("backoff", "failed")


def refuse_unknown(names: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            fix = suggestion(name, known) if known else "add one with `relight run NAME -- COMMAND`"
            raise BadInput(f"there is no service, step or job called {name!r}", fix=fix)


def unit_statuses(status: Status) -> dict[str, UnitStatus]:
    return status["steps"] | status["services"] | status["jobs"]


def put(
    project: Project, plan: Plan, name: str, spec: Spec, exported: dict[str, str] | None = None, pid: int = 0
) -> Entry:
    """Enter a unit. It takes the caller's environment if it is new or changed; or `exported`, of `pid`."""
    old = plan["units"].get(name)
    if old and exported is None and old["spec"] == spec:
        key = old["environment"]
    else:
        earlier = plan["environments"][old["environment"]] if old else None
        key = _capture(project, plan, os.environ if exported is None else exported, earlier, pid, spec)
    env_files = [_content_digest(project.path(os.path.expanduser(path))) for path in spec.get("env_file", ())]
    kept = plan["environments"][key]
    # Other limits, or another way into the folder, wait for the next start and cause none.
    variables = files.digest(json.dumps({"variables": kept["variables"], "secrets": kept["secrets"]}))
    digest = files.digest(json.dumps([spec, variables, env_files], sort_keys=True))
    entry: Entry = {"spec": spec, "environment": key, "digest": digest, "wanted": False, "request": ""}
    if old and old["spec"]["kind"] == spec["kind"]:
        entry = old | {"spec": spec, "environment": key, "digest": digest}
    plan["units"][name] = entry
    return entry


def apply_file(project: Project, plan: Plan, config: Config, names: list[str]) -> None:
    """All of the file; or with names, those and what they need, and the entries that are new."""
    declared = config["units"]
    for name in with_needs(declared, names) if names else declared:
        put(project, plan, name, declared[name])
    for name in declared.keys() - plan["units"].keys():
        put(project, plan, name, declared[name])
    if not names:
        plan["units"] = {name: plan["units"][name] for name in declared}
    summariser = config["memory"].get("summariser")
    plan["settings"] = {
        **config["project"],
        "notify": config["notify"],
        "summariser": summariser,
        "keep": config.get("keep"),
    }
    plan["validators"] = config.get("validator", {})


def starts_by_itself(spec: Spec) -> bool:
    return spec["kind"] != "job" and spec.get("autostart", True)


def want(plan: Plan, names: Iterable[str], now: dict[str, UnitStatus]) -> list[str]:
    """Want these and what they need, and give those that have failed another try. Returns them all."""
    everything = with_needs(specs(plan), names)
    for name in everything:
        entry, unit = plan["units"][name], now.get(name)
        has_ended = unit is not None and unit["state"] == "stopped" and entry["wanted"] and not unit["wanted"]
        if entry["spec"]["kind"] != "job" and unit and (unit["state"] in _DOWN_AND_OUT or has_ended):
            entry["request"] = files.random_id()
        entry["wanted"] = True
    plan["active"] = True
    return everything


def ask_for_attempt(project: Project, plan: Plan, name: str, *, from_checkpoint: bool) -> None:
    jobs.restore(project, name)  # Or the request would name an attempt that has already run.
    entry, job = plan["units"][name], jobs.latest(project, name)
    entry["attempt"] = job["attempt"]["number"] + 1 if job else 1
    entry["request"], entry["from_checkpoint"] = files.random_id(), from_checkpoint


def secrets_at_hand(plan: Plan, names: Iterable[str]) -> dict[str, dict[str, str]]:
    found = {}
    for name in names:
        if secrets := environment.unstored(
            os.environ, plan["environments"][plan["units"][name]["environment"]]
        ):
            found[name] = secrets
    return found


def _capture(
    project: Project,
    plan: Plan,
    exported: Mapping[str, str],
    earlier: Environment | None,
    pid: int,
    spec: Spec,
) -> str:
    if not proc.variable(pid or os.getpid(), "LC_CTYPE"):  # Then Python has set it, not the caller.
        exported = {name: value for name, value in exported.items() if name != "LC_CTYPE"}
    key, kept = _captured_once(
        project.root, tuple(exported.items()), json.dumps(earlier), bool(spec.get("agent"))
    )
    # A reload is run by the supervisor, whose limits are no caller's.
    is_reload = earlier is not None and identity.LIFE_VARIABLE in exported
    if found := earlier.get("conditions") if earlier and is_reload else conditions.of_process(pid):
        key, kept = files.digest(key + json.dumps(found)), kept | {"conditions": found}
    plan["environments"][key] = kept
    return key


@lru_cache(maxsize=8)  # A thousand services of one `up` share one environment.
def _captured_once(
    root: str, exported: tuple[tuple[str, str], ...], earlier: str, for_agent: bool
) -> tuple[str, Environment]:
    kept = environment.capture(dict(exported), root, json.loads(earlier), for_agent=for_agent)
    return files.digest(json.dumps(kept)), kept


def _content_digest(path: str) -> str:
    try:
        return files.digest(files.read_bytes(path, 1 << 20) or b"")
    except (OSError, BadInput):
        return ""  # The start says what is wrong with it.
