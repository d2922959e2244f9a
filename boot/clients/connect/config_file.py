"""A client's own configuration file: read strictly, and written back the way it was saved."""

from __future__ import annotations

import contextlib
import difflib
import json
import os
import re
import tomllib
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from relight.boot.clients.connect import json_text
from relight.boot.clients.protocol import protocol_of
from relight.state import files
from relight.state.encoding import SavedText
from relight.state.errors import BadInput

MAX_BYTES = 2 << 20
MAX_DEPTH = 100
_UNTOUCHED = "; nothing was changed"


class ConfigFile:
    """Change `text`, then `save`. A file whose text becomes empty is removed."""

    def __init__(self, path: str, client: str = "") -> None:
        self.path = path
        self._allows = protocol_of(client).json_allows if client else ()
        self._is_json = path.endswith((".json", ".jsonc"))
        data = files.read_bytes(path, MAX_BYTES) or b""
        self._saved = SavedText(data, path)
        self.before = self.text = self._saved.read()

    def read_json(self) -> dict[str, Any]:
        """Parse it as strictly as its client does, which ignores all hooks in a file that it refuses."""
        text = json_text.without_comments(self.text) if "comments" in self._allows else self.text
        if "trailing commas" in self._allows:
            text = json_text.without_trailing_commas(text)
        if not text.strip():
            return {}
        try:
            document = json.loads(text, object_pairs_hook=self._without_repeats)
        except json.JSONDecodeError as error:
            commented = text[error.pos :].startswith(("//", "/*"))
            fix = "take the comment out" if commented else "correct it"
            raise self.refusal(f"is not JSON: {error.msg}", fix, error.lineno) from None
        except (RecursionError, ValueError):
            raise self.refusal("is nested too deeply, or holds too long a number", "correct it") from None
        if not isinstance(document, dict):
            raise self.refusal("is not a JSON object", "make it start with {", 1)
        if _too_deep(document):
            raise self.refusal(f"is nested more than {MAX_DEPTH} levels deep", "flatten it")
        return document

    def write_json(self, document: dict[str, Any]) -> None:
        if document != self.read_json():
            has_object = json_text.without_comments(self.text).strip()
            text = json_text.rewrite(self.text if has_object else f"{self.text}\n{{}}\n".lstrip(), document)
            self.text = "" if text.strip() == "{}" else text

    def read_toml(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            line = re.search(r"at line (\d+)", str(error))
            raise self.refusal(f"is not TOML: {error}", "correct it", int(line[1]) if line else 0) from None

    def write_toml(self, document: dict[str, Any], table: str, name: str) -> None:
        """Change [table.name] to what `document` has there. The rest of `document` must equal the file."""
        if document == self.read_toml():
            return
        entry = document.get(table, {}).get(name)
        # tomlkit can move the keys that follow a dotted one into a new table, so every result is checked.
        for edit in (_with_table_appended, _with_table_edited):
            try:
                text = edit(self.text, table, name, entry)
                if tomllib.loads(text) == document:
                    self.text = text
                    return
            except (TOMLKitError, ValueError, RecursionError):
                continue
        fix = f"write each entry under a heading of its own, like [{table}.NAME]"
        raise self.refusal_at(table, f"spells {table!r} in a way that cannot be edited", fix)

    def expect(self, parent: Any, key: str, kind: type) -> Any:
        """parent[key], which is made if it is missing and refused if it is something else."""
        if parent.get(key) is None:
            parent[key] = kind()
        if not isinstance(parent[key], kind):
            wanted = "a list" if kind is list else "a group of named entries"
            raise self.refusal_at(key, f"{key!r} is not {wanted}", "correct or remove it")
        return parent[key]

    def refusal(self, problem: str, fix: str, line: int = 0) -> BadInput:
        return BadInput(problem, file=self.path, line=line, fix=fix + _UNTOUCHED)

    def refusal_at(self, key: str, problem: str, fix: str) -> BadInput:
        position = self.text.rfind(f'"{key}"' if self._is_json else key)
        return self.refusal(problem, fix, self.text.count("\n", 0, max(position, 0)) + 1)

    def diff(self, name: str) -> str:
        before, after = self.before.splitlines(), self.text.splitlines()
        return "\n".join(difflib.unified_diff(before, after, name, name, lineterm=""))

    def save(self, root: str) -> None:
        if not self.text and not os.path.islink(self.path):
            files.remove(self.path)
            with contextlib.suppress(OSError):
                os.removedirs(os.path.dirname(self.path))  # Only those that are now empty.
            return
        text = self.text or ("{}\n" if self._is_json else "")
        files.make_folders(os.path.dirname(self.path), root=root)
        files.write_atomic(self.path, self._saved.rewritten(text, "backslashreplace"))

    def _without_repeats(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise self.refusal_at(key, f"has the key {key!r} twice", "merge the two")
            found[key] = value
        return found


def _with_table_appended(text: str, table: str, name: str, entry: dict[str, Any] | None) -> str:
    before = text.removesuffix("\n") + "\n\n" if text else ""
    return f"{before}[{table}.{name}]\n{tomlkit.dumps(entry or {})}"


def _with_table_edited(text: str, table: str, name: str, entry: dict[str, Any] | None) -> str:
    document: Any = tomlkit.parse(text)
    entries = document[table]
    if entry is None:
        del entries[name]
        if not entries:
            del document[table]
    elif name in entries:
        entries[name].update({key: value for key, value in entry.items() if entries[name].get(key) != value})
    else:
        entries[name] = entry
    edited = tomlkit.dumps(document).rstrip("\n")
    return edited and edited + "\n"


def _too_deep(document: object) -> bool:
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        groups = (
            item.values() if isinstance(item, dict) else item
            for item in level
            if isinstance(item, dict | list)
        )
        level = [child for group in groups for child in group]
    return bool(level)
