"""Settings in a project's client config under which relight's hooks are wired, but never fire."""

from __future__ import annotations

from relight.boot.checkpoint.steps import mapping
from relight.boot.clients.connect.config_file import ConfigFile
from relight.state.errors import BadInput
from relight.state.project import Project

# Client -> its files, the one that wins first; the names of its switch; the value that means off.
_SWITCHES = {
    "claude": ((".claude/settings.local.json", ".claude/settings.json"), ("disableAllHooks",), True),
    "codex": ((".codex/config.toml",), ("features.hooks", "features.codex_hooks"), False),
    "gemini": ((".gemini/settings.json",), ("hooksConfig.enabled",), False),
}


def switched_off(project: Project, client: str) -> str | None:
    """Says which setting turns this client's hooks off, if one does."""
    names, keys, off = _SWITCHES.get(client, ((), (), False))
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
