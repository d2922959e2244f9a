"""Procfiles, with the ports and the .env that foreman and honcho give them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from relight.state.env_file import read_env_file
from relight.state.errors import BadInput
from relight.state.importing.found import Found, Place, Program, read_text

_FIRST_PORT, _PORT_STEP = 5000, 100
_LINE = re.compile(r"([\w.-]+)\s*:\s*(.*)")
_PROGRAM = re.compile(r"""(?:(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*+|exec|env)\s+)*+([\w./][\w./+-]*)(?:\s|$)""")
_SHELL_WORD = re.compile(r"\.|case|cd|eval|export|for|if|set|trap|ulimit|umask|unset|until|while")
_VARIABLE = re.compile(r"""'[^']*'|\\.|\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})""")


def read(found: Found, path: str, text: str) -> None:
    commands = _commands(found, path, text)
    folder = os.path.dirname(path)
    common: dict[str, Any] = {} if folder == found.project.root else {"cwd": found.project.relative(folder)}
    dotenv = _dotenv(found, os.path.join(folder, ".env"))
    if dotenv is not None:
        common["env_file"] = [found.project.relative(os.path.join(folder, ".env"))]
    variables = {**os.environ, **(dotenv or {})}
    first_port = _first_port(found, folder, variables, next(iter(commands.values()))[0])
    for place, command in commands.values():
        _look_ahead(found, place, command, folder, variables)

    if "release" in commands:
        place, command = commands.pop("release")
        step = Program("step", {"command": command, **common}, ", which runs before the others in each life")
        common["after"] = [found.add(place, "release", step)]
    # Hosting platforms give $PORT to `web`, wherever it stands.
    for index, name in enumerate(sorted(commands, key=lambda name: name.lower() != "web")):
        place, command = commands[name]
        values, port = {"command": command, **common}, first_port + index * _PORT_STEP
        if port <= 65535 and (dotenv or {}).get("PORT") != str(port):
            values["env"] = {"PORT": str(port)}
        found.add(place, name, Program("service", values, f" with PORT={port}" if port <= 65535 else ""))


def _commands(found: Found, path: str, text: str) -> dict[str, tuple[Place, str]]:
    commands: dict[str, tuple[Place, str]] = {}
    skipped = []
    lines = enumerate(text.split("\n"), 1)
    for number, line in lines:
        place, parts = Place(path, number), [line.strip()]
        if not parts[0] or parts[0].startswith(("#", "//")):
            continue
        if parts[0].startswith("<<<<<<<"):
            raise place.error("holds a merge conflict", "resolve it")
        while parts[-1].endswith("\\") and (following := next(lines, None)):
            parts[-1:] = [parts[-1][:-1].rstrip(), following[1].strip()]
        match = _LINE.fullmatch(" ".join(parts).strip())
        if not match or not match[2]:
            skipped.append(place)
            found.warn(place, "this line is not NAME: COMMAND, so it is skipped, as foreman does")
            continue
        if match[1] in commands:
            found.warn(
                place, f"{match[1]} is given twice; this line replaces line {commands[match[1]][0].line}"
            )
        commands[match[1]] = place, match[2]
    if not commands:
        place = skipped[0] if skipped else Place(path, 1)
        raise place.error("holds no process", "write one a line, like web: python3 app.py")
    return commands


def _dotenv(found: Found, path: str) -> dict[str, str] | None:
    if not os.path.isfile(path):
        return None
    try:
        return read_env_file(path, os.environ)
    except BadInput as error:
        found.warn(Place(path, error.line or 1), f"{error.problem}; mend it before `relight up`")
        return {}


def _first_port(found: Found, folder: str, variables: Mapping[str, str], place: Place) -> int:
    port, options = variables.get("PORT"), os.path.join(folder, ".foreman")
    if os.path.isfile(options):
        for key, value in re.findall(r"(?m)^(\w+): *[\"']?([^\s\"']*)", read_text(options)):
            if key == "port":
                port = value
            else:
                found.drop(key, ".foreman", "of foreman's options only the port is read")
    if port and re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) <= 65535:
        return int(port)
    if port:
        found.warn(place, f"PORT is {port[:20]!r}, which is no port; {_FIRST_PORT} is used")
    return _FIRST_PORT


def _look_ahead(found: Found, place: Place, command: str, folder: str, variables: Mapping[str, str]) -> None:
    own = {"PORT", "PWD", "RELIGHT_PROJECT", *re.findall(r"\b(\w+)(?:=| in )", command)}
    for match in _VARIABLE.finditer(command):
        name = match[1] or match[2]
        if name and name not in variables and name not in own:
            found.warn_unset(place, name)
    program = _PROGRAM.match(command)
    if program and program[1] == "source":
        found.warn(place, "commands run under sh, which may not know `source`; write `.` instead")
    elif program and not _SHELL_WORD.fullmatch(program[1]):
        found.look_for_program(place, program[1], folder, variables.get("PATH"))
