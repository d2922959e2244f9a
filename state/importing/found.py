"""What a reader found in a foreign file: its programs, and all that the user should know about them."""

from __future__ import annotations

import os
import re
import shutil
from typing import Any, NamedTuple

from relight.state import files
from relight.state.encoding import decode_text
from relight.state.errors import BadInput
from relight.state.project import Project, shell_line
from relight.state.redact import redact

MAX_BYTES = 1 << 20
MAX_PROGRAMS = 1000


class Place(NamedTuple):
    file: str
    line: int

    def error(self, problem: str, fix: str) -> BadInput:
        return BadInput(redact(problem), file=self.file, line=self.line, fix=fix)


class Program(NamedTuple):
    kind: str
    values: dict[str, Any]  # the keys of its entry in relight.toml
    remark: str = ""


def read_text(path: str) -> str:
    data = files.read_bytes(path, MAX_BYTES)
    if data is None:
        raise BadInput("is missing", file=path, fix="name a Procfile or a supervisord config")
    # Text pasted from a web page holds spaces that neither a shell nor a person can tell from others.
    return decode_text(data, path).replace("\u00a0", " ").replace("\ufeff", "").replace("\u200b", "")


class Found:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.programs: dict[str, Program] = {}
        self.warnings: dict[str, None] = {}  # in order, each once
        self._dropped: dict[str, dict[str, dict[str, None]]] = {}  # reason -> setting -> its owners

    def add(self, place: Place, name: str, program: Program) -> str:
        """Returns the name that it got."""
        if len(self.programs) >= MAX_PROGRAMS:
            raise place.error(f"is past the limit of {MAX_PROGRAMS:,} processes", "split the file")
        valid = stem = re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip(".-")[:64] or "program"
        number = 1
        while valid in self.programs:
            number += 1
            valid = f"{stem[:59]}-{number}"
        if valid != name:
            self.warn(place, f"{name} is called {valid} here: a name must be unique and fit a file name")
        line = shell_line(program.values["command"])
        if redact(line) != line:
            self.warn(place, f"the command of {valid} seems to hold a secret; relight.toml gets committed")
        self.programs[valid] = program
        return valid

    def warn(self, place: Place, text: str) -> None:
        self.warnings[f"{self.project.relative(place.file)}:{place.line}: {text}"] = None

    def warn_unset(self, place: Place, variable: str) -> None:
        self.warn(place, f"{variable} is not set; export it before `relight up`, or put it in an env_file")

    def look_for_program(self, place: Place, program: str, cwd: str, search_path: str | None = None) -> bool:
        if shutil.which(self.project.path(cwd, program) if "/" in program else program, path=search_path):
            return True
        self.warn(place, f"the program {program} was not found here; install it, or add a step that does")
        return False

    def look_for_folder(self, place: Place, cwd: str) -> bool:
        if os.path.isdir(self.project.path(cwd)):
            return True
        self.warn(place, f"the folder {cwd} does not exist here; correct `cwd` in relight.toml")
        return False

    def drop(self, setting: str, owner: str, reason: str) -> None:
        self._dropped.setdefault(reason, {}).setdefault(setting, {})[owner] = None

    def left_behind(self) -> list[str]:
        lines = ["Not carried over:"] if self._dropped else []
        for reason, settings in self._dropped.items():
            by_owners: dict[str, list[str]] = {}
            for setting, owners in settings.items():
                by_owners.setdefault(", ".join(owners), []).append(setting)
            lines.append(f"  {reason}")
            lines += [f"    {owners}: {', '.join(names)}" for owners, names in by_owners.items()]
        return lines
