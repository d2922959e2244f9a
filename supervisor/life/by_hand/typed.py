"""Each simple command of a shell line, with the folder and variables that it ran with.

This is for programs that overwrite their own arguments, and for commands that exit and leave a daemon.
Nothing is run. What cannot be worked out, such as `$(...)`, stays in its word as UNKNOWN.
"""

from __future__ import annotations

import json
import os
import re

from relight.state import files
from relight.state.errors import RelightError
from relight.state.project import shell_line
from relight.state.shell import scripts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

UNKNOWN = "\0"
SHELLS = ("sh", "bash", "dash", "ash", "zsh", "fish", "ksh")
NODE_RUNNERS = r"(npm|pnpm|yarn|bun)(-[\d.]+)?(\.c?js)?"

_MAX_DEPTH, _MAX_SCRIPT = 3, 64 << 10
_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*\))*+\)|`[^`]*`"
_REFERENCE = (
    r"\\(?P<escaped>.)|\$(?P<name>\w+)|\$\{(?P<braced>\w+)(?::?-(?P<default>[^}$]*))?\}"
    rf"|{_SUBSTITUTION}|\$[{{@*!$]"
)
_ASSIGNMENT = r"(?s)([A-Za-z_]\w*)=(.*)"
_KEYWORDS = ("if", "then", "else", "elif", "while", "until", "do", "{", "!")
#: Programs that only run another one, and their options that take a value.
_PREFIXES = {
    **dict.fromkeys(("nohup", "setsid", "exec", "command", "time", "stdbuf"), ()),
    "env": ("-u",),
    "nice": ("-n",),
    "sudo": ("-u", "-g"),
    "runuser": ("-u", "-g"),
    "screen": ("-S", "-dmS"),
}


class Command:
    """A simple command; without words, the state of a shell."""

    def __init__(self, cwd: str, env: Mapping[str, str]) -> None:
        self.words: list[str] = []
        self.cwd, self.env, self.user = cwd, dict(env), ""
        self.env_files: list[str] = []
        self.unexported: dict[str, str] = {}

    def copy(self) -> Command:
        twin = Command(self.cwd, self.env)
        twin.user, twin.env_files, twin.unexported = self.user, list(self.env_files), dict(self.unexported)
        return twin

    def path(self, word: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, word))


def commands(line: str, cwd: str, env: Mapping[str, str]) -> list[Command]:
    """In order, with those inside `sh -c`, `su -c`, tmux, npm's scripts, make's targets and small scripts."""
    return list(_read(line, Command(cwd, env), 0))


def _read(line: str, shell: Command, depth: int) -> Iterator[Command]:
    outer: list[tuple[Command, Command]] = []
    before_list = shell.copy()
    for command in scripts(line)[0].commands:
        yield from _obey(command.typed, shell, depth)
        if command.operator == "(":
            outer.append((shell.copy(), before_list))
        elif command.operator == ")" and outer:
            shell, before_list = outer.pop()
        elif command.operator == "&":
            shell = before_list  # The `cd` of `cd web && npm start &` happened in a subshell.
        if command.operator in (";", "&", "(", "\n"):
            before_list = shell.copy()


def _obey(raw: list[str], shell: Command, depth: int) -> Iterator[Command]:
    while raw and raw[0] in _KEYWORDS:
        raw = raw[1:]
    words = [_expand(word, shell) for word in raw]
    if all(re.match(_ASSIGNMENT, word) for word in raw):
        for name, _, value in (word.partition("=") for word in words):
            (shell.env if name in shell.env else shell.unexported)[name] = value
    elif words[0] in ("cd", "pushd"):
        shell.cwd = shell.path(words[-1] if words[1:] else shell.env.get("HOME", "/"))
    elif words[0] == "export":
        _export(raw, words, shell)
    elif words[0] in ("source", ".") and words[1:]:
        _source(shell.path(words[1]), shell)
    else:
        yield from _unwrap(words, shell.copy(), depth)


def _export(raw: list[str], words: list[str], shell: Command) -> None:
    for name, equals, value in (word.partition("=") for word in words[1:] if word[:1] != UNKNOWN):
        shell.env[name] = value if equals else shell.unexported.pop(name, shell.env.get(name, ""))
    for word in raw[1:]:  # export $(cat .env | xargs)
        if word.startswith("$(") and (found := re.search(r"[\w./-]*\.env[\w.]*", word)):
            _source(shell.path(found[0]), shell)


def _source(path: str, shell: Command) -> None:
    folder, name = os.path.split(path)
    if name == "activate":
        shell.env["VIRTUAL_ENV"] = os.path.dirname(folder)
        shell.env["PATH"] = f"{folder}:{shell.env.get('PATH', '')}"
    elif UNKNOWN not in path and os.path.isfile(path):
        from relight.state.env_file import read_env_file

        try:
            shell.env |= read_env_file(path, shell.env)
        except (OSError, RelightError):
            return  # A script, and no list of variables.
        shell.env_files.append(path)


def _unwrap(words: list[str], command: Command, depth: int) -> Iterator[Command]:
    while words:
        program = os.path.basename(words[0])
        if assigned := re.match(_ASSIGNMENT, words[0]):
            command.env[assigned[1]], words = assigned[2], words[1:]
        elif program in _PREFIXES:
            options, words = _options(words[1:], _PREFIXES[program])
            if program in ("sudo", "runuser"):
                command.user = options.get("-u", "root")
        else:
            break
    if not words or UNKNOWN in words[0]:
        return
    inner = _inner_line(words, command) if depth < _MAX_DEPTH else None
    command.words = words
    yield command
    if inner:
        yield from _read(inner, command.copy(), depth + 1)


def _inner_line(words: list[str], command: Command) -> str | None:
    """The shell code that this command hands on."""
    program = os.path.basename(words[0])
    if program == "tmux":
        options, rest = _options(_options(words[1:], ("-L", "-S", "-f"))[1][1:], ("-s", "-n", "-t", "-c"))
        command.cwd = command.path(options.get("-c", "."))
        return " ".join(word for word in rest if word not in ("Enter", "C-m"))
    if re.fullmatch(NODE_RUNNERS, program):
        return _package_script(
            [word for word in words[1:] if word not in ("run", "run-script", "--")], command
        )
    if program == "make":
        targets = "|".join(map(re.escape, words[1:]))
        rules = re.findall(rf"(?m)^(?:{targets}):.*\n((?:\t.*\n?)+)", _text(command.path("Makefile")))
        return re.sub(r"(?m)^\t[@+-]*", "", "\n".join(rules))
    flags = [index for index, word in enumerate(words[:-1]) if re.fullmatch(r"-[a-z]*c", word)]
    if program == "su" and flags:
        others = words[1 : flags[0]] + words[flags[0] + 2 :]
        command.user = next((word for word in others if word[:1] not in "-/"), "root")
    if flags and program in (*SHELLS, "su"):
        return words[flags[0] + 1]
    script = _options(words[1:], ())[1][:1] if program in SHELLS else words[:1] if "/" in words[0] else []
    return _script(command.path(script[0]), is_named=program in SHELLS) if script else None


def _package_script(arguments: list[str], command: Command) -> str | None:
    try:
        lines, name = json.loads(_text(command.path("package.json")))["scripts"], arguments[0]
        return f"({lines.get('pre' + name, '')})\n{lines[name]} {shell_line(arguments[1:])}"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _text(path: str) -> str:
    try:
        is_readable = UNKNOWN not in path and not path.startswith("/etc/") and os.path.isfile(path)
        data = files.read_bytes(path, _MAX_SCRIPT) if is_readable else None
    except (OSError, RelightError):
        return ""
    return os.fsdecode(data or b"").removeprefix("\ufeff")


def _script(path: str, *, is_named: bool) -> str | None:
    text = _text(path)
    if not (is_named or re.match(r"#![^\n]*sh\b", text)):
        return None
    # The usual first line of a start script.
    return re.sub(r'\$\(dirname "?\$0"?\)', lambda _: os.path.dirname(path), text)


def _options(words: list[str], with_value: tuple[str, ...]) -> tuple[dict[str, str], list[str]]:
    """The values of the leading options, and the words after them."""
    found, index = {}, 0
    while index < len(words) and words[index].startswith("-"):
        if words[index] in with_value:
            found[words[index]] = "".join(words[index + 1 : index + 2])
            index += 1
        index += 1
    return found, words[index:]


def _expand(word: str, shell: Command) -> str:
    known = shell.unexported | shell.env | {"PWD": shell.cwd}

    def value(found: re.Match[str]) -> str:
        if found["escaped"]:
            return found["escaped"]
        if found[0] in ("$(pwd)", "`pwd`"):
            return shell.cwd
        fallback = UNKNOWN if found["default"] is None else found["default"]
        return known.get(found["name"] or found["braced"] or "", fallback)

    def piece(found: re.Match[str]) -> str:
        text = found[0]
        return (
            text[1:-1]
            if text[0] == "'"
            else re.sub(_REFERENCE, value, text[1:-1] if text[0] == '"' else text)
        )

    word = re.sub(r"^(\w+=)?~(?=/|$)", r"\1${HOME}", word)
    return re.sub(rf"""(?s)'[^']*'|"(?:\\.|[^"\\])*+"|(?:\\.|{_SUBSTITUTION}|[^'"])++""", piece, word)
