"""Commands for agent clients: connect and hook."""

from __future__ import annotations

import click

from relight.cli.common import current_project, named_folder
from relight.output import tell


@click.command("connect")
@click.argument("client")
@click.option("--dry-run", is_flag=True, help="Print the changes as a diff, and make none.")
@click.option("--remove", is_flag=True, help="Take relight's entries out again.")
@click.option("--system", is_flag=True, help="Write the machine-wide hooks under /etc, for a sandbox image.")
@click.option("--context-only", is_flag=True, help="Deliver the context, but run nothing of the project's.")
def connect_command(client: str, dry_run: bool, remove: bool, system: bool, context_only: bool) -> None:
    """Wire hooks and MCP into an agent client.

    CLIENT is claude, codex, copilot, cursor, gemini, opencode or vscode. Any other name adds a short
    block to AGENTS.md.

    \b
    Example:
      relight connect claude
      relight connect codex --context-only
    """
    from relight.boot.clients.connect.connect import client_named, connect, connect_system
    from relight.boot.clients.connect.wiring import Wiring

    wiring = Wiring(client_named(client), context_only, system)
    if system:
        report = connect_system(wiring, remove=remove, dry_run=dry_run)
    else:
        report = connect(current_project(), wiring, remove=remove, dry_run=dry_run)
    click.echo("\n".join(report.lines))
    for notice in report.notices:
        tell("\n" + notice)


@click.command("hook")
@click.argument("client")
@click.option("--context-only", is_flag=True, help="Deliver the context, but run nothing of the project's.")
@click.option("--system", is_flag=True, help="The call comes from the machine-wide hooks.")
@click.option(
    "--page", type=click.IntRange(1, 3), default=1, help="At a start, give this page of the context."
)
def hook_command(client: str, context_only: bool, system: bool, page: int) -> None:
    """Answer a client's hook event, read from standard input.

    `relight connect` wires this up. It always exits 0; `relight doctor` shows its failures.

    \b
    Example:
      echo '{"hook_event_name": "SessionStart"}' | relight hook claude
    """
    from relight.quick import hook

    hook.main(
        named_folder(), [client, f"--page={page}", *["--context-only"] * context_only, *["--system"] * system]
    )
