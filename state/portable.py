"""Paths into the project, stored so that a program gets them as they were typed, also after a move."""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.shapes import Command, Environment

#: The project's folder in an argument or an `env` value. No shell accepts this name, so no script means it.
PLACEHOLDER = "${relight.project}"
_QUOTING = r"""(?s)'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^'"\\]+"""


def root_pattern(root: str) -> re.Pattern[str]:
    """Finds the folder at the start of a path: bare, or after `=`, `:`, `//` or a short option."""
    start = r"(?:(?<![\w./-])|(?<=://)|(?<=:///)|(?<=(?<!\S)-\w))"
    return re.compile(rf"{start}{re.escape(root)}(?=[/:;,)\s\"']|$)")


def stored_word(word: str, root: str) -> str:
    return word if root == "/" else root_pattern(root).sub(PLACEHOLDER, word)


def stored_command(command: Command, root: str) -> Command:
    if not isinstance(command, str):
        return [stored_word(word, root) for word in command]
    if "<<" in command:
        return command  # Whether a here-document expands variables is more than this can tell.

    def with_variable(piece: re.Match[str]) -> str:
        spelled = {"'": "'\"$RELIGHT_PROJECT\"'", '"': "${RELIGHT_PROJECT}"}.get(
            piece[0][0], '"$RELIGHT_PROJECT"'
        )
        return stored_word(piece[0], root).replace(PLACEHOLDER, spelled)

    return re.sub(_QUOTING, with_variable, command)


def typed_word(word: str, kept: Environment, root: str) -> str:
    return after_move(word.replace(PLACEHOLDER, root), kept, root)


def link_to(root: str, folder: str) -> str | None:
    """The project's other name, if a shell's $PWD reaches it through a symlink."""
    if not folder.startswith("/") or (folder + "/").startswith(root + "/"):
        return None
    folder = os.path.normpath(folder)
    while os.path.realpath(folder) != root:
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def typed_root(kept: Environment, root: str) -> str:
    """The project's folder as the entry's caller named it, for as long as that name leads there."""
    link = kept.get("link")
    return link if link and os.path.realpath(link) == root else root


def after_move(text: str, kept: Environment, root: str) -> str:
    """The text, with the project's folder in the place of a symlink that no longer leads there."""
    link = kept.get("link")
    if not link or link not in text:
        return text
    return root_pattern(link).sub(lambda _: typed_root(kept, root), text)
