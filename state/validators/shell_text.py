"""Read a shell line far enough to tell its words from its quotes, comments and here-documents."""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"(?P<blank>[ \t\r]+)|(?P<comment>#[^\n]*)|(?P<redirect>\d*(?:<<<|<<-?|&?>>?[&|]?|<[&>]?))(?!\()"
    r"|(?P<operator>&&|\|[|&]?|[;&()\n])"
)
_PIECE = re.compile(
    r"""(?s)\$'((?:\\.|[^'\\])*+)'|'([^']*)'|\\(.?)|(\$\(\([^()]*\)\)|[^\s;&|()<>'"\\`$]+|\$(?!\())"""
)
_QUOTED_PIECE = re.compile(r"""(?s)\\([$`"\\])|([^"\\`$]+|\\|\$(?!\())""")
_BACKTICKS = re.compile(r"(?s)`((?:\\.|[^`\\])*+)`")
_PHRASE = re.compile(r"[\s;&|'\"]")


class Unreadable(Exception):
    """A quote or a substitution does not end."""


class Command:
    def __init__(self, fed_by: Command | None = None) -> None:
        #: Each without its quotes, and where it stands in its script's text.
        self.words: list[tuple[int, str]] = []
        self.input: list[str] = []  # here-documents and here-strings
        self.fed_by = fed_by  # the command before it in a pipeline


class Script:
    """In `text`, a phrase stands in single quotes and any other word in none."""

    def __init__(self) -> None:
        self.text = ""
        self.commands = [Command()]


def is_phrase(word: str) -> bool:
    return bool(_PHRASE.search(word))


def scripts(line: str) -> list[Script]:
    """The line, and each substitution in it."""
    found: list[Script] = []
    _Reader(line, found).script()
    return found


class _Reader:
    def __init__(self, line: str, found: list[Script]) -> None:
        self._line, self._at, self._found = line, 0, found

    def script(self, is_nested: bool = False) -> None:
        script, redirect, depth = Script(), "", 0
        self._found.append(script)
        documents: list[tuple[Command, str, bool]] = []
        while self._at < len(self._line):
            command, start = script.commands[-1], self._at
            token = _TOKEN.match(self._line, start)
            if token is None:
                word = self._word()
                if redirect.endswith("<<<"):
                    command.input.append(word)
                elif "<<" in redirect:
                    documents.append((command, word, word == self._line[start : self._at]))
                elif not redirect:
                    command.words.append((len(script.text), word))
                script.text += "'" + word.replace("'", '"') + "'" if is_phrase(word) else word
                redirect = ""
                continue
            self._at, redirect = token.end(), token["redirect"] or (redirect if token["blank"] else "")
            depth += (token[0] == "(") - (token[0] == ")")
            if depth < 0 and is_nested:
                return
            script.text += "" if token["comment"] else " " if token["blank"] else token[0]
            if token["operator"] and command.words:
                script.commands.append(Command(command if token[0] in ("|", "|&") else None))
            while token[0] == "\n" and documents:
                self._document(*documents.pop(0))
        if is_nested:
            raise Unreadable

    def _document(self, command: Command, mark: str, is_expanded: bool) -> None:
        end = re.compile(rf"(?m)^[ \t]*{re.escape(mark)}(?=\r?$|\))").search(self._line, self._at)
        if end is None:
            return  # The << of arithmetic.
        body, self._at = self._line[self._at : end.start()], end.end()
        command.input.append(body)
        if is_expanded:
            _Reader(body.replace('\\"', "").replace('"', "") + '"', self._found)._quoted()

    def _word(self) -> str:
        word, start = "", self._at
        while True:
            if piece := _PIECE.match(self._line, self._at):
                self._at = piece.end()
                word += piece[1].replace("\\n", "\n") if piece[1] else piece[piece.lastindex or 0]
            elif self._line.startswith('"', self._at):
                self._at += 1
                word += self._quoted()
            elif self._line.startswith(("$(", "<(", ">(", "`", "'"), self._at) or self._at == start:
                word += self._substitution()
            else:
                return word

    def _quoted(self) -> str:
        text = ""
        while not self._line.startswith('"', self._at):
            if piece := _QUOTED_PIECE.match(self._line, self._at):
                self._at = piece.end()
                text += piece[1] or piece[2]
            else:
                text += self._substitution()
        self._at += 1
        return text

    def _substitution(self) -> str:
        start = self._at
        if ticks := _BACKTICKS.match(self._line, start):
            self._at = ticks.end()
            _Reader(ticks[1].replace("\\`", "`"), self._found).script()
        elif self._line.startswith(("$(", "<(", ">("), start):
            self._at += 2
            self.script(is_nested=True)
        else:
            raise Unreadable
        return self._line[start : self._at]
