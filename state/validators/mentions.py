"""Tell where a shell line runs something from where it only mentions it.

A program that is not listed here may be a wrapper, so any of its arguments may start a command, unless that
argument is a quoted phrase.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from relight.state.shell import SimpleCommand, is_phrase, scripts

#: A text, and the offsets in it at which a pattern may start; None for anywhere.
Subject = tuple[str, list[int] | None]

_DEEPEST = 8
_PROGRAMS = {
    # Their arguments are text.
    "talks": "echo printf grep egrep fgrep rg ag ack man help which whereis type hash pgrep relight for case",
    # Their arguments are options, files and names, but no commands.
    "plain": "git gh cat ls cd cp mv rm mkdir touch head tail less wc diff sed awk jq tee stat file du chmod"
    " ln test [ [[ apt apt-get apt-cache dpkg apk dnf yum brew pip curl wget alias",
    "shell": "sh bash dash ash zsh ksh fish su pwsh powershell",
    # Each of their phrases is a line for a shell.
    "evaluates": "eval ssh watch tmux screen parallel trap concurrently hyperfine",
    "database": "psql mysql mariadb sqlite3 duckdb sqlcmd mongo mongosh redis-cli clickhouse-client",
    "interprets": "python node ruby perl php",
}
_KINDS = {name: kind for kind, names in _PROGRAMS.items() for name in names.split()}
_TAKES_CODE = re.compile(r"-[a-z]{0,3}c[eilux]{0,3}|-S|-Command|--(?:command|run|exec)")
_RUN_CODE = ("shell", "evaluates", "database")
#: What stands before a program: keywords, variables, and the usual wrappers with their options.
_LEADS_IN = re.compile(
    r"if|then|else|elif|do|while|until|[{!]|\w+=.*|-.*|[\d.]+[smh]?"
    r"|(?:.*/)?(?:sudo|doas|env|time|timeout|nohup|nice|setsid|exec|command|xargs)"
)
_NAME = re.compile(r"\w[\w-]*")
#: The words after which a program that is listed as running nothing does run something.
_HANDS_ON = {
    "git": {"rebase", "foreach", "bisect", "filter-branch"},
    "relight": {"run"},
}


def places_that_run(line: str, depth: int = 0) -> list[Subject]:
    """A line that is too long, too deep or not well formed may run any part of itself."""
    if depth > _DEEPEST or not (read := scripts(line))[0].is_whole:
        return [(line, None)]
    subjects: list[Subject] = []
    for script in read:
        starts: list[int] = []
        subjects.append((script.text, starts))
        for command in script.commands:
            kind, code = _walk(command, starts)
            if kind in _RUN_CODE:
                feeders = list(_feeders(command)) if kind == "database" or not code else []
                # What they print is run, and any of their words may be in it.
                subjects += [(" ".join(each.words).replace("\\n", "\n"), None) for each in feeders]
                code += [text for each in (command, *feeders) for text in each.input]
            for text in code:
                subjects += [(text, None)] if kind == "database" else places_that_run(text, depth + 1)
    return subjects


def _walk(command: SimpleCommand, starts: list[int]) -> tuple[str, list[str]]:
    """Add to `starts`. Returns the kind of the program that runs in the end, and the code handed to it."""
    kind, code, before, is_program = "", [], "", True
    for index, (offset, word) in enumerate(zip(command.offsets, command.words, strict=True)):
        name = word.rpartition("/")[2]
        if word in ("-exec", "-execdir", "-ok", "-okdir") or (kind, before) == ("interprets", "-m"):
            kind, is_program = "", True
        elif before == "command" and word in ("-v", "-V"):
            kind = "talks"
        if is_phrase(word):
            option, _, value = word.partition("=") if word.startswith("--") else (before, "", word)
            is_handed_on = kind in ("", "shell") and _TAKES_CODE.fullmatch(option)
            if is_handed_on or kind in ("evaluates", "database"):
                code.append(value)
        elif kind in ("plain", "interprets"):
            starts += [] if _NAME.fullmatch(name) else [offset, offset + len(word) - len(name)]
        elif kind != "talks":
            starts += [offset, offset + len(word) - len(name)]
            if kind != "database" and before not in ("-u", "--user", "-I") and not _LEADS_IN.fullmatch(word):
                named = _kind_of(name, command.words[index + 1 : index + 4])
                # After an unknown program, `test` or `node` may be a container's name.
                is_believed = is_program or named in _RUN_CODE or (kind, named) == ("evaluates", "talks")
                kind, is_program = named if named and is_believed else kind, named == "shell"
        before = word
    return kind, code


def _kind_of(name: str, following: list[str]) -> str:
    if any(word in _HANDS_ON.get(name, ()) for word in following):
        return "evaluates"
    return _KINDS.get(name.rstrip("0123456789.")) or _KINDS.get(name, "")


def _feeders(command: SimpleCommand) -> Iterator[SimpleCommand]:
    while command.fed_by:
        command = command.fed_by
        yield command
