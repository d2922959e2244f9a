"""relight's own code on the mount: the launcher, its start script, and the archives that the script names.

Every file under runtime/ is named by the digest of its content, and the launcher is replaced last,
in one rename. So a call sees the old runtime or the new one, never a mixture.
"""

from __future__ import annotations

import marshal
import os
import re
import sys

import relight
from relight.state import files
from relight.state.errors import FormatTooNew
from relight.state.project import Project, local_base, quote
from relight.supervisor.runtime.start import read_whole, seal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

LAUNCHER_FORMAT = 1
#: start.py is in it twice, as compiling takes a tenth of a hook's time. `script` is set by the launcher.
_START = """import marshal, sys
IS_COMPILED = sys.implementation.cache_tag == {tag!r}
exec(marshal.loads({compiled!r}) if IS_COMPILED else {text!r})
CODES = [{code!r}, {source!r}][not IS_COMPILED :]
LIBRARIES = {libraries!r}
if __name__ == "__main__":
    if load(os.path.abspath(sys.argv[0]), script, CODES, LIBRARIES):
        __import__("relight.entry").entry.main()
    name = CODES[0]  # The launcher goes on, and names it as damaged.
"""
REPAIR = "install relight and run its `up`"
_OWN = "relight/supervisor/runtime/"


def folder(project: Project) -> str:
    return project.state("runtime")


def own_command(project: Project) -> list[str]:
    """The command line that runs relight for this project, from the mount if it is there."""
    if os.path.exists(project.launcher):
        return ["/bin/sh", project.launcher]
    return [*this_relight(), "-C", project.root]


def this_relight() -> list[str]:
    """The command line that runs the code which this process runs, in any project."""
    if Project.launched_from:
        return ["/bin/sh", Project(Project.launched_from).launcher]
    return [sys.executable, "-P", "-m", "relight"]


def files_in_use(project: Project) -> list[str]:
    """The archives, the start script, the module for Python programs and, last, the launcher."""
    launcher = _text(project.launcher)
    if not (start := _field("start=", launcher)):
        return []
    script = _text(os.path.join(folder(project), start))
    names = [*dict.fromkeys(re.findall(r"'([\w.+-]+\.zip)'", script)), start]
    importer = [path for path in [_importer(project)] if os.path.exists(path)]
    return [*(os.path.join(folder(project), name) for name in names), *importer, project.launcher]


def is_outdated(paths_in_use: Iterable[str]) -> bool:
    """Whether this process runs from the mount, but another version than the launcher does now."""
    archives = {os.path.basename(path).removesuffix(".zip") for path in paths_in_use if path.endswith(".zip")}
    running = os.path.basename(os.path.dirname(relight.__path__[0])).removesuffix(".zip")
    return Project.launched_from is not None and bool(archives) and running not in archives


def damaged(project: Project, *, libraries: bool = True) -> list[str]:
    """The files of the runtime that are missing, or differ from the digest in their name."""
    launcher = _text(project.launcher)
    if not _field("start=", launcher):
        return [project.launcher]
    paths = [path for path in files_in_use(project) if os.path.dirname(path) == folder(project)]
    if not _field("# built from: ", launcher):
        return [path for path in paths if not os.path.exists(path)]  # Version 0.1.0 put no digest in names.
    checked = (path for path in paths if libraries or os.path.basename(path).startswith("relight-"))
    return [path for path in checked if not _is_whole(project, path)]


def repair(project: Project) -> list[str]:
    """Check every file of the runtime, and write the damaged ones again. Returns what stays wrong."""
    if Project.launched_from is None:
        install(project, check_libraries=True)
        return []
    if not os.path.exists(project.launcher):
        return []
    # Without an installed relight, the copies that this life runs from are the only source.
    tried: set[str] = set()
    while untried := set(broken := damaged(project)) - tried:  # A mended start script names more files.
        tried |= untried
        for path in untried:
            if copy := read_whole(os.path.join(local_base(), "code", os.path.basename(path))):
                files.make_folders(folder(project))
                files.write_atomic(path, copy)
    return [f"{project.relative(path)} is missing or damaged; {REPAIR}" for path in broken]


def install(project: Project, *, check_libraries: bool = False) -> None:
    """Put this installed relight on the mount, unless it is there. Checking libraries reads megabytes."""
    if Project.launched_from is not None:
        return
    from relight.supervisor.runtime import packing

    old_launcher = _text(project.launcher)
    found = _field("# format: ", old_launcher)
    if found.isdecimal() and int(found) > LAUNCHER_FORMAT:
        raise FormatTooNew(project.launcher, found, LAUNCHER_FORMAT)
    sources = packing.own_files()
    extras = ["mcp", "panel", *(["semantic"] if os.path.isdir(project.state("models")) else [])]
    key = packing.installation_key(sources, extras)
    if (
        old_launcher == _launcher(sources, key, _field("start=", old_launcher))
        and files.read_bytes(_importer(project)) == sources[_OWN + "importer.py"]
        and not damaged(project, libraries=check_libraries)
    ):
        return

    from relight.state.locks import Writing

    with Writing(project, "runtime"):
        old_files = files_in_use(project)
        files.make_folders(folder(project))
        code, source = packing.pack_relight(sources)
        libraries = packing.pack_libraries(extras, key)
        for archive in {code, source, *libraries.values()}:
            _place(project, os.path.basename(archive), files.read_bytes(archive) or b"")
        text = sources[_OWN + "start.py"]
        script = _START.format(
            text=text,
            compiled=marshal.dumps(compile(text, "start", "exec", dont_inherit=True), 2),
            code=os.path.basename(code),
            source=os.path.basename(source),
            tag=sys.implementation.cache_tag,
            libraries={module: os.path.basename(path) for module, path in libraries.items()},
        ).encode()
        start = f"relight-{files.digest(script)}.py"
        _place(project, start, script)
        files.make_folders(os.path.dirname(_importer(project)))
        files.write_atomic(_importer(project), sources[_OWN + "importer.py"])
        files.write_atomic(project.launcher, _launcher(sources, key, start).encode(), mode=0o777)
        # The version before stays, for the processes that are still running it.
        keep = {*old_files, *files_in_use(project)}
        for name in files.list_folder(folder(project)):
            if os.path.join(folder(project), name) not in keep:
                files.remove(os.path.join(folder(project), name))


def _launcher(sources: dict[str, bytes], key: str, start: str) -> str:
    python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    minor = "python{}.{}".format(*sys.version_info)
    values = {"KEY": key, "START": start, "PYTHON": quote(python), "MINOR": minor}
    return re.sub(r"@(\w+)@", lambda match: values[match[1]], sources[_OWN + "launcher.sh"].decode())


def _place(project: Project, name: str, content: bytes) -> None:
    path = os.path.join(folder(project), name)
    if not _is_whole(project, path):
        files.write_atomic(path, content)


def _is_whole(project: Project, path: str) -> bool:
    """A file that was found whole in this life, and has not changed since, is not read again."""
    if not os.path.exists(path):
        return False
    note, sealed = project.local(os.path.basename(path) + ".whole"), seal([path])
    if files.read_bytes(note) == sealed:
        return True
    if not read_whole(path):
        return False
    try:
        project.make_local()
        files.write_atomic(note, sealed, durable=False)
    except OSError:
        pass
    return True


def _importer(project: Project) -> str:
    return project.state("python", "relight.py")


def _field(label: str, launcher: str) -> str:
    found = re.search(rf"^{label}(\S+)$", launcher, re.MULTILINE)
    return found[1] if found else ""


def _text(path: str) -> str:
    return (files.read_bytes(path) or b"").decode("utf-8", "replace")
