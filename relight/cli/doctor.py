"""`relight doctor`."""

from __future__ import annotations

import sys

import click

from relight.boot.doctor import examine
from relight.cli.common import json_option, project_or_folder
from relight.output import print_json, runnable

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command("doctor")
@json_option
def doctor_command(as_json: bool) -> None:
    """Check that this mount and sandbox will bring the project back.

    Each problem comes with its fix. Exits 1 if a check fails; a warning does not count.

    \b
    Example:
      relight doctor
    """
    report = examine(project_or_folder())
    if as_json:
        print_json(report)
    else:
        for finding in report["findings"]:
            level = click.style(f"{finding['level']:4}", fg=_COLOURS[finding["level"]])
            click.echo(runnable(f"{level}  {finding['area']:8}  {finding['text']}"))
            if finding["fix"]:
                click.echo(runnable(f"{'':16}fix: {finding['fix']}"))
    sys.exit(0 if report["ok"] else 1)
