"""Debian packages. Images delete the downloaded files, so each is packed again from what it installed."""

from __future__ import annotations

import fcntl
import io
import os
import re
import shutil
import struct
import tarfile
import tempfile
import time
from collections.abc import Iterable
from functools import cache, cached_property
from typing import IO

from relight.state import files
from relight.supervisor.host import proc

_HOME = "/var/lib/dpkg"
_PATIENCE = 120.0
_LOCK = "hhqqi4x"
_ONLY_WHEN_INSTALLED = re.compile(r"(?m)^(Status|Conffiles|Config-Version|Triggers-\w+):.*\n(?: .*\n)*")
_CONTROL_FILES = (
    *("preinst", "postinst", "prerm", "postrm", "config", "templates"),
    *("conffiles", "md5sums", "triggers", "shlibs", "symbols"),
)
_real_folder = cache(os.path.realpath)


class Package:
    def __init__(self, paragraph: str) -> None:
        self._paragraph = paragraph + "\n"
        fields = dict(
            re.findall(
                r"(?m)^(Package|Status|Version|Architecture|Multi-Arch|Installed-Size): (.*)", paragraph
            )
        )
        is_qualified = fields.get("Multi-Arch") == "same"
        self.name: str = fields.get("Package", "") + (
            f":{fields.get('Architecture')}" if is_qualified else ""
        )
        self.version: str = fields.get("Version", "")
        self.size = int(fields.get("Installed-Size", "0")) << 10
        self.is_installed = fields.get("Status", "").endswith(
            (" installed", "triggers-pending", "triggers-awaited")
        )

    def info_file(self, kind: str) -> str:
        return f"{_HOME}/info/{self.name}.{kind}"

    def paths(self) -> list[str]:
        """Where its files really are: /bin and /lib are links on most systems."""
        return [_real(path) for path in self._listed()]

    def pack(self, out: IO[bytes]) -> None:
        """Write it as a .deb, uncompressed: unpacking xz is much of an install's time."""
        out.write(b"!<arch>\n")
        _add_member(out, "debian-binary", io.BytesIO(b"2.0\n"))
        for name, fill in (("control.tar", self._fill_control), ("data.tar", self._fill_data)):
            with tempfile.TemporaryFile() as member:
                with tarfile.open(fileobj=member, mode="w", format=tarfile.GNU_FORMAT) as archive:
                    fill(archive)
                _add_member(out, name, member)

    def _listed(self) -> list[str]:
        return [line for line in _text(self.info_file("list")).split("\n") if line not in ("", "/.")]

    def _diverted(self) -> dict[str, str]:
        """Where other packages have moved files to."""
        lines, name = iter(_text(f"{_HOME}/diversions").split("\n")), self.name.split(":")[0]
        return {path: to for path, to, by in zip(lines, lines, lines, strict=False) if by != name}

    def _fill_control(self, archive: tarfile.TarFile) -> None:
        texts = {"control": _ONLY_WHEN_INSTALLED.sub("", self._paragraph)}
        for kind in _CONTROL_FILES:
            if kind == "conffiles":
                # dpkg refuses a package that names one and lacks it.
                texts[kind] = "".join(
                    f"{p}\n" for p in _text(self.info_file(kind)).split("\n") if os.path.isfile(p)
                )
            elif os.path.exists(self.info_file(kind)):
                archive.add(self.info_file(kind), f"./{kind}")
        for name, text in texts.items():
            header, data = tarfile.TarInfo(f"./{name}"), os.fsencode(text)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))

    def _fill_data(self, archive: tarfile.TarFile) -> None:
        listed, moved = self._listed(), self._diverted()
        parents = {os.path.dirname(path) for path in listed}
        for path in listed:
            source = os.path.realpath(path) if path in parents else moved.get(path, path)
            if os.path.lexists(source):  # Slim images leave the manuals out.
                archive.add(source, f".{path}", recursive=False)


class Database:
    """What dpkg has installed now, and which of it since `born`."""

    def __init__(self, born: float) -> None:
        paragraphs = _text(f"{_HOME}/status").strip("\n").split("\n\n")
        self.installed = {
            package.name: package for package in map(Package, paragraphs) if package.is_installed
        }
        self.has_changed = _ctime(f"{_HOME}/status") > born
        touched = self.installed.items() if self.has_changed else ()
        self.changed = {
            name: package for name, package in touched if _ctime(package.info_file("list")) > born
        }

    def wrote(self, top: str, members: Iterable[os.stat_result]) -> bool:
        """Whether these files were last written while dpkg ran, so most likely by a script."""
        ended = _ctime(f"{_HOME}/status")
        return top.startswith(("/etc/", "/var/lib/")) and all(
            info.st_mtime < ended and int(info.st_mtime) in self._busy_seconds for info in members
        )

    @cached_property
    def _busy_seconds(self) -> set[int]:
        seconds: set[int] = set()
        last = 0
        for moment, word in re.findall(r"(?m)^(\S+ \S+) (\w+)", _text("/var/log/dpkg.log")[-500_000:]):
            now = _seconds(moment)
            seconds.update(range(now if word == "startup" else max(last, now - 600), now + 1))
            last = now
        return seconds if self.changed else set()


def diversions() -> list[str]:
    """The places that packages' scripts have moved files to, and will move them to again."""
    return [_real(path) for path in _text(f"{_HOME}/diversions").split("\n")[1::3]]


def state_folders() -> set[str]:
    """What packages own in /var/lib, /usr/lib and /usr/share."""
    lists = (f"{_HOME}/info/{name}" for name in files.list_folder(f"{_HOME}/info") if name.endswith(".list"))
    pattern = re.compile(r"\n(/(?:var/lib|usr/share|usr/lib|lib)/[^/\n]+)")
    return set(map(_real, {folder for path in lists for folder in pattern.findall(_text(path))}))


def automatic(marks: str) -> set[str]:
    """The packages that apt installed only as dependencies."""
    return set(re.findall(r"(?m)^Package: (.*)\n(?:.+\n)*?Auto-Installed: 1", _text(marks)))


def busy_since() -> float | None:
    """When the apt or dpkg began that is at work, so that its database and its files may disagree."""
    try:
        with open(f"{_HOME}/lock-frontend", "rb") as lock:
            asked = struct.pack(_LOCK, fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
            kind, *_, pid = struct.unpack(_LOCK, fcntl.fcntl(lock, fcntl.F_GETLK, asked))
    except OSError:
        return None
    if kind == fcntl.F_UNLCK:
        return None
    holder = proc.look(pid) if pid > 0 else None
    return time.time() - proc.age(holder) if holder else 0.0


def await_turn() -> None:
    deadline = time.monotonic() + _PATIENCE
    while busy_since() is not None and time.monotonic() < deadline:
        time.sleep(0.2)


def _add_member(out: IO[bytes], name: str, content: IO[bytes]) -> None:
    size = content.seek(0, os.SEEK_END)
    content.seek(0)
    out.write(f"{name:<16}{0:<12}{0:<6}{0:<6}{100644:<8}{size:<10}`\n".encode())
    shutil.copyfileobj(content, out)
    out.write(b"\n" * (size % 2))


@cache
def _seconds(moment: str) -> int:
    try:
        return int(time.mktime(time.strptime(moment, "%Y-%m-%d %H:%M:%S")))
    except ValueError:
        return 0


def _real(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(_real_folder(folder), name)


def _ctime(path: str) -> float:
    return os.stat(path).st_ctime if os.path.exists(path) else 0.0


def _text(path: str) -> str:
    return os.fsdecode(files.read_bytes(path) or b"")
