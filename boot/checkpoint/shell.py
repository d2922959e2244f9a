"""A command line as its steps, and which of them its exit code speaks for.

Hooks pass every command through here, so it compiles no pattern, unlike the validators' more exact reader.
"""

from __future__ import annotations

_WRAPPERS = ("time", "timeout", "env", "sudo", "command", "exec", "nice", "then", "do", "else", "{", "}")
_RUNNERS = (
    ("python", "-m"),
    ("uv", "run"),
    ("poetry", "run"),
    ("pipenv", "run"),
    ("bundle", "exec"),
    ("pnpm", "exec"),
    ("npx",),
    ("bunx",),
)
_INSTALLED_IN = ("venv/bin", "node_modules/.bin")
_JOINTS = ("&&", "||", "|&", "|", ";", "\n", "&")


class Step:
    """One program with its arguments, less wrappers and redirections, and the folder that `cd` gave it."""

    def __init__(self, folder: str, words: list[str]) -> None:
        self.folder, self.words = folder, words
        #: Whether a failure of this step is the line's failure: no pipe, `;`, `||` or `&` hides it.
        self.counts = True


def steps(line: str) -> list[Step]:
    found: list[Step] = []
    folder, before = "", ""
    strict, piped_too = "set -e" in line, "pipefail" in line
    for words, joint in _parts(line):
        if words and before in (";", "\n", "||") and not (strict and before != "||"):
            for step in found:
                step.counts = False
        if words[:1] == ["cd"]:
            folder = "".join(words[1:2]).removeprefix("./").strip("/").removesuffix(".")
        elif words:
            step = Step(folder, words)
            step.counts = joint != "&" and (piped_too or joint not in ("|", "|&"))
            found.append(step)
        before = joint if words or joint != "\n" else before
    return found


def _parts(line: str) -> list[tuple[list[str], str]]:
    """The words of each simple command, and the operator after it."""
    parts: list[tuple[list[str], str]] = []
    words, quote, at = [""], "", 0
    line = _without_documents(line).replace("\\\n", " ")
    while at < len(line):
        character = line[at]
        joint = "" if quote else next((each for each in _JOINTS if line.startswith(each, at)), "")
        if joint == "&" and (words[-1].endswith((">", "<")) or line.startswith("&>", at)):
            joint = ""
        if joint:
            parts.append((_bare(words), joint))
            words = [""]
        elif character == "\\" and quote != "'":
            at += 1
            words[-1] += line[at : at + 1]
        elif character in "'\"" and quote in ("", character):
            quote = "" if quote else character
        elif not quote and character in " \t()":
            words.append("")
        elif not quote and character == "#" and not words[-1]:
            at = (line + "\n").index("\n", at) - 1
        else:
            words[-1] += character
        at += len(joint) or 1
    return [*parts, (_bare(words), "")]


def _without_documents(line: str) -> str:
    """Without the lines of its here-documents, which are no commands."""
    kept, end = [], ""
    for row in line.split("\n"):
        if end:
            end = "" if row.strip() == end else end
            continue
        kept.append(row)
        if "<<" in row and "<<<" not in row:
            end = "".join(row.partition("<<")[2].split()[:1]).strip("-'\"")
    return "\n".join(kept)


def _bare(words: list[str]) -> list[str]:
    bare: list[str] = []
    is_target = False
    for word in filter(None, words):
        if word.lstrip("012&").startswith((">", "<")):
            is_target = word.endswith((">", "<"))
        elif is_target:
            is_target = False
        elif bare or not (word in _WRAPPERS or "=" in word or word.rstrip("smh").isdigit()):
            bare.append(word)
    return _without_runner(bare)


def _without_runner(words: list[str]) -> list[str]:
    """`uv run pytest`, `python3 -m pytest` and `.venv/bin/pytest` are all `pytest`."""
    folder, _, program = "".join(words[:1]).rpartition("/")
    if folder.endswith(_INSTALLED_IN):
        words = [program, *words[1:]]
    name = program.rstrip("0123456789.")
    for runner in _RUNNERS:
        rest = words[len(runner) :]
        if (name, *words[1 : len(runner)]) == runner and rest and not rest[0].startswith("-"):
            return _without_runner(rest)
    return words
