"""What a command tells its caller about an entry: what will differ from a start by hand, or fail later."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from relight.state import env_file, environment, git
from relight.state.errors import BadInput
from relight.state.project import Project, shell_line
from relight.state.redact import looks_secret, redact
from relight.state.text import some

if TYPE_CHECKING:
    from relight.state.shapes import Plan, Spec

_MOST_NAMED = 8


def warnings(project: Project, plan: Plan, names: Iterable[str]) -> list[str]:
    """For the entries that a command is about to start."""
    wanted = {
        name: plan["units"][name] for name in names if name in plan["units"] and plan["units"][name]["wanted"]
    }
    keys = {entry["environment"] for entry in wanted.values()}
    differing = {
        key: environment.differences(plan["environments"][key], project.root, os.environ) for key in keys
    }
    keepers: dict[str, list[str]] = {}
    for name, entry in wanted.items():
        if kept := [
            key for key in differing[entry["environment"]] if key not in entry["spec"].get("env", {})
        ]:
            keepers.setdefault(some(kept, _MOST_NAMED), []).append(name)
    found = [
        f"{variables} of {some(entries, _MOST_NAMED)}: the value kept from the first run differs from "
        f"this shell's and stays in use. `relight env {entries[0]}` shows it; to change it, set `env` in "
        "relight.toml"
        for variables, entries in keepers.items()
    ]
    return found + list(skipped_lines(project, [entry["spec"] for entry in wanted.values()]))


def skipped_lines(project: Project, specs: Iterable[Spec]) -> Iterator[str]:
    for path in _env_files(project, specs):
        try:
            numbers = env_file.skipped_lines(path)
        except (OSError, BadInput):
            continue  # The start says what is wrong with it.
        if numbers:
            lines = some(list(map(str, numbers)), _MOST_NAMED)
            yield f"{project.relative(path)}, line {lines}: not NAME=value, so skipped"


def unignored_env_files(project: Project, specs: Iterable[Spec]) -> Iterator[str]:
    """Those that are committed, or that `git add -A` would take."""
    for path in _env_files(project, specs):
        folder, name = os.path.split(path)
        listing = (
            "--literal-pathspecs",
            "ls-files",
            "--cached",
            "--others",
            "--exclude-standard",
            "--",
            name,
        )
        if git.work_tree(folder) and git.GitCall(folder, *listing).output():
            yield project.relative(path)


def missing_resume_script(spec: Spec, cwd: str) -> Iterator[str]:
    """A slip there would first show after a restart. Only a plain path is judged; the rest is the shell's."""
    script = re.match(r"[\w.-]*/[\w./-]+(?= |$)", shell_line(spec.get("resume", "")))
    if script and not os.access(os.path.join(cwd, script[0]), os.X_OK):
        yield f"its `resume` runs {script[0]}, which is missing or not executable"


def keys_with_secrets(entry: Mapping[str, object]) -> list[str]:
    """The keys of an entry of relight.toml whose values seem to hold a secret."""
    return [key for key, value in entry.items() if _holds_secret(value, is_env=key == "env")]


def _holds_secret(value: object, *, is_env: bool = False) -> bool:
    if isinstance(value, dict):
        return any(looks_secret(key, item) if is_env else _holds_secret(item) for key, item in value.items())
    line = shell_line(value) if isinstance(value, str | list) else ""
    return redact(line) != line


def _env_files(project: Project, specs: Iterable[Spec]) -> list[str]:
    named = (path for spec in specs for path in spec.get("env_file", ()))
    return list(dict.fromkeys(project.path(os.path.expanduser(path)) for path in named))
