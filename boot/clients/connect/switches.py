"""Settings in a project's client config under which relight's hooks are wired, but never fire."""

from __future__ import annotations

from relight.boot.checkpoint.actions import mapping
from relight.boot.clients.connect.config_file import ConfigFile
from relight.boot.clients.protocol import protocol_of
from relight.state.errors import BadInput
from relight.state.project import Project


def switched_off(project: Project, client: str) -> str | None:
    """Says which setting turns this client's hooks off, if one does."""
    names, keys, off = protocol_of(client).switch
    for name in names:
        try:
            file = ConfigFile(project.path(name), client)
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
