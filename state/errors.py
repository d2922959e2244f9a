"""The failures that users are told about, each with its exit code."""

from __future__ import annotations

import os

_FIX = "\n  fix: "


class RelightError(Exception):
    """Something wanted is not running, or could not be done. The message says why and what to do."""

    exit_code = 1

    def __init__(self, message: str, *, fix: str = "") -> None:
        super().__init__(message + (fix and _FIX + fix))


class BadInput(RelightError):
    """Bad usage or a bad file. Nothing was changed."""

    exit_code = 2

    def __init__(self, problem: str, *, file: str = "", line: int = 0, fix: str = "") -> None:
        place = f"{file}:{line}: " if line else f"{file}: " if file else ""
        super().__init__(place + problem, fix=fix)
        self.problem, self.file, self.line, self.fix = problem, file, line, fix


class NoProject(BadInput):
    """No relight.toml was found."""


class FormatTooNew(BadInput):
    """A later release wrote this file, so it is left untouched."""

    def __init__(self, file: str, found: object, known: int) -> None:
        super().__init__(
            f"has format {found}, and this relight reads up to format {known}",
            file=file,
            fix="upgrade relight; the file was left untouched",
        )


class Damaged(BadInput):
    """A stored file, and its spare copy, cannot be read."""


def explain(error: Exception) -> str:
    """An error as one message for a person, with the likely cause of a storage failure."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    place = f"{error.filename2 or error.filename}: " if error.filename else ""
    owner = _other_owner(str(error.filename)) if isinstance(error, PermissionError) else ""
    return place + os_cause(error) + owner


def os_cause(error: OSError) -> str:
    import errno

    causes = {
        errno.ENOSPC: "the disk is full",
        errno.EDQUOT: "the disk quota is used up",
        errno.EROFS: "the mount is read-only",
        errno.ENOTCONN: "the mount is gone",
        errno.ESTALE: "the mount is gone",
    }
    cause = causes.get(error.errno or 0)
    return (error.strerror or str(error)) + (f" ({cause})" if cause else "")


def cause_and_fix(error: Exception) -> tuple[str, str]:
    """The two halves of `explain`; the fix may be empty."""
    cause, _, fix = explain(error).partition(_FIX)
    return cause, fix


def user_name(uid: int) -> str:
    import pwd

    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"UID {uid}"


def _other_owner(path: str) -> str:
    """The cause and the fix, if the path is in a .relight/ and belongs to another user."""
    from shlex import quote

    root, state, _ = f"{path}/".partition("/.relight/")
    while state and not os.path.lexists(path) and path != root:
        path = os.path.dirname(path)
    if not state or path == root or (owner := os.lstat(path).st_uid) == os.geteuid():
        return ""
    name, command = user_name(owner), f"sudo chown -R {os.geteuid()} {quote(root + state[:-1])}"
    return f" (it belongs to {name}){_FIX}run relight as {name}, or take the project over: {command}"
