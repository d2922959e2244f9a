"""For `doctor`: which clients are connected, when their hooks last fired, and what went wrong in them."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Mapping
from typing import Any

from relight.boot.checkpoint import store
from relight.boot.clients.connect.config_file import ConfigFile
from relight.boot.clients.connect.switches import hooks_off
from relight.boot.clients.hooks import records
from relight.boot.clients.protocol import protocol_of
from relight.boot.doctor.pages import late_pages
from relight.boot.doctor.transcripts import unread_transcripts
from relight.state.clients import CLIENTS
from relight.state.errors import BadInput, explain
from relight.state.project import Project
from relight.state.times import span

Finding = tuple[str, str, str]

_FAILURES_MATTER_FOR = 7 * 86400


def findings(project: Project) -> list[Finding]:
    """(level, text, fix) for each client that is wired or has fired."""
    found = [finding for client in CLIENTS for finding in _of_client(project, client)]
    found += [finding for client in CLIENTS for finding in late_pages(project, client)]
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
        return [("warn", f"{client}: {problem}", "take that out")]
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


def _wiring_text(project: Project, client: str) -> str:
    """The text of the files that wire this client's hooks."""
    paths = (protocol_of(client).hooks_file, protocol_of(client).system_file)
    files = (ConfigFile(project.path(path), client) for path in paths)
    wired = [file for file in files if f"relight hook {client}" in file.text]
    for file in wired:
        if file.path.endswith(".json"):
            file.read_json()
    return "".join(file.text for file in wired)


def _ago(record: Mapping[str, Any]) -> str:
    return f"{span(time.time() - record['time'])} ago"
