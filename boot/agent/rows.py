"""OpenCode's conversations, which are rows in a database that also holds its logins.

The copy is a log of the rows of a few named tables, in which a later line replaces an earlier one.
"""

from __future__ import annotations

import os
import sqlite3
import time
from contextlib import closing
from typing import Any
from urllib.parse import quote

from relight.boot.agent.transcript import Shelf, Transcript
from relight.boot.checkpoint.actions import mapping
from relight.state import files, quick_json, stored
from relight.state.errors import RelightError
from relight.state.quick_json import parsed
from relight.supervisor.life.conversation_watch import stamp

_FAMILY = "SELECT id FROM session WHERE id = :id OR parent_id = :id"
#: Each table's key, and which of its rows belong to the conversation.
_TABLES = {
    "migration": (("id",), "1"),
    "data_migration": (("name",), "1"),
    "project": (("id",), "id IN (SELECT project_id FROM session WHERE id = :id)"),
    "session": (("id",), f"id IN ({_FAMILY})"),
    "message": (("id",), f"session_id IN ({_FAMILY})"),
    "part": (("id",), f"session_id IN ({_FAMILY})"),
    "todo": (("session_id", "position"), f"session_id IN ({_FAMILY})"),
}
_LARGE = ("message", "part")
_OVERLAP_MS = 10_000  # A row's time is taken a moment before it is committed.

Line = dict[str, Any]


def select(database: str, query: str, *values: object) -> list[dict[str, Any]]:
    """No rows while the database is missing, or still being set up."""
    try:
        with closing(_open(database, "ro")) as connection:
            return [dict(row) for row in connection.execute(query, values)]
    except sqlite3.Error:
        return []


def move(database: str, conversation: str, old: str, new: str) -> None:
    """A resumed conversation runs its commands in the folder that its row names."""
    query = f"""UPDATE session SET directory = :new || substr(directory, length(:old) + 1)
        WHERE id IN ({_FAMILY}) AND instr(directory || '/', :old || '/') = 1"""
    try:
        with closing(_open(database, "rw")) as connection:
            connection.execute(query, {"id": conversation, "old": old, "new": new})
    except sqlite3.Error as error:
        raise RelightError(f"cannot write {database}: {error}") from None


class Rows(Transcript):
    def __init__(self, shelf: Shelf, client: str, conversation: str, database: str) -> None:
        super().__init__(shelf, client, conversation)
        self._id, self._database, self._log = conversation, database, os.path.join(self.folder, "rows.jsonl")
        self._digests: dict[str, str] | None = None
        self._stamps: object = None
        self._since = 0.0

    def save(self, *, thoroughly: bool = False) -> bool:
        if thoroughly and not os.path.exists(self._log):
            self._stamps = None
        stamps = [stamp(self._database + end) for end in ("", "-wal")]
        if stamps == self._stamps or not os.path.exists(self._database):
            return False
        if self._digests is None or not os.path.exists(self._log):
            self._digests, self._since = {key: self._digest(line) for key, line in self._kept().items()}, 0.0
        began, known = time.time() * 1000, self._digests
        try:
            lines, keys = self._read()
        except sqlite3.Error as error:
            raise RelightError(f"cannot read {self._database}: {error}") from None
        fresh = [line for line in lines if known.get(line["key"]) != self._digest(line)]
        gone = sorted(known.keys() - keys) if keys else []
        if fresh or gone:
            self._digests = None  # Until the write has succeeded.
            with self.shelf.turn():
                self._write(fresh + [{"key": key} for key in gone], is_first=not known)
            known |= {line["key"]: self._digest(line) for line in fresh}
            self._digests = {key: digest for key, digest in known.items() if key in keys}
        self._stamps, self._since = stamps, began - _OVERLAP_MS
        return bool(fresh)

    def put_back(self) -> bool:
        kept = self._kept()
        if kept:
            os.makedirs(os.path.dirname(self._database), 0o700, exist_ok=True)
            try:
                with closing(_open(self._database, "rwc")) as connection, connection:
                    connection.execute("BEGIN IMMEDIATE")
                    _insert(connection, kept)
            except sqlite3.Error as error:
                raise RelightError(f"cannot write {self._database}: {error}") from None
        return bool(select(self._database, "SELECT id FROM session WHERE id = ?", self._id))

    def _read(self) -> tuple[list[Line], set[str]]:
        """The rows that may have changed, and the keys of all; neither, if the conversation is not there."""
        with closing(_open(self._database, "ro")) as connection:
            connection.execute("BEGIN")
            values = {"id": self._id, "since": self._since}
            if not connection.execute(_FAMILY, values).fetchone():
                return [], set()
            schema = connection.execute(
                "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL"
            ).fetchall()
            statements = [row["sql"] for row in schema if not row["name"].startswith("sqlite_")]
            lines: list[Line] = [{"key": "schema", "statements": statements}]
            keys = {"schema"}
            for table in [row["name"] for row in schema if row["name"] in _TABLES]:
                key, own = _TABLES[table]
                query = f"SELECT {', '.join(key)} FROM {table} WHERE {own}"
                keys.update(_key(table, row) for row in connection.execute(query, values))
                query = f"SELECT * FROM {table} WHERE {own}" + " AND time_updated >= :since" * (
                    table in _LARGE
                )
                rows = connection.execute(query, values)
                lines += [{"key": _key(table, row), "table": table, "row": dict(row)} for row in rows]
        return lines, keys

    def _write(self, lines: list[Line], *, is_first: bool) -> None:
        data = stored.encode_records(lines)
        if is_first:
            self.shelf.write(self._log, data)
        else:
            files.append(self._log, self.shelf.mask(data), durable=True)

    def _kept(self) -> dict[str, Line]:
        latest = {line["key"]: line for line in stored.read_records(self._log)[0]}
        return {key: line for key, line in latest.items() if len(line) > 1}

    def _digest(self, line: Line) -> str:
        is_part = line.get("table") == "part"
        if is_part and mapping(parsed(line["row"]["data"]).get("state")).get("status") == "running":
            return "running"  # Or the log would get a command's whole output again for each new line of it.
        return files.digest(self.shelf.mask(quick_json.dumps(line).encode()))


def _insert(connection: sqlite3.Connection, kept: dict[str, Line]) -> None:
    """A row that the database has stays, unless the copy's is later."""
    is_empty = not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
    for statement in kept.get("schema", {}).get("statements", ()) if is_empty else ():
        connection.execute(statement)
    for table, (key, own) in _TABLES.items():
        columns = {row["name"] for row in connection.execute(f"PRAGMA table_info({table})")}
        for line in kept.values() if columns and (is_empty or own != "1") else ():
            if line.get("table") == table:
                row = {name: value for name, value in line["row"].items() if name in columns}
                query = f"INSERT INTO {table} ({', '.join(f'`{name}`' for name in row)})"
                query += f" VALUES ({', '.join('?' * len(row))})"
                if "time_updated" in row:
                    query += f" ON CONFLICT ({', '.join(key)}) DO UPDATE"
                    query += f" SET {', '.join(f'`{name}` = excluded.`{name}`' for name in row)}"
                    query += " WHERE excluded.time_updated > time_updated"
                connection.execute(query, list(row.values()))


def _key(table: str, row: sqlite3.Row) -> str:
    return " ".join([table, *(str(row[column]) for column in _TABLES[table][0])])


def _open(database: str, mode: str) -> sqlite3.Connection:
    connection = sqlite3.connect(f"file:{quote(database)}?mode={mode}", uri=True, isolation_level=None)
    connection.row_factory = sqlite3.Row
    return connection
