"""relight's own code on the mount: the launcher, the script it starts, and the archives that one names.

Every file under runtime/ is named by its content, and the launcher is replaced last, in one rename.
So a call sees the old runtime or the new one, never a mixture.
"""

from __future__ import annotations

import os
import re
import sys

import relight
from relight.state import files
from relight.state.errors import FormatTooNew
from relight.state.project import Project, quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

LAUNCHER_FORMAT = 1
_START = """# Started by ../relight. It names the archives of one version of relight.
import os, sys
folder = os.path.dirname(os.path.abspath(__file__))
sys.path.insert(0, os.path.join(folder, {code!r} if sys.implementation.cache_tag == {tag!r} else {source!r}))
from relight.mounted import main
main(folder, {source!r}, {libraries!r})
"""


def folder(project: Project) -> str:
    return project.state("runtime")


def own_command(project: Project) -> list[str]:
    """The command line that runs relight for this project, from the mount if it is there."""
    if os.path.exists(project.launcher):
        return ["/bin/sh", project.launcher]
    return [sys.executable, "-P", "-m", "relight", "-C", project.root]


def files_in_use(project: Project) -> list[str]:
    """The archives, the start script and, last, the launcher."""
    named = re.search(r"^start=(\S+)$", _text(project.launcher), re.MULTILINE)
    if named is None:
        return []
    start = os.path.join(folder(project), named[1])
    archives = dict.fromkeys(re.findall(r"'([\w.+-]+\.zip)'", _text(start)))
    return [*(os.path.join(folder(project), name) for name in archives), start, project.launcher]


def is_outdated(paths_in_use: Iterable[str]) -> bool:
    """Whether this process runs from the mount, but another version than the launcher does now."""
    archives = {os.path.basename(path).removesuffix(".zip") for path in paths_in_use}
    running = os.path.basename(os.path.dirname(relight.__path__[0])).removesuffix(".zip")
    return Project.launched_from is not None and bool(archives) and running not in archives


def install(project: Project) -> None:
    """Put this installed relight on the mount, unless it is there already."""
    if Project.launched_from is not None:
        return
    from relight.supervisor.runtime import packing

    old_launcher = _text(project.launcher)
    found = re.search(r"^# format: (\d+)$", old_launcher, re.MULTILINE)
    if found and int(found[1]) > LAUNCHER_FORMAT:
        raise FormatTooNew(project.launcher, found[1], LAUNCHER_FORMAT)
    sources = packing.own_files()
    extras = ["mcp", "panel", *(["semantic"] if os.path.isdir(project.state("models")) else [])]
    start = f"relight-{packing.installation_key(sources, extras)}.py"
    launcher = _launcher(sources["relight/supervisor/runtime/launcher.sh"].decode(), start)
    old_files = files_in_use(project)
    if launcher == old_launcher and all(map(is_whole, old_files)):
        return

    from relight.state.locks import Writing

    with Writing(project, "runtime"):
        os.makedirs(folder(project), exist_ok=True)
        code, source = packing.pack_relight(sources)
        libraries = packing.pack_libraries(extras)
        for archive in {code, source, *libraries.values()}:
            _place(archive, os.path.join(folder(project), os.path.basename(archive)))
        script = _START.format(
            code=os.path.basename(code),
            source=os.path.basename(source),
            tag=sys.implementation.cache_tag,
            libraries={module: os.path.basename(path) for module, path in libraries.items()},
        )
        files.write_atomic(os.path.join(folder(project), start), script.encode())
        files.write_atomic(project.launcher, launcher.encode(), mode=0o777)
        # The version before stays, for the processes that are still running it.
        keep = {*old_files, *files_in_use(project)}
        for name in files.list_folder(folder(project)):
            if os.path.join(folder(project), name) not in keep:
                files.remove(os.path.join(folder(project), name))


def _launcher(template: str, start: str) -> str:
    python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    values = {"START": start, "PYTHON": quote(python), "MINOR": "python{}.{}".format(*sys.version_info)}
    return re.sub(r"@(\w+)@", lambda match: values[match[1]], template)


def _place(archive: str, target: str) -> None:
    if not is_whole(target):
        files.write_atomic(target, files.read_bytes(archive) or b"")


def is_whole(path: str) -> bool:
    """An archive that a mount has cut short lacks its closing record."""
    try:
        with open(path, "rb") as file:
            file.seek(-22, os.SEEK_END)
            return not path.endswith(".zip") or file.read(4) == b"PK\x05\x06"
    except OSError:
        return False


def _text(path: str) -> str:
    return (files.read_bytes(path) or b"").decode("utf-8", "replace")
