"""`relight panel`."""

from __future__ import annotations

import click

from relight.cli.common import named_folder
from relight.output import tell
from relight.state.errors import RelightError
from relight.state.project import default_folder


@click.command("panel")
# Not a click.Path, whose check would stand still on a mount that hangs.
@click.argument(
    "folders", metavar="[DIR]...", nargs=-1, shell_complete=click.Path(file_okay=False).shell_complete
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=7077, show_default=True, help="0 takes a free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Where to listen.")
@click.option(
    "--allow-host", "hosts", multiple=True, metavar="NAME", help="A name to answer to, such as a proxy's."
)
@click.option(
    "--prefix", default="", metavar="PATH", help="The path that a proxy leaves in front of each request."
)
@click.option("--read-only", is_flag=True, help="Offer no actions.")
def panel_command(
    folders: tuple[str, ...], port: int, host: str, hosts: tuple[str, ...], prefix: str, read_only: bool
) -> None:
    """Serve the live web page, /healthz and /metrics.

    Shows this project, or those in the DIRs, and prints a link that holds the token.
    RELIGHT_PANEL_TOKEN sets a token of your own.

    \b
    Example:
      relight panel
      relight panel --read-only /mnt/agents/*
      relight run panel -- sh .relight/relight panel    # comes back after a restart
    """
    folders = folders or (named_folder() or default_folder(),)
    try:
        from relight.panel.server import Panel
    except ModuleNotFoundError as error:
        raise RelightError(
            f"the panel needs {error.name}, which is not installed",
            fix="install relight with its extra, as in `pip install '.[panel]'`; "
            "the `up` of that install then carries it to the mount",
        ) from None
    panel = Panel(folders, host=host, port=port, hosts=hosts, prefix=prefix, read_only=read_only)
    click.echo(panel.url)
    if not panel.access.loopback:
        tell("Other machines can reach this panel. They need the token, which plain HTTP does not hide.")
    tell("The panel is up; Ctrl-C stops it. Keep the link to yourself: it holds the token.")
    try:
        panel.serve()
    except KeyboardInterrupt:
        pass  # The ordinary way to end it.
