"""Wire relight into a client's configuration, or take it out again, keeping everything else."""

from __future__ import annotations

import difflib
import importlib.util
import json
import os
import pkgutil
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import relight
from relight.boot.clients.connect.config_file import ConfigFile
from relight.boot.clients.connect.switches import hooks_off
from relight.boot.clients.connect.wiring import Wiring, is_own_hook
from relight.boot.clients.protocol import protocol_of
from relight.state.clients import CLIENTS
from relight.state.errors import BadInput
from relight.state.locks import Writing
from relight.state.project import Project
from relight.supervisor.runtime import install

_BEGIN, _END = "<!-- relight:begin -->", "<!-- relight:end -->"
_AGENTS_BLOCK = """\
## relight

This sandbox can restart between two turns, and your summary can lose what mattered.

- At the start, after a compaction, and whenever a process has gone, run `sh .relight/relight boot` in
  this folder (in a fresh clone: `relight boot`). It brings the services back and prints the open work.
  In a git worktree, run the launcher of the main checkout by its full path.
- Start what must keep running with `sh .relight/relight run NAME -- COMMAND`, not with `&` or `nohup`.
- Before you stop, run `sh .relight/relight handover "what is done, and what comes next"`.
"""
_OUTSIDE_THE_SANDBOX = (
    "Hooks run outside the client's sandbox for single commands, and they run the launcher, services and"
    " validators that this folder holds. That is right in a VM or container that holds the whole agent."
    " On your own computer use `relight connect {client} --context-only`."
)


@dataclass
class Connected:
    lines: list[str]  # what changed; for a dry run, as a diff
    notices: list[str]  # what the user must know, or do next


def client_named(name: str) -> str:
    """One of the wired clients, or any other agent's name. A near miss is more likely a typing error."""
    word = name.strip().lower().replace("_", "-").replace(" ", "-")
    word = next((client for client in CLIENTS if word in protocol_of(client).aliases), word)
    if word not in CLIENTS and (near := difflib.get_close_matches(word, CLIENTS, n=1, cutoff=0.8)):
        raise BadInput(
            f"no client is called {name!r}",
            fix=f"did you mean {near[0]!r}? For any other agent, run `relight connect other`",
        )
    return word


def connect(project: Project, wiring: Wiring, *, remove: bool = False, dry_run: bool = False) -> Connected:
    if wiring.context_only and not remove:
        _require_outside(project)
    with nullcontext() if dry_run else Writing(project, "clients"):
        edits = _project_edits(project, wiring, remove)
        if not (remove or dry_run or wiring.context_only):
            install.install(project)
        report = _report(edits, project, dry_run)
    if not remove and wiring.client in CLIENTS:
        report.notices = _notices(wiring)
        if problem := hooks_off(project, wiring.client):
            report.notices.insert(0, f"Warning: {problem}. Take that setting out.")
    if project.worktree:
        report.notices.insert(
            0, f"These are the files of {project.root}. Commit them there, and merge that into this worktree."
        )
    return report


def connect_system(wiring: Wiring, *, remove: bool = False, dry_run: bool = False) -> Connected:
    """Machine-wide hooks, for a sandbox image. They stay silent outside a project."""
    if wiring.client not in CLIENTS or not wiring.protocol.system_file:
        raise BadInput(f"{wiring.client} has no machine-wide hooks", fix="leave out --system")
    file = ConfigFile(wiring.protocol.system_file, wiring.client)
    _edit_hooks(file, wiring, remove)
    edits = [file]
    if wiring.protocol.system_plugin_list:
        edits.append(_system_plugin_entry(wiring, remove))
    try:
        report = _report(edits, None, dry_run)
    except PermissionError:
        raise BadInput("cannot be written", file=file.path, fix="run this as root") from None
    if not remove and not wiring.context_only:
        report.notices.append(_OUTSIDE_THE_SANDBOX.format(client=wiring.client))
    return report


def _project_edits(project: Project, wiring: Wiring, remove: bool) -> list[ConfigFile]:
    """The edited files, not yet saved: all are read and checked before any is written."""
    if wiring.client not in CLIENTS:
        return [_edit_agents_file(ConfigFile(project.path("AGENTS.md")), wiring, remove)]
    hooks_file, choices = wiring.protocol.hooks_file, wiring.protocol.mcp_files
    mcp_file = next((name for name in choices if os.path.exists(project.path(name))), choices[0])
    opened = {name: ConfigFile(project.path(name), wiring.client) for name in (hooks_file, mcp_file)}
    _edit_hooks(opened[hooks_file], wiring, remove)
    _edit_mcp(opened[mcp_file], wiring, remove)
    return list(opened.values())


def _report(edits: list[ConfigFile], project: Project | None, dry_run: bool) -> Connected:
    lines = []
    for file in edits:
        name = project.relative(file.path) if project else file.path
        if file.text == file.before:
            lines.append(f"{name}: unchanged")
        elif dry_run:
            lines.append(file.diff(name))
        else:
            file.save(project.root if project else "")
            lines.append(f"{name}: {'removed' if not file.text else 'updated' if file.before else 'created'}")
    return Connected(lines, [])


def _edit_hooks(file: ConfigFile, wiring: Wiring, remove: bool) -> None:
    if wiring.protocol.plugin:
        _edit_plugin(file, wiring, remove)
        return
    document = file.read_json()
    events = file.expect(document, "hooks", dict)
    wanted = {} if remove else wiring.hooks()
    had_any = bool(events)
    for event in wanted:
        file.expect(events, event, list)
    for event, groups in list(events.items()):
        if isinstance(groups, list) and _place_hooks(groups, wanted.get(event, []), wiring) and not groups:
            del events[event]
    if wiring.protocol.is_flat and events:
        document = {"version": 1} | document
    elif wiring.protocol.is_flat and document.keys() == {"version", "hooks"}:
        document = {}
    if events or had_any:
        file.write_json({key: value for key, value in document.items() if key != "hooks" or events})


def _place_hooks(groups: list[Any], wanted: list[dict[str, Any]], wiring: Wiring) -> bool:
    """Leave `wanted` as relight's only hooks here. Each keeps its place: Codex ties trust to the position."""
    found, unplaced, is_flat = False, list(wanted), wiring.protocol.is_flat
    for group in [{"hooks": groups}] if is_flat else list(groups):
        hooks = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(hooks, list):
            continue
        for hook in [hook for hook in hooks if is_own_hook(hook, wiring.client)]:
            found = True
            if not unplaced:
                hooks[:] = [other for other in hooks if other is not hook]
                if not hooks:
                    groups[:] = [other for other in groups if other is not group]
            elif wiring.may_stay(hook, replacement := unplaced.pop(0)):
                continue
            else:
                hook.update(replacement)
    groups += unplaced if is_flat else [{"hooks": [hook]} for hook in unplaced]
    return found


def _edit_plugin(file: ConfigFile, wiring: Wiring, remove: bool) -> None:
    template = (pkgutil.get_data(__package__, wiring.protocol.plugin) or b"").decode()
    if file.text and f"`relight connect {wiring.client}`" not in file.text.partition("\n")[0]:
        raise file.refusal("was not written by relight", "rename it", 1)
    file.text = "" if remove else template.replace('"@COMMAND@"', json.dumps(wiring.hook_line()))


def _system_plugin_entry(wiring: Wiring, remove: bool) -> ConfigFile:
    file = ConfigFile(wiring.protocol.system_plugin_list, wiring.client)
    document, address = file.read_json(), f"file://{wiring.protocol.system_file}"
    plugins = file.expect(document, "plugin", list)
    if (address in plugins) == remove:
        plugins[:] = [entry for entry in plugins if entry != address] if remove else [*plugins, address]
        file.write_json({key: value for key, value in document.items() if key != "plugin" or plugins})
    return file


def _edit_mcp(file: ConfigFile, wiring: Wiring, remove: bool) -> None:
    is_toml, key = file.path.endswith(".toml"), wiring.protocol.mcp_key
    document = file.read_toml() if is_toml else file.read_json()
    servers = file.expect(document, key, dict)
    entry = servers.get("relight")
    if isinstance(entry, dict) and ("url" in entry or "httpUrl" in entry):
        if remove:
            return
        raise file.refusal_at("relight", "has a remote MCP server called 'relight'", "rename or remove it")
    if remove:
        if servers.pop("relight", None) is None:
            return
        if not servers:
            del document[key]
    else:
        # What the user set in the entry, such as an approval mode or a timeout, stays.
        entry = file.expect(servers, "relight", dict)
        for name, value in wiring.protocol.mcp_entry(wiring.command("mcp")).items():
            if name not in entry or (name in ("type", "command", "args") and entry[name] != value):
                entry[name] = value
    if is_toml:
        file.write_toml(document, key, "relight")
    else:
        file.write_json(document)


def _edit_agents_file(file: ConfigFile, wiring: Wiring, remove: bool) -> ConfigFile:
    before, begin, rest = file.text.partition(_BEGIN)
    _, end, after = rest.partition(_END)
    if begin and not end:
        raise file.refusal(f"has {_BEGIN} without its end", f"add {_END}", before.count("\n") + 1)
    if remove:
        if begin:
            kept = before.removesuffix("\n") if before.endswith("\n\n") and not after.strip() else before
            file.text = kept + after.removeprefix("\n")
        return file
    if wiring.context_only:
        raise BadInput("--context-only is for clients with hooks", fix="leave it out: AGENTS.md runs nothing")
    if not begin:
        before, after = before.removesuffix("\n") + "\n\n" if before else "", "\n"
    file.text = f"{before}{_BEGIN}\n{_AGENTS_BLOCK}{_END}{after}"
    return file


def _require_outside(project: Project) -> None:
    for path in (sys.executable, sys.prefix, relight.__path__[0]):
        for spelled in (os.path.abspath(path), os.path.realpath(path)):
            if Project.launched_from or project.relative(spelled) != spelled:
                raise BadInput(
                    "--context-only must run a relight that the project folder cannot change",
                    fix="install relight outside the project (with pipx, say) and connect with that one",
                )


def _notices(wiring: Wiring) -> list[str]:
    notices = [wiring.protocol.trust]
    if wiring.context_only:
        notices.append(
            f"Context only: hooks run the relight of {sys.executable}, and start no service, command"
            " validator or git. That path is this computer's, so teammates connect for themselves."
        )
    else:
        notices.append(_OUTSIDE_THE_SANDBOX.format(client=wiring.client))
    if importlib.util.find_spec("mcp") is None:
        notices.append("The MCP server needs the extra relight[mcp]: install it and connect again.")
    return [notice for notice in notices if notice]
