"""What `run --agent` refuses, and what it warns of."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from relight.boot.agent import command, home
from relight.boot.agent.transcript import Shelf
from relight.boot.clients.connect.switches import hooks_off
from relight.state import environment
from relight.state.errors import RelightError
from relight.state.plan import load_plan
from relight.state.project import Project
from relight.supervisor.host.spawn import Launch


def check(values: Mapping[str, Any]) -> None:
    """Raise unless relight can resume this entry. Nothing is run."""
    if not values.get("resume"):
        command.understand(command.words_of(values["command"]), values["agent"])


def warnings(project: Project, name: str) -> list[str]:
    plan = load_plan(project)
    entry = plan["units"].get(name)
    if entry is None or "resume" in entry["spec"]:
        return []
    spec, kept = entry["spec"], plan["environments"][entry["environment"]]
    words = command.words_of(spec["command"])
    try:
        launch = Launch(project, spec, spec["command"], kept, environment.unstored(os.environ, kept))
    except RelightError:
        return []  # What runs first may create it.
    client, found = command.understand(words, spec["agent"]).client(launch.env, launch.cwd), []
    if cause := hooks_off(project, client.name, words, launch.env):
        found.append(
            f"{cause}, so {name} gets no context and no validator guards it. It is resumed all the same"
        )
    if not spec.get("env_file") and not kept["secrets"]:
        found.append(
            f"the login of {client.title} is never kept. If a restart takes it, {name} waits for a key: "
            "from the caller of `relight boot`, or from --env-file FILE"
        )
    shelf = Shelf(project)
    shelf.hide(home.known_keys(launch.env, [client]))
    return found + [
        f"{path} seems to hold a secret, so it is not kept. Take the secret from a variable, or {name} "
        "will resume without these settings"
        for path in home.unkept_settings(shelf, client)
    ]
