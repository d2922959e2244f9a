"""Folds a conversation's actions into a checkpoint: small, redacted, and the same however long it ran."""

from __future__ import annotations

import time

from relight.boot.checkpoint.actions import Action, answer_text
from relight.state.files import digest
from relight.state.redact import redact
from relight.state.text import without_controls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    from relight.boot.checkpoint.shapes import Checkpoint

#: The kinds of action whose whole text is kept for `show` and `recall`, and who is named as its speaker.
SPEAKERS = {
    **dict.fromkeys(("prompt", "objection"), "user"),
    "answer": "user, answering",
    "plan": "user, approving the agent's plan",
    "summary": "the client's summary, by a model",
}
_KEPT: dict[Literal["todos", "files", "running", "seen"], int]
_KEPT = {"todos": 40, "files": 40, "running": 4, "seen": 96}
_PENDING_CALLS = 16
_READ_OF_LONG_TEXT, _LONGEST_MESSAGE, _LONGEST_COMMAND = 20_000, 250_000, 2000
_REPLY, _SUMMARY = 2000, 6000
_NO_PLAN = "User has approved exiting"
_CLOSED = ("completed", "cancelled", "deleted")


def new_checkpoint() -> Checkpoint:
    return {
        "started": time.time(),
        "time": 0.0,
        "count": 0,
        "messages": [],
        "rules": [],
        "reversals": [],
        "summary": None,
        "reply": "",
        "todos": [],
        "files": [],
        "failures": [],
        "running": [],
        "pending": {},
        "seen": [],
    }


def has_content(checkpoint: Checkpoint) -> bool:
    return any(map(checkpoint.get, ("messages", "summary", "todos", "files", "failures", "running")))


def take(checkpoint: Checkpoint, action: Action, *, live: bool = False) -> Action | None:
    """Apply the action and return it, unless it is unfinished or was applied before.

    Most actions come twice: `live` from a hook, and from the transcript.
    """
    if action.kind == "reply":
        checkpoint["reply"] = _clean(action.text, _REPLY) or checkpoint["reply"]
        return None
    if action.kind == "result":
        call = checkpoint["pending"].pop(action.id, None)
        if call is None or not action.is_over:
            return None
        result, action = action, Action(*call).ended(action.ok, action.output)
        action.root = result.root
    if action.kind in SPEAKERS:
        if not action.text:
            return None
    elif action.ok is None:
        if action.id not in checkpoint["seen"]:
            _note_unfinished(checkpoint, action)
        return None
    checkpoint["pending"].pop(action.id, None)
    if not _is_new(checkpoint["seen"], action, live):
        return None
    action = _as_words(action)
    if action.kind not in SPEAKERS:
        _apply(checkpoint, action)
    elif not _note_words(checkpoint, action, live):
        return None
    for name, kept in _KEPT.items():
        del checkpoint[name][:-kept]
    checkpoint["time"] = time.time()
    return action


def note_running(checkpoint: Checkpoint, command: str, running: bool, root: str = "") -> None:
    """Note that a command starts or has ended. One that the sandbox's death cuts short stays noted."""
    commands, command = checkpoint["running"], _from_the_root(command, root)
    if running and "relight boot" not in command:  # That one would find itself in what it prints.
        _put_last(commands, one_line(command, 300))
        del commands[: -_KEPT["running"]]
        checkpoint["time"] = time.time()
    elif commands and (line := one_line(command, 300)) in commands:
        commands.remove(line)


def one_line(text: str, limit: int) -> str:
    """Redacted first, so that the cut cannot leave half a secret. A long text keeps both its ends."""
    line = " ".join(redact(_both_ends(text, _READ_OF_LONG_TEXT)).split())
    return _both_ends(line, limit).encode("utf-8", "replace").decode()


def _clean(text: str, limit: int) -> str:
    """As `one_line`, but with its lines."""
    text = _both_ends(text, max(limit, _READ_OF_LONG_TEXT)).encode("utf-8", "replace").decode()
    return _both_ends(redact(without_controls("\n".join(text.splitlines()))).strip(), limit)


def _from_the_root(text: str, root: str) -> str:
    """The command without the project's own path, which may be another in the next life."""
    if len(root) < 2 or root not in text:
        return text
    for spelled in (root, f'"{root}"', f"'{root}'"):
        text = text.removeprefix(f"cd {spelled} && ")
    for before in " \"'=":
        text = text.replace(f"{before}{root}/ ", f"{before}./ ").replace(f"{before}{root}/", before)
    text = "." + text.removeprefix(root) if text.startswith(root + "/") else text
    return f"{text} ".replace(f" {root} ", " . ")[:-1]


def _both_ends(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]} … {text[-limit // 3 :]}"


def _note_unfinished(checkpoint: Checkpoint, call: Action) -> None:
    if call.is_over and call.kind == "shell":
        _note_command(checkpoint, call)
    if call.id:  # Codex's hooks never tell the outcome; its transcript will.
        _await_result(checkpoint["pending"], call)


def _await_result(pending: dict[str, Any], call: Action) -> None:
    items = call.items[: _KEPT["todos"]]
    if call.kind in ("todos", "task"):
        items = [[task_id, one_line(text, 200), status] for task_id, text, status in items]
    elif call.kind == "question":
        items = [[key, one_line(question, 500)] for key, question in items]
    pending[call.id] = [call.kind, _clean(call.text, _LONGEST_COMMAND), items, call.id, call.in_background]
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
    is_patch = action.kind == "shell" and action.items  # `apply_patch`, run as a command
    if action.kind == "shell" and not is_patch:
        _note_command(checkpoint, action)
    elif not action.ok:
        return
    elif action.kind == "edit" or is_patch:
        for path in action.items:
            _put_last(checkpoint["files"], one_line(path, 1000))
        for failure in checkpoint["failures"]:
            failure["edited"] = True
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


def _as_words(action: Action) -> Action:
    """What the user said through a tool: an answer, or yes to a plan. Any other action stays as it is."""
    if action.ok and action.kind == "question":
        return Action("answer", answer_text(action))
    if action.ok and action.kind == "proposal" and not action.output.startswith(_NO_PLAN):
        return Action("plan", action.output)
    return action


def _note_words(checkpoint: Checkpoint, action: Action, live: bool) -> bool:
    """Redacts the action's text. False if it has none, or is a client's second record of one message."""
    from relight.boot.checkpoint import commands, task
    from relight.state.prompts import id_of

    text = action.text = _clean(action.text, _LONGEST_MESSAGE)
    last = checkpoint["messages"][-1:]
    if not text or (last and last[0]["id"] == id_of(text) and not (live or checkpoint["reply"])):
        return False
    if action.kind == "summary":
        # Its end says where the work stood.
        kept = (
            text if len(text) <= _SUMMARY else text[: _SUMMARY // 3] + task.GAP + text[-_SUMMARY * 2 // 3 :]
        )
        checkpoint["summary"] = {"id": id_of(text), "text": kept, "after": checkpoint["count"]}
    else:
        task.note(checkpoint, action.kind, text)
        commands.note_prompt(checkpoint["failures"])
    return True


def _note_command(checkpoint: Checkpoint, action: Action) -> None:
    ok = None if action.ok and action.in_background else action.ok
    if checkpoint["failures"] or ok is False or (ok and "|" in action.text):
        from relight.boot.checkpoint import commands

        line = _clean(_from_the_root(action.text, action.root), _LONGEST_COMMAND)
        shown = one_line(line, 200).removesuffix(" 2>&1")
        commands.note(checkpoint["failures"], shown, line, ok, action.output)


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
