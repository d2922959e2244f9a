"""Ask git, without the import of subprocess and without taking git's locks."""

from __future__ import annotations

import os
import select
import time

from relight.state import far, files

_SIGKILL, _PATIENCE = 9, 2.0


class GitCall:
    """Starts git at once, so that several calls and the caller's own work overlap."""

    def __init__(self, root: str, *arguments: str) -> None:
        reader, writer = os.pipe()
        self._reader = reader
        # A git hook exports GIT_DIR and its like, which would point at another repository.
        # GIT_CONFIG_* stays: it is how a sandbox declares the mount a safe.directory.
        environment = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith("GIT_") or key.startswith("GIT_CONFIG_")
        }
        try:
            self._pid = os.posix_spawnp(
                "git",
                ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", root, *arguments],
                environment | {"LC_ALL": "C"},
                file_actions=[
                    (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                    (os.POSIX_SPAWN_DUP2, writer, 1),
                    (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
                ],
            )
        except OSError:
            self._pid = 0
        os.close(writer)

    def output(self) -> str | None:
        """What git printed; None if it is missing, failed or took too long. Call it exactly once."""
        deadline = time.monotonic() + _PATIENCE
        chunks = []
        poller = select.poll()
        poller.register(self._reader, select.POLLIN)
        while self._pid:
            if not poller.poll(max(0.0, deadline - time.monotonic()) * 1000):
                os.kill(self._pid, _SIGKILL)
                break
            chunk = os.read(self._reader, 1 << 16)
            if not chunk:
                break
            chunks.append(chunk)
        os.close(self._reader)
        if not self._pid or os.waitpid(self._pid, 0)[1] != 0:
            return None
        return b"".join(chunks).decode("utf-8", "replace")


def tracks(root: str, name: str) -> bool:
    """Whether git tracks this file, or anything in this folder, of the project."""
    top = work_tree(root)
    if top is None:
        return False
    if far.is_far(root) and not _may_be_in_index(top, name):
        return False
    listed = GitCall(root, "ls-files", "--", name).output()
    if listed is not None:
        return bool(listed)
    # git is missing, or refuses a folder of another owner. Its index holds the paths as they are.
    try:
        with open(os.path.join(top, ".git", "index"), "rb") as index:
            return os.fsencode(os.path.relpath(os.path.join(root, name), top)) in index.read()
    except OSError:
        return False


def _may_be_in_index(top: str, name: str) -> bool:
    """Starting git costs a far mount fifty round trips. Index versions 2 and 3 spell out every path."""
    try:
        index = files.read_bytes(os.path.join(top, ".git", "index")) or b""
    except OSError:
        return True
    is_plain = (
        index[:8] in (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3") and b"link\0" not in index and b"sdir" not in index
    )
    return not is_plain or os.fsencode(name) + b"/" in index or os.fsencode(name) + b"\0" in index


def work_tree(folder: str) -> str | None:
    """The top of the git work tree that holds this folder, found without running git."""
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder
