"""A log on disk: NAME.log, one older NAME.log.1, and beside each a .times file that dates its lines."""

from __future__ import annotations

import errno
import os
import stat

#: Output with the second in which it was printed; 0 if that is not known.
Chunk = tuple[int, bytes]

MARK = b"--- relight: "
#: Sent ahead of a mark. It becomes a line break, unless the output before it ended a line.
FRESH_LINE = b"\x1e"
OLDER, TIMES, LATEST = ".1", ".times", ".latest"
_APPEND = os.O_RDWR | os.O_APPEND | os.O_NONBLOCK
_TIMES_FORMAT = b"1"


def half_of(limit: int) -> int:
    """The size at which a log becomes the older file."""
    return max(limit // 2, 8192)


def dated(data: bytes, times: bytes, start: int = 0) -> list[Chunk]:
    """Split a log's content from offset `start` by the records of its .times file."""
    records: list[tuple[int, int]] = []
    for fields in map(bytes.split, times.split(b"\n")[:-1]):
        if len(fields) == 3 and fields[0] == _TIMES_FORMAT and (fields[1] + fields[2]).isdigit():
            while records and records[-1][0] >= int(fields[1]):
                records.pop()  # Someone emptied the log, and it began again.
            records.append((int(fields[1]), int(fields[2])))
    starts = [(0, 0), *((max(0, offset - start), second) for offset, second in records), (len(data), 0)]
    chunks = [(second, data[at : starts[n + 1][0]]) for n, (at, second) in enumerate(starts[:-1])]
    return [chunk for chunk in chunks if chunk[1]]


class LogFile:
    """Open for appending. `folder` is a descriptor that `path` starts from, so it follows a rename."""

    def __init__(self, path: str, folder: int | None = None) -> None:
        self._path, self._folder = path, folder
        self._fd = self._times = -1
        self._open()

    def is_in_place(self) -> bool:
        """False if another log has taken its name. Raises if it is gone, or something else stands there."""
        found, own = os.stat(self._path, dir_fd=self._folder), os.fstat(self._fd)
        if not own.st_nlink and not (stat.S_ISREG(found.st_mode) and found.st_size):
            raise FileNotFoundError(self._path)
        return os.path.samestat(found, own)

    def append(self, chunks: list[Chunk], half: int) -> None:
        """Takes from `chunks` what it has written, so that after an error they are what is left."""
        while chunks:
            used = self._size + self._times_size
            batch = _take(chunks, half - used, may_split_a_line=used < half // 2)
            try:
                self._write(batch)
            except OSError:
                chunks[:0] = batch
                raise
            if chunks:
                self._rotate()

    def content(self) -> list[Chunk]:
        """Readable also once the file has been deleted."""
        return dated(_read(self._fd), _read(self._times))

    def take_older(self) -> list[Chunk]:
        return dated(self.take(OLDER), self.take(OLDER + TIMES))

    def take(self, suffix: str) -> bytes:
        """Read and remove the file beside the log that has this suffix, if there is one."""
        try:
            fd = os.open(self._path + suffix, os.O_RDONLY | os.O_NONBLOCK, dir_fd=self._folder)
        except OSError:
            return b""
        data = _read(fd)
        _close(fd)
        self.remove(suffix)
        return data

    def put(self, suffix: str, data: bytes) -> None:
        """In place, so that a kill leaves no empty file. Give it the same length each time."""
        fd = os.open(
            self._path + suffix, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o666, dir_fd=self._folder
        )
        try:
            os.write(fd, data)
        finally:
            _close(fd)

    def remove(self, *suffixes: str) -> None:
        for suffix in suffixes:
            try:
                os.unlink(self._path + suffix, dir_fd=self._folder)
            except OSError:
                continue

    def close(self) -> None:
        _close(self._fd)
        _close(self._times)
        self._fd = self._times = -1

    def _open(self) -> None:
        self._fd, self._size = self._open_file(self._path)
        try:
            self._times, self._times_size = self._open_file(self._path + TIMES)
        except OSError:
            self._times_size = 0  # The lines matter more than their times.
        self._second = -1
        self._last_byte: bytes | None = None

    def _open_file(self, path: str) -> tuple[int, int]:
        try:
            fd = os.open(path, _APPEND, dir_fd=self._folder)
        except FileNotFoundError:
            # Some mounts take appends only to a file that they have just created, so it is opened twice.
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666, dir_fd=self._folder))
            fd = os.open(path, _APPEND, dir_fd=self._folder)
        try:
            info = os.fstat(fd)
            if not stat.S_ISREG(info.st_mode):
                raise OSError(errno.EINVAL, "not a regular file", path)
        except OSError:
            _close(fd)
            raise
        return fd, info.st_size

    def _write(self, batch: list[Chunk]) -> None:
        pieces = [self._with_line_breaks(piece) for _, piece in batch]
        data, written = b"".join(pieces), 0
        if not data:
            return
        try:
            while written < len(data):
                written += os.write(self._fd, data[written:])
        except OSError:
            if written:  # The whole batch goes elsewhere.
                os.ftruncate(self._fd, os.lseek(self._fd, 0, os.SEEK_CUR) - written)
            raise
        offset = os.lseek(self._fd, 0, os.SEEK_CUR) - written
        if offset != self._size:
            self._second = -1  # Someone else has cut it, or written to it.
        self._size, records = offset + written, b""
        for (second, _), piece in zip(batch, pieces, strict=True):
            if second != self._second:
                records += b"%s %d %d\n" % (_TIMES_FORMAT, offset, second)
            self._second, offset = second, offset + len(piece)
        try:
            self._times_size += os.write(self._times, records) if records else 0
        except OSError:
            pass

    def _with_line_breaks(self, piece: bytes) -> bytes:
        if self._last_byte is None:
            self._last_byte = (os.pread(self._fd, 1, self._size - 1) if self._size else b"") or b"\n"
        if FRESH_LINE + MARK in piece:
            piece = (self._last_byte + piece).replace(b"\n" + FRESH_LINE + MARK, b"\n" + MARK)[1:]
            piece = piece.replace(FRESH_LINE + MARK, b"\n" + MARK)
        self._last_byte = piece[-1:] or self._last_byte
        return piece

    def _rotate(self) -> None:
        """By rename: with one writer, that loses nothing on any file system."""
        self.close()
        for suffix in ("", TIMES):
            older = self._path + OLDER + suffix
            try:
                os.rename(self._path + suffix, older, src_dir_fd=self._folder, dst_dir_fd=self._folder)
            except FileNotFoundError:
                self.remove(OLDER + suffix)
        self._open()


def _take(chunks: list[Chunk], room: int, *, may_split_a_line: bool) -> list[Chunk]:
    """Remove and return the first `room` bytes, up to a line's end where there is one."""
    count = 0
    while count < len(chunks) and len(chunks[count][1]) <= room:
        room -= len(chunks[count][1])
        count += 1
    batch, chunks[:count] = chunks[:count], []
    if chunks and room > 0:
        second, data = chunks[0]
        if cut := data.rfind(b"\n", 0, room) + 1 or (room if may_split_a_line else 0):
            batch.append((second, data[:cut]))
            chunks[0] = second, data[cut:]
    return batch


def _read(fd: int) -> bytes:
    try:
        return os.pread(fd, os.fstat(fd).st_size, 0)
    except OSError:
        return b""


def _close(fd: int) -> None:
    try:
        os.close(fd)
    except OSError:
        pass  # A FUSE mount reports a refused write once more.
