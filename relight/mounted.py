"""relight as the launcher runs it: from archives on the mount, with nothing installed.

Libraries are unpacked to local storage when they are first imported, because a compiled module can be
loaded neither from an archive nor from a noexec mount.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

_CONTENTS = ".contents"


def main(folder: str, source: str, libraries: dict[str, str]) -> None:
    if os.path.basename(sys.path[0]) == source:
        # Another Python than the one it was compiled for; unpacked, it is compiled only once.
        sys.path[0] = _unpacked(sys.path[0])
        for name in [name for name in sys.modules if name.partition(".")[0] == "relight"]:
            del sys.modules[name]
    from relight.state.project import Project

    Project.launched_from = os.path.dirname(os.path.dirname(folder))
    sys.meta_path.append(_Libraries(folder, libraries))
    # By name: the program sits above this module, which only prepares the ground for it.
    __import__("relight.entry", fromlist=["main"]).main()


class _Libraries:
    """The last finder that an import asks."""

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
    from relight.state import files
    from relight.state.project import local_base

    base = local_base(create=True, executable=True)
    target = os.path.join(base, "unpacked", os.path.basename(archive).removesuffix(".zip"))
    listed = files.read_bytes(os.path.join(target, _CONTENTS))
    # A cleaner takes files one by one, by their age.
    if listed and all(os.path.exists(f"{target}/{name}") for name in listed.decode().split("\n")):
        return target
    import zipfile

    try:
        with zipfile.ZipFile(archive) as opened:
            names = opened.namelist()
            for name in names:
                path = os.path.join(target, name)
                if not os.path.exists(path):
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    files.write_atomic(path, opened.read(name), durable=False)
    except zipfile.BadZipFile:
        raise OSError(f"{archive} is damaged") from None
    files.write_atomic(os.path.join(target, _CONTENTS), "\n".join(names).encode(), durable=False)
    return target
