"""Linked git worktrees, told by their files alone."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project


class Worktree:
    def __init__(self, top: str, git_folder: str) -> None:
        self.top, self._git_folder = top, git_folder
        self.name = os.path.basename(git_folder)  # git keeps it unique
        self.repository = os.path.dirname(os.path.dirname(git_folder))

    def main_top(self) -> str:
        """The main checkout; of a bare repository, the first worktree that relight is set up in."""
        if os.path.basename(self.repository) == ".git" and os.path.exists(f"{self.repository}/index"):
            return os.path.dirname(self.repository)
        folder = os.path.dirname(self._git_folder)
        links = (_line(f"{folder}/{name}/gitdir") for name in sorted(os.listdir(folder)))
        tops = (os.path.dirname(os.path.normpath(os.path.join(folder, "x", link))) for link in links if link)
        return next((top for top in tops if os.path.exists(f"{top}/.relight/relight")), self.top)

    def in_main(self, path: str) -> str:
        """The same place in the main checkout."""
        return self.main_top() + path.removeprefix(self.top)

    def describe(self) -> str:
        branch = _line(f"{self._git_folder}/HEAD").partition("refs/heads/")[2]
        is_named = branch not in ("", ".invalid")  # A reftable repository keeps the name elsewhere.
        return f"worktree {self.top}" + f", branch {branch}" * is_named


def worktree_of(folder: str, stop_at: str = "/") -> Worktree | None:
    """The linked worktree that holds this real path. The search upward ends before `stop_at`."""
    while folder not in (stop_at, "/", ""):
        if os.path.isdir(f"{folder}/.git"):
            return None
        link = _line(f"{folder}/.git").removeprefix("gitdir:").strip()
        # A submodule has such a file too, and may itself lie in a worktree.
        if link.split("/")[-2:-1] == ["worktrees"]:
            git_folder = os.path.realpath(os.path.join(folder, link))
            return Worktree(folder, git_folder) if os.path.isdir(git_folder) else None
        folder = os.path.dirname(folder)
    return None


def as_in_main(project: Project, path: str) -> str:
    """The path, or its twin in the project if it lies in a worktree."""
    worktree = project.worktree
    if not (worktree and path.startswith(worktree.top + "/")):
        worktree = worktree_of(os.path.dirname(path), project.root)
    twin = worktree.in_main(path) if worktree else path
    return twin if twin.startswith(project.root + "/") else path


def worktree_line(project: Project) -> str:
    """What an agent in a worktree must know."""
    if not project.worktree:
        return ""
    return (
        f"You work in the {project.worktree.describe()}. The services, the notebook and the memory are those"
        f" of {project.root}, and shared with other agents; read and edit the notebook there."
    )


def _line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except (OSError, ValueError):
        return ""
