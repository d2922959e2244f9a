"""OpenCode, as `opencode run`."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

from relight.boot.agent.client import (
    ClientRun,
    Happening,
    Option,
    Resumable,
    call_in_words,
    flat,
    name_of,
    value_of,
)
from relight.boot.agent.transcript import Shelf, Transcript
from relight.boot.checkpoint.actions import mapping, string
from relight.state import files
from relight.state.project import is_inside
from relight.state.quick_json import parsed
from relight.supervisor.life.conversation_watch import stamp

_CONVERSATIONS = """
SELECT id, directory, max(
    time_updated,
    ifnull((SELECT max(time_updated) FROM part WHERE session_id = session.id), 0),
    ifnull((SELECT max(time_updated) FROM message WHERE session_id = session.id), 0)
) AS written FROM session WHERE parent_id IS NULL
"""


class OpenCodeRun(ClientRun):
    name, packages = "opencode", ("opencode-ai",)
    headless, example = ("run",), 'opencode run "TASK"'
    switches = (
        *("-c", "--continue", "--fork", "--share", "--print-logs", "--pure", "--thinking", "--auto"),
        *("--yolo", "--dangerously-skip-permissions"),
    )
    lists = ("-f", "--file")
    opening = ("-c", "--continue", "-s", "--session", "--fork", "--title", "--command", "-f", "--file")
    formats, stream = ("--format",), ("--format", "json")
    refused = ("--attach", "-i", "--interactive")
    says_when_done = False
    settings = ("opencode.json", "opencode.jsonc", "AGENTS.md")

    def __init__(self, env: Mapping[str, str], cwd: str) -> None:
        super().__init__(env, cwd)
        data = os.path.join(env.get("XDG_DATA_HOME") or f"{self.user_home}/.local/share", "opencode")
        self.logins = (f"{data}/auth.json",)
        self._database = os.path.join(data, env.get("OPENCODE_DB") or "opencode.db")
        self._title, self._began = "", time.time() * 1000
        self._seen: object = None
        self._running: set[str] = set()

    @property
    def home(self) -> str:
        return os.path.join(self.env.get("XDG_CONFIG_HOME") or f"{self.user_home}/.config", "opencode")

    def arguments(self, options: list[Option], message: str, conversation: str) -> list[str]:
        # Its first event can come after its first command. The title finds the conversation before that.
        titles = [value_of(option) for option in options if name_of(option) == "--title"]
        self._title = titles[0] if titles else f"{' '.join(message.split())[:40]} ({files.random_id()[:6]})"
        chosen = ["--session", conversation] if conversation else [] if titles else [f"--title={self._title}"]
        return [*flat(options), *self.stream, *chosen, "--", message]

    def read(self, event: dict[str, Any]) -> Iterator[Happening]:
        kind, part = event.get("type"), mapping(event.get("part"))
        if kind == "step_start":
            yield Happening("conversation", id=string(event.get("sessionID")))
            yield Happening("alive")
        elif kind == "tool_use":
            state = mapping(part.get("state"))
            has_failed = state.get("status") == "error" or mapping(state.get("metadata")).get("exit")
            self._running.add(string(part.get("callID")))
            yield _call(part)._replace(kind="failed" if has_failed else "succeeded")
        elif kind == "text":
            yield Happening("words", string(part.get("text")))
        elif kind == "step_finish" and part.get("reason") == "stop":
            yield Happening("finished")
        elif kind == "error":
            error = mapping(event.get("error"))
            data = mapping(error.get("data"))
            words = (error.get("name"), data.get("statusCode"), data.get("message"))
            yield Happening("trouble", " ".join(str(word) for word in words if word))

    def look(self, conversation: str) -> Iterator[Happening]:
        """No event tells that a tool call has begun."""
        before, self._seen = self._seen, [stamp(path) for path in self._files()]
        if before == self._seen:
            return
        if not conversation:
            query = "SELECT id FROM session WHERE title = ? AND time_created >= ?"
            for row in self._select(query, self._title, self._began):
                yield Happening("conversation", id=row["id"])
            return
        query = "SELECT data FROM part WHERE session_id = ? AND time_created >= ? ORDER BY id DESC LIMIT 20"
        for row in self._select(query, conversation, self._began):
            part = parsed(row["data"])
            if (
                mapping(part.get("state")).get("status") == "running"
                and part.get("callID") not in self._running
            ):
                self._running.add(string(part.get("callID")))
                yield _call(part)

    def follow_move(self, conversation: str, old_cwd: str) -> None:
        from relight.boot.agent.rows import move

        move(self._database, conversation, old_cwd, os.path.realpath(self.cwd))

    def conversations(self, root: str) -> list[Resumable]:
        rows = self._select(_CONVERSATIONS)
        return [
            Resumable(row["id"], row["written"] / 1000) for row in rows if is_inside(row["directory"], root)
        ]

    def places(self, root: str) -> list[str]:
        return self._files()

    def transcript(self, shelf: Shelf, conversation: str) -> Transcript:
        from relight.boot.agent.rows import Rows

        return Rows(shelf, self.name, conversation, self._database)

    def _select(self, query: str, *values: object) -> list[dict[str, Any]]:
        if not os.path.exists(self._database):
            return []
        from relight.boot.agent.rows import select  # The other clients work on a Python without sqlite3.

        return select(self._database, query, *values)

    def _files(self) -> list[str]:
        return [self._database, f"{self._database}-wal"]


def _call(part: dict[str, Any]) -> Happening:
    text = call_in_words(part.get("tool"), mapping(part.get("state")).get("input"))
    return Happening("call", text, string(part.get("callID")))


CLIENT = OpenCodeRun
