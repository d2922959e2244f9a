"""`relight systemd install` and `uninstall`."""

from __future__ import annotations

import os

import click

from relight.cli.common import current_project
from relight.output import tell
from relight.state.project import shell_line
from relight.supervisor.control import systemd
from relight.supervisor.control.systemd import Manager

_scope_option = click.option(
    "--user/--system", default=None, help="Which systemd. Default: the system's for root, else the user's."
)


def _manager(user: bool | None) -> Manager:
    return Manager(user=os.geteuid() != 0 if user is None else user)


@click.group("systemd")
def systemd_command() -> None:
    """Have systemd start and watch the supervisor.

    \b
    Example:
      sudo relight systemd install
      relight systemd install --user
    """


@systemd_command.command("install")
@_scope_option
@click.option("--name", metavar="NAME", help="Call the unit relight-NAME. Default: the project's name.")
@click.option("--to", "folder", metavar="DIR", help="Only write the unit files, into this folder.")
def install_command(user: bool | None, name: str | None, folder: str | None) -> None:
    """Write, enable and start the units.

    A supervisor that is already running is replaced; its services go on.

    \b
    Example:
      sudo relight systemd install
      relight systemd install --system --to image/etc/systemd/system
    """
    project, manager = current_project(), _manager(user)
    if folder is not None:
        for unit in systemd.write(project, manager, folder, name):
            click.echo(os.path.join(folder, unit))
        return
    service, _, timer = systemd.install(project, manager, name)
    click.echo(f"{service} is running, and {timer} is set. Both are in {manager.folder}.")
    click.echo(f"Its log: {shell_line(manager.command('-u', service, program='journalctl'))}")
    if manager.user:
        tell("To have it start at boot and outlast your login, run `loginctl enable-linger`.")


@systemd_command.command("uninstall")
@_scope_option
def uninstall_command(user: bool | None) -> None:
    """Stop and remove the units, which stops the services.

    \b
    Example:
      sudo relight systemd uninstall
    """
    manager = _manager(user)
    if removed := systemd.uninstall(current_project(), manager):
        click.echo(f"Removed {', '.join(removed)}.")
        tell("The services are stopped. `relight ensure` resumes them without systemd.")
    else:
        click.echo(f"This project has no units in {manager.folder}.")
