"""Starting and stopping what relight.toml declares."""

from __future__ import annotations

import os
import sys
from typing import NoReturn

import click

from relight.cli.common import current_project
from relight.cli.completion import unit_names
from relight.output import tell
from relight.progress import ProgressLine
from relight.quick import ensure
from relight.state.config import schema
from relight.state.project import Project, quote
from relight.supervisor.control import commands, serve


def _seconds(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    try:
        return None if value is None else 0.0 if value == "0" else schema.duration(value)
    except schema.Invalid as error:
        raise click.BadParameter(f"{error.problem}; {error.fix}") from None


timeout_option = click.option(
    "--timeout",
    metavar="TIME",
    callback=_seconds,
    help="Wait no longer than this, such as 30s; 0 does not wait.",
)
names_argument = click.argument("names", nargs=-1, shell_complete=unit_names)


def conclude(outcome: commands.Outcome) -> NoReturn:
    for line in outcome.lines:
        print(line, file=sys.stdout if outcome.ok else sys.stderr)
    for warning in outcome.warnings:
        tell(f"note: {warning}")
    sys.exit(0 if outcome.ok else 1)


@click.command("up")
@names_argument
@timeout_option
@click.option("--reload", is_flag=True, hidden=True)
def up_command(names: tuple[str, ...], timeout: float | None, reload: bool) -> None:
    """Apply relight.toml, start what it declares, and wait.

    Restarts only what changed, and puts relight's own code on the mount. A job starts only when it is
    named, or needed by an `after`.

    \b
    Example:
      relight up
      relight up web train
    """
    if reload:
        commands.reload(current_project())
        return
    with ProgressLine() as progress:
        outcome = commands.up(_project_to_apply(names), names, wait=timeout, progress=progress)
    conclude(outcome)


def _project_to_apply(names: tuple[str, ...]) -> Project:
    """A bare `relight up` in a worktree makes it a project of its own. A launcher keeps to its own."""
    project = current_project()
    own = Project(project.tree)
    if names or Project.launched_from or own.root == project.root or not os.path.exists(own.config_file):
        return project
    print(
        f"note: this worktree is now a project of its own, apart from {project.root}. To share that one's"
        f" services and notebook again, run `relight -C {quote(own.root)} down` and delete {own.state_dir}.",
        file=sys.stderr,
    )
    return own


@click.command("down")
@names_argument
@timeout_option
def down_command(names: tuple[str, ...], timeout: float | None) -> None:
    """Stop services; they stay stopped after a restart.

    Without names it stops everything, in reverse order, and the supervisor too.

    \b
    Example:
      relight down web
      relight down
    """
    with ProgressLine() as progress:
        outcome = commands.down(current_project(), names, wait=timeout, progress=progress)
    conclude(outcome)


@click.command("restart")
@click.argument("names", nargs=-1, required=True, shell_complete=unit_names)
@timeout_option
def restart_command(names: tuple[str, ...], timeout: float | None) -> None:
    """Restart a service, or run a job or step again from its start.

    \b
    Example:
      relight restart web
    """
    with ProgressLine() as progress:
        outcome = commands.restart(current_project(), names, wait=timeout, progress=progress)
    conclude(outcome)


@click.command("rm")
@click.argument("name", shell_complete=unit_names)
def rm_command(name: str) -> None:
    """Stop an entry and remove it from relight.toml.

    Its log is kept.

    \b
    Example:
      relight rm web
    """
    with ProgressLine() as progress:
        outcome = commands.remove(current_project(), name, progress=progress)
    conclude(outcome)


@click.command("ensure")
@timeout_option
def ensure_command(timeout: float | None) -> None:
    """Resume what was running; silent when all is well.

    \b
    Example:
      relight ensure && curl localhost:8000
    """
    sys.exit(ensure.show(current_project(), timeout))


@click.command("wait")
@click.argument("name", shell_complete=unit_names)
@timeout_option
def wait_command(name: str, timeout: float | None) -> None:
    """Wait until a job has ended, or a service is ready.

    Exits 0 if the job succeeded or the service runs, and else 1.

    \b
    Example:
      relight wait train --timeout 10m
    """
    with ProgressLine() as progress:
        unit, is_there = commands.wait_for(current_project(), name, timeout, progress)
    code = f" (exit code {unit['exit_code']})" if unit["state"] == "failed" and unit["exit_code"] else ""
    print(f"{name}: {unit['state']}{code}")
    sys.exit(0 if is_there else 1)


@click.command("env")
@click.argument("name", required=False, shell_complete=unit_names)
def env_command(name: str | None) -> None:
    """Print the kept environment as exports for your shell.

    Without NAME, what was exported when the services were first run. With NAME, also that entry's own
    `env`. Secrets are never stored, so they are only named.

    \b
    Example:
      eval "$(relight env)"
    """
    variables, secrets = commands.kept_environment(current_project(), name)
    for key, value in variables.items():
        print(f"export {key}={quote(value)}")
    if secrets:
        print(f"# not stored, because they look like secrets: {' '.join(secrets)}")


@click.command("serve")
@click.option("--take-over", is_flag=True, help="Replace a running supervisor, and keep its services.")
@click.option("--up", is_flag=True, help="Apply relight.toml first, even if there is a plan.")
def serve_command(take_over: bool, up: bool) -> None:
    """Run the supervisor in the foreground, for systemd or as PID 1.

    Resumes the plan, or applies relight.toml if there is none yet. SIGTERM stops the services in
    order; they start again with the next supervisor.

    \b
    Example:
      relight serve
    """
    serve.serve(current_project(), take_over=take_over, up=up)
