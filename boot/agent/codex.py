"""Codex, as `codex exec`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from relight.boot.agent.client import ClientRun, Happening, Option, Resumable, flat, name_of
from relight.boot.agent.transcript import first_value
from relight.boot.checkpoint.actions import mapping, mappings, string
from relight.state.project import is_inside
from relight.state.shell import scripts

_ID_LENGTH = 36
_CALLS = ("command_execution", "file_change", "mcp_tool_call", "web_search", "collab_tool_call")


class CodexRun(ClientRun):
    name = "codex"
    headless, example = ("exec", "e"), 'codex exec "TASK"'
    switches = (
        *("--json", "--experimental-json", "--full-auto", "--yolo", "--oss", "--search", "--strict-config"),
        *("--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust", "--trust"),
        *("--approve-for-me", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules"),
        *("--last", "--all"),
    )
    lists = ("-i", "--image")
    opening = ("resume", "fork", "--last", "--all", "-i", "--image")
    formats, stream = ("--json", "--experimental-json"), ("--json",)
    refused = ("--ephemeral", "--cloud", "--remote", "--worktree")
    keys, logins = ("CODEX_API_KEY", "OPENAI_API_KEY"), ("auth.json",)
    settings = ("*config.toml", "AGENTS.md", "hooks.json")

    @property
    def home(self) -> str:
        return os.path.join(self.cwd, self.env.get("CODEX_HOME") or f"{self.user_home}/.codex")

    def split_task(self, options: list[Option], words: list[str]) -> tuple[list[Option], str]:
        if words[:1] in (["resume"], ["fork"]):
            chosen = [option[0] for option in options if name_of(option) in ("--last", "--all")]
            options = [option for option in options if option[0] not in chosen]
            own = 1 if "--last" in chosen else 2
            options, words = [*options, words[:own] + chosen], words[own:]
        return options, words[0] if len(words) == 1 and words[0] not in ("-", "review") else ""

    def arguments(self, options: list[Option], message: str, conversation: str) -> list[str]:
        # `resume` knows only some of the options of `exec`, so it comes after them all.
        last = [["resume", conversation]] if conversation else []
        if conversation and not any(name_of(option) in ("-C", "--cd") for option in options):
            options = [*options, ["--cd", self.cwd]]  # Or it works where the mount used to be.
        last += [option for option in options if option[0] in ("resume", "fork")]
        return [
            *flat([option for option in options if option not in last]),
            *self.stream,
            *flat(last),
            "--",
            message,
        ]

    def read(self, event: dict[str, Any]) -> Iterator[Happening]:
        kind, item = event.get("type"), mapping(event.get("item"))
        if kind == "thread.started":
            yield Happening("conversation", id=string(event.get("thread_id")))
        elif kind == "turn.completed":
            yield Happening("finished")
        elif kind in ("error", "turn.failed"):
            yield Happening("trouble", string((mapping(event.get("error")) or event).get("message")))
        elif item.get("type") in _CALLS and kind == "item.started":
            yield Happening("call", _call(item), string(item.get("id")))
        elif item.get("type") in _CALLS and kind == "item.completed":
            has_failed = item.get("status") in ("failed", "declined")
            yield Happening("failed" if has_failed else "succeeded", _call(item), string(item.get("id")))
        elif item.get("type") == "agent_message" and kind == "item.completed":
            yield Happening("words", string(item.get("text")))
        elif item.get("type") in ("reasoning", "todo_list"):
            yield Happening("alive")

    def files_of(self, conversation: str) -> list[str]:
        return [f"sessions/*/*/*/rollout-*-{conversation}.jsonl"]

    def conversations(self, root: str) -> list[Resumable]:
        found = self.find("sessions/*/*/*/rollout-*.jsonl")
        own = [path for path in found if is_inside(first_value(path, "cwd") or root, root)]
        return [Resumable.of(path.removesuffix(".jsonl")[-_ID_LENGTH:], path) for path in own]

    def places(self, root: str) -> list[str]:
        latest = [max(self.find("sessions" + "/*" * depth), default="") for depth in (1, 2, 3)]
        return [f"{self.home}/sessions", *filter(None, latest)]


def _call(item: dict[str, Any]) -> str:
    if command := string(item.get("command")):
        words = scripts(command)[0].commands[0].words
        return words[2] if re.match(r"\S*sh -l?c ", command) and words[2:] else command
    if changes := mappings(item.get("changes")):
        return "edit " + " ".join(string(change.get("path")) for change in changes)
    return " ".join(string(item[key]) for key in ("type", "server", "tool", "query") if key in item)


CLIENT = CodexRun
