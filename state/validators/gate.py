"""The validators that must pass before a handover is written."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from relight.state.errors import RelightError
from relight.state.project import Project
from relight.state.validators import describe, run_checks

if TYPE_CHECKING:
    from relight.state.config import Config
    from relight.state.shapes import Validator


def handover_gate(
    project: Project, force: bool, validators: Mapping[str, Validator] | None = None
) -> Callable[[Config], list[str]]:
    """The `gate` for `handover.write`. `validators` take the place of those in relight.toml."""

    def gate(config: Config) -> list[str]:
        chosen = config["validator"] if validators is None else validators
        verdicts = run_checks(project, chosen, on="handover")
        blocking = [verdict for verdict in verdicts if verdict["outcome"] == "block"]
        if blocking and not force:
            raise RelightError(
                "the handover was not written:\n" + "\n".join(map(describe, blocking)),
                fix="mend that, or add --force to hand over with the failure on record",
            )
        failed = (each for each in verdicts if each["outcome"] != "pass")
        return [f"Validator {each['name']}: {each['message']}" for each in failed]

    return gate
