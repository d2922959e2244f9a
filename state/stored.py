"""relight's own formats: versioned JSON documents, and append-only files of JSON lines."""

from __future__ import annotations

import errno
import os

from relight.state import files, quick_json
from relight.state.errors import Damaged, FormatTooNew

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

_BODY = b',"body":'


def encode(body: object, version: int = 1) -> bytes:
    text = _compact(body)
    return b'{"format":%d,"check":"%s"%s%s}\n' % (version, files.digest(text).encode(), _BODY, text)


def save(path: str, body: object, *, version: int = 1, durable: bool = False) -> None:
    """Write a document. `durable` syncs it and keeps a spare, because some mounts lie about syncs."""
    data = encode(body, version)
    if not durable:
        return _in_its_folder(path, lambda: files.write_atomic(path, data, durable=False))
    # With room to grow, so that on a full disk `down` can still stop the service that fills it.
    roomy = data.ljust(len(data) * 51 // 50 + 256)
    try:
        _in_its_folder(path, lambda: files.write_atomic(path, roomy))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not files.overwrite(path, data):
            raise
    try:
        files.write_atomic(path + ".spare", roomy, durable=False)
    except OSError:
        files.overwrite(path + ".spare", data)  # Failing that, the spare keeps the version before.
    return None


def load(path: str, *, version: int = 1) -> Any:
    """The document, from its spare if need be; None if there is none. Raises Damaged or FormatTooNew."""
    data = files.read_bytes(path)
    if data is None:
        return None
    try:
        return _decode(data, path, version)
    except Damaged:
        spare = files.read_bytes(path + ".spare")
        if spare is None:
            raise
        return _decode(spare, path, version)


def load_or_none(path: str, *, version: int = 1) -> Any:
    """As `load`, for a document that can be rebuilt: a damaged one counts as missing."""
    try:
        return load(path, version=version)
    except Damaged:
        return None


def encode_records(records: Iterable[Mapping[str, object]]) -> bytes:
    return b"".join(_compact({"format": 1, **record}) + b"\n" for record in records)


def append_records(path: str, *records: Mapping[str, object]) -> None:
    _in_its_folder(path, lambda: files.append(path, encode_records(records)))


def read_records(path: str, offset: int = 0) -> tuple[list[dict[str, Any]], int]:
    """The whole records from `offset` on, and the offset to go on from. Torn lines are skipped."""
    return decode_records(read_from(path, offset), path, offset)


def decode_records(data: bytes, path: str, offset: int) -> tuple[list[dict[str, Any]], int]:
    end = data.rfind(b"\n") + 1
    records = list(filter(None, map(quick_json.parsed, data[:end].splitlines())))
    for record in records:
        _refuse_newer(record.pop("format", None), path, 1)
    return records, offset + end


def read_from(path: str, start: int, end: int | None = None) -> bytes:
    """A part of a file that grows; empty if there is no such file."""
    try:
        with open(path, "rb") as file:
            file.seek(start)
            return file.read(-1 if end is None else end - start)
    except FileNotFoundError:
        return b""


def _in_its_folder(path: str, write: Callable[[], None]) -> None:
    """The folder is nearly always there, and making sure would cost a far mount three round trips."""
    try:
        write()
    except FileNotFoundError:
        files.make_folders(os.path.dirname(path))
        write()


def _compact(body: object) -> bytes:
    return quick_json.dumps(body).encode()


def _decode(data: bytes, path: str, version: int) -> Any:
    try:
        document = quick_json.loads(data)
        _refuse_newer(document["format"], path, version)
        as_written = data[data.find(_BODY) + len(_BODY) : data.rfind(b"}")]
        # The second try accepts a document that a tool has only re-indented.
        check, body = document["check"], document["body"]
        if check == files.digest(as_written) or check == files.digest(_compact(body)):
            return body
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise Damaged("is damaged", file=path, fix="move it away; `relight up` writes what is needed again")


def _refuse_newer(found: object, path: str, version: int) -> None:
    if isinstance(found, int) and found > version:
        raise FormatTooNew(path, found, version)
