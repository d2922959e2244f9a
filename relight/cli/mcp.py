"""The command that serves MCP."""

from __future__ import annotations

import importlib.util

import click

from relight.cli.common import named_folder
from relight.state.errors import RelightError
from relight.state.project import default_folder


@click.command("mcp")
@click.option("--context-only", is_flag=True, help="Offer only the tools that read, and run nothing.")
def mcp_command(context_only: bool) -> None:
    """Serve the context, the notebook and the services over MCP.

    It speaks on standard input and output, so a client starts it; `relight connect` wires that up.

    \b
    Example:
      relight -C ~/shop mcp
    """
    if importlib.util.find_spec("mcp") is None:
        fix = "install relight with it, and run `connect` or `up` with that relight"
        raise RelightError("the MCP server needs the extra relight[mcp]", fix=fix)
    from relight.mcp.server import ToolServer

    ToolServer(named_folder() or default_folder(), context_only).run()
