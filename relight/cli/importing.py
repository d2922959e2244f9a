"""`relight import`."""

from __future__ import annotations

import os

import click

from relight.cli.common import named_folder, project_or_folder
from relight.output import runnable, tell
from relight.state.importing import import_file


@click.command("import")
@click.argument("file", type=click.Path())
@click.option("--replace", is_flag=True, help="Overwrite entries of the same name.")
@click.option("--dry-run", is_flag=True, help="Say what would be added, and write nothing.")
def import_command(file: str, replace: bool, dry_run: bool) -> None:
    """Add the programs of a Procfile or a supervisord config.

    They go into relight.toml under their own names. Each setting that has no place there is listed.
    Nothing is started.

    \b
    Example:
      relight import Procfile
      relight import docker/supervisord.conf --dry-run
    """
    project = project_or_folder()
    if named_folder() and not os.path.lexists(file):
        file = project.path(file)
    result = import_file(project, file, replace=replace, dry_run=dry_run)
    for line in result.lines:
        print(runnable(line))
    for warning in result.warnings:
        tell(f"warning: {warning}")
    if not dry_run:
        tell("Nothing was started; `relight up` does that." if result.lines else "There was nothing to add.")
