"""Linked git worktrees, told by their files alone."""

from __future__ import annotations

import os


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
        for name in sorted(os.listdir(folder)):
            top = _linked(f"{folder}/{name}", "gitdir").removesuffix("/.git")
            if os.path.exists(f"{top}/.relight/relight") and _linked(top, ".git") == f"{folder}/{name}":
                return top
        return self.top

    def in_main(self, path: str) -> str:
        """The same place in the main checkout."""
        return self.main_top() + path.removeprefix(self.top)

    def describe(self) -> str:
        branch = _line(f"{self._git_folder}/HEAD").partition("refs/heads/")[2]
        is_named = branch not in ("", ".invalid")  # A reftable repository keeps the name elsewhere.
        return f"worktree {self.top}" + f", branch {branch}" * is_named

    def notice(self, root: str) -> str:
        """What an agent in it must know of the project at `root`."""
        return (
            f"You work in the {self.describe()}. The services, the notebook and the memory are those"
            f" of {root}, and shared with other agents; read and edit the notebook there."
        )


def worktree_of(folder: str, stop_at: str = "/") -> Worktree | None:
    """The linked worktree that holds this real path. The search upward ends before `stop_at`."""
    while folder not in (stop_at, "/", ""):
        if os.path.isdir(f"{folder}/.git"):
            return None
        git_folder = _linked(folder, ".git")
        # A submodule has such a file too, and may itself lie in a worktree.
        if git_folder.split("/")[-2:-1] == ["worktrees"]:
            known_as = _linked(git_folder, "gitdir")
            # A worktree that was moved is still the repository's. A copy beside its original is not.
            is_known = known_as == f"{folder}/.git" or (known_as and not os.path.exists(known_as))
            return Worktree(folder, git_folder) if is_known else None
        folder = os.path.dirname(folder)
    return None


def twins_of(root: str) -> list[str]:
    """This folder of a main checkout, in each linked worktree that lies outside it."""
    from relight.state import files, git

    if not (main := git.work_tree(root)):
        return []
    folder = f"{main}/.git/worktrees"
    tops = (_linked(f"{folder}/{name}", "gitdir").removesuffix("/.git") for name in files.list_folder(folder))
    return [top + root.removeprefix(main) for top in tops if top and not top.startswith(root + "/")]


def _linked(folder: str, name: str) -> str:
    """The real path that one of git's link files holds, or ""."""
    link = _line(f"{folder}/{name}").removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(folder, link)) if link and "\0" not in link else ""


def _line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except (OSError, ValueError):
        return ""
