"""What every command needs: its project, and the common options."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

import click

from relight.state.encoding import decode_argument, decode_text
from relight.state.errors import NoProject
from relight.state.project import Project, default_folder, find_project

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
#: Text may begin with a dash, as in "--force is never safe" or "- [ ] a pasted item".
FREE_TEXT = {"ignore_unknown_options": True}
_MOST_INPUT = 1 << 20


def free_text(words: Sequence[str]) -> str:
    """The words as one text; "-" reads it from standard input."""
    if list(words) == ["-"]:
        return decode_text(sys.stdin.buffer.read(_MOST_INPUT), "standard input")
    if mistyped := next((word for word in words if word.startswith("--") and len(word.split()) == 1), None):
        known = [name for each in click.get_current_context().command.params for name in each.opts]
        raise click.NoSuchOption(mistyped, possibilities=[name for name in known if name.startswith("--")])
    return decode_argument(" ".join(words))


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
