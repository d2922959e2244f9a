"""For `doctor`: which clients are connected, when their hooks last fired, and what went wrong in them."""

from __future__ import annotations

import itertools
import os
import re
import time
from collections.abc import Mapping
from typing import Any

from relight.boot.checkpoint import store
from relight.boot.clients.connect.config_file import ConfigFile
from relight.boot.clients.connect.switches import hooks_off, option_that_turns_off
from relight.boot.clients.connect.wiring import misses_worktrees
from relight.boot.clients.hooks import callers, records
from relight.boot.clients.protocol import protocol_of
from relight.boot.doctor.pages import late_pages
from relight.boot.doctor.transcripts import unread_transcripts
from relight.state import files
from relight.state.clients import CLIENTS
from relight.state.config import current_config
from relight.state.errors import BadInput, explain
from relight.state.git import work_tree
from relight.state.project import Project, shell_line
from relight.state.times import span

Finding = tuple[str, str, str]

_OFF_FIX = "take that out, or put the output of `relight boot` into the prompt"
_FAILURES_MATTER_FOR = 7 * 86400


def findings(project: Project) -> list[Finding]:
    """(level, text, fix) for each client that is wired or has fired."""
    found = [finding for client in CLIENTS for finding in _of_client(project, client)]
    paged = (client for client in CLIENTS if protocol_of(client).joins_replies)
    found += [finding for client in paged for finding in late_pages(project, client)]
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
        wiring = _wiring_text(project, client)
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
        return [("ok", text, ""), *unread_transcripts(recent)]
    if wiring:
        fix = f"start {CLIENTS[client].title} in this folder. {protocol_of(client).trust}".strip()
        return [("warn", f"{client}: connected, but no hook has fired", fix)]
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
        if f"{info['cwd']}/".startswith(f"{project.root}/")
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


def _wiring_text(project: Project, client: str) -> str:
    """The text of the files that wire this client's hooks."""
    paths = (protocol_of(client).hooks_file, protocol_of(client).system_file)
    opened = (ConfigFile(project.path(path), client) for path in paths if path)
    wired = [file for file in opened if f"relight hook {client}" in file.text]
    for file in wired:
        if file.path.endswith(".json"):
            file.read_json()
    return "".join(file.text for file in wired)


def _ago(record: Mapping[str, Any]) -> str:
    return f"{span(time.time() - record['time'])} ago"
