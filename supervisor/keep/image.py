"""Whether a new life runs on the image that the changes were made to."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from relight.state import files
from relight.supervisor.keep.debian import Database
from relight.supervisor.keep.disk import Disk
from relight.supervisor.keep.walk import Walk, lstat

if TYPE_CHECKING:
    from relight.supervisor.keep.shapes import Image


def describe(walk: Walk, debs: Database | None) -> Image:
    untouched = debs.installed.keys() - debs.changed.keys() if debs else set()
    return {
        "system": system(),
        "debs": {name: debs.installed[name].version for name in sorted(untouched)} if debs else {},
        "programs": walk.programs,
        "packages": walk.packages,
    }


def system() -> str:
    """Programs that were built for one run on any other of the same name."""
    text = (files.read_bytes("/etc/os-release") or b"").decode(errors="replace")
    release = dict(re.findall(r'(?m)^(ID|VERSION_ID)="?([^"\n]*)', text))
    return f"{release.get('ID', 'Linux')} {release.get('VERSION_ID', '')} on {os.uname().machine}"


def difference(image: Image, disk: Disk, debs: Database) -> str | None:
    """The first sign that this is another image. What has changed since the disk was born is no sign."""
    if sign := runtime_difference(image, disk):
        return sign
    for name, version in image["debs"].items():
        now = debs.installed.get(name)
        if now is None and not debs.has_changed:
            return f"it lacks the package {name}"
        if now and now.version != version and name not in debs.changed:
            return f"its {name} is {now.version}, and was {version}"
    return None


def runtime_difference(image: Image, disk: Disk) -> str | None:
    """The same for what pip and npm packages rest on: the system's release, interpreters and libraries."""
    born = disk.mark["born"]
    if image["system"] != system():
        return f"it is {system()}, and was {image['system']}"
    for path in [*image["programs"], *image["packages"]]:
        info, folder = lstat(path), lstat(os.path.dirname(path))
        if info is None and (folder is None or folder.st_ctime <= born):
            return f"it lacks {path}"
        was = image["programs"].get(path)
        if info and was and info.st_ctime <= born and was != [info.st_size, int(info.st_mtime)]:
            return f"its {path} is another"
    return None
