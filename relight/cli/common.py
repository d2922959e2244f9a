"""What every command needs: its project, and the common options."""

from __future__ import annotations

import click

from relight.state.project import Project, find_project

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def named_folder() -> str | None:
    """The folder given with -C, if any."""
    folder: str | None = click.get_current_context().find_root().params.get("folder")
    return folder


def current_project() -> Project:
    return find_project(named_folder())
