"""relight as the launcher runs it: from local copies of the archives on the mount, with nothing installed.

Libraries are unpacked when they are first imported, because a compiled module can be loaded neither from
an archive nor from a noexec mount.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

_CONTENTS = ".contents"


def prepare(archive: str, libraries: dict[str, str]) -> None:
    """Called by the start script, once relight can be imported from a copy of this archive on the mount."""
    folder = os.path.dirname(archive)
    if os.path.basename(archive).startswith("source-"):
        # Another Python than the one it was compiled for; unpacked, it is compiled only once.
        sys.path[0] = _unpacked(sys.path[0])
        for name in [name for name in sys.modules if name.partition(".")[0] == "relight"]:
            del sys.modules[name]
        sys.meta_path.insert(0, _OwnSource(archive, sys.path[0]))
    from relight.state.project import Project

    Project.launched_from = os.path.dirname(os.path.dirname(folder))
    sys.meta_path.append(_Libraries(folder, libraries))


class _OwnSource:
    """Unpacks the source again if a cleaner takes it from under a process that still imports from it."""

    def __init__(self, archive: str, copy: str) -> None:
        self._archive, self._copy = archive, copy

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.startswith("relight.") and not os.access(self._copy, os.F_OK):
            _unpacked(self._archive)


class _Libraries:
    """Finds relight's libraries, after every other finder has failed."""

    def __init__(self, folder: str, archives: dict[str, str]) -> None:
        self._folder, self._archives = folder, archives

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._archives:
            return None
        from importlib.machinery import PathFinder

        try:
            unpacked = _unpacked(os.path.join(self._folder, self._archives[name]))
        except OSError as error:
            raise ImportError(str(error), name=name) from None
        if unpacked not in sys.path:
            sys.path.append(unpacked)
        return PathFinder.find_spec(name)


def _unpacked(archive: str) -> str:
    """A local folder with the archive's files. Any that is missing or changed is written again."""
    from relight.state import files
    from relight.state.project import local_base
    from relight.supervisor.runtime import start

    base = local_base(create=True, executable=True)
    target = os.path.join(base, "unpacked", os.path.basename(archive).removesuffix(".zip"))
    contents = os.path.join(target, _CONTENTS)
    sealed, *listed = (files.read_bytes(contents) or b"").split(b"\n")
    try:
        if listed and sealed == start.seal([f"{target}/{os.fsdecode(name)}" for name in listed]):
            return target
    except (OSError, ValueError):
        pass  # A cleaner takes files one by one, by their age.
    import io
    import zipfile

    data = start.read_whole(archive)
    if data is None:
        raise OSError(f"{archive} is missing or damaged")
    with zipfile.ZipFile(io.BytesIO(data)) as opened:
        names = opened.namelist()
        for name in names:
            path, content = os.path.join(target, name), opened.read(name)
            if files.read_bytes(path) != content:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                files.write_atomic(path, content, durable=False)
    sealed = start.seal([f"{target}/{name}" for name in names])
    files.write_atomic(contents, b"\n".join([sealed, *map(os.fsencode, names)]), durable=False)
    return target
