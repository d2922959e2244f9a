"""Reading an agent's command line: the program, its options and the task."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from relight.boot.agent.client import ClientRun, Option, client_class, name_of, value_of
from relight.state.config.agent import RESUMABLE
from relight.state.errors import BadInput
from relight.state.shell import scripts

if TYPE_CHECKING:
    from relight.state.shapes import Command

_OWN_LOOP = "give the command that continues it, with --resume COMMAND"
_FURNISHING = ("-w", "--worktree", "-f", "--file", "-i", "--image")


class Invocation(NamedTuple):
    client: type[ClientRun]
    program: list[str]  # with any wrapper in front
    options: list[Option]
    task: str
    wants_events: bool  # the user asked for JSON, so the log gets it unchanged

    def again(self) -> list[Option]:
        return [option for option in self.options if name_of(option) not in self.client.opening]

    def anew(self) -> list[Option]:
        """For a conversation that replaces the first: it needs the same worktree and attachments."""
        dropped = set(self.client.opening).difference(_FURNISHING)
        return [option for option in self.options if name_of(option) not in dropped]


def words_of(command: Command, *, cwd: str = "", env: Mapping[str, str] | None = None) -> list[str]:
    """With `env` the shell expands a line, as it would to run it. Without, nothing is run."""
    if isinstance(command, list):
        is_shell = len(command) == 3 and re.fullmatch(r"(.*/)?(ba|da)?sh -l?c", " ".join(command[:2]))
        if not is_shell:
            return command
    shell, line = (command[:2], command[2]) if isinstance(command, list) else (["/bin/sh", "-c"], command)
    line = line.strip().removeprefix("exec ")
    words = _unexpanded(line)
    if env is not None:
        script = [*shell, f"printf '\\0%s' {line}"]
        done = subprocess.run(script, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        words = os.fsdecode(done.stdout).split("\0")[1:]
    return ["env", *words] if words and re.match(r"\w+=", words[0]) else words


def understand(words: list[str], named: bool | str, known_task: str = "") -> Invocation:
    """`named` is the entry's `agent`. `known_task` is what an earlier reading found, and wins."""
    kind, start = _find_client(words, named)
    client = kind({}, "")
    options, loose = _split(client, words[start:])
    names = [name_of(option) for option in options]
    if refused := next((name for name in names if name in client.refused), None):
        raise BadInput(f"{client.title} cannot be resumed under {refused}", fix=f"leave out {refused}")
    if client.headless and not set(names).intersection(client.headless):
        raise BadInput(f"{client.title} would wait for a person", fix=f"write it like {client.example}")
    kept = [option for option in options if name_of(option) not in client.formats]
    kept, task = client.split_task(kept, loose)
    task = known_task or task
    if not task.strip():
        fix = f'write it like {client.example}, with the task before the options; "$(cat FILE)" reads a file'
        raise BadInput(f"no task was found in the command of {client.title}", fix=fix)
    formats = [name_of(option) + value_of(option) for option in options if name_of(option) in client.formats]
    return Invocation(kind, words[:start], kept, task, any("json" in word for word in formats))


def _unexpanded(line: str) -> list[str]:
    script = scripts(line)[0]
    if script.commands[0].operator or script.commands[0].redirects:
        raise BadInput(
            "an agent's command must be one client, with no pipe, redirection or second command",
            fix=f'use --cwd, --before and "$(cat FILE)"; its output is in `relight logs`. Or {_OWN_LOOP}',
        )
    if not script.is_whole:
        raise BadInput("the command cannot be read to its end", fix="check its quotes")
    return script.commands[0].words


def _find_client(words: list[str], named: bool | str) -> tuple[type[ClientRun], int]:
    """The client, and where its own arguments begin."""
    kinds = [client_class(name) for name in ([named] if isinstance(named, str) else RESUMABLE)]
    for index, word in enumerate(words):
        program = os.path.basename(word).partition("@")[0].removesuffix(".js").removesuffix(".exe")
        for kind in kinds:
            if program in (kind.name, *kind.packages):
                return kind, index + 1
    if not isinstance(named, str):
        raise BadInput(
            f"the command runs none of {', '.join(RESUMABLE)}",
            fix=f"if it passes its arguments on to one, name that with --client NAME; or {_OWN_LOOP}",
        )
    own = (index for index, word in enumerate(words) if word[:1] == "-" or word in kinds[0].headless)
    return kinds[0], max(1, next(own, 1))


def _split(client: ClientRun, words: list[str]) -> tuple[list[Option], list[str]]:
    """The options, among which the subcommand keeps its place; and the other words."""
    options: list[Option] = []
    loose: list[str] = []
    pending = words[::-1]
    while pending:
        word = pending.pop()
        if word == "--":
            return options, loose + pending[::-1]
        if _is_option(word):
            options.append([word, *_values(client, word, pending)])
        elif word in client.headless and not any(option[0] in client.headless for option in options):
            options.append([word])
        else:
            loose.append(word)
    if not loose and client.headless:
        # A switch that is newer than relight has taken the task for its value.
        known = (*client.lists, *client.optional_values)
        for option in reversed(options):
            if (
                len(option) == 2
                and " " in option[1]
                and option[0] not in known
                and not _takes_prose(option[0])
            ):
                return options, [option.pop()]
    return options, loose


def _values(client: ClientRun, option: str, pending: list[str]) -> list[str]:
    is_whole = "=" in option or (option[1] != "-" and len(option) > 2)
    most = 0 if is_whole or option in client.switches else len(pending) if option in client.lists else 1
    values: list[str] = []
    while pending and len(values) < most and not _is_option(pending[-1]):
        values.append(pending.pop())
    return values


def _is_option(word: str) -> bool:
    return re.match(r"--$|--?[A-Za-z][\w-]*(=|$)", word) is not None


def _takes_prose(option: str) -> bool:
    return option in ("-c", "-n") or option.endswith(
        ("prompt", "title", "name", "settings", "config", "agents")
    )
