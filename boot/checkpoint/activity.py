"""Folds a conversation's actions into a checkpoint: small, redacted, and the same however long it ran."""

from __future__ import annotations

import time

from relight.boot.checkpoint.actions import Action
from relight.state.files import digest
from relight.state.redact import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    from relight.boot.checkpoint.shapes import Checkpoint, Failure

_KEPT: dict[Literal["todos", "files", "failures", "running", "seen"], int]
_KEPT = {"todos": 40, "files": 40, "failures": 12, "running": 4, "seen": 96}
# What opens a conversation sets its terms, so the first of these are kept as well as the last.
_FIRST_INSTRUCTIONS, _LAST_INSTRUCTIONS, _LAST_REQUESTS = 10, 16, 5
_PENDING_CALLS = 16
_READ_OF_LONG_TEXT = 20_000
_CLOSED = ("completed", "cancelled", "deleted")
# These mostly fail to say "not there" or "not the same", which is an answer and no unfinished work.
_LOOKUPS = (
    *("grep ", "rg ", "ls ", "cat ", "find ", "stat ", "test ", "[ ", "which ", "command -v ", "type "),
    *("diff ", "cmp ", "pgrep ", "lsof ", "git diff ", "git grep "),
)
_ASSENT = frozenset(
    ("ok", "okay", "yes", "y", "yep", "yeah", "sure", "good", "great", "thanks", "please", "continue")
) | {"proceed", "go", "going", "ahead", "on", "carry", "keep", "do", "it"}


def new_checkpoint() -> Checkpoint:
    return {
        "started": time.time(),
        "time": 0.0,
        "requests": [],
        "instructions": [],
        "reply": "",
        "todos": [],
        "files": [],
        "failures": [],
        "running": [],
        "pending": {},
        "seen": [],
    }


def has_content(checkpoint: Checkpoint) -> bool:
    return any(map(checkpoint.get, ("requests", "todos", "files", "failures", "running")))


def take(checkpoint: Checkpoint, action: Action, *, live: bool = False) -> Action | None:
    """Apply the action and return it, unless it is unfinished or was applied before.

    Most actions come twice: `live` from a hook, and from the transcript.
    """
    if action.kind == "reply":
        checkpoint["reply"] = one_line(action.text, 300) or checkpoint["reply"]
        return None
    if action.kind == "result":
        call = checkpoint["pending"].pop(action.id, None)
        if call is None or action.ok is None:
            return None
        action = Action(*call).ended(action.ok, action.output)
    if action.kind == "prompt" and not action.text:
        return None
    if action.kind != "prompt" and action.ok is None:
        if action.id and action.id not in checkpoint["seen"]:
            _await_result(checkpoint["pending"], action)
        return None
    checkpoint["pending"].pop(action.id, None)
    if not _is_new(checkpoint["seen"], action, live):
        return None
    _apply(checkpoint, action)
    for name, kept in _KEPT.items():
        del checkpoint[name][:-kept]
    checkpoint["time"] = time.time()
    return action


def note_running(checkpoint: Checkpoint, command: str, running: bool) -> None:
    """Note that a command starts or has ended. One that the sandbox's death cuts short stays noted."""
    commands = checkpoint["running"]
    if running and "relight boot" not in command:  # That one would find itself in what it prints.
        _put_last(commands, one_line(command, 300))
        del commands[: -_KEPT["running"]]
        checkpoint["time"] = time.time()
    elif commands and (line := one_line(command, 300)) in commands:
        commands.remove(line)


def is_lookup(failure: Failure) -> bool:
    command = failure["command"]
    return command.startswith(_LOOKUPS) and not any(joint in command for joint in ("&&", ";", " | "))


def one_line(text: str, limit: int) -> str:
    """Redacted first, so that the cut cannot leave half a secret. A long text keeps both its ends."""
    line = " ".join(redact(_both_ends(text, _READ_OF_LONG_TEXT)).split())
    return _both_ends(line, limit).encode("utf-8", "replace").decode()


def _both_ends(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]} … {text[-limit // 3 :]}"


def _await_result(pending: dict[str, Any], call: Action) -> None:
    items = call.items[: _KEPT["todos"]]
    if call.kind in ("todos", "task"):
        items = [[task_id, one_line(text, 200), status] for task_id, text, status in items]
    pending[call.id] = [call.kind, one_line(call.text, 300), items, call.id, call.in_background]
    if len(pending) > _PENDING_CALLS:
        del pending[next(iter(pending))]


def _is_new(seen: list[str], action: Action, live: bool) -> bool:
    if action.id in seen:
        return False
    if action.id:
        seen.append(action.id)
        if live:
            return True
    # Prompts, and Gemini's hooks, have no id: the hook leaves a mark, which the transcript's copy uses up.
    mark = "~" + digest(f"{action.text.split()}{action.items}")[:8]
    if live:
        seen.append(mark)
    elif mark in seen:
        seen.remove(mark)
        return False
    return True


def _apply(checkpoint: Checkpoint, action: Action) -> None:
    if action.kind == "prompt":
        _note_prompt(checkpoint, action.text)
    elif action.kind == "shell":
        _note_command(checkpoint["failures"], action)
    elif not action.ok:
        return
    elif action.kind == "edit":
        for path in action.items:
            _put_last(checkpoint["files"], one_line(path, 1000))
    elif action.kind == "todos":
        checkpoint["todos"].clear()
        for _, text, status in action.items[::-1]:
            if text and status not in _CLOSED:
                checkpoint["todos"].insert(0, ["", one_line(text, 200), status[:20]])
    elif action.kind == "task":
        _note_task(checkpoint["todos"], action)


def _put_last(items: list[str], item: str) -> None:
    if item in items:
        items.remove(item)
    items.append(item)


def _note_prompt(checkpoint: Checkpoint, prompt: str) -> None:
    from relight.boot.checkpoint.instructions import standing_instructions

    checkpoint["reply"] = ""
    # "Go on" says something only as the latest request; kept longer, it would push out the real ones.
    if checkpoint["requests"] and _only_assents(checkpoint["requests"][-1]):
        checkpoint["requests"].pop()
    _put_last(checkpoint["requests"], one_line(prompt, 600))
    del checkpoint["requests"][1:-_LAST_REQUESTS]
    for sentence in standing_instructions(redact(_both_ends(prompt, _READ_OF_LONG_TEXT))):
        _put_last(checkpoint["instructions"], one_line(sentence, 300))
    del checkpoint["instructions"][_FIRST_INSTRUCTIONS:-_LAST_INSTRUCTIONS]


def _only_assents(request: str) -> bool:
    return all(word.strip(".,!") in _ASSENT for word in request.lower().split())


def _note_command(failures: list[Failure], action: Action) -> None:
    if action.ok and (action.in_background or not failures):
        return
    command = one_line(action.text, 300).removesuffix(" 2>&1")
    earlier = next((failure for failure in failures if failure["command"] == command), None)
    if action.ok:
        if earlier:
            earlier["passed"] = True
        return
    if earlier:
        failures.remove(earlier)
    failures.append({"command": command, "count": earlier["count"] + 1 if earlier else 1, "passed": False})
    if len(failures) > _KEPT["failures"]:
        failures.remove(next(filter(is_lookup, failures), failures[0]))


def _note_task(todos: list[list[str]], action: Action) -> None:
    """Add, change or close one to-do. A new one's id is known only from the tool's result."""
    task_id, text, status = action.items[0]
    task_id = task_id or action.output.partition("#")[2].partition(" ")[0]
    todo = next((todo for todo in todos if todo[0] == task_id), None) if task_id else None
    if todo is None:
        todo = [task_id[:40], "", "pending"]
        todos.append(todo)
    todo[1:] = one_line(text, 200) or todo[1], status[:20] or todo[2]
    if todo[2] in _CLOSED or not todo[1]:
        todos.remove(todo)
