"""The search index: SQLite FTS5 on local storage, brought up to date file by file, and never the truth."""

from __future__ import annotations

import json
import os
import sys
from _sqlite3 import DatabaseError, connect  # sqlite3 would add datetime to every recall
from zlib import crc32

import relight
from relight.state import files
from relight.state.cache import problem_of, settled_stamp
from relight.state.errors import BadInput
from relight.state.words import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from relight.state.project import Project
    from relight.state.recall.shapes import Passage, Row
    from relight.state.recall.sources import Source

__all__ = ["DatabaseError", "Index"]

#: A row's number is its thread's, then its place in the thread: so its neighbours are found by arithmetic.
PLACE_BITS = 28
#: The distance between rows that are not each other's context.
_APART = 16
_COLUMNS = ("id", "kind", "status", "source", "time", "speaker", "text")
_SCHEMA = (
    "CREATE TABLE files(key PRIMARY KEY, stamp, size, checksum, count, problems) WITHOUT ROWID",
    "CREATE TABLE threads(number INTEGER PRIMARY KEY, key, name, last, UNIQUE(key, name))",
    f"CREATE TABLE rows(number INTEGER PRIMARY KEY, length, {', '.join(_COLUMNS)})",
    "CREATE INDEX kinds ON rows(kind)",
    "CREATE TABLE vectors(number INTEGER PRIMARY KEY, vector)",
    "CREATE VIRTUAL TABLE terms USING fts5(words, content='', tokenize='porter ascii')",
)
_PREFIX = "recall-"
_PROBLEMS_PER_FILE = 20


class Index:
    def __init__(self, project: Project) -> None:
        self._project = project
        # A row is deleted by its words, which another release or Unicode version might split otherwise.
        self._name = f"{_PREFIX}{relight.__version__}-py{sys.version_info.minor}.sqlite"
        self._folder = project.make_local()
        self.size = 0
        self._open()

    def close(self) -> None:
        self._database.close()

    def discard(self) -> None:
        """Start again from nothing, after damage."""
        self.close()
        for suffix in ("-journal", ""):
            files.remove(os.path.join(self._folder, self._name + suffix))
        self._open()

    def update(self, sources: list[Source]) -> list[str]:
        """Read the files that changed, drop those that are gone, and return what could not be read."""
        stamps = {source.key: settled_stamp(source.path) for source in sources}
        known = self._known_files()
        if not known or not all(stamps.values()) or stamps != {key: row[0] for key, row in known.items()}:
            self._database.execute("PRAGMA synchronous = OFF")
            self._database.execute("PRAGMA secure_delete = ON")
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                self._update_files(sources, stamps)
                known = self._known_files()
        self.size = sum(row[3] for row in known.values())
        return [problem for row in known.values() if row[4] != "[]" for problem in json.loads(row[4])]

    def scrub(self) -> None:
        """Leave no word of a deleted row: FTS5 only marks them, and another Python has its own index."""
        self._database.execute("PRAGMA secure_delete = ON")
        self._database.execute("INSERT INTO terms(terms) VALUES('optimize')")
        for name in files.list_folder(self._folder):
            if name.startswith(_PREFIX) and not name.startswith(self._name):
                files.remove(os.path.join(self._folder, name))

    def count(self, match: str) -> int:
        query = "SELECT count(*) FROM terms WHERE terms MATCH ?"
        return int(self._database.execute(query, (match,)).fetchone()[0])

    def scores(
        self, match: str, limit: int, among: Iterable[int] | None = None, kinds: tuple[str, ...] = ()
    ) -> list[tuple[int, float]]:
        """(row, FTS5's BM25), of the newest `limit` rows that match."""
        # The plus stops SQLite from running the match anew for each row.
        only = "" if among is None else f"AND +rowid IN ({','.join(map(str, among))})"
        if kinds:
            only += f" AND +rowid IN (SELECT number FROM rows WHERE kind IN ({','.join('?' * len(kinds))}))"
        query = (
            f"SELECT rowid, -bm25(terms) FROM terms WHERE terms MATCH ? {only} ORDER BY rowid DESC LIMIT ?"
        )
        return self._database.execute(query, (match, *kinds, limit)).fetchall()

    def outlines(self, numbers: Iterable[int]) -> dict[int, tuple[int, str, str]]:
        """(length in words, kind, speaker) of those rows that exist."""
        listed = ",".join(map(str, numbers))
        found = self._database.execute(
            f"SELECT number, length, kind, speaker FROM rows WHERE number IN ({listed})"
        )
        return {row[0]: row[1:] for row in found}

    def rows(self, numbers: Iterable[int]) -> dict[int, Row]:
        found = self._database.execute(f"SELECT * FROM rows WHERE number IN ({','.join(map(str, numbers))})")
        rows: dict[int, Any] = {row[0]: dict(zip(_COLUMNS, row[2:], strict=True)) for row in found}
        return rows

    def of_kinds(self, kinds: tuple[str, ...]) -> list[int]:
        query = f"SELECT number FROM rows WHERE kind IN ({','.join('?' * len(kinds))})"
        return [row[0] for row in self._database.execute(query, kinds)]

    def unembedded(self) -> list[int]:
        """The rows that have no vector yet: conversations last, and the newest first."""
        query = "SELECT number FROM rows WHERE number NOT IN (SELECT number FROM vectors)"
        return [
            row[0] for row in self._database.execute(f"{query} ORDER BY kind = 'conversation', number DESC")
        ]

    def add_vectors(self, vectors: list[tuple[int, str, bytes]]) -> None:
        """(row, its text, its vector). Another process may have given the row to another text meanwhile."""
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            self._database.executemany(
                "INSERT OR REPLACE INTO vectors SELECT number, ?3 FROM rows WHERE number = ?1 AND text = ?2",
                vectors,
            )

    def vectors(self) -> list[tuple[int, bytes]]:
        return self._database.execute("SELECT number, vector FROM vectors").fetchall()

    def _open(self) -> None:
        # The wait is for another process that is building the index.
        self._database = connect(os.path.join(self._folder, self._name), timeout=600, isolation_level=None)

    def _is_new(self) -> bool:
        return not self._database.execute("PRAGMA schema_version").fetchone()[0]

    def _known_files(self) -> dict[str, Any]:
        if self._is_new():
            return {}
        return {os.fsdecode(row[0]): row[1:] for row in self._database.execute("SELECT * FROM files")}

    def _update_files(self, sources: list[Source], stamps: dict[str, str]) -> None:
        for statement in _SCHEMA if self._is_new() else ():
            self._database.execute(statement)
        known = self._known_files()
        for key in known.keys() - stamps.keys():
            self._drop(os.fsencode(key))
        for source in sources:
            stamp = stamps[source.key]
            if not stamp or source.key not in known or known[source.key][0] != stamp:
                self._update_file(source, stamp, known.get(source.key))

    def _update_file(self, source: Source, stamp: str, known: Any) -> None:
        key = os.fsencode(source.key)
        _, start, checksum, count, listed = known or ("", 0, None, 0, "[]")
        problems = json.loads(listed)
        try:
            data = source.read()
            before = crc32(memoryview(data)[:start])
            size, after = len(data), crc32(memoryview(data)[start:], before)
            if not (start and checksum == before and (size == start or (source.grows and size > start))):
                self._drop(key)
                start, count, problems = 0, 0, []
            if size > start or not size:
                from relight.state.recall.passages import passages as read_passages

                passages = read_passages(source, data, start, problems)
                self._insert(key, passages)
                count += len(passages)
        except (BadInput, OSError) as error:
            self._drop(key)
            size, after, count, problems = 0, 0, 0, [problem_of(self._project, source.path, error)]
        values = (key, stamp, size, after, count, json.dumps(problems[:_PROBLEMS_PER_FILE]))
        self._database.execute("INSERT OR REPLACE INTO files VALUES(?, ?, ?, ?, ?, ?)", values)

    def _insert(self, key: bytes, passages: list[Passage]) -> None:
        threads: dict[str | None, list[Passage]] = {}
        for passage in passages:
            threads.setdefault(passage["thread"], []).append(passage)
        numbered: list[tuple[int, Any]] = []
        execute = self._database.execute
        for name, members in threads.items():
            step, which = _APART if name is None else 1, (key, json.dumps(name))
            execute("INSERT OR IGNORE INTO threads(key, name, last) VALUES(?, ?, ?)", (*which, _APART))
            thread, last = execute(
                "SELECT number, last FROM threads WHERE key = ? AND name = ?", which
            ).fetchone()
            execute("UPDATE threads SET last = ? WHERE number = ?", (last + step * len(members), thread))
            first = (thread << PLACE_BITS) + last
            numbered += [(first + step * place, passage) for place, passage in enumerate(members)]
        numbered.sort(key=lambda pair: pair[0])  # FTS5 writes a segment whenever the row numbers fall.
        for number, passage in numbered:
            values = [_encodable(passage[column]) for column in _COLUMNS]
            searched = _searched(*values[-2:])
            execute(
                "INSERT INTO rows VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (number, searched.count(" ") + 1, *values),
            )
            execute("INSERT INTO terms(rowid, words) VALUES(?, ?)", (number, searched))

    def _drop(self, key: bytes) -> None:
        execute = self._database.execute
        for (thread,) in execute("SELECT number FROM threads WHERE key = ? ORDER BY 1", (key,)).fetchall():
            span = f"number BETWEEN {thread << PLACE_BITS} AND {(thread + 1 << PLACE_BITS) - 1}"
            old = execute(f"SELECT number, speaker, text FROM rows WHERE {span}").fetchall()
            self._database.executemany(
                "INSERT INTO terms(terms, rowid, words) VALUES('delete', ?, ?)",
                ((number, _searched(speaker, text)) for number, speaker, text in old),
            )
            execute(f"DELETE FROM rows WHERE {span}")
            execute(f"DELETE FROM vectors WHERE {span}")
        execute("DELETE FROM threads WHERE key = ?", (key,))
        execute("DELETE FROM files WHERE key = ?", (key,))


def _searched(speaker: str, text: str) -> str:
    return " ".join(words(f"{speaker} {text}"))


def _encodable(text: str) -> str:
    """The text without half surrogate pairs, which JSON and file names can hold and SQLite refuses."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
