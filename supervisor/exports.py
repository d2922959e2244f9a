"""The kept environments, for the agent's own shell."""

from __future__ import annotations

import re

from relight.state import environment
from relight.state.plan import load_plan
from relight.state.project import Project
from relight.state.redact import looks_secret
from relight.supervisor.apply import refuse_unknown


def kept_environment(project: Project, name: str | None) -> tuple[dict[str, str], list[str]]:
    """The variables of one unit, or of all with the later winning; and the names of the secrets left out."""
    plan = load_plan(project)
    refuse_unknown([name] if name else [], plan["units"])
    variables: dict[str, str] = {}
    secrets: set[str] = set()
    for entry in [plan["units"][name]] if name else plan["units"].values():
        kept = plan["environments"][entry["environment"]]
        restored = environment.restore(kept, project.root)
        if "PATH" in restored:
            restored["PATH"] = environment.merge_path(restored["PATH"], variables.get("PATH", ""))
        variables |= restored | (entry["spec"].get("env", {}) if name else {})
        secrets.update(kept["secrets"])
    secrets.update(key for key, value in variables.items() if looks_secret(key, value))
    # Anything else would be shell syntax to `eval`.
    is_name = re.compile(r"[A-Za-z_][A-Za-z0-9_]*").fullmatch
    exported = {key: value for key, value in variables.items() if is_name(key) and key not in secrets}
    return exported, sorted(filter(is_name, secrets))
