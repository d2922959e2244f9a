"""`relight run` and `relight adopt`: the commands that add an entry."""

from __future__ import annotations

import os
from typing import Any

import click

from relight.cli.common import current_project
from relight.cli.completion import unit_names
from relight.cli.services import conclude, timeout_option
from relight.progress import ProgressLine
from relight.state import portable
from relight.state.config.agent import LIMITS, RESUMABLE
from relight.state.errors import BadInput
from relight.state.project import Project, working_directory
from relight.supervisor.control import commands
from relight.supervisor.host import mounts


class _Run(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["--"]:
            ctx.fail("NAME is missing. The form is: relight run NAME -- COMMAND")
        try:
            return super().parse_args(ctx, list(args))
        except click.NoSuchOption as error:
            if "--" in args:
                raise
            ctx.fail(f"{error.format_message()} Put -- before the command: relight run NAME -- COMMAND")


@click.command("run", cls=_Run)
@click.argument("name")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option("--job", is_flag=True, help="Run it once, to its end.")
@click.option(
    "--agent", is_flag=True, help="A job that resumes in its own conversation until it has finished."
)
@click.option("--step", is_flag=True, help="Run it once in every life.")
@click.option(
    "--after", multiple=True, metavar="NAME", shell_complete=unit_names, help="Start after this one."
)
@click.option("--cwd", metavar="DIR", help="Its folder; by default the present one.")
@click.option("-e", "--env", multiple=True, metavar="KEY=VALUE", help="Set a variable.")
@click.option(
    "--env-file", multiple=True, metavar="FILE", help="Read variables, such as secrets, at each start."
)
@click.option("--ready-port", type=int, metavar="PORT", help="Ready once this port is open.")
@click.option("--ready-http", metavar="URL", help="Ready once this URL answers.")
@click.option("--ready-log", metavar="REGEX", help="Ready once its output matches.")
@click.option("--ready-command", metavar="COMMAND", help="Ready once this command succeeds.")
@click.option(
    "--restart", type=click.Choice(["always", "on-failure", "never"]), help="When to start it again."
)
@click.option("--daemon", is_flag=True, help="The command returns, and leaves the service running.")
@click.option("--pid-file", metavar="FILE", help="Where such a daemon writes its PID.")
@click.option("--stop", metavar="COMMAND", help="Stop it with this command, not with a signal.")
@click.option("--before", metavar="COMMAND", help="Run this ahead of each start.")
@click.option("--watch", multiple=True, metavar="GLOB", help="Restart it when such a file changes.")
@click.option("--user", metavar="USER", help="Run it as this user (needs root).")
@click.option("--exclusive", is_flag=True, help="Run it in only one sandbox on this mount.")
@click.option("--resume", metavar="COMMAND", help="For a job: what continues it after a restart.")
@click.option(
    "--client", type=click.Choice(RESUMABLE), help="For an agent: its client, if a wrapper hides it."
)
@click.option("--stall-after", metavar="TIME", help="For an agent: the silence that counts as a stall (20m).")
@click.option(
    "--max-tries", type=int, metavar="N", help="For an agent: tries in a row without progress (30)."
)
@click.option("--max-resumes", type=int, metavar="N", help="For an agent: resumes in all (100).")
@click.option("--max-time", metavar="TIME", help="For an agent: running time in all (24h).")
@click.option("--unless", metavar="COMMAND", help="For a step: skip it if this succeeds.")
@timeout_option
def run_command(
    name: str, command: tuple[str, ...], job: bool, step: bool, timeout: float | None, **options: Any
) -> None:
    """Start a service, job or step, and keep it across restarts.

    Writes or replaces its entry in relight.toml, and returns once it is ready. Put -- before the
    command. A command in one quoted piece runs under sh.

    \b
    Example:
      relight run web --ready-port 8000 -- python3 -m http.server 8000
      relight run train --job --resume "python3 train.py --continue" -- python3 train.py
      relight run tools --step -- pip install -r requirements.txt
      relight run night --agent -- claude -p "Port the exporter" --permission-mode acceptEdits
    """
    is_agent = options["agent"]
    job = job or is_agent
    if job and step:
        raise click.UsageError(f"Choose one of {'--agent' if is_agent else '--job'} and --step.")
    needs = [("resume", "--job", job), ("unless", "--step", step)]
    for option, flag, is_given in needs + [(key, "--agent", is_agent) for key in ("client", *LIMITS)]:
        if options[option] not in (None, "") and not is_given:
            raise click.UsageError(f"--{option.replace('_', '-')} needs {flag}.")
    project = current_project()
    is_one_line = len(command) == 1 and not os.path.exists(command[0]) and len(command[0].split()) > 1
    values = {"command": command[0] if is_one_line else list(command), **_entry_keys(project, options)}
    kind = "job" if job else "step" if step else "service"
    if is_agent:
        from relight.boot.agent import advice

        advice.check(values)
    with ProgressLine() as progress:
        outcome = commands.run(project, name, kind, values, wait=timeout, progress=progress)
    if is_agent:
        outcome.warnings.extend(advice.warnings(project, name, wait=0 if options["resume"] else timeout))
    conclude(outcome)


@click.command("adopt")
@click.argument("pid", type=click.IntRange(1, 2**31 - 1))
@click.argument("name")
def adopt_command(pid: int, name: str) -> None:
    """Make a process that was started by hand a service.

    It is not restarted. Its command, folder and environment are kept for its next start.

    \b
    Example:
      relight adopt 4242 dev
    """
    conclude(commands.adopt(current_project(), pid, name))


def _entry_keys(project: Project, options: dict[str, Any]) -> dict[str, Any]:
    here = working_directory()
    base = here if here and mounts.is_inside(here, project.tree) else project.tree

    def from_here(path: str) -> str:
        return project.relative(os.path.normpath(os.path.join(base, os.path.expanduser(path))))

    for pair in options["env"]:
        if "=" not in pair:
            raise BadInput(f"--env {pair} has no value", fix=f"write --env {pair}=VALUE")
    probes = {kind: options[f"ready_{kind}"] for kind in ("port", "http", "log", "command")}
    return {
        "cwd": project.relative(
            os.path.normpath(
                os.path.join(_as_typed(project, base), os.path.expanduser(options["cwd"] or "."))
            )
        ),
        "env": dict(pair.split("=", 1) for pair in options["env"]),
        "env_file": [from_here(path) for path in options["env_file"]],
        "after": [name.strip() for names in options["after"] for name in names.split(",")],
        "ready": {kind: value for kind, value in probes.items() if value is not None},
        "watch": [from_here(pattern) for pattern in options["watch"]],
        "exclusive": options["exclusive"] or None,
        "daemon": options["daemon"] or None,
        "agent": options["client"] or options["agent"] or None,
        **{key: options[key] for key in LIMITS},
        **{
            key: options[key] for key in ("restart", "before", "user", "resume", "unless", "stop", "pid_file")
        },
    }


def _as_typed(project: Project, folder: str) -> str:
    """The folder as the shell names it, so that a service run in `current/` follows that symlink."""
    typed = os.path.normpath(os.environ.get("PWD", "."))
    root = portable.link_to(project.root, typed) or project.root
    if mounts.is_inside(typed, root) and os.path.realpath(typed) in (folder, working_directory()):
        return project.path(os.path.relpath(typed, root))
    return folder
