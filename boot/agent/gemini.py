"""Gemini CLI, as `gemini -p`."""

from __future__ import annotations

import os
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
from relight.boot.agent.transcript import first_value
from relight.boot.checkpoint.actions import mapping, string
from relight.state import files
from relight.state.project import is_inside
from relight.state.quick_json import parsed

_NO_LOGIN = 41
#: From a transcript: the file by which it knows a folder in tmp/ for a project's.
_MARK = "../../.project_root"


class GeminiRun(ClientRun):
    name, packages = "gemini", ("gemini-cli",)
    example = 'gemini -p "TASK"'
    switches = (
        *("-y", "--yolo", "-d", "--debug", "-s", "--sandbox", "--skip-trust", "--screen-reader"),
        *("--raw-output", "--accept-raw-output-risk"),
    )
    optional_values = ("-r", "--resume", "-w", "--worktree")
    opening = ("-r", "--resume", "--session-id", "--session-file")
    formats, stream = ("-o", "--output-format"), ("--output-format", "stream-json")
    refused = ("-i", "--prompt-interactive", "--acp", "--experimental-acp", "-w", "--worktree")
    keys, logins = ("GEMINI_API_KEY", "GOOGLE_API_KEY"), ("oauth_creds.json", ".env")
    settings = ("settings.json", "trustedFolders.json", "GEMINI.md")

    def __init__(self, env: Mapping[str, str], cwd: str) -> None:
        super().__init__(env, cwd)
        self._words = ""

    @property
    def home(self) -> str:
        return os.path.join(self.cwd, self.env.get("GEMINI_CLI_HOME") or self.user_home, ".gemini")

    def split_task(self, options: list[Option], words: list[str]) -> tuple[list[Option], str]:
        prompts = [option for option in options if name_of(option) in ("-p", "--prompt")]
        rest = [option for option in options if option not in prompts]
        return rest, " ".join([*map(value_of, prompts), *words])

    def arguments(self, options: list[Option], message: str, conversation: str) -> list[str]:
        again = ["--resume", conversation] if conversation else []
        return [*flat(options), *self.stream, *again, f"--prompt={message}"]

    def read(self, event: dict[str, Any]) -> Iterator[Happening]:
        kind, call = event.get("type"), string(event.get("tool_id"))
        if kind == "message" and event.get("role") == "assistant":
            self._words += string(event.get("content"))  # They come in pieces.
            yield Happening("alive")
            return
        if self._words:
            yield Happening("words", self._words)
            self._words = ""
        if kind == "init":
            yield Happening("conversation", id=string(event.get("session_id")))
        elif kind == "tool_use":
            yield Happening("call", call_in_words(event.get("tool_name"), event.get("parameters")), call)
        elif kind == "tool_result":
            # A command that exits with 1 is a "success" too.
            yield Happening("ended" if event.get("status") == "success" else "failed", id=call)
        elif kind == "result" and event.get("status") == "success":
            yield Happening("finished")
        elif kind in ("result", "error"):
            error = mapping(event.get("error")) or event
            is_spent = error.get("type") == "FatalTurnLimitedError"
            yield Happening("spent" if is_spent else "trouble", string(error.get("message")))

    def explain_exit(self, code: int) -> str:
        """It exits with the API's status, of which a byte remains."""
        statuses = [status for status in (401, 429, 500, 502, 503, 504) if status % 256 == code]
        return f"status {statuses[0]}" if statuses else "authentication failed" if code == _NO_LOGIN else ""

    def mend(self, conversation: str) -> None:
        """Stopped while it waits for the model, it takes back its whole turn, which is all of the work."""
        for path in self.find(self.files_of(conversation)[0]):
            lines = (files.read_bytes(path) or b"").splitlines(keepends=True)
            end = len(lines)
            while end and lines[end - 1].startswith(b'{"$'):
                end -= 1
            last = parsed(lines[end - 1]).get("id") if end else None
            # A compaction removes messages too, but not the latest.
            for amendment in map(parsed, lines[end:]):
                if "$rewindTo" in amendment or last in mapping(amendment.get("$patch")).get("removeIds", ()):
                    files.write_atomic(path, b"".join(lines[:end]), durable=False)

    def follow_move(self, conversation: str, old_cwd: str) -> None:
        for path in self.find(self.files_of(conversation)[0]):
            mark = os.path.normpath(f"{path}/{_MARK}")
            files.write_atomic(mark, os.fsencode(os.path.realpath(self.cwd)), durable=False)

    def files_of(self, conversation: str) -> list[str]:
        chats = f"chats/session-*-{conversation[:8]}.jsonl"
        return [f"tmp/*/{chats}", f"tmp/*/chats/{conversation}/**", _MARK]

    def conversations(self, root: str) -> list[Resumable]:
        chats = [f"{folder}/chats" for folder in self._folders(root)]
        paths = [
            f"{folder}/{name}"
            for folder in chats
            for name in files.list_folder(folder)
            if name.endswith(".jsonl")
        ]
        return [
            Resumable.of(conversation, path)
            for path in paths
            if (conversation := first_value(path, "sessionId"))
        ]

    def places(self, root: str) -> list[str]:
        marks = self.find("tmp/*")
        return [f"{self.home}/tmp", *marks, *(f"{folder}/chats" for folder in self._folders(root))]

    def _folders(self, root: str) -> list[str]:
        marks = self.find("tmp/*/.project_root")
        own = [mark for mark in marks if is_inside(os.fsdecode(files.read_bytes(mark) or b"").strip(), root)]
        return [os.path.dirname(mark) for mark in own]


CLIENT = GeminiRun
