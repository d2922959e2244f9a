"""From changed files to the things that a user would name: packages, virtualenvs, tools and files."""

from __future__ import annotations

import csv
import json
import os
import re
import stat
from functools import cache
from typing import TYPE_CHECKING

from relight.state import files
from relight.supervisor.host import mounts, open_files
from relight.supervisor.keep import credentials, debian
from relight.supervisor.keep.places import OTHER_MANAGERS
from relight.supervisor.keep.walk import Walk, lstat

if TYPE_CHECKING:
    from relight.supervisor.keep.shapes import KeptItem, Kind, Risk

#: What is no install is kept only up to these sizes; `keep PATH` takes anything.
LARGEST_FILE, LARGEST_FOLDER, FULLEST_FOLDER = 10 << 20, 50 << 20, 5000
_NPM = re.compile(r"(.*/lib/node_modules)/((?:@[^/]+/)?[^/@.][^/]*)")
_PASSING = re.compile(r".*(\.(log|pid|lock|sock|swp|tmp)|/nohup\.out)")
_WORTH_NAMING = (".log", ".lock", ".tmp", ".out")
_DATABASE_FILE = re.compile(r".*(\.(rdb|aof)|-(wal|shm|journal))")
_APT_MARKS = "/var/lib/apt/extended_states"

Files = dict[str, os.stat_result]


def key(item: KeptItem) -> str:
    return f"{item['kind']} {item['place']} {item['name']}"


def new_item(
    kind: Kind, name: str, members: Files, *, risk: Risk = "", version: str = "", place: str = ""
) -> KeptItem:
    newest = max(
        members, key=lambda path: (stat.S_ISREG(members[path].st_mode), members[path].st_mtime), default=""
    )
    info = members.get(newest)
    is_file = info is not None and stat.S_ISREG(info.st_mode)
    return {
        "kind": kind,
        "name": name,
        "version": version,
        "place": place,
        "bytes": sum(member.st_size for member in members.values()),
        "risk": risk,
        "minor": False,
        "witness": (newest, info.st_size, int(info.st_mtime))
        if info and is_file
        else (newest or name, -1, 0),
    }


class AtRisk:
    """All that a restart would take, were nothing kept."""

    def __init__(self, walk: Walk) -> None:
        self.walk = walk
        self.items: dict[str, KeptItem] = {}
        self.members: dict[str, Files] = {}
        self.debs = debian.Database(walk.born) if walk.has_system else None
        #: Set while dpkg is at work: what changed after this time is left out.
        self.cutoff: float | None = None
        self._top = cache(self._top_of)
        self._rest = dict(walk.changed)
        self._rest |= {
            path: info for path, (info, names) in walk.folders.items() if self._is_bare(path, names)
        }
        self._take_debs()
        self._take_venvs()
        self._take_pip()
        self._take_npm()
        self._take_rest()
        for path in sorted(walk.scratch):
            self.add(new_item("file", path, {}, risk="passing"), {})
        for path in walk.databases:
            self.add(new_item("data", path, _stats(_signs(path)), risk="data") | {"bytes": 0}, {})
        for path, info in walk.changed.items():
            if _has_secret_lines(path, walk.places.short(path), info):
                self.add(new_item("file", path, {path: info}, risk="credential", place="secrets"), {})
        for path in walk.credentials:
            item = new_item("file", path, members := _stats([path]), risk="credential")
            self.add(item | {"minor": bool(self.debs and self.debs.wrote(path, members.values()))}, {})
        for name, path in OTHER_MANAGERS.items():
            if (database := lstat(path)) and database.st_ctime > walk.born and self.debs:
                self.add(new_item("other", name, {path: database}, risk="unsupported"), {})

    def add(self, item: KeptItem, members: Files) -> None:
        self.items[key(item)], self.members[key(item)] = item, members

    def cut_off(self, moment: float) -> None:
        self.cutoff = moment
        for name, item in list(self.items.items()):
            seen = [*self.members[name].values(), *_stats([item["witness"][0]]).values()]
            if not seen or any(info.st_ctime >= moment for info in seen):
                del self.items[name]

    def _is_bare(self, folder: str, names: list[str]) -> bool:
        return not names and not self.walk.places.is_shared(folder)

    def _take(self, paths: list[str]) -> Files:
        return {path: self._rest.pop(path) for path in paths if path in self._rest}

    def _take_debs(self) -> None:
        if not self.debs or not self.debs.changed:
            return
        automatic = debian.automatic(_APT_MARKS)
        for package in self.debs.changed.values():
            witness = _stats([package.info_file("md5sums")]) or _stats([package.info_file("list")])
            built = max((info.st_mtime for info in witness.values()), default=0)
            # A package's files are no younger than its build; one that is has been edited since.
            self._take(
                [p for p in package.paths() if p in self._rest and _is_as_packed(self._rest[p], built)]
            )
            item = new_item("apt", package.name, witness, version=package.version)
            self.add(item | {"bytes": package.size, "minor": package.name.split(":")[0] in automatic}, {})
        # dpkg's scripts move these files, and make these links, again.
        self._take(debian.diversions())
        self._take(
            [path for path in self._rest if _target(path, self._rest[path]).startswith("/etc/alternatives/")]
        )
        if marks := _stats([_APT_MARKS]):
            self.add(new_item("file", _APT_MARKS, marks) | {"minor": True}, marks)

    def _take_venvs(self) -> None:
        for marker in [path for path in self._rest if path.endswith("/pyvenv.cfg")]:
            folder = os.path.dirname(marker)
            if members := self._take([path for path in self._rest if path.startswith(folder + "/")]):
                self.add(new_item("venv", folder, members), members)

    def _take_pip(self) -> None:
        for record in [
            path for path in self._rest if re.fullmatch(r".*-packages/[^/]+\.dist-info/RECORD", path)
        ]:
            about = os.path.dirname(record)
            place, (name, _, version) = os.path.dirname(about), os.path.basename(about)[:-10].partition("-")
            text = (files.read_bytes(record) or b"").decode(errors="surrogateescape")
            listed = [os.path.normpath(f"{place}/{row[0]}") for row in csv.reader(text.splitlines()) if row]
            members = self._take([record, *listed])
            item = new_item("pip", name.replace("_", "-").lower(), members, version=version, place=place)
            self.add(item | {"minor": f"{about}/REQUESTED" not in members}, members)

    def _take_npm(self) -> None:
        packages: dict[tuple[str, str], list[str]] = {}
        for path, info in self._rest.items():
            is_command = "/bin/" in path and "/node_modules/" not in path and stat.S_ISLNK(info.st_mode)
            if match := _NPM.match(os.path.realpath(path) if is_command else path):
                packages.setdefault((match[1], match[2]), []).append(path)
        for (place, name), paths in packages.items():
            if f"{place}/{name}/package.json" in self._rest:
                version, members = _npm_version(f"{place}/{name}/package.json"), self._take(paths)
                self.add(new_item("npm", name, members, version=version, place=place), members)

    def _take_rest(self) -> None:
        groups: dict[str, Files] = {}
        for path, info in self._rest.items():
            groups.setdefault(self._top(os.path.dirname(path)) or path, {})[path] = info
        is_held = set(open_files.being_written()).__contains__ if groups else bool
        for top, members in groups.items():
            if self._is_tool(top, members):
                self.add(new_item("tool", top, members), members)
                continue
            for path, info in list(members.items()):
                risk: Risk = "data" if _DATABASE_FILE.fullmatch(path) or f"{path}-wal" in self._rest else ""
                risk = risk or ("open" if is_held(path) else "large" if info.st_size > LARGEST_FILE else "")
                if is_passing := _PASSING.fullmatch(path) and (top == path or risk):
                    del members[path]
                    if path.endswith(_WORTH_NAMING):
                        self.add(new_item("file", path, {}, risk="passing"), {})
                if risk and not is_passing:
                    self.add(new_item("file", path, {path: members.pop(path)}, risk=risk), {})
            if members:
                item = new_item("file", top, members)
                is_large = item["bytes"] > LARGEST_FOLDER or len(members) > FULLEST_FOLDER
                item["minor"] = bool(self.debs and self.debs.wrote(top, members.values()))
                self.add(item | {"risk": "large" if is_large else ""}, members)

    def _is_tool(self, top: str, members: Files) -> bool:
        places = self.walk.places
        if places.is_for_tools(top) or f"{top}/bin" in self.walk.folders:
            return True
        may_be = top in members or (places.short(top).startswith("~/.") and "/.config/" not in top)
        programs = (info for info in members.values() if stat.S_ISREG(info.st_mode) and info.st_mode & 0o100)
        return may_be and any(info.st_size > 1 << 20 for info in programs)

    def _top_of(self, folder: str) -> str | None:
        """The highest folder at or above this one that is new, and not one that many things share."""
        if folder == "/":
            return None
        if above := self._top(os.path.dirname(folder)):
            return above
        walk = self.walk
        is_above_home = any(mounts.is_inside(home, folder) for home in walk.places.homes)
        is_new = folder in walk.folders and folder not in walk.old and not is_above_home
        return folder if is_new and not walk.places.is_shared(folder) else None


def _stats(paths: list[str]) -> Files:
    return {path: info for path in paths if (info := lstat(path))}


def _has_secret_lines(path: str, short: str, info: os.stat_result) -> bool:
    if not stat.S_ISREG(info.st_mode) or not credentials.goes_by_line(short) or not os.access(path, os.R_OK):
        return False
    return bool(credentials.split_lines(files.read_bytes(path) or b"")[1])


def _signs(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in files.list_folder(folder)]


def _is_as_packed(info: os.stat_result, built: float) -> bool:
    return not stat.S_ISREG(info.st_mode) or info.st_mtime <= built


def _target(path: str, info: os.stat_result) -> str:
    try:
        return os.readlink(path) if stat.S_ISLNK(info.st_mode) else ""
    except OSError:
        return ""


def _npm_version(manifest: str) -> str:
    try:
        return str(json.loads(files.read_bytes(manifest) or b"")["version"])
    except (ValueError, KeyError, TypeError, OSError):
        return ""
