"""`import`: the programs of a Procfile or a supervisord config, as entries of relight.toml."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from relight.state.config.edit import ConfigEdit
from relight.state.config.units import KINDS
from relight.state.errors import BadInput
from relight.state.importing import procfile, supervisord
from relight.state.importing.found import Found, read_text
from relight.state.locks import Writing
from relight.state.project import Project, shell_line
from relight.state.redact import redact


class Imported(NamedTuple):
    lines: list[str]
    warnings: list[str]


def import_file(project: Project, path: str, *, replace: bool = False, dry_run: bool = False) -> Imported:
    """Add all of the file's programs or none. Starts nothing, and runs nothing that the file holds."""
    path = os.path.join(os.path.realpath(os.path.dirname(os.path.abspath(path))), os.path.basename(path))
    text = read_text(path)
    if path.lower().endswith((".toml", ".json", ".yml", ".yaml", ".js")):
        raise BadInput("is neither a Procfile nor a supervisord config", file=path, fix="name one of those")
    found = Found(project)
    (supervisord if _is_ini(path, text) else procfile).read(found, path, text)
    if dry_run:
        lines = _enter(ConfigEdit(project), found, replace, "would be ")
    else:
        with Writing(project, "plan"):
            edit = ConfigEdit(project)
            lines = _enter(edit, found, replace, "")
            if found.programs:
                edit.save()
    return Imported([redact(line) for line in lines + found.left_behind()], list(map(redact, found.warnings)))


def _is_ini(path: str, text: str) -> bool:
    return path.lower().endswith((".conf", ".ini")) or bool(re.search(r"(?m)^[ \t]*\[.+\]", text))


def _enter(edit: ConfigEdit, found: Found, replace: bool, mood: str) -> list[str]:
    declared = edit.before["units"]
    lines = []
    for name, program in found.programs.items():
        old = declared.get(name)
        if old == {"kind": program.kind, **program.values}:
            lines.append(f"{name}: already in relight.toml")
        elif old and not replace:
            lines.append(f"{name}: kept as it is in relight.toml; --replace overwrites it")
        else:
            edit.remove([kind for kind in KINDS if kind != program.kind], name)
            edit.put(program.kind, name, program.values)
            what = f"{mood}{'replaced' if old else 'added'} as a {program.kind}{program.remark}"
            lines.append(f"{name}: {what}: {' '.join(shell_line(program.values['command']).split())}")
    edit.checked()
    return lines
