"""Is all that a restart needs on the mount, and does what is wanted run?"""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Iterator

from relight.state.config import current_config, load_config
from relight.state.errors import RelightError, cause_and_fix
from relight.state.notebook import items
from relight.state.plan import load_plan, unapplied
from relight.state.project import Project
from relight.state.shapes import Command
from relight.supervisor.control import foresight, register
from relight.supervisor.host import spawn
from relight.supervisor.life import launch
from relight.supervisor.life.by_hand.survey import survey
from relight.supervisor.life.findings import worth_telling
from relight.supervisor.life.status import read_status
from relight.supervisor.runtime import install

Findings = Iterator[tuple[str, str, str]]

_PATIENCE = 30
_CHECKED_ELSEWHERE = ("config", "plan", "keep")


def configuration(project: Project) -> Findings:
    plan = load_plan(project)
    if not os.path.lexists(project.config_file) and not plan["id"]:
        yield "warn", "this folder has no relight.toml", "`relight init`"
        return
    declared = load_config(project)["units"]
    if names := unapplied(plan, declared):
        text = f"a restart resumes the plan, which differs from relight.toml in {', '.join(names[:10])}"
        yield "warn", text, "`relight up`"
    else:
        yield "ok", "relight.toml is valid, and the plan matches it", ""


def launcher(project: Project) -> Findings:
    launch.refuse_tracked_state(project)
    fix = "run `relight init` from an installed relight"
    if not os.path.exists(project.launcher):
        yield "warn", "relight's own code is not on the mount, so it will be gone after a restart", fix
    elif broken := install.damaged(project):
        yield "fail", f"{project.relative(broken[0])} is missing or damaged", fix
    elif complaint := _try_launcher(project):
        yield "fail", f"the launcher does not work in a bare environment: {complaint}", fix
    else:
        yield "ok", "the launcher works in a bare environment", ""


def running(project: Project) -> Findings:
    status = read_status(project)
    supervisor = status["supervisor"]
    if supervisor["state"] == "alive":
        yield "ok", f"the supervisor is alive in life {status['life']['number']}", ""
    elif status["verdict"]["level"] != "error":
        yield "ok", "nothing is meant to run", ""
    for found in worth_telling(status):
        if found["kind"] == "supervisor":
            yield "fail", f"the supervisor is not at work ({supervisor['state']})", "`relight ensure`"
        elif found["severity"] != "pending" and found["kind"] not in _CHECKED_ELSEWHERE:
            fix = found["fix"] or "mend the cause; `relight events` tells when it began"
            yield "fail" if found["severity"] == "error" else "warn", found["text"], fix
    for row in survey(project):
        yield (
            "ok" if row.fate == "returns" else "warn",
            f"PID {row.pid}: {row.advice}",
            row.fix and f"`{row.fix}`",
        )
    for other in status["others"]:
        yield "ok", f"another sandbox (life {other['life']['number']}) is alive on this mount", ""


def next_start(project: Project) -> Findings:
    """What would stop each wanted unit from starting in a new life."""
    plan = load_plan(project)
    for name, entry in plan["units"].items():
        spec, kept = entry["spec"], plan["environments"][entry["environment"]]
        if not entry["wanted"] or spec.get("after") or spec.get("before"):
            continue  # What runs first may provide all that it needs.
        try:
            _look_for_program(spawn.Launch(project, spec, spec["command"], kept, {}), spec["command"])
        except RelightError as error:
            text, fix = cause_and_fix(error)
            yield "fail", f"{name} could not start again: {text}", fix or "restore it, or mend relight.toml"
            continue
        if doomed := register.doomed_path(project, plan, entry):
            fix = (
                f"move it into the project, or add a step that recreates it and put that in {name}'s `after`"
            )
            yield "warn", f"{name} needs {doomed}, which may not survive a restart", fix
        if kept["secrets"] and not spec.get("env_file"):
            text = f"after a restart {name} will not have {', '.join(kept['secrets'])}"
            yield "warn", text, "if it needs them, put them in a file and name that in `env_file`"


def secrets(project: Project) -> Findings:
    """Secrets that git would take."""
    declared = current_config(project, remember=False)[0]["units"]
    for path in foresight.unignored_env_files(project, declared.values()):
        fix = "if it holds a secret, add it to .gitignore, and `git rm --cached` it if it was committed"
        yield "warn", f"git does not ignore the env_file {path}", fix
    for text in foresight.skipped_lines(project, declared.values()):
        yield "warn", text, "write NAME=value and close every quote"
    for name, spec in declared.items():
        for key in foresight.keys_with_secrets(spec):
            yield (
                "warn",
                f"the `{key}` of {name} seems to hold a secret",
                "move it to an env_file that git ignores",
            )


def notebook(project: Project) -> Findings:
    problems = items.problems(project)
    for problem in problems:
        yield "warn", problem, "mend the file; the rest of it is still read"
    if not problems:
        yield "ok", "the notebook can be read", ""


def _look_for_program(start: spawn.Launch, command: Command) -> None:
    """Of a shell line, only a plain path at its start can be judged without running it."""
    path = re.match(r"[\w.-]*/[\w./-]+(?=\s|$)", command) if isinstance(command, str) else None
    if path and not spawn.find_program(path[0], "", start.cwd):
        raise spawn.CannotStart(f"the program {path[0]} was not found, or is not executable")


def _try_launcher(project: Project) -> str:
    try:
        result = subprocess.run(
            ["/bin/sh", project.launcher, "status", "--json"],
            env={"PATH": spawn.DEFAULT_PATH},
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        return f"it gave no answer in {_PATIENCE} s"
    try:
        json.loads(result.stdout)
    except ValueError:
        return " ".join(" ".join(result.stderr.splitlines()[-2:]).split()) or "it printed nothing"
    return ""
