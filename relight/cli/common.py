"""What every command needs: its project, and the common options."""

from __future__ import annotations

import os

import click

from relight.state.errors import NoProject
from relight.state.project import Project, default_folder, find_project

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def named_folder() -> str | None:
    """The folder given with -C, if any."""
    folder: str | None = click.get_current_context().find_root().params.get("folder")
    return folder


def current_project() -> Project:
    return find_project(named_folder())


def project_or_folder() -> Project:
    """For the commands that are of use before there is a relight.toml."""
    try:
        return current_project()
    except NoProject:
        folder = named_folder() or default_folder()
        if not os.path.isdir(folder):
            raise
        return Project(folder)
