"""Change entries of relight.toml and keep the rest: comments, order, encoding and line ends."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import tomlkit

from relight.state import files
from relight.state.config import MAX_BYTES
from relight.state.config.parse import parse_config
from relight.state.encoding import SavedText
from relight.state.errors import BadInput
from relight.state.project import Project

if TYPE_CHECKING:
    from relight.state.config import Config


class ConfigEdit:
    """Make it under `Writing(project, "plan")`, change it, then `save`. Nothing is written before that."""

    def __init__(self, project: Project) -> None:
        self._path = project.config_file
        data = files.read_bytes(self._path, MAX_BYTES) or b""
        self._saved = SavedText(data, self._path)
        text = self._saved.read()
        self.before = parse_config(text, self._path)
        self._document: Any = tomlkit.parse(text)

    def put(self, group: str, name: str, values: Mapping[str, Any]) -> None:
        """Make [group.name] hold exactly these values. Lines that do not change keep their comments."""
        entries = next((table for table in self._tables(group) if name in table), None)
        if entries is None:
            entries = next(iter(self._tables(group)), None)
        if entries is None:
            self._document[group] = tomlkit.table(is_super_table=True)
            entries = self._document[group]
        if name not in entries:
            inline = isinstance(entries, tomlkit.items.InlineTable)
            entries[name] = tomlkit.inline_table() if inline else tomlkit.table()
        entry = entries[name]
        for key in [key for key in entry if key not in values]:
            del entry[key]
        for key, value in values.items():
            if key not in entry or entry[key] != value:
                entry[key] = _item(value)

    def set(self, table: str, values: Mapping[str, Any]) -> None:
        """Give these keys of [table] these values, and leave its other keys. None removes a key."""
        if not self._tables(table):
            self._document[table] = tomlkit.table()
        entry = self._tables(table)[0]
        for key, value in values.items():
            spelled = next((found for found in entry if found.lower() == key), key)
            if value is None:
                entry.pop(spelled, None)
            else:
                entry[spelled] = _item(value)

    def drop(self, table: str) -> None:
        for key in [key for key in self._document if key.lower() == table]:
            del self._document[key]

    def remove(self, groups: Iterable[str], name: str) -> None:
        for group in groups:
            for entries in self._tables(group):
                if name in entries:
                    del entries[name]

    def checked(self) -> Config:
        """The configuration that the edit gives. Raises BadInput if it would be a bad one."""
        try:
            return parse_config(tomlkit.dumps(self._document), self._path)
        except BadInput as error:
            # Its line number is of a file that was never written.
            raise BadInput(error.problem, fix=error.fix) from None

    def save(self) -> Config:
        config = self.checked()
        files.write_atomic(self._path, self._saved.rewritten(tomlkit.dumps(self._document)))
        return config

    def _tables(self, group: str) -> list[Any]:
        return [self._document[key] for key in self._document if key.lower() == group]


def _item(value: Any) -> Any:
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    if isinstance(value, str) and value.isprintable() and "'" not in value and set(value) & set('"\\'):
        return tomlkit.string(value, literal=True)
    return value
