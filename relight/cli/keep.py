"""`relight keep`."""

from __future__ import annotations

import click

from relight.cli.common import current_project
from relight.cli.services import conclude
from relight.supervisor.control import keeping


@click.command("keep")
def keep_command() -> None:
    """Keep installs, files and servers through restarts.

    \b
    Example:
      relight keep
    """
    conclude(keeping.keep(current_project()))
