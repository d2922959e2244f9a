"""`relight init` and `relight drill`."""

from __future__ import annotations

import sys

import click

from relight.boot.drill import drill
from relight.boot.setup import init
from relight.cli.common import current_project, named_folder
from relight.output import runnable
from relight.progress import ProgressLine
from relight.state.errors import BadInput
from relight.state.project import default_folder
from relight.state.redact import redact
from relight.supervisor.control.apply import unit_statuses
from relight.supervisor.life import logs
from relight.supervisor.life.status import summary


@click.command("init")
def init_command() -> None:
    """Set up this folder as a project.

    Takes over the notebook files that it finds, and puts relight's own code under .relight/. It asks
    nothing, overwrites nothing and starts nothing.

    \b
    Example:
      relight init
    """
    project, lines = init(named_folder() or default_folder(for_new=True))
    for line in lines:
        print(runnable(line))
    print(f"relight is on the mount. After a restart, run: {project.command()} boot")
    advice = "`relight keep` keeps installs and servers; `relight connect claude` wires an agent."
    print(f"Next: {runnable(advice)}")


@click.command("drill")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
def drill_command(yes: bool) -> None:
    """Rehearse a restart, and report what comes back.

    Kills this project's supervisor, services and jobs, drops its local state, and boots through the
    launcher with a bare environment and an empty HOME. Each service keeps that environment until
    its next start.

    \b
    Example:
      relight drill --yes
    """
    project = current_project()
    if not yes:
        if not sys.stdin.isatty():
            raise BadInput("a drill kills this project's services and jobs", fix="add --yes to go ahead")
        click.confirm("Kill this project's supervisor, services and jobs?", abort=True, err=True)
    with ProgressLine() as progress:
        result = drill(project, progress)
    print(f"Killed {result.killed} processes, dropped the local state and booted through the launcher.")
    print(
        f"The context ({result.context_bytes:,} bytes) came after {result.seconds_to_context * 1000:.0f} ms."
    )
    for name, unit in unit_statuses(result.status).items():
        print(redact(f"  {summary(name, unit)}"))
        if unit["failures"] > 1 or unit["state"] == "failed":
            print("".join(f"    | {redact(line)}\n" for line in logs.last_output(project, name, 5)), end="")
    for loss in result.would_lose:
        print(project.runnable(f"A drill leaves the disk alone, but {loss}."))
    what = "The processes" if result.would_lose else "All"
    took = f"{result.seconds_to_ready * 1000:.0f} ms"
    print(f"{what} came back in {took}." if result.ok else "Not all came back.")
    sys.exit(0 if result.ok else 1)
