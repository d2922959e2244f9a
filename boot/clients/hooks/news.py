"""The words of a hook that has something to say. A silent hook never imports this."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from relight.boot.checkpoint.actions import OWN_MARK
from relight.boot.checkpoint.activity import one_line
from relight.boot.clients.hooks.call import Call
from relight.state import trace
from relight.state.layout import WORK_KINDS, notebook_dir, path_of
from relight.state.project import Project
from relight.state.redact import redact
from relight.supervisor.shapes import Resumed

_NEWSWORTHY = ("exited", "failed", "unhealthy", "done", "interrupted", "trouble", "keep")
_LONGEST_ITEM = 900
_MOST_UNITS = 10
_NOT_SHELL_SYNTAX = (
    r"""(?sm)<<-?\s*(['"]?)(\w+)\1([^\n]*)\n.*?^\s*\2$|'[^']*'|"(?:\\.|[^"\\])*"|\\.|\s\#[^\n]*"""
)
_DETACHES = r"(?<![&>|<])&(?![&>])|(?:^|[;&|(\n])\s*(?:setsid|tmux\s+new\S*\s+(?:\S+\s+)*?-d|screen\s+-dm)"


def compose(project: Project, context: str, waiting: list[str], cap: int) -> str:
    """The context, then as much news as fits. What is said is taken out of `waiting`; the rest stays."""
    text = context.rstrip("\n")
    while waiting:
        item = project.runnable(one_line(waiting[0], _LONGEST_ITEM))
        longer = f"{text}\n{OWN_MARK} {item}".lstrip("\n")
        if len(longer.encode()) > cap:
            break
        text = longer
        del waiting[0]
    return text


def describe_events(
    happened: list[dict[str, Any]], crashes: dict[str, int], resumed: Resumed | None
) -> list[str]:
    """One line for each service or job that died or finished. `crashes` counts the times one was told of."""
    latest = {event["name"]: event for event in happened if event["kind"] in _NEWSWORTHY}
    lines = []
    for name, event in latest.items():
        if resumed and event["kind"] == "done" and name in resumed["status"]["steps"]:
            continue
        if event["kind"] in ("exited", "unhealthy"):
            count = crashes[name] = crashes.get(name, 0) + 1
            # A crash loop is told of ever more rarely: the first three times, then the 4th, 8th, 16th.
            if count > 3 and count & (count - 1):
                continue
        lines.append(_event_line(event, resumed))
    if len(lines) > _MOST_UNITS:
        lines[_MOST_UNITS:] = [f"{len(lines) - _MOST_UNITS} more ended or failed: `relight status`"]
    return lines


def describe_verdicts(verdicts: Sequence[Mapping[str, Any]], cap: int) -> str:
    lines = []
    for verdict in verdicts:
        lines.append(f"{OWN_MARK} Validator {verdict['name']}: {verdict['message']}".replace("\n", "\n  "))
        lines += [f"  | {one_line(line, 300)}" for line in verdict["output"]]
    return redact("\n".join(lines)).encode(errors="replace")[: cap - 200].decode(errors="ignore")


def reason_to_hold(call: Call, validators: dict[str, Any], seconds: float) -> str:
    """Why the agent should not stop yet, or "" if the handover validators pass."""
    from relight.state.validators import run_checks

    verdicts = run_checks(call.project, validators, on="handover", timeout=seconds)
    for verdict in verdicts:
        if verdict["outcome"] != "broken":
            passed, output = verdict["outcome"] == "pass", "\n".join(verdict["output"])
            trace.validator(call.project, call.event.session, verdict["name"], passed, output)
    blocking = [verdict for verdict in verdicts if verdict["outcome"] == "block"]
    if not blocking:
        return ""
    advice = "Mend this, or tell the user that it fails. You will not be held again."
    return f"{describe_verdicts(blocking, call.protocol.cap)}\n{OWN_MARK} {advice}"


def worktree_news(call: Call) -> list[str]:
    """Where the notebook is: for an agent that enters a worktree, or edits the copy that git put there."""
    project, action = call.project, call.event.action
    if action is None or project.worktree is None or call.event.moment != "after_tool":
        return []
    home, edited = notebook_dir(project, call.config), action.items if action.kind == "edit" else []
    paths = (os.path.join(project.tree, path) for path in edited)
    own = [path_of(project, call.config, kind) for kind in WORK_KINDS] if edited else []
    return [
        f"{path} is only this worktree's copy, which no context is made from. Make the change in {twin}."
        for path in paths
        if (twin := project.in_main(path)) != path and (twin in own or twin.startswith(home + "/"))
    ] + [project.worktree.notice(project.root)] * (action.text == "EnterWorktree")


def background_hint(command: str, flagged: bool) -> str | None:
    syntax = re.sub(_NOT_SHELL_SYNTAX, lambda match: match[3] or " ", command[:20_000])
    syntax = re.sub(r"\(\([^()]*\)\)", " ", syntax)  # In arithmetic, & is "and".
    detaches = re.search(_DETACHES, syntax) and not re.search(r"\b(?:wait|kill)\b[^&]*$", syntax)
    if not (flagged or detaches) or re.search(r"\brelight (?:run|up|wait|logs)\b", syntax):
        return None
    return (
        "A background process dies with the sandbox, and nothing brings it back. If it should last, start it"
        " with `relight run NAME -- COMMAND` (add --job if it runs to an end)."
    )


def _event_line(event: dict[str, Any], resumed: Resumed | None) -> str:
    name, text = event["name"], str(event["text"]).rstrip(".")
    if not name:
        return text
    unit = resumed["status"]["services"].get(name) if resumed else None
    now = f" Its state now: {unit['state']}." if unit else ""
    subject = "" if name in text.split()[:2] else f"{name}: "
    return f"{subject}{text}.{now} Its output: `relight logs {name}`"
