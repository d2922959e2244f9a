"""The frame's lines on the sandbox: what happened to it, and to the services and jobs."""

from __future__ import annotations

import os
import time

from relight.boot import by_hand, kept
from relight.state import times
from relight.state.errors import Damaged, RelightError
from relight.state.plan import empty_plan, load_plan, unapplied
from relight.state.text import shorten, some
from relight.supervisor.host.membership import MARK_VARIABLE
from relight.supervisor.life import findings, logs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.config import Config
    from relight.state.project import Project
    from relight.state.shapes import Plan
    from relight.supervisor.shapes import Restart, Resumed, UnitStatus

    #: The text, log lines to show as data, and whether the agent must act on it.
    Line = tuple[str, list[str], bool]

_MAX_DETAILED = 6
_LOG_LINES = 5
_HEADINGS = {
    "started": "Resumed",
    "adopted": "Still running, and watched again",
    "kept": "Running",
    "starting": "Still starting",
    "stopped": "Stopped on purpose",
}


def describe(project: Project, resumed: Resumed, config: Config, broken: str | None) -> list[Line]:
    status, relight, damage = resumed["status"], project.command(), None
    try:
        plan = load_plan(project)
    except (OSError, RelightError) as error:  # `resumed` names the cause.
        plan, damage = empty_plan(), str(error) if isinstance(error, Damaged) else None
    findings.judge(status, plan=damage, config=broken)
    files = kept.describe(project, resumed)
    lines = _restart(resumed, knows_files=files is not None) + (files or [])
    for trouble in [*resumed["trouble"], *status["supervisor"]["trouble"]]:
        lines.append(("Trouble: " + " ".join(trouble.split()), [], True))
    lines += _verdict(resumed)
    lines += _failures(project, plan, resumed) + _services(resumed) + _jobs(project, plan, status["jobs"])
    lines += by_hand.lines(project, plan, resumed)
    if status["others"]:
        numbers = ", ".join(str(other["life"]["number"]) for other in status["others"])
        lines.append((f"Another sandbox is alive on this mount (life {numbers}).", [], False))
    if not broken and (names := unapplied(plan, config["units"])):
        lines.append(
            (f"relight.toml and the plan differ on {some(names)}; `{relight} up` applies it.", [], False)
        )
    return lines


def _restart(resumed: Resumed, *, knows_files: bool) -> list[Line]:
    restart, life = resumed["restart"], resumed["status"]["life"]
    if restart is None:
        return []
    evidence = ", ".join(restart["evidence"])
    if not resumed["restarted"]:
        began = f"Life {life['number']} of this sandbox began at {times.moment(life['started'] or 0)}"
        return [(f"{began} ({evidence}).{_heartbeat(restart, ago=False)}", [], False)]
    text = (
        f"The sandbox restarted ({evidence}); this is life {life['number']}.{_heartbeat(restart, ago=True)} "
        "Processes and shell variables are gone."
    )
    if not knows_files:
        text += " Files outside the mount may be gone too."
    return [(text, [], True)]


def _heartbeat(restart: Restart, *, ago: bool) -> str:
    last = restart["last_heartbeat"]
    if last is None:
        return ""
    since = f", {times.span(time.time() - last)} ago" if ago else ""
    return f" The last heartbeat before it was at {times.moment(last)}{since}."


def _verdict(resumed: Resumed) -> list[Line]:
    """The headline of `status`, and the findings that no other line tells of."""
    status = resumed["status"]
    if status["verdict"]["level"] not in ("error", "warning"):
        return []
    untold = [
        (f"{found['text']} {found['fix']}", list[str](), True)
        for found in status["findings"]
        if found["kind"] in ("restarting", "held-up") and resumed["services"].get(found["name"]) != "failed"
    ]
    return [(f"Status: {status['verdict']['headline']}.", [], False), *untold[:_MAX_DETAILED]]


def _failures(project: Project, plan: Plan, resumed: Resumed) -> list[Line]:
    status, relight = resumed["status"], project.command()
    failed = {name: unit for name, unit in status["steps"].items() if unit["state"] == "failed"}
    failed |= {name: status["services"][name] for name, how in resumed["services"].items() if how == "failed"}
    orphans = [name for name, unit in failed.items() if unit["state"] in ("orphan", "stopped")]
    names = [name for name in failed if name not in orphans]
    lines: list[Line] = [(f"Not running, though wanted: {some(orphans)}.", [], True)] if orphans else []
    for name in names[:_MAX_DETAILED]:
        kind, detail = "Step" if name in status["steps"] else "Service", failed[name]["detail"]
        text = f"{kind} {name} failed: {detail or 'it keeps exiting'}. See `{relight} logs {name}`."
        if failed[name]["state"] == "waiting":
            text = (
                f"{kind} {name} cannot start: it {detail}, which is down. `{relight} up {name}` starts both."
            )
            lines.append((text, [], True))
            continue
        if resumed["restart"] and (lost := _lost_secrets(plan, name)):
            text += f" It was first run with {some(lost)}, which relight does not store; use env_file."
        is_up_again = bool(failed[name]["loop"] and failed[name]["pid"])
        lines.append((text, logs.last_output(project, name, _LOG_LINES, before_latest=is_up_again), True))
    if names[_MAX_DETAILED:]:
        lines.append((f"Also failed: {some(names[_MAX_DETAILED:])}. See `{relight} status`.", [], True))
    return lines


def _lost_secrets(plan: Plan, name: str) -> list[str]:
    entry = plan["units"].get(name)
    if entry is None or "env_file" in entry["spec"]:
        return []
    return [key for key in plan["environments"][entry["environment"]]["secrets"] if key not in os.environ]


def _services(resumed: Resumed) -> list[Line]:
    status = resumed["status"]
    groups: dict[str, list[str]] = {key: [] for key in _HEADINGS}
    groups["starting"] += [
        name for name, unit in status["steps"].items() if unit["state"] in ("waiting", "running")
    ]
    for name, how in resumed["services"].items():
        unit = status["services"][name]
        if how != "failed" and unit["state"] in ("waiting", "starting"):
            groups["starting"].append(f"{name} ({unit['detail']})" if unit["detail"] else name)
        elif how != "failed":
            groups[how].append(name)
    return [(f"{_HEADINGS[key]}: {some(names)}.", [], False) for key, names in groups.items() if names]


def _jobs(project: Project, plan: Plan, jobs: dict[str, UnitStatus]) -> list[Line]:
    relight = project.command()
    at_work = {name: unit for name, unit in jobs.items() if "agent" in unit and unit["state"] == "running"}
    lines: list[Line] = [_agent(name, unit, relight) for name, unit in list(at_work.items())[:_MAX_DETAILED]]
    jobs = {name: unit for name, unit in jobs.items() if name not in list(at_work)[:_MAX_DETAILED]}
    troubled = [name for name, unit in jobs.items() if unit["state"] in ("interrupted", "failed")]
    troubled.sort(key=lambda name: -(jobs[name]["since"] or 0))
    for name in troubled[:_MAX_DETAILED]:
        unit, can_resume = jobs[name], name in plan["units"] and "resume" in plan["units"][name]["spec"]
        again = f"`{relight} up {name}` {'resumes it' if can_resume else 'runs it again from the start'}."
        if "agent" in unit and not findings.will_resume(unit):
            text = f"Agent {name} {unit['detail'] or 'was stopped'}. `{relight} up {name}` resumes it."
        elif unit["state"] == "failed":
            cause = unit["detail"] or f"exited with code {unit['exit_code']}"
            text = f"Job {name} failed: {cause}. `{relight} up {name}` runs it again."
        elif findings.will_resume(unit):
            text = f"Job {name} was interrupted, and will resume by itself: it {unit['detail']}."
        else:
            text = f"Job {name} was interrupted{': ' + unit['detail'] if unit['detail'] else ''}. {again}"
        lines.append((text, logs.last_output(project, name, _LOG_LINES), unit["wanted"]))
    if troubled[_MAX_DETAILED:]:
        lines.append(
            (f"Other jobs that failed or were interrupted: {some(troubled[_MAX_DETAILED:])}.", [], False)
        )
    resumed = [name for name, unit in jobs.items() if unit["state"] == "running" and unit["restarts"]]
    for name in resumed[:_MAX_DETAILED]:
        text = f"Job {name} was interrupted, and is running again by its `resume` command."
        lines.append((text, logs.last_output(project, name, 2), False))
    for state in ("running", "waiting", "done"):
        names = [name for name, unit in jobs.items() if unit["state"] == state]
        if names := [name for name in names if name not in resumed[:_MAX_DETAILED]]:
            lines.append((f"Jobs {state}: {some(names)}.", [], False))
    return lines


def _agent(name: str, unit: UnitStatus, relight: str) -> Line:
    agent = unit["agent"]
    if os.environ.get(MARK_VARIABLE, "").endswith(f"/{name}"):
        return (
            f"You are the agent {name}, which relight runs unattended and resumes after a restart.",
            [],
            False,
        )
    if agent["phase"] == "needs-key" or agent["stalled"]:
        return f"Agent {name} needs a person: {unit['detail']}. See `{relight} status`.", [], True
    task = f' on "{shorten(agent["task"], 120)}"' if agent["task"] else ""
    return (
        f"Another agent, {name}, is at work here{task}. `{relight} logs {name}` shows what it does.",
        [],
        False,
    )
