"""Shell completion, with the names of the project's services, steps and jobs."""

from __future__ import annotations

import os

import click
from click.shell_completion import CompletionItem, get_completion_class

from relight.state.config import current_config
from relight.state.errors import BadInput, RelightError
from relight.state.project import find_project

_SHELLS = ("bash", "zsh", "fish")


def unit_names(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
    """A `shell_complete` callback. It writes nothing, and no error may land in the user's command line."""
    from relight.state.plan import load_plan

    folder = ctx.find_root().params.get("folder")
    try:
        # The shell has not yet expanded the words that it asks about.
        project = find_project(folder and os.path.expanduser(folder))
        kinds = {name: unit["spec"]["kind"] for name, unit in load_plan(project)["units"].items()}
        declared = current_config(project, remember=False)[0]["units"]
    except (RelightError, OSError):
        return []
    kinds |= {name: spec["kind"] for name, spec in declared.items()}
    given = ctx.params.get(param.name or "")
    typed = given if isinstance(given, tuple) else ()
    return [
        CompletionItem(name, help=kind)
        for name, kind in sorted(kinds.items())
        if name.startswith(incomplete) and name not in typed
    ]


@click.command("completion")
@click.argument("shell", type=click.Choice(_SHELLS), required=False)
@click.pass_context
def completion_command(ctx: click.Context, shell: str | None) -> None:
    """Print the script that completes commands and service names.

    Without SHELL, the script is for the shell in $SHELL.

    \b
    Example:
      eval "$(relight completion bash)"     # in ~/.bashrc
      eval "$(relight completion zsh)"      # in ~/.zshrc, after compinit
      relight completion fish > ~/.config/fish/completions/relight.fish
    """
    shell = shell or os.path.basename(os.environ.get("SHELL", ""))
    completer = get_completion_class(shell) if shell in _SHELLS else None
    if completer is None:
        raise BadInput("$SHELL is not bash, zsh or fish", fix="name one: `relight completion bash`")
    click.echo(completer(ctx.find_root().command, {}, "relight", "_RELIGHT_COMPLETE").source())
