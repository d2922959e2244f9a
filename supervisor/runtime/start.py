"""The start script: makes relight importable from a local copy of its archive.

`install` stores this file on the mount, with the names of one version's archives. It runs before relight
can be imported, so it stands alone.
"""

import marshal
import os
import sys
from _blake2 import blake2b

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
else:
    ModuleSpec = type(sys.__spec__)  # importlib takes a millisecond to import.

_PYC_HEADER = 16


class CompiledArchive:
    """Imports from the index in the archive's comment.

    zipimport parses the whole directory and then loads each module twice: a quarter of a hook's time.
    """

    def __init__(self, archive: str, copy: str) -> None:
        self._archive, self._copy = archive, copy
        with open(copy, "rb", buffering=0) as file:
            end = file.seek(-2, os.SEEK_END)
            size = int.from_bytes(file.read(2))
            self._index: dict[str, tuple[int, int, bool]] = marshal.loads(
                os.pread(file.fileno(), size, end - size)
            )

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        is_package = f"{stem}/__init__.pyc" in self._index
        if not is_package and f"{stem}.pyc" not in self._index:
            return None
        origin = f"{self._copy}/{stem}{'/__init__' * is_package}.pyc"
        spec = ModuleSpec(name, self, origin=origin)  # type: ignore[arg-type]
        spec.has_location = True
        spec.submodule_search_locations = [f"{self._copy}/{stem}"] if is_package else None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: "ModuleType") -> None:
        exec(marshal.loads(self.get_data(str(module.__file__))[_PYC_HEADER:]), vars(module))

    def get_data(self, path: str) -> bytes:
        offset, size, is_deflated = self._index.get(path[len(self._copy) + 1 :], (0, 0, False))
        if not offset:
            raise FileNotFoundError(path)
        try:
            fd = os.open(self._copy, os.O_RDONLY)
        except FileNotFoundError:  # A cleaner has taken it from under this process.
            fd = os.open(local_copy(self._archive) or self._copy, os.O_RDONLY)
        try:
            data = os.pread(fd, size, offset)
        finally:
            os.close(fd)
        return __import__("zlib").decompress(data, wbits=-15) if is_deflated else data


def read_whole(path: str) -> bytes | None:
    """The content, if it has the digest with which the file's name ends."""
    try:
        with open(path, "rb", buffering=0) as file:
            data = file.readall()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    return data if path.rpartition(".")[0].endswith(blake2b(data, digest_size=8).hexdigest()) else None


def seal(paths: list[str]) -> bytes:
    """Changes with any write to these files, and with a reboot, which may have lost their content."""
    boot = "/proc/sys/kernel/random/boot_id"
    marks = [(info.st_size, info.st_ctime_ns) for info in map(os.stat, paths)]
    return repr((marks, os.access(boot, os.R_OK) and _read(boot))).encode()


def local_copy(path: str, content: bytes | None = None) -> str | None:
    """A whole copy in this user's private folder; `path` if there can be none; None if that is damaged."""
    for base in ("/tmp", "/var/tmp", "/dev/shm"):
        home = f"{base}/relight-{os.geteuid()}"
        copy = f"{home}/code/{os.path.basename(path)}"
        try:
            if not os.path.lexists(home):
                os.makedirs(home, 0o700, exist_ok=True)
            info = os.lstat(home)
            if info.st_uid != os.geteuid() or info.st_mode & 0o170022 != 0o040000:
                continue
            if os.path.exists(copy) and _read(copy + ".seal") == seal([copy]):
                return copy
            if not read_whole(copy) and not _fetch(path, copy, content):
                return None
            _write(copy + ".seal", seal([copy]))
            return copy
        except OSError:
            continue
    return path if content or read_whole(path) else None


def load(start: str, script: bytes, codes: list[str], libraries: dict[str, str]) -> bool:
    """Make relight importable from the first whole one of `codes`; False if there is none."""
    folder = os.path.dirname(start)
    local_copy(start, script)
    for name in codes:
        if copy := local_copy(f"{folder}/{name}"):
            if name.startswith("source-"):
                sys.path.insert(0, copy)
            else:
                sys.meta_path.insert(0, CompiledArchive(f"{folder}/{name}", copy))
            __import__("relight.mounted").mounted.prepare(f"{folder}/{name}", libraries)
            return True
    return False


def _fetch(path: str, copy: str, content: bytes | None) -> bool:
    """A client starts several hooks at once. One reads the mount, and the others wait a little for it."""
    import fcntl
    import time

    os.makedirs(os.path.dirname(copy), 0o700, exist_ok=True)
    with open(copy + ".lock", "ab") as turn:
        for _ in range(300):
            try:
                fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.01)
                continue
            except OSError:
                pass  # No locks here.
            break
        if read_whole(copy):
            return True
        if content := content or read_whole(path):
            _write(copy, content)
    return bool(content)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except FileNotFoundError:
        return b""


def _write(path: str, data: bytes) -> None:
    scratch = f"{path}.{os.urandom(8).hex()}"
    try:
        with open(scratch, "wb") as file:
            file.write(data)
        os.replace(scratch, path)
    except OSError:
        os.unlink(scratch)
        raise
