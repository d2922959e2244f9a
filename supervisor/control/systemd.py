"""A project's systemd units: rendered from the templates in systemd/, installed and removed."""

from __future__ import annotations

import os
import pkgutil
import pwd
import re
import subprocess
from dataclasses import dataclass
from string import Template

from relight.state import files
from relight.state.config import current_config, project_name
from relight.state.errors import BadInput, RelightError
from relight.state.project import Project, shell_line

_SUFFIXES = (".service", "-sleep.service", "-sleep.timer")
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")


@dataclass(frozen=True)
class Manager:
    """The system's instance of systemd, or the user's."""

    user: bool

    @property
    def folder(self) -> str:
        if not self.user:
            return "/etc/systemd/system"
        return os.path.join(
            os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "systemd/user"
        )

    def command(self, *arguments: str, program: str = "systemctl") -> list[str]:
        return [program, *(["--user"] if self.user else []), *arguments]

    def run(self, *arguments: str) -> None:
        command = self.command(*arguments)
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL
        )
        if done.returncode:
            raise RelightError(f"`{shell_line(command)}` failed: {done.stderr.strip()}")

    def check_usable(self) -> None:
        if not os.path.isdir("/run/systemd/system"):
            raise RelightError(
                "systemd is not running here",
                fix="make `relight serve` the sandbox's start command, or write the units for "
                "another machine with --to DIR",
            )
        if not self.user and os.geteuid() != 0:
            raise RelightError("system units need root", fix="use sudo, or --user")
        self.run("show", "--property=Version")


def _render(project: Project, manager: Manager, name: str | None = None) -> dict[str, str]:
    """File name -> text, the supervisor's unit first."""
    title = project_name(project, current_config(project, remember=False)[0])
    if name is not None and not _NAME.fullmatch(name):
        raise BadInput(f"{name!r} cannot name a unit", fix="use up to 100 letters, digits, '_', '-' and '.'")
    slug = re.sub(r"[^A-Za-z0-9_.]+", "-", title)[:100].strip("-.") or files.digest(project.root)
    values = {
        "title": "".join(letter if letter.isprintable() else " " for letter in title[:100]).replace(
            "%", "%%"
        ),
        "project": _quote(project.root),
        # Only in a command line does systemd expand $.
        "relight": "/bin/sh " + _quote(project.launcher).replace("$", "$$"),
        "user": "" if manager.user else f"User={_owner(project)}",
        "target": "default.target" if manager.user else "multi-user.target",
    }
    return {
        f"relight-{name or slug}{suffix}": Template(_template(suffix))
        .substitute(values)
        .replace("\n\nExec", "\nExec")
        for suffix in _SUFFIXES
    }


def write(project: Project, manager: Manager, folder: str, name: str | None = None) -> list[str]:
    """Write the units into the folder and return their names. Another project's are never overwritten."""
    if not os.path.exists(project.launcher):
        raise BadInput(
            "is missing, and the units run it", file=project.launcher, fix="run `relight up` first"
        )
    units = _render(project, manager, name)
    ours = _units_of(project, folder)
    if earlier := [unit for unit in ours if unit not in units]:
        # Two units would take the supervisor from each other for ever.
        raise BadInput(
            "already runs this project under another name",
            file=os.path.join(folder, earlier[-1]),
            fix="run `relight systemd uninstall` first",
        )
    for unit in units:
        if unit not in ours and os.path.lexists(path := os.path.join(folder, unit)):
            raise BadInput(
                "exists, and is not this project's", file=path, fix="choose another name with --name"
            )
    os.makedirs(folder, exist_ok=True)
    for unit, text in units.items():
        files.write_atomic(os.path.join(folder, unit), text.encode(), mode=0o644)
    return list(units)


def install(project: Project, manager: Manager, name: str | None = None) -> list[str]:
    """Write, enable and start the units. A running supervisor is replaced and its services are kept."""
    manager.check_usable()
    other = Manager(user=not manager.user)
    if _units_of(project, other.folder):
        flag = "--user" if other.user else "--system"
        raise BadInput(
            "already has units for this project",
            file=other.folder,
            fix=f"run `relight systemd uninstall {flag}` first",
        )
    service, _, timer = units = write(project, manager, manager.folder, name)
    manager.run("daemon-reload")
    manager.run("enable", service, timer)
    manager.run("restart", service, timer)
    return units


def uninstall(project: Project, manager: Manager) -> list[str]:
    """Stop and remove the project's units, and return their names. The plan stays as it is."""
    units = _units_of(project, manager.folder)
    if units:
        manager.check_usable()
        manager.run("disable", "--now", *units)
        for unit in units:
            files.remove(os.path.join(manager.folder, unit))
        manager.run("daemon-reload")
    return units


def _template(suffix: str) -> str:
    return (pkgutil.get_data("relight.systemd", f"relight{suffix}") or b"").decode()


def _units_of(project: Project, folder: str) -> list[str]:
    mark = f"\nX-RelightProject={_quote(project.root)}\n".encode()
    paths = {unit: os.path.join(folder, unit) for unit in sorted(files.list_folder(folder))}
    return [
        unit
        for unit, path in paths.items()
        if unit.startswith("relight-") and os.path.isfile(path) and mark in (files.read_bytes(path) or b"")
    ]


def _quote(path: str) -> str:
    if any(ord(letter) < 32 or letter == "\x7f" or "\ud800" <= letter <= "\udfff" for letter in path):
        raise BadInput(
            f"a unit file cannot hold the path {path!r}",
            fix="move the project to a path in UTF-8 without control characters",
        )
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _owner(project: Project) -> str:
    """Whoever can write the launcher decides what the unit runs, so the unit runs as that user."""
    uid = os.stat(project.state_dir).st_uid
    if uid == 0 and os.stat(project.root).st_uid != 0:
        raise BadInput(
            "belongs to another user than its .relight/, who could make a system unit run anything as root",
            file=project.root,
            fix="give both to one user with chown -R",
        )
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)
