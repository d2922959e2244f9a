"""The commands for validators: check and enforce."""

from __future__ import annotations

import os

import click

from relight.cli.common import current_project, json_option
from relight.cli.notebook import report
from relight.output import print_json, tell
from relight.state import validators
from relight.state.config import load_config
from relight.state.project import is_inside
from relight.state.validators.enforce import enforce


@click.command("check")
@click.option("--command", metavar="COMMAND", help="Test a command against the deny patterns; it is not run.")
@click.option(
    "--path", "paths", multiple=True, metavar="FILE", help="Test a file that is about to be changed."
)
@json_option
def check_command(command: str | None, paths: tuple[str, ...], as_json: bool) -> None:
    """Run the validators; exit 1 if one blocks.

    \b
    Example:
      relight check
      relight check --command "sed -i s/a/b/ x.php"
    """
    project = current_project()
    config = load_config(project)
    if command is None and not paths:
        verdicts = validators.check_all(project, config)
        if not verdicts and not as_json:
            tell("There are no command validators to run. Deny patterns are tested with --command or --path.")
    else:
        here = os.getcwd() if is_inside(os.getcwd(), project.tree) else project.tree
        absolute = [os.path.join(here, path) for path in paths]
        verdicts = validators.check_action(project, config, command=command or "", paths=absolute)
    is_blocked = any(verdict["outcome"] == "block" for verdict in verdicts)
    if as_json:
        print_json({"ok": not is_blocked, "validators": verdicts})
    else:
        for verdict in verdicts:
            click.echo(validators.describe(verdict))
    raise SystemExit(int(is_blocked))


@click.command("enforce")
@click.argument("number", type=int)
@click.option("--deny", metavar="PATTERN", help="A regular expression over a command.")
@click.option("--path", "on_path", is_flag=True, help="The pattern is over a file's path instead.")
@click.option("--command", metavar="CHECK", help="A command that must pass before a handover.")
@click.option("--warn", is_flag=True, help="Warn, and do not block.")
@click.option("--name", metavar="NAME", help="The validator's name (default: note-NUMBER).")
def enforce_command(
    number: int, deny: str | None, on_path: bool, command: str | None, warn: bool, name: str | None
) -> None:
    """Turn a field note into a validator.

    Without --deny or --command, it denies the command that the note forbids in backticks.

    \b
    Example:
      relight enforce 7 --deny 'sed\\s+-i.*\\.php'
    """
    on, action = "path" if on_path else None, "warn" if warn else None
    report(enforce(current_project(), number, name, deny=deny, command=command, on=on, action=action))
