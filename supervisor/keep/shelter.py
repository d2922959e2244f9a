"""The folder on the mount that holds what is kept, made so that `git clean -fdx` spares it.

git clean leaves a nested repository alone, so the inner folder looks like one. The outer one ignores it, or
`git add -A` would fail on a repository that has no commit.
"""

from __future__ import annotations

import os

from relight.state import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project

NAME = ".relight-keep"


def store_folder(project: Project) -> str:
    return project.path(NAME, "kept", "store")


def data_folder(project: Project) -> str:
    return project.path(NAME, "kept", "data")


def make(project: Project) -> None:
    ignore = project.path(NAME, ".gitignore")
    if os.path.exists(ignore):
        return
    repository = project.path(NAME, "kept", ".git")
    for folder in (project.path(NAME), os.path.dirname(repository), data_folder(project)):
        files.make_folders(folder, root=project.root)
        try:
            os.chmod(folder, 0o711)  # A database's own user must get through, whatever the umask.
        except OSError:
            pass  # The mount has no modes.
    for folder in (store_folder(project), f"{repository}/objects", f"{repository}/refs"):
        files.make_folders(folder, 0o700, root=project.root)
    files.write_atomic(f"{repository}/HEAD", b"ref: refs/heads/none\n")
    _exclude(project.root)
    files.write_atomic(ignore, b"*\n")


def _exclude(folder: str) -> None:
    """For the moment after a `git clean` has taken the .gitignore."""
    while not os.path.isdir(os.path.join(folder, ".git")):
        if folder == "/":
            return
        folder = os.path.dirname(folder)
    path, line = os.path.join(folder, ".git", "info", "exclude"), f"{NAME}/\n".encode()
    if line not in (files.read_bytes(path) or b""):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        files.append(path, line)
