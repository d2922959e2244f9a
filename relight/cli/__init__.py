"""The command line. Commands parse and print; the logic lives in the layers below."""

from __future__ import annotations

from importlib import import_module

import click

import relight

# Heading -> command -> the module of this package that defines it as `<command>_command`.
# Modules load on demand, so one command never pays for another's imports.
SECTIONS = {
    "Every day": {
        "init": "setup",
        "connect": "clients",
        "keep": "keep",
        "run": "running",
        "boot": "context",
        "status": "status",
        "logs": "logs",
        "down": "services",
        "state": "notebook",
        "note": "notebook",
        "handover": "notebook",
    },
    "Services and jobs": {
        "up": "services",
        "restart": "services",
        "rm": "services",
        "ensure": "services",
        "wait": "services",
        "adopt": "running",
        "env": "services",
        "events": "logs",
        "import": "importing",
    },
    "Notebook and validators": {
        "show": "context",
        "undo": "notebook",
        "restore": "notebook",
        "check": "validators",
        "enforce": "validators",
    },
    "Agent clients": {"hook": "clients", "mcp": "mcp"},
    "Memory": {
        "remember": "memory",
        "recall": "recall",
        "review": "review",
        **dict.fromkeys(("why", "forget", "feedback"), "memory"),
        **dict.fromkeys(("reflect", "sleep", "stats", "export"), "memory_cycle"),
        "ingest": "recall",
        "journal": "journal",
    },
    "Watch and deploy": {
        "panel": "panel",
        "doctor": "doctor",
        "drill": "setup",
        "serve": "services",
        "systemd": "systemd",
        "completion": "completion",
    },
}
#: Commands that are easily confused, and what each is for.
WHICH = {
    "Which command starts things": {
        "boot": "After a restart, for an agent: resumes, and prints the context.",
        "ensure": "After a restart, for a script: resumes, and prints only trouble.",
        "up": "After an edit of relight.toml, or in a fresh clone: applies the file.",
        "serve": "Under systemd or as PID 1: resumes, and stays in the foreground.",
    },
    "Which command writes things down": {
        "state": "What is open, decided or forbidden in the present work.",
        "note": "A lesson, which counts at once and outlasts the present work.",
        "remember": "A fact for the months ahead, which counts once it has passed review.",
        "journal": "News for the other agents that work on this project.",
    },
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}
#: What other tools call these commands.
_ELSEWHERE = {"start": "up", "stop": "down", "kill": "down", "remove": "rm", "delete": "rm", "resume": "boot"}
_ELSEWHERE |= dict.fromkeys(("ps", "ls", "list"), "status")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"{__name__}.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = (
                [_ELSEWHERE[args[0]]] if args[0] in _ELSEWHERE else get_close_matches(args[0], _MODULES, n=1)
            )
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        whole = ctx.meta.get("relight.help_all")
        for heading in SECTIONS if whole else ["Every day"]:
            commands = {name: self.get_command(ctx, name) for name in SECTIONS[heading]}
            with formatter.section(heading):
                formatter.write_dl(
                    [(name, command.get_short_help_str(66)) for name, command in commands.items() if command]
                )
        if whole:
            for question, answers in WHICH.items():
                with formatter.section(question):
                    formatter.write_dl(list(answers.items()))
        else:
            formatter.write_paragraph()
            formatter.write_text("`relight --help-all` lists every command, and says when to use which.")


def _help_all(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        ctx.meta["relight.help_all"] = True
        click.echo(ctx.get_help())
        ctx.exit()


@click.group("relight", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-C", "folder", metavar="DIR", help="The project's folder (or set RELIGHT_PROJECT).")
@click.option(
    "--help-all",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_help_all,
    help="List every command.",
)
@click.version_option(relight.__version__, message="relight %(version)s")
def cli(folder: str | None) -> None:
    """Bring back an agent's services and its work after a sandbox restart.

    \b
    Example:
      relight init
      relight run web -- python3 -m http.server 8000
      sh .relight/relight boot      # after the restart
    """
