"""The search index: SQLite FTS5 on local storage, brought up to date file by file, and never the truth."""

from __future__ import annotations

import json
import os
import sys
from _sqlite3 import DatabaseError, connect  # sqlite3 would add datetime to every recall
from zlib import crc32

import relight
from relight.state import files
from relight.state.errors import BadInput, explain
from relight.state.memory.folders import settled_stamp
from relight.state.recall.words import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from relight.state.project import Project
    from relight.state.recall.shapes import Passage, Row
    from relight.state.recall.sources import Source

__all__ = ["DatabaseError", "Index"]

# A row's number is its thread's, then its place in the thread: so its neighbours are found by arithmetic.
_PLACE_BITS = 28
#: The distance between rows that are not each other's context.
APART = 16
_COLUMNS = ("id", "kind", "status", "source", "time", "speaker", "text")
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS files(path PRIMARY KEY, stamp, size, checksum, count, problems) WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS threads(number INTEGER PRIMARY KEY, path, name, last, UNIQUE(path, name))",
    f"CREATE TABLE IF NOT EXISTS rows(number INTEGER PRIMARY KEY, {', '.join(_COLUMNS)})",
    "CREATE TABLE IF NOT EXISTS vectors(number INTEGER PRIMARY KEY, vector)",
    "CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(words, content='', tokenize='porter ascii')",
)


class Index:
    def __init__(self, project: Project) -> None:
        self._project = project
        # A row is deleted by its words, which another release or Unicode version might split otherwise.
        name = f"recall-{relight.__version__}-py{sys.version_info.minor}.sqlite"
        self._path = os.path.join(project.make_local(), name)
        self.size = 0
        self._open()

    def close(self) -> None:
        self.database.close()

    def discard(self) -> None:
        """Start again from nothing, after damage."""
        self.close()
        for suffix in ("-journal", ""):
            files.remove(self._path + suffix)
        self._open()

    def update(self, sources: list[Source]) -> list[str]:
        """Read the files that changed, drop those that are gone, and return what could not be read."""
        self.database.execute("PRAGMA synchronous = OFF")
        for statement in _SCHEMA:
            self.database.execute(statement)
        stamps = {source.path: settled_stamp(source.path) for source in sources}
        known = self._known_files()
        if not all(stamps.values()) or stamps != {path: row[0] for path, row in known.items()}:
            self.database.execute("PRAGMA secure_delete = ON")
            with self.database:
                self.database.execute("BEGIN IMMEDIATE")
                self._update_files(sources, stamps)
            known = self._known_files()
        self.size = sum(row[3] for row in known.values())
        return [problem for row in known.values() if row[4] != "[]" for problem in json.loads(row[4])]

    def scrub(self) -> None:
        """FTS5 only marks the words of a deleted row; merging its segments removes them."""
        self.database.execute("PRAGMA secure_delete = ON")
        self.database.execute("INSERT INTO terms(terms) VALUES('optimize')")

    def count(self, word: str) -> int:
        query = "SELECT count(*) FROM terms WHERE terms MATCH ?"
        return int(self.database.execute(query, (f'"{word}"',)).fetchone()[0])

    def scores(self, word: str, limit: int, among: Iterable[int] | None = None) -> list[tuple[int, float]]:
        """(row, FTS5's BM25 for this one word), of the newest `limit` rows that hold it."""
        # The plus stops SQLite from running the match anew for each row.
        only = "" if among is None else f"AND +rowid IN ({','.join(map(str, among))})"
        query = f"SELECT rowid, -bm25(terms) FROM terms WHERE terms MATCH ? {only} ORDER BY rowid DESC LIMIT ?"
        return self.database.execute(query, (f'"{word}"', limit)).fetchall()

    def rows(self, numbers: Iterable[int]) -> dict[int, Row]:
        found = self.database.execute(f"SELECT * FROM rows WHERE number IN ({','.join(map(str, numbers))})")
        rows: dict[int, Any] = {row[0]: dict(zip(_COLUMNS, row[1:], strict=True)) for row in found}
        return rows

    def _open(self) -> None:
        # The wait is for another process that is building the index.
        self.database = connect(self._path, timeout=300, isolation_level=None)

    def _known_files(self) -> dict[str, Any]:
        return {os.fsdecode(row[0]): row[1:] for row in self.database.execute("SELECT * FROM files")}

    def _update_files(self, sources: list[Source], stamps: dict[str, str]) -> None:
        known = self._known_files()
        for path in known.keys() - stamps.keys():
            self._drop(os.fsencode(path))
        for source in sources:
            stamp = stamps[source.path]
            if not stamp or source.path not in known or known[source.path][0] != stamp:
                self._update_file(source, stamp, known.get(source.path))

    def _update_file(self, source: Source, stamp: str, known: Any) -> None:
        key = os.fsencode(source.path)
        _, start, checksum, count, listed = known or ("", 0, None, 0, "[]")
        problems = json.loads(listed)
        data = b""
        try:
            data = source.read()
            kept = checksum == crc32(memoryview(data)[:start]) and (source.grows or len(data) == start)
            if not kept or not start:
                self._drop(key)
                start, count, problems = 0, 0, []
            if len(data) > start:
                passages = source.parse(data, start, problems)
                self._insert(key, passages)
                count += len(passages)
        except (BadInput, OSError) as error:
            self._drop(key)
            count, problems = 0, [self._project.relative(explain(error)).replace("\n  fix:", ";")]
        values = (key, stamp, len(data), crc32(data), count, json.dumps(problems[:20]))
        self.database.execute("INSERT OR REPLACE INTO files VALUES(?, ?, ?, ?, ?, ?)", values)

    def _insert(self, key: bytes, passages: list[Passage]) -> None:
        threads: dict[str | None, list[Passage]] = {}
        for passage in passages:
            threads.setdefault(passage["thread"], []).append(passage)
        numbered: list[tuple[int, Any]] = []
        for name, members in threads.items():
            step = APART if name is None else 1
            thread, last = self.database.execute(
                "INSERT INTO threads(path, name, last) VALUES(?1, ?2, ?3)"
                " ON CONFLICT(path, name) DO UPDATE SET last = last + ?3 RETURNING number, last",
                (key, json.dumps(name), step * len(members)),
            ).fetchall()[0]
            first = (thread << _PLACE_BITS) + last - step * (len(members) - 1)
            numbered += [(first + step * place, passage) for place, passage in enumerate(members)]
        numbered.sort(key=lambda pair: pair[0])  # FTS5 writes a segment whenever the row numbers fall.
        self.database.executemany(
            f"INSERT INTO rows VALUES(?{', ?' * len(_COLUMNS)})",
            ((number, *(_encodable(passage[column]) for column in _COLUMNS)) for number, passage in numbered),
        )
        self.database.executemany(
            "INSERT INTO terms(rowid, words) VALUES(?, ?)",
            ((number, _searched(passage["speaker"], passage["text"])) for number, passage in numbered),
        )

    def _drop(self, key: bytes) -> None:
        execute = self.database.execute
        for (thread,) in execute("SELECT number FROM threads WHERE path = ?", (key,)).fetchall():
            span = f"number BETWEEN {thread << _PLACE_BITS} AND {(thread + 1 << _PLACE_BITS) - 1}"
            old = execute(f"SELECT number, speaker, text FROM rows WHERE {span}").fetchall()
            self.database.executemany(
                "INSERT INTO terms(terms, rowid, words) VALUES('delete', ?, ?)",
                ((number, _searched(speaker, text)) for number, speaker, text in old),
            )
            execute(f"DELETE FROM rows WHERE {span}")
            execute(f"DELETE FROM vectors WHERE {span}")
        execute("DELETE FROM threads WHERE path = ?", (key,))
        execute("DELETE FROM files WHERE path = ?", (key,))


def _searched(speaker: str, text: str) -> str:
    return " ".join(words(_encodable(f"{speaker} {text}")))


def _encodable(text: str) -> str:
    """JSON and file names can hold half a surrogate pair, which SQLite refuses."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
