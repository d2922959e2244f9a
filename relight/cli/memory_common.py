"""What the commands for memory, recall and the journal share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from relight.cli.common import current_project
from relight.output import runnable, tell
from relight.quick.recall import usable_config
from relight.state import files
from relight.state.project import Project

if TYPE_CHECKING:
    from relight.state.config import Config


def project_and_config() -> tuple[Project, Config]:
    project = current_project()
    return project, usable_config(project)


def say(*lines: str) -> None:
    for line in lines:
        click.echo(runnable(line))


def warn_skipped(problems: Iterable[str]) -> None:
    for problem in problems:
        tell(f"relight: skipped {problem}")


def refresh_context(project: Project) -> None:
    """BOOT.md must not go on showing what is gone, even where no supervisor watches it."""
    if files.stamp(project.state("BOOT.md")):
        from relight.boot.sequence import refresh

        refresh(project)
