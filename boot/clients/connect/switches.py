"""Settings, options and variables under which relight's hooks are wired, but never fire."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Mapping, Sequence

from relight.boot.checkpoint.actions import mapping
from relight.boot.clients.connect.config_file import ConfigFile
from relight.boot.clients.protocol import protocol_of
from relight.state.errors import BadInput
from relight.state.project import Project
from relight.state.shell import scripts


def hooks_off(
    project: Project,
    client: str,
    command: str | Sequence[str] = (),
    environment: Mapping[str, str] | None = None,
) -> str | None:
    """Says which option, variable or setting turns this client's hooks off, if one does."""
    variables = [f"{name}={value}" for name, value in (environment or {}).items()]
    if said := option_that_turns_off(client, command):
        return said
    if cause := _first_off(client, variables):
        return f"no hook runs while {cause} is set"
    return _setting(project, client)


def option_that_turns_off(client: str, command: str | Sequence[str]) -> str | None:
    cause = _first_off(client, _options(command))
    return cause and f"no hook runs under `{cause}`"


def _is_wired_for_the_machine(client: str) -> bool:
    path = protocol_of(client).system_file
    try:
        return bool(path) and f"relight hook {client}" in ConfigFile(path, client).text
    except (BadInput, OSError):
        return False


def _options(command: str | Sequence[str]) -> list[str]:
    """Each word, and each with the next. So an option that a prompt only mentions is none of them."""
    if isinstance(command, str):
        return [option for each in scripts(command)[0].commands for option in _options(each.words)]
    words = list(command)
    if len(words) > 2 and os.path.basename(words[0]).endswith("sh") and words[1] in ("-c", "-lc"):
        return _options(words[2])
    return words + [" ".join(pair) for pair in itertools.pairwise(words)]


def _first_off(client: str, candidates: list[str]) -> str | None:
    protocol = protocol_of(client)
    for pattern, spares_the_machines in ((protocol.all_off, False), (protocol.project_off, True)):
        found = next((one for one in candidates if pattern and re.fullmatch(pattern, one, re.DOTALL)), None)
        if found and not (spares_the_machines and _is_wired_for_the_machine(client)):
            return " ".join(found.split())
    return None


def _setting(project: Project, client: str) -> str | None:
    names, keys, off = protocol_of(client).switch
    for name in names:
        try:
            file = ConfigFile(project.path(os.path.expanduser(name)), client)
            document = file.read_toml() if name.endswith(".toml") else file.read_json()
        except (BadInput, OSError):
            continue  # The client cannot read a switch in it either.
        for key in keys:
            value: object = document
            for part in key.split("."):
                value = mapping(value).get(part)
            if isinstance(value, bool):
                return (
                    f"no hook will run while {name} sets {key} to {str(off).lower()}"
                    if value == off
                    else None
                )
    return None
