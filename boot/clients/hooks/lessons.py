"""Which of the lessons that the context had no room for name the file or the command of a tool call."""

from __future__ import annotations

from itertools import pairwise

from relight.state.shell import scripts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

_AT_ONCE = 2
_COMMON = 4  # A name that more lessons hold is the project's daily bread, and singles out none of them.
_LONGEST_COMMAND = 2000
_WRAPPERS = ("sudo", "env", "time", "timeout", "nohup", "exec", "run", "sh", "bash", "python", "python3")
_RUNNERS = (*_WRAPPERS, "node", "npx", "uvx", "uv", "poetry", "bundle", "php", "npm", "pnpm", "yarn", "bun")
# What these do to a file is no edit, and what they are given is no command.
_LOOKING = frozenset("cat cd echo find grep head ls printf rg sed awk tail wc relight".split())  # noqa: SIM905


def about_files(lessons: Sequence[Sequence[str]], paths: Sequence[str]) -> list[Sequence[str]]:
    return _naming(lessons, [name for path in paths[:20] for name in _file_names(path)])


def about_command(lessons: Sequence[Sequence[str]], command: str) -> list[Sequence[str]]:
    return _naming(lessons, list(_command_names(command)))


def _file_names(path: str) -> list[str]:
    """A lesson names a file by its path, or by an end of it that is no plain word: `a.py`, `Makefile`."""
    parts = path.split("/")
    ends = ("/".join(parts[n:]) for n in range(len(parts)))
    return [end for end in ends if "." in end or "/" in end or (end.istitle() and end.endswith("file"))]


def _command_names(command: str) -> Iterator[str]:
    """Of each program: it with its first argument, such as `git push`; and a script's name."""
    for words in (each.words for script in scripts(command[:_LONGEST_COMMAND]) for each in script.commands):
        runner = ""
        while words and (words[0] in _RUNNERS or "=" in words[0] or words[0][:1] in "-0123456789"):
            word = words.pop(0)
            runner = word if word in _RUNNERS else runner
        if runner in ("sh", "bash") and words and " " in words[0]:
            yield from _command_names(words[0])
            continue
        if not words or (program := words[0].rpartition("/")[2]) in _LOOKING or not program:
            continue
        if len(words) > 1 and words[1]:
            yield f"{program} {words[1]}"
        if "." in program:
            yield from _file_names(words[0])
        elif runner == "run" or (runner and not "".join(words[1:2])[:1].isalpha()):
            yield f"{runner} {program}"


def _naming(lessons: Sequence[Sequence[str]], names: list[str]) -> list[Sequence[str]]:
    found: list[Sequence[str]] = []
    for name in names:
        holders = [lesson for lesson in lessons if name in lesson[2] and _has_whole(lesson[2], name)]
        if len(holders) <= _COMMON:
            found += [lesson for lesson in holders if lesson not in found]
    return found[:_AT_ONCE]


def _has_whole(text: str, name: str) -> bool:
    """Not as a part of a longer name, nor as the end of another path."""
    pieces = f" {text} ".split(name)
    is_command = " " in name
    for before, after in pairwise(pieces):
        before = before.removesuffix("./") or " "
        starts = not (before[-1].isalnum() or before[-1] in ("_-." if is_command else "_-./"))
        ends = not (after[:1].isalnum() or after[:1] in "_-/" or (after[0] in ".:" and after[1:2].isalpha()))
        if starts and ends:
            return True
    return False
