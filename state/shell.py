"""Read a shell line far enough to tell its commands and words from its quotes, comments and here-documents.

Hooks pass every command through here, so it compiles no pattern. Nothing is expanded, and nothing is run.
"""

from __future__ import annotations

_LONGEST = 200_000
_OPERATORS = ("&&", "||", "|&", "|", ";", "&", "(", ")", "\n")
_REDIRECTS = ("<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">")
_SUBSTITUTIONS = ("$(", "<(", ">(", "`")
_BLANKS = " \t\r"
_ENDS_A_WORD = _BLANKS + "\n;&|()<>"


class SimpleCommand:
    def __init__(self, fed_by: SimpleCommand | None = None) -> None:
        #: Without their quotes; as they were typed; and where each stands in its script's text.
        self.words: list[str] = []
        self.typed: list[str] = []
        self.offsets: list[int] = []
        self.redirects: list[str] = []  # such as "2>&", without their targets
        self.input: list[str] = []  # here-documents and here-strings
        self.fed_by = fed_by  # the command before it in a pipeline
        self.operator = ""  # the one after it; between two operators stands a command without words


class Script:
    def __init__(self) -> None:
        #: Without comments and here-documents. A phrase stands in single quotes, and any other word in none.
        self.text = ""
        self.commands = [SimpleCommand()]
        #: False if reading stopped early: at something that never ends, or at a limit of length or depth.
        self.is_whole = True


def scripts(line: str) -> list[Script]:
    """The line, and then each substitution in it."""
    found: list[Script] = []
    try:
        _Reader(line[:_LONGEST].replace("\\\n", ""), found).script()
        found[0].is_whole = len(line) <= _LONGEST
    except (_Unreadable, RecursionError):
        found[0].is_whole = False
    return found


def is_phrase(word: str) -> bool:
    return any(character.isspace() or character in ";&|'\"" for character in word)


class _Unreadable(Exception):
    pass


class _Reader:
    def __init__(self, line: str, found: list[Script]) -> None:
        self._line, self._at, self._found = line, 0, found

    def script(self, is_nested: bool = False) -> None:
        script, depth = Script(), 0
        self._found.append(script)
        documents: list[tuple[SimpleCommand, str, bool, int]] = []
        while self._at < len(self._line):
            command = script.commands[-1]
            if self._take_all(_BLANKS):
                script.text += " "
            elif self._take(("#",)):
                self._until("\n")
            elif redirect := self._redirect():
                command.redirects.append(redirect)
                script.text += redirect + " " * bool(self._take_all(_BLANKS))
                word, typed = self._word(script)
                if redirect.endswith("<<<"):
                    command.input.append(word)
                elif "<<" in redirect:
                    documents.append((command, word, word == typed, depth))
            elif operator := self._take(_OPERATORS):
                depth += (operator == "(") - (operator == ")")
                if depth < 0 and is_nested:
                    return
                script.text += operator
                command.operator = operator
                fed_by = command if operator in ("|", "|&") else None
                script.commands.append(SimpleCommand(fed_by if command.words else fed_by or command.fed_by))
                while operator == "\n" and documents:
                    self._document(*documents.pop(0))
            else:
                offset, (word, typed) = len(script.text), self._word(script)
                command.words.append(word)
                command.typed.append(typed)
                command.offsets.append(offset)
        if is_nested:
            raise _Unreadable

    def _redirect(self) -> str:
        start = self._at
        self._take_all("0123456789")
        if self._sees(_SUBSTITUTIONS) or not self._take(_REDIRECTS):
            self._at = start
        return self._line[start : self._at]

    def _document(self, command: SimpleCommand, mark: str, is_expanded: bool, depth: int) -> None:
        start = self._at
        while (found := self._line.find(mark, self._at)) >= 0 and self._at < len(self._line):
            end = self._at = self._line.rfind("\n", 0, found) + 1
            self._take_all(" \t")
            if self._take((mark,)) and self._line[self._at : self._at + 1] in "\r\n)":
                body = self._line[start:end]
                command.input.append(body)
                if is_expanded:
                    _Reader(body.replace('\\"', "").replace('"', "") + '"', self._found)._double_quoted()
                return
            self._at = self._line.find("\n", self._at) + 1 or len(self._line)
        if not depth:
            raise _Unreadable
        self._at = start  # In parentheses it was the << of arithmetic.

    def _word(self, script: Script) -> tuple[str, str]:
        """Add it to the script's text, and return it without its quotes and as it was typed."""
        word, start = "", self._at
        while True:
            word += self._until(_ENDS_A_WORD + "'\"\\`$")
            if self._sees(_SUBSTITUTIONS):
                word += self._substitution()
            elif self._take(("$'",)):
                word += self._escaped_until("'").replace("\\n", "\n")
            elif self._take(("'",)):
                word += self._until("'")
                self._close("'")
            elif self._take(('"',)):
                word += self._double_quoted()
            elif self._take(("\\",)):
                word += self._take((self._line[self._at : self._at + 1],))
            elif self._take(("$",)):
                word += "$"
            else:
                script.text += "'" + word.replace("'", '"') + "'" if is_phrase(word) else word
                return word, self._line[start : self._at]

    def _double_quoted(self) -> str:
        text = self._until('"\\`$')
        while self._sees(("\\", "`", "$")):
            if self._sees(("$(", "`")):
                text += self._substitution()
            else:
                text += self._take(("\\$", "\\`", '\\"', "\\\\", "\\", "$"))[-1]
            text += self._until('"\\`$')
        self._close('"')
        return text

    def _substitution(self) -> str:
        start = self._at
        if self._take(_SUBSTITUTIONS) == "`":
            _Reader(self._escaped_until("`").replace("\\`", "`"), self._found).script()
        else:
            self.script(is_nested=True)
        return self._line[start : self._at]

    def _escaped_until(self, end: str) -> str:
        text = self._until(end + "\\")
        while self._sees(("\\",)):
            text += self._take(("\\" + end, "\\\\", "\\")) + self._until(end + "\\")
        self._close(end)
        return text

    def _close(self, quote: str) -> None:
        if not self._take((quote,)):
            raise _Unreadable

    def _sees(self, texts: tuple[str, ...]) -> bool:
        return self._line.startswith(texts, self._at)

    def _take(self, texts: tuple[str, ...]) -> str:
        """Pass the first of these that stands here, and return it; "" if none does."""
        text = next(text for text in texts if self._sees((text,))) if self._sees(texts) else ""
        self._at += len(text)
        return text

    def _take_all(self, characters: str) -> str:
        start = self._at
        while self._at < len(self._line) and self._line[self._at] in characters:
            self._at += 1
        return self._line[start : self._at]

    def _until(self, characters: str) -> str:
        start = self._at
        while self._at < len(self._line) and self._line[self._at] not in characters:
            self._at += 1
        return self._line[start : self._at]
