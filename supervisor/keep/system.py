"""The part of a restore that other programs do: accounts, dpkg, and installs by name on another image."""

from __future__ import annotations

import grp
import os
import pwd
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from relight.state.errors import RelightError
from relight.supervisor.keep import debian

if TYPE_CHECKING:
    from relight.supervisor.keep.shapes import Accounts, KeptItem

_SBIN = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#: Servers come back by their own commands, once their data is there.
_SILENCED = ("invoke-rc.d", "deb-systemd-invoke")
_UNATTENDED = ("DEBIAN_FRONTEND=noninteractive", "PIP_BREAK_SYSTEM_PACKAGES=1")
_INDEXES_MANUALS = "/var/lib/man-db/auto-update"
_LONGEST, _LONGEST_ONLINE = 900, 180


class Failed(RelightError):
    """A program could not do its part. The message quotes it."""


def run(argv: list[str], *, as_root: bool = False, first_on_path: str = "", seconds: int = _LONGEST) -> None:
    path = ":".join(filter(None, (first_on_path, _SBIN, os.environ.get("PATH"))))
    prefix = ["sudo", "-n"] if as_root and os.geteuid() else []
    try:
        result = subprocess.run(
            [*prefix, "env", f"PATH={path}", *_UNATTENDED, *argv],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            cwd="/",
            umask=0o022,
        )
    except subprocess.TimeoutExpired:
        raise Failed(f"{argv[0]} did not finish in {seconds} s") from None
    if result.returncode:
        said = (result.stderr or result.stdout).decode(errors="replace")
        words = " ".join(said.split())
        # dpkg gives the cause first, and pip last.
        raise Failed(
            f"{argv[0]} failed: {words if len(words) < 500 else f'{words[:300]} ... {words[-200:]}'}"
        )


@cache
def can_be_root() -> bool:
    try:
        if os.geteuid():
            run(["true"], as_root=True, seconds=5)
    except (Failed, OSError):
        return False
    return True


def accounts(born: float) -> Accounts:
    """All of them, if any has changed. Passwords are not read."""
    if all(os.stat(path).st_ctime <= born for path in ("/etc/passwd", "/etc/group") if os.path.exists(path)):
        return {"users": [], "groups": []}
    return {
        "users": [(u.pw_name, u.pw_uid, u.pw_gid, u.pw_dir, u.pw_shell) for u in pwd.getpwall()],
        "groups": [(group.gr_name, group.gr_gid, group.gr_mem) for group in grp.getgrall()],
    }


def add_accounts(kept: Accounts) -> None:
    """Before any package's script can give out their numbers, which the kept files bear."""
    groups, users = {g.gr_name: g for g in grp.getgrall()}, {user.pw_name for user in pwd.getpwall()}
    taken_groups, taken_users = {g.gr_gid for g in groups.values()}, {user.pw_uid for user in pwd.getpwall()}
    for name, number, _ in kept["groups"]:
        if name not in groups and number not in taken_groups:
            run(["groupadd", "-g", str(number), "--", name], as_root=True)
    for name, number, group, home, shell in kept["users"]:
        if name not in users and number not in taken_users:
            options = ["-M", "-u", str(number), "-g", str(group), "-d", home, "-s", shell]
            run(["useradd", *options, "--", name], as_root=True)
    users, groups = {user.pw_name for user in pwd.getpwall()}, {g.gr_name: g for g in grp.getgrall()}
    for name, _, members in kept["groups"]:
        for member in users.intersection(members).difference(groups[name].gr_mem) if name in groups else ():
            run(["usermod", "-a", "-G", name, "--", member], as_root=True)


def change_debs(remove: list[str], archives: dict[str, str], in_place: Callable[[], set[str]]) -> None:
    """`archives` are by package, and `in_place` names those that are installed by now."""
    with tempfile.TemporaryDirectory() as silencers, _without_manual_index():
        for name in _SILENCED:
            os.symlink(shutil.which("true") or "/bin/true", os.path.join(silencers, name))
        debian.await_turn()
        if remove:
            run(["dpkg", "--force-depends", "--remove", "--", *remove], as_root=True, first_on_path=silencers)
        install = ["dpkg", "--force-unsafe-io", "--force-confold", "--force-confdef", "--install"]
        # A package that pre-depends on another is refused until a pass has configured that one.
        while archives:
            try:
                return run([*install, *archives.values()], as_root=True, first_on_path=silencers)
            except Failed:
                done = archives.keys() & in_place()
                if not done:
                    raise
                archives = {name: path for name, path in archives.items() if name not in done}
    return None


@contextmanager
def _without_manual_index() -> Iterator[None]:
    """Bringing it up to date can take longer than all the rest, and `man` works without."""
    is_on = os.path.exists(_INDEXES_MANUALS)
    if is_on:
        run(["rm", _INDEXES_MANUALS], as_root=True)
    try:
        yield
    finally:
        if is_on:
            run(["touch", _INDEXES_MANUALS], as_root=True)


def install_by_name(kind: str, place: str, items: list[KeptItem]) -> None:
    """From the registries, which know what fits this image."""
    prefix = place.rpartition("/lib/")[0]
    if kind == "apt":
        run(["apt-get", "-qq", "-o", "Acquire::Retries=0", "update"], as_root=True, seconds=_LONGEST_ONLINE)
        names = [item["name"] for item in items]
        run(
            ["apt-get", "-qy", "--no-remove", "--no-install-recommends", "install", "--", *names],
            as_root=True,
        )
    elif kind == "npm":
        wanted = [f"{item['name']}@{item['version']}" for item in items]
        options = ["--global", "--prefix", prefix, "--fetch-retries=0"]
        run(
            ["npm", "install", *options, "--", *wanted],
            first_on_path=f"{prefix}/bin",
            seconds=_LONGEST_ONLINE,
        )
    else:
        options = ["--retries=0", *(["--user"] if prefix.endswith("/.local") else [])]
        pip = ["python3", "-m", "pip", "install", *options, "--"]
        wanted = [f"{item['name']}=={item['version']}" for item in items]
        run([*pip, *wanted], first_on_path=f"{prefix}/bin", seconds=_LONGEST_ONLINE)
