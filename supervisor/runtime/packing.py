"""Packing the installed relight and its libraries into archives. They are cached on local storage."""

from __future__ import annotations

import marshal
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import relight
from relight.state import files, stored
from relight.state.code_version import CODE_VERSION
from relight.state.errors import RelightError
from relight.state.project import local_base
from relight.supervisor.runtime.start import read_whole

if TYPE_CHECKING:
    from importlib.metadata import Distribution

# PEP 552: a compiled module that is valid whatever time its source carries.
_UNCHECKED = b"\x01\0\0\0" + bytes(8)
_CACHED_VERSIONS = 8
# Deflated in the compiled archive, which every life reads from the mount. The rest must load at full speed.
_SELDOM_USED = tuple(
    f"relight/{folder}/"
    for folder in (
        *("cli", "mcp", "panel", "boot/agent", "boot/doctor", "boot/clients/connect", "supervisor/keep"),
        *("state/importing", "state/journal", "state/recall", "state/notebook/edit", "state/notebook/read"),
    )
)


def own_files() -> dict[str, bytes]:
    """relight's modules and data by their path in an archive, through the symlinks of a checkout."""
    top, found = relight.__path__[0], {}
    for folder, subfolders, names in os.walk(top, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__" and name[0] != ".")
        for name in sorted(names):
            path = os.path.join(folder, name)
            if name[0] != "." and (data := files.read_bytes(path)) is not None:
                found["relight" + path.removeprefix(top)] = data
    # An archive has no source files to take the digest of.
    found["relight/state/code_version.py"] = f"CODE_VERSION = {CODE_VERSION!r}\n".encode()
    return found


def installation_key(sources: dict[str, bytes], extras: list[str]) -> str:
    """A digest of relight's code, the interpreter and the installed libraries, to tell whether to pack."""
    installed = [name for entry in sys.path for name in files.list_folder(entry) if name.endswith("-info")]
    return files.digest(repr((_digest(sources), sys.version, sorted(installed), extras)))


def pack_relight(sources: dict[str, bytes]) -> tuple[str, str]:
    """The compiled archive, which this Python imports in place, and the source, for any other."""
    name = f"{relight.__version__}-{_digest(sources)}"
    return (
        _cached(f"relight-{name}-{sys.implementation.cache_tag}", lambda: _compiled(sources), indexed=True),
        _cached(f"source-{name}", sources.items),
    )


def pack_libraries(extras: list[str], key: str) -> dict[str, str]:
    """The archive for each top-level module. Working that out is half of an `init`, so it is remembered."""
    path = os.path.join(local_base(create=True), "libraries.json")
    archives: dict[str, str] = (stored.load_or_none(path) or {}).get(key, {})
    if not archives or not all(map(read_whole, set(archives.values()))):
        archives = _pack_libraries(extras)
        stored.save(path, {key: archives})
    return archives


def _pack_libraries(extras: list[str]) -> dict[str, str]:
    """Each dependency and installed extra has one archive, with its needs."""
    own = _installed("relight")
    if own is None:
        raise RelightError("relight is not installed, so its libraries are unknown; run `pip install .`")
    required = dict(_requirements(own, set()))
    required.pop("packaging", None)  # Only packing needs it, and only an installed relight packs.
    groups = {name: {name: wanted} for name, wanted in required.items()}
    for extra in extras:
        added = {
            name: wanted
            for name, wanted in _requirements(own, {extra})
            if name not in {*required, "packaging"}
        }
        if all(_installed(name) for name in added):
            groups[extra] = added
    archives: dict[str, str] = {}
    for group, roots in groups.items():
        members = _closure(roots, skipped=required.keys() - roots.keys())
        paths = {inside: path for member in members for inside, path in _files_of(member)}
        versions = sorted(f"{member.name} {member.version}" for member in members)
        key = files.digest(repr((versions, sorted(paths), sys.implementation.cache_tag)))
        archive = _cached(f"{group}-{key}", lambda paths=paths: _library_files(paths))  # type: ignore[misc]
        for inside in paths:
            module = inside.partition("/")[0].partition(".")[0]
            if module.isidentifier() and module != "__pycache__":
                archives.setdefault(module, archive)
    return archives


def _digest(sources: dict[str, bytes]) -> str:
    return files.digest(marshal.dumps(sources, 2))


def _cached(name: str, members: Callable[[], Iterable[tuple[str, bytes]]], *, indexed: bool = False) -> str:
    """The path of an archive, NAME-DIGEST.zip. The digest of its content lets any reader check it."""
    cache = os.path.join(local_base(create=True), "archives")
    for other in files.list_folder(cache):
        if other.startswith(f"{name}-") and read_whole(path := os.path.join(cache, other)):
            os.utime(path)
            return path
    import zipfile

    os.makedirs(cache, exist_ok=True)
    scratch = os.path.join(cache, f".{files.random_id()}")
    try:
        with zipfile.ZipFile(scratch, "w") as archive:
            index = {}
            for inside, data in members():
                member, deflate = zipfile.ZipInfo(inside), not indexed or inside.startswith(_SELDOM_USED)
                archive.writestr(member, data, zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED, 1)
                index[inside] = (archive.start_dir - member.compress_size, member.compress_size, deflate)
            if indexed:  # for start.CompiledArchive
                packed = marshal.dumps(index, 2)
                archive.comment = packed + len(packed).to_bytes(2)
        path = os.path.join(cache, f"{name}-{files.digest(files.read_bytes(scratch) or b'')}.zip")
        os.replace(scratch, path)
    finally:
        files.remove(scratch)
    kind = name.partition("-")[0] + "-"
    versions = [os.path.join(cache, other) for other in os.listdir(cache) if other.startswith(kind)]
    versions.sort(key=lambda version: (files.stamp(version) or (0, 0, 0))[2])
    for old in versions[:-_CACHED_VERSIONS]:
        files.remove(old)
    return path


def _compiled(sources: dict[str, bytes]) -> Iterator[tuple[str, bytes]]:
    from importlib.util import MAGIC_NUMBER

    for inside, data in sources.items():
        if not inside.endswith(".py"):
            yield inside, data
            continue
        try:
            code = compile(data, inside, "exec", dont_inherit=True, optimize=0)
        except SyntaxError:
            yield inside, data  # A checkout in mid-edit: only the import of this module should fail.
        else:
            yield inside + "c", MAGIC_NUMBER + _UNCHECKED + marshal.dumps(code)


def _library_files(paths: dict[str, str]) -> Iterator[tuple[str, bytes]]:
    from importlib.util import cache_from_source

    for inside, path in paths.items():
        data = files.read_bytes(path)
        if data is None:
            continue
        yield inside, data
        compiled = files.read_bytes(cache_from_source(path)) if inside.endswith(".py") else None
        source_mark = (int(os.stat(path).st_mtime) & 0xFFFFFFFF | len(data) << 32).to_bytes(8, "little")
        if compiled and compiled[8:16] == source_mark:
            yield cache_from_source(inside), compiled[:4] + _UNCHECKED + compiled[16:]


def _installed(name: str) -> Distribution | None:
    from importlib import metadata

    try:
        return metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return None


def _requirements(distribution: Distribution, extras: set[str]) -> Iterator[tuple[str, set[str]]]:
    """The name and the extras of each requirement that holds here with these extras."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    for needed in map(Requirement, distribution.requires or ()):
        if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in {"", *extras}):
            yield canonicalize_name(needed.name), needed.extras


def _closure(roots: dict[str, set[str]], skipped: set[str]) -> list[Distribution]:
    queue, members = list(roots.items()), {}
    for name, extras in queue:
        distribution = _installed(name) if name not in skipped else None
        if distribution:
            members[name] = distribution
            queue += [needed for needed in _requirements(distribution, extras) if needed not in queue]
    return list(members.values())


def _files_of(distribution: Distribution) -> Iterator[tuple[str, str]]:
    """The path in an archive and the path on disk."""
    top = str(distribution.locate_file(""))
    listed = [str(path) for path in distribution.files or ()] if distribution.read_text("RECORD") else []
    if not listed:
        # Debian's packages list no files.
        for module in (
            distribution.read_text("top_level.txt") or distribution.name.replace("-", "_")
        ).split():
            listed.append(f"{module}.py")
            for folder, _, names in os.walk(os.path.join(top, module)):
                listed += [os.path.relpath(os.path.join(folder, name), top) for name in names]
    for inside in listed:
        if not inside.startswith(("..", "/")) and not inside.endswith((".pyc", ".pth")):
            yield inside, os.path.join(top, inside)
