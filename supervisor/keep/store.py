"""The store on the mount: an index, and a few large packs that hold each file as one gzip member.

A pack never changes once the index names it, and the index is replaced in one rename. So a kill leaves the
store as it was before a save, or as it is after. gzip's checksum confines any damage to the file that it hit.
"""

from __future__ import annotations

import base64
import json
import os
import zlib
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

from relight.state import files, stored
from relight.state.project import Project
from relight.supervisor.keep import shelter

if TYPE_CHECKING:
    from relight.supervisor.keep.shapes import Blob, StoreIndex

_CHUNK = 1 << 20
_GZIP = 31


class DamagedBlob(Exception):
    """The message names the pack."""


def load_index(project: Project) -> StoreIndex | None:
    """Raises Damaged if its spare is damaged too."""
    index = stored.load(_index_file(project))
    if index is None:
        return None
    unpacked: StoreIndex = index | {
        "contents": json.loads(zlib.decompress(base64.b64decode(index["contents"])))
    }
    return unpacked


def commit(project: Project, index: StoreIndex) -> None:
    """Make this the store's content, then drop the packs that it does not name."""
    packed = base64.b64encode(zlib.compress(json.dumps(index["contents"]).encode(), 3)).decode()
    stored.save(_index_file(project), {**index, "contents": packed}, durable=True)
    sweep(project, index)


def sweep(project: Project, index: StoreIndex | None) -> None:
    for name in files.list_folder(shelter.store_folder(project)):
        if name.endswith((".gz", ".tmp")) and name not in (index["packs"] if index else ()):
            files.remove(os.path.join(shelter.store_folder(project), name))


def whole_packs(project: Project, index: StoreIndex) -> dict[str, int]:
    """Those that are still there at their full size."""
    stamps = {name: files.stamp(os.path.join(shelter.store_folder(project), name)) for name in index["packs"]}
    return {name: stamp[1] for name, stamp in stamps.items() if stamp and stamp[1] == index["packs"][name]}


def damage(project: Project) -> list[str]:
    """Read all that is stored, and name what a restore would fail on."""
    index, reader, found = load_index(project), PackReader(project), {}
    with open(os.devnull, "wb") as nowhere:
        for key, entries in index["contents"]["entries"].items() if index else ():
            try:
                for *_, blob in entries.values():
                    if blob and not isinstance(blob, str):
                        reader.unpack(blob, nowhere)
            except DamagedBlob as error:
                found[key] = str(error)
    reader.close()
    return [f"{cause}; delete it, and `relight keep` saves its files anew" for cause in set(found.values())]


def _index_file(project: Project) -> str:
    return os.path.join(shelter.store_folder(project), "index.json")


class PackReader:
    def __init__(self, project: Project) -> None:
        self._folder = shelter.store_folder(project)
        self._open: dict[str, IO[bytes]] = {}

    def raw(self, blob: Blob) -> Iterator[bytes]:
        name, offset, left = blob
        path = os.path.join(self._folder, os.path.basename(name))
        try:
            if name not in self._open:
                self._open[name] = open(path, "rb", buffering=_CHUNK)  # noqa: SIM115
        except FileNotFoundError:
            raise DamagedBlob(f"{path} is missing") from None
        self._open[name].seek(offset)
        while left:
            chunk = self._open[name].read(min(left, _CHUNK))
            if not chunk:
                raise DamagedBlob(f"{path} is cut short")
            left -= len(chunk)
            yield chunk

    def unpack(self, blob: Blob, out: IO[bytes]) -> None:
        inflater = zlib.decompressobj(_GZIP)
        try:
            for chunk in self.raw(blob):
                out.write(inflater.decompress(chunk))
        except zlib.error:
            pass
        if not inflater.eof:
            raise DamagedBlob(f"{os.path.join(self._folder, blob[0])} is damaged")

    def close(self) -> None:
        for file in self._open.values():
            file.close()


class PackWriter:
    """One new pack, made when the first blob comes."""

    def __init__(self, project: Project) -> None:
        self.name, self.size = f"{files.random_id()}.gz", 0
        self._project = project
        self._path = os.path.join(shelter.store_folder(project), self.name)
        self._file: IO[bytes] | None = None

    def add(self, content: IO[bytes]) -> Blob:
        def deflated() -> Iterator[bytes]:
            deflater = zlib.compressobj(1, wbits=_GZIP)
            while chunk := content.read(_CHUNK):
                yield deflater.compress(chunk)
            yield deflater.flush()

        return self.add_raw(deflated())

    def add_raw(self, chunks: Iterator[bytes]) -> Blob:
        if self._file is None:
            self._file = open(self._path, "wb", buffering=_CHUNK)  # noqa: SIM115
        start = self.size
        for chunk in chunks:
            self.size += self._file.write(chunk)
        return self.name, start, self.size - start

    def finish(self) -> None:
        if self._file:
            self._file.close()
            files.sync_folder(self._path)  # It syncs a file just as well.

    def abandon(self) -> None:
        try:
            if self._file:
                self._file.close()
        except OSError:
            pass  # The mount is full, which is why.
        files.remove(self._path)
