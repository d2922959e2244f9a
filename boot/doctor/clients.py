"""For `doctor`: which clients are connected, when their hooks last fired, and what went wrong in them."""

from __future__ import annotations

import itertools
import os
import re
import time
from collections.abc import Mapping
from typing import Any

from relight.boot.checkpoint import store
from relight.boot.checkpoint.shapes import Record
from relight.boot.clients.connect.config_file import ConfigFile
from relight.boot.clients.connect.switches import hooks_off, option_that_turns_off
from relight.boot.clients.connect.wiring import Wiring, misses_worktrees
from relight.boot.clients.hooks import callers, records
from relight.boot.clients.hooks.pages import Pages
from relight.boot.clients.protocol import protocol_of
from relight.state import files
from relight.state.clients import CLIENTS
from relight.state.config import current_config
from relight.state.errors import BadInput, explain
from relight.state.git import work_tree
from relight.state.project import Project, is_inside, shell_line
from relight.state.times import span

Finding = tuple[str, str, str]

_OFF_FIX = "take that out, or put the output of `relight boot` into the prompt"
_LATE = "so the pages of a long context after the first arrive late, with the next hooks"
_FAILURES_MATTER_FOR = 7 * 86400


def findings(project: Project) -> list[Finding]:
    """(level, text, fix) for each client that is wired or has fired."""
    found = [finding for client in CLIENTS for finding in _of_client(project, client)]
    found += [finding for client in CLIENTS for finding in late_pages(project, client)]
    found += _without_hooks(project) + _unknown_caller(project)
    if not found:
        found.append(("ok", "no agent client is connected (`relight connect claude` connects one)", ""))
    for failure in records.failures(project)[-5:]:
        if time.time() - failure["time"] < _FAILURES_MATTER_FOR:
            event = f"{failure['event']} hook".strip()
            text = f"{failure['client']}: a {event} failed {_ago(failure)}: {failure['text']}"
            found.append(("warn", text, f"mend the cause, then delete .relight/{records.FAILURES}"))
    return found


def _of_client(project: Project, client: str) -> list[Finding]:
    try:
        wiring = "".join(_wiring(project, client).values())
    except (BadInput, OSError) as error:
        return [("warn", f"{client}: {explain(error)}", "")]
    if "--context-only" in wiring and (link := store.planted_link(project)):
        return [
            ("warn", f"{client}: context-only hooks do nothing while {link} is a link", "remove the link")
        ]
    if wiring and (problem := hooks_off(project, client, environment=os.environ)):
        return [("warn", f"{client}: {problem}", _OFF_FIX)]
    if misses_worktrees(wiring) and files.list_folder(f"{work_tree(project.root)}/.git/worktrees"):
        again = f"relight connect {client}"
        fix = f"`{again} --remove`, then `{again}`; commit the result"
        return [("warn", f"{client}: in a worktree these hooks find only an installed relight", fix)]
    recent = [record for _, record in itertools.islice(store.newest_first(project, client), 10)]
    if recent:
        fired = recent[0]["fired"]
        deliveries = [record["delivered"] for record in recent if record["delivered"]]
        last = max(deliveries, key=lambda delivery: delivery["time"], default=None)
        delivered = (
            f"last delivered {_ago(last)}, at {last['event']}, {last['bytes']:,} bytes: {last['what']}"
            if last
            else "nothing delivered yet"
        )
        text = f"{client}: a hook last fired {_ago(fired)} ({fired['event']}); {delivered}"
        return [("ok", text, ""), *_unread_transcripts(recent)]
    if wiring:
        fix = f"start {CLIENTS[client].title} in this folder. {protocol_of(client).trust}".strip()
        return [("warn", f"{client}: connected, but no hook has fired", fix)]
    return []


def _unread_transcripts(newest_first: list[Record]) -> list[Finding]:
    """Only the latest that was judged counts, so the warning ends with the release that caused it."""
    for record in newest_first:
        if "unread" in (cursor := record["cursor"]):
            text = (
                f"{record['client']}: cannot read the transcript {cursor.get('path')}, so the automatic"
                " handover has only what the hooks tell"
            )
            fix = "upgrade relight, or use a release of the client that docs/handover.md lists"
            return [("warn", text, fix)] if cursor["unread"] else []
    return []


def late_pages(project: Project, client: str) -> list[Finding]:
    try:
        wired = _wiring(project, client)
    except (BadInput, OSError):
        return []  # `_of_client` names it.
    if not wired or all(len(hooks) == 1 for hooks in Wiring(client).hooks().values()):
        return []
    if not any("--page 3" in text for text in wired.values()):
        flag, text = next(iter(wired.items()))
        flag += " --context-only" * ("--context-only" in text)
        fix = f"run `relight connect {client}{flag}`, which adds two hooks and leaves the others as they are"
        return [("warn", f"{client}: a start has one hook, {_LATE}", fix)]
    key, _ = next(store.newest_first(project, client), ("", None))
    if key and Pages(project, key).were_late():
        text = f"{client}: at the last start the hooks for pages 2 and 3 did not run, {_LATE}"
        return [("warn", text, f"start a new conversation. {protocol_of(client).trust}")]
    return []


def _without_hooks(project: Project) -> list[Finding]:
    """Clients that run in the project, or that relight runs, with an option that turns hooks off."""
    lines: dict[str, str | list[str]] = {f"PID {pid}": words for pid, words in _command_lines_in(project)}
    lines |= {name: unit["command"] for name, unit in current_config(project)[0]["units"].items()}
    return [
        ("warn", f"{client} ({name}): {problem}", _OFF_FIX)
        for name, command in lines.items()
        for client in CLIENTS
        if re.search(rf"(?:^|[\s/']){client}(?:\.exe|\.js)?\s", shell_line(command))
        if (problem := option_that_turns_off(client, command))
    ]


def _command_lines_in(project: Project) -> list[tuple[int, list[str]]]:
    import psutil

    found = (each.info for each in psutil.process_iter(["pid", "cwd", "cmdline"]))
    return [
        (info["pid"], info["cmdline"])
        for info in found
        if is_inside(info["cwd"] or "", project.root)
        if any(os.path.basename(word).partition(".")[0] in CLIENTS for word in (info["cmdline"] or [])[:2])
    ]


def _unknown_caller(project: Project) -> list[Finding]:
    noted = files.read_bytes(project.local(callers.UNKNOWN))
    if not noted:
        return []
    wired, _, keys = noted.decode(errors="replace").partition(" ")
    text = (
        f"an unknown client ran the hooks of {wired} (its events have {keys}); it got no context and no guard"
    )
    return [("warn", text, "`relight connect other` tells it of relight in AGENTS.md")]


def _wiring(project: Project, client: str) -> dict[str, str]:
    """The text of each file that wires this client's hooks, by the flag that makes `connect` write it."""
    paths = {"": protocol_of(client).hooks_file, " --system": protocol_of(client).system_file}
    opened = {flag: ConfigFile(project.path(path), client) for flag, path in paths.items() if path}
    wired = {flag: file for flag, file in opened.items() if f"relight hook {client}" in file.text}
    for file in wired.values():
        if file.path.endswith(".json"):
            file.read_json()
    return {flag: file.text for flag, file in wired.items()}


def _ago(record: Mapping[str, Any]) -> str:
    return f"{span(time.time() - record['time'])} ago"
