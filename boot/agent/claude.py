"""Claude Code, as `claude -p`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from relight.boot.agent.client import ClientRun, Happening, Option, Resumable, call_in_words, flat
from relight.boot.agent.transcript import first_value
from relight.boot.checkpoint.actions import mapping, mappings, string
from relight.state.project import is_inside

_LONGEST_NAME = 200  # of a project's folder; a hash stands for the rest


class ClaudeCodeRun(ClientRun):
    name, packages = "claude", ("claude-code",)
    headless, example = ("-p", "--print"), 'claude -p "TASK"'
    switches = (
        *("-p", "--print", "-c", "--continue", "--verbose", "--bare", "--brief", "--chrome", "--no-chrome"),
        *("--dangerously-skip-permissions", "--allow-dangerously-skip-permissions", "--fork-session"),
        *("--disable-slash-commands", "--strict-mcp-config", "--include-partial-messages", "--safe-mode"),
        *("--include-hook-events", "--exclude-dynamic-system-prompt-sections", "--restricted", "--ide"),
        *("--forward-subagent-text", "--allow-account-switch", "--ax-screen-reader", "--init"),
    )
    lists = (
        *("--add-dir", "--allowedTools", "--allowed-tools", "--disallowedTools", "--disallowed-tools"),
        *("--betas", "--file", "--mcp-config", "--tools"),
    )
    optional_values = ("-d", "--debug", "-r", "--resume", "-w", "--worktree", "--from-pr")
    opening = (
        *("-c", "--continue", "-r", "--resume", "--session-id", "--fork-session", "--from-pr", "--file"),
        *("-w", "--worktree"),
    )
    formats, stream = ("--output-format",), ("--output-format", "stream-json", "--verbose")
    refused = ("--no-session-persistence", "--input-format", "--bg", "--background", "--cloud")
    keys = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
    logins = (".credentials.json",)
    settings = ("settings.json", "CLAUDE.md")

    def __init__(self, env: Mapping[str, str], cwd: str) -> None:
        super().__init__(env, cwd)
        self._tasks: set[str] = set()

    @property
    def home(self) -> str:
        return os.path.join(self.cwd, self.env.get("CLAUDE_CONFIG_DIR") or f"{self.user_home}/.claude")

    def split_task(self, options: list[Option], words: list[str]) -> tuple[list[Option], str]:
        return options, words[0] if words else ""

    def arguments(self, options: list[Option], message: str, conversation: str) -> list[str]:
        again = ["--resume", conversation] if conversation else []
        return [*flat(options), *self.stream, *again, "--", message]

    def read(self, event: dict[str, Any]) -> Iterator[Happening]:
        kind, subtype = event.get("type"), string(event.get("subtype"))
        if kind in ("assistant", "user"):
            yield from _message(event)
        elif kind == "result":
            # A resume first closes the background tasks that were cut off, in a turn without the model.
            if (
                event.get("num_turns") == 0
                and mapping(event.get("origin")).get("kind") == "task-notification"
            ):
                return
            text = string(event.get("result")) or " ".join(map(str, event.get("errors") or [subtype]))
            is_success = subtype == "success" and not event.get("is_error")
            is_spent = subtype.startswith("error_max_")
            yield Happening("finished" if is_success else "spent" if is_spent else "trouble", text)
        elif subtype == "init":
            yield Happening("conversation", id=string(event.get("session_id")))
        elif subtype == "api_retry":
            yield Happening("trouble", f"API error {event.get('error_status') or ''}: {event.get('error')}")
        elif subtype == "task_started":
            self._tasks.add(string(event.get("task_id")))
        elif subtype == "task_notification":
            self._tasks.discard(string(event.get("task_id")))

    def has_background_work(self) -> bool:
        return bool(self._tasks)

    def files_of(self, conversation: str) -> list[str]:
        return [
            f"projects/*/{conversation}.jsonl",
            f"projects/*/{conversation}/**",
            f"tasks/{conversation}/*",
        ]

    def conversations(self, root: str) -> list[Resumable]:
        # The folder's name alone would take /work/shop-old for a part of /work/shop.
        found = self.find(f"projects/{_folder(root)}*/*.jsonl")
        own = [path for path in found if is_inside(first_value(path, "cwd") or root, root)]
        return [Resumable.of(os.path.basename(path).removesuffix(".jsonl"), path) for path in own]

    def places(self, root: str) -> list[str]:
        return [f"{self.home}/projects", *self.find(f"projects/{_folder(root)}*")]


def _folder(cwd: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", cwd)[:_LONGEST_NAME]


def _message(event: dict[str, Any]) -> Iterator[Happening]:
    for block in mappings(mapping(event.get("message")).get("content")):
        kind = block.get("type")
        if kind == "tool_use":
            yield Happening(
                "call", call_in_words(block.get("name"), block.get("input")), string(block.get("id"))
            )
        elif kind == "tool_result":
            yield Happening(
                "failed" if block.get("is_error") else "succeeded", id=string(block.get("tool_use_id"))
            )
        elif kind == "text" and event["type"] == "assistant":
            # It puts an API's error into the model's mouth.
            yield Happening("trouble" if event.get("error") else "words", string(block.get("text")))
        elif kind == "thinking":
            yield Happening("alive")


CLIENT = ClaudeCodeRun
