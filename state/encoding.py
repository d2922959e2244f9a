"""A person's file as text, and text saved back the way that file was."""

from __future__ import annotations

import codecs
import os

from relight.state.errors import BadInput

# Left to its statistics, charset-normalizer takes "café" for Chinese and "✅" for three Latin letters.
# So it is given the encodings that relight supports, and too small a sample to prefer a later one.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_PUNCTUATION_OR_EMOJI = (0xE2, 0xF0)  # their first byte in UTF-8


class SavedText:
    """The content of a file. `text` has its own line ends, and U+FFFD for a torn character."""

    def __init__(self, data: bytes, path: str) -> None:
        from charset_normalizer import from_bytes
        from charset_normalizer.utils import identify_sig_or_bom

        self._path = path
        declared, self._mark = identify_sig_or_bom(data)
        match = from_bytes(
            data,
            cp_isolation=_ENCODINGS,
            steps=1,
            chunk_size=1,
            threshold=float("inf"),
            preemptive_behaviour=False,
        ).best()
        codec = match.encoding if match else "utf_8"
        if declared not in _ENCODINGS:
            self._mark = b""
            codec = "utf_8" if codec != "utf_8" and _is_torn_utf8(data) else codec
        elif declared != "utf_8":  # Python's own utf_16 would save in this machine's byte order.
            codec = f"{declared}_{'le' if self._mark.startswith(codecs.BOM_LE) else 'be'}"
        else:
            codec = declared
        self.codec = codecs.lookup(codec).name
        self.is_wide = self.codec.startswith(("utf-16", "utf-32"))
        self.torn_line = 0
        body = data[len(self._mark) :]
        try:
            self.text = body.decode(self.codec)
        except UnicodeDecodeError as error:
            self.text = body.decode(self.codec, "replace")
            self.torn_line = _with_lf(body[: error.start].decode(self.codec)).count("\n") + 1

    def read(self, *, allow_torn: bool = False) -> str:
        """The text with LF line ends. Raises BadInput for a binary or damaged file."""
        text = _with_lf(self.text)
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise BadInput("is binary, not text", file=self._path, line=line, fix="save it as UTF-8")
        if self.torn_line and not allow_torn:
            fix = "retype or delete the damaged character; the file was left untouched"
            raise BadInput(
                f"has bytes that are not {self.codec}", file=self._path, line=self.torn_line, fix=fix
            )
        return text

    def encode(self, text: str, errors: str = "strict") -> bytes:
        """Text with LF line ends, as it would stand in this file."""
        return self._encoded(text.replace("\n", self._newline()), errors)

    def rewritten(self, text: str, errors: str = "strict") -> bytes:
        """The whole file with this text in place of its own. A line that is in both keeps its line end."""
        from relight.state.lines import common_runs, split_lines

        old, new, saved = split_lines(self.read()), split_lines(text), split_lines(self.text)
        newline = self._newline()
        lines = [line.replace("\n", newline) for line in new]
        for old_at, new_at, size in common_runs(old, new):
            lines[new_at : new_at + size] = saved[old_at : old_at + size]
        return self._mark + self._encoded("".join(lines), errors)

    def _newline(self) -> str:
        both = self.text.count("\r\n")
        counts = {"\n": self.text.count("\n") - both, "\r\n": both, "\r": self.text.count("\r") - both}
        return max(counts, key=counts.__getitem__)

    def _encoded(self, text: str, errors: str) -> bytes:
        try:
            return text.encode(self.codec, errors)
        except UnicodeEncodeError as error:
            problem = f"is saved as {self.codec}, which cannot hold {text[error.start]!r}"
            fix = "save the file as UTF-8, or leave that out"
            raise BadInput(problem, file=self._path, fix=fix) from None


def decode_text(data: bytes, path: str) -> str:
    """A person's file as text with LF line ends. Raises BadInput, with the line, if it is damaged."""
    return SavedText(data, path).read() if data else ""


def decode_argument(typed: str) -> str:
    """Text from the command line, also where the locale did not know its bytes."""
    try:
        typed.encode()
    except UnicodeEncodeError:
        return SavedText(os.fsencode(typed), "the command line").read(allow_torn=True)
    return typed


def _is_torn_utf8(data: bytes) -> bool:
    """Whether the bytes hold more whole UTF-8 characters than damaged ones.

    Detectors drop UTF-8 at the first bad byte, and any bytes pass for Latin-1. Without this check, one torn
    character would garble the whole file.
    """
    text = data.decode("utf-8", "replace")
    torn = text.count("\ufffd") - data.count("\ufffd".encode())
    whole = len(text) - len(text.encode("ascii", "ignore")) - torn
    try:
        data.decode()
    except UnicodeDecodeError as error:
        if data[error.start] in _PUNCTUATION_OR_EMOJI and error.end - error.start > 1:
            whole += 1
        # In Windows-1252, „Spaß“ ends in what looks like one whole character, but starts with no torn one.
        return whole > torn or (whole == torn and 0xC2 <= data[error.start] <= 0xF4)
    return False


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
