"""A hook's part in keeping what was started by hand: note the command, look afterwards, and warn."""

from __future__ import annotations

import os

from relight.boot.checkpoint.actions import mapping, string
from relight.supervisor.life import lives, records, unmanaged
from relight.supervisor.life.by_hand import calls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.boot.clients.hooks.call import Call
    from relight.supervisor.life.by_hand.shapes import Sighting

_FOLDER_ARGUMENTS = ("workdir", "dir_path", "directory")


def observe(call: Call) -> list[str]:
    """Returns what the agent should be told."""
    project, event = call.project, call.event
    line = event.action.text if event.action and event.action.kind == "shell" else ""
    if call.context_only or call.reply or not (line or event.moment in ("stop", "prompt")):
        return []
    life = lives.current(project)
    if life is None:
        return []
    tracker = unmanaged.Tracker(project, life)
    if event.action and event.moment == "before_tool":
        arguments = mapping(event.payload.get("tool_input"))
        folders = [string(arguments.get(name)) for name in _FOLDER_ARGUMENTS]
        cwd = os.path.normpath(os.path.join(string(event.payload.get("cwd")) or project.root, *folders))
        calls.began(project, life, line, cwd, in_background=event.action.in_background)
        returned = [one for one in tracker.watch["noted"] if one.get("came_back")]
        return _on_second_start(call, line, cwd, returned) + _on_data(tracker.watch["noted"])
    if line:
        calls.ended(project, life, line)
    is_sent_back = bool(event.action and event.action.in_background)
    if is_sent_back or tracker.has_news(line) or (event.moment == "stop" and tracker.is_due()):
        record = records.read_record(project, life, here=True)
        tracker.look(record["runs"] if record else {})
    return _on_data(tracker.watch["noted"])


def _on_second_start(call: Call, line: str, cwd: str, returned: list[Sighting]) -> list[str]:
    is_indirect = any(sign in line for sign in ("make", "npm", "yarn", ".sh"))
    suspects = [one for one in returned if is_indirect or os.path.basename(one["command"][0]) in line]
    if not suspects:
        return []
    from relight.supervisor.host import proc
    from relight.supervisor.life.by_hand import advice, typed

    commands = typed.commands(line, cwd, os.environ)
    if any("kill" in word or word in ("stop", "fuser", "shutdown") for one in commands for word in one.words):
        return []
    return [
        f"{advice.label(one)} came back after the restart, and runs as PID {one['pid']}. "
        "Do not start a second one; to restart it, stop that one first."
        for one in suspects
        if proc.is_alive(one["pid"], one["ticks"])
        and any(
            command.words[1:] == one["command"][1:]
            and os.path.basename(command.words[0]) == os.path.basename(one["command"][0])
            and (one["recipe"]["daemon"] or command.cwd == call.project.path(one["cwd"]))
            for command in commands
        )
    ]


def _on_data(noted: list[Sighting]) -> list[str]:
    at_risk = [one for one in noted if one.get("data")]
    if not at_risk:
        return []
    from relight.supervisor.life.by_hand.advice import on_data

    return [on_data(one) for one in at_risk]
