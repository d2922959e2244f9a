"""What git says of the project: the branch, the uncommitted files and the latest commits."""

from __future__ import annotations

import os

from relight.state import files
from relight.state.cache import Cache
from relight.state.errors import BadInput
from relight.state.git import GitCall, work_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.state.project import Project

COMMITS_READ = 50
_UNFINISHED = (
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
)
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Commit:
    def __init__(self, line: str) -> None:
        self.id, seconds, self.subject = line.split(" ", 2)
        self.time = int(seconds)


class Repository:
    """Starts git when it is made, so that the caller's own work overlaps. Call `read` exactly once.

    A repository's own configuration can make git run any program. With `run_git=False`, only what
    its files say is known: the branch and an unfinished operation.
    """

    def __init__(self, project: Project, *, run_git: bool = True) -> None:
        self._project = project
        self.top = work_tree(project.root) or ""
        self.head = self.branch = self.unfinished = ""
        self.changed: list[str] = []  # absolute paths
        self.conflicted: list[str] = []
        self.silent = False  # git was asked, and failed or took too long
        #: `git status` looks at every file, which a hook cannot afford on a far mount.
        self.skipped = files.is_frugal() and run_git
        self._folder = ""
        self._history: list[str] | None = None
        arguments = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-z", ".")
        self._status = (
            GitCall(project.root, *arguments) if self.top and run_git and not self.skipped else None
        )

    def read(self) -> None:
        if self.top:
            self._read_own_files()
        status = self._status.output() if self._status else ""
        self.silent = status is None
        for entry in (status or "").split("\0"):
            if entry.startswith("# branch.oid ") and not entry.endswith(")"):
                self.head = entry.split()[2]
            elif entry.startswith("# branch.head ") and not entry.endswith(")"):
                self.branch = entry.split()[2]
            elif fields := _FIELDS_BEFORE_PATH.get(entry[:1]):
                self.changed.append(os.path.join(self.top, entry.split(" ", fields)[-1]))
                self.conflicted += self.changed[-1:] if entry[0] == "u" else []

    def position(self) -> str:
        return f"Branch {self.branch}" if self.branch else "Detached HEAD"

    def commits(self) -> list[Commit]:
        """The latest, newest first."""
        if self._history is None:
            self.last_commits([], remember=False)
        return [Commit(line) for line in (self._history or [""])[0].split("\0") if line]

    def last_commits(self, paths: Sequence[str], *, remember: bool) -> list[Commit | None]:
        """The last commit to each of these files. Git is asked once for each HEAD."""
        self._history = self._ask_history(paths, remember) if self.head else [""] * (len(paths) + 1)
        return [Commit(line.rstrip("\0")) if line else None for line in self._history[1:]]

    def _ask_history(self, paths: Sequence[str], remember: bool) -> list[str]:
        if self.skipped:
            return ["\0".join(self._commits_in_reflog()), *[""] * len(paths)]
        cache = Cache(self._project, "notebook", "git.json", remember=remember)
        key = "\0".join([self.head, *paths])
        if known := cache.get(key):
            return list(known["history"])
        log = ("--literal-pathspecs", "log", "-z", "--no-show-signature", "--format=%H %ct %s", self.head)
        calls = [GitCall(self._project.root, *log, f"-{COMMITS_READ}", "--")]
        calls += [GitCall(self._project.root, *log, "-1", "--", path) for path in paths]
        history = [call.output() or "" for call in calls]
        if history[0]:
            cache.put(key, {"history": history})
        return history

    def _commits_in_reflog(self) -> list[str]:
        """Those made here on top of one another, as `git log` prints them. It costs one read."""
        try:
            log = files.read_bytes(os.path.join(self._folder, "logs", "HEAD")) or b""
        except (BadInput, OSError):
            return []
        commits, wanted = [], self.head
        for line in reversed(log.decode("utf-8", "replace").split("\n")[-1000:]):
            words, (action, _, subject) = (
                line.partition("\t")[0].split(),
                line.partition("\t")[2].partition(": "),
            )
            if (
                len(words) > 3
                and words[1] == wanted
                and action.startswith("commit")
                and words[-2].isdecimal()
            ):
                commits.append(f"{wanted} {words[-2]} {subject}")
                if action == "commit (amend)":
                    break  # The line does not name its parent.
                wanted = words[0]
        return commits[:COMMITS_READ]

    def _commit_of(self, folder: str, head: str) -> str:
        if not head.startswith("ref: "):
            return head
        try:
            loose = os.fsdecode(files.read_bytes(os.path.join(folder, head[5:]), 4096) or b"")
        except (BadInput, OSError, ValueError):
            loose = ""
        return (loose or GitCall(self.top, "rev-parse", "--verify", "-q", "HEAD").output() or "").strip()

    def _read_own_files(self) -> None:
        folder = os.path.join(self.top, ".git")
        try:
            if os.path.isfile(folder):  # a linked work tree or a submodule
                link = os.fsdecode(files.read_bytes(folder, 4096) or b"")
                folder = os.path.join(self.top, link.removeprefix("gitdir:").strip())
            head = os.fsdecode(files.read_bytes(os.path.join(folder, "HEAD"), 4096) or b"")
            present = files.list_folder(folder)
        except (BadInput, OSError, ValueError):
            return
        self.branch = head.partition("refs/heads/")[2].strip()
        if self.skipped:
            self._folder = folder
            self.head = self._commit_of(folder, head.strip())
        self.unfinished = next((operation for name, operation in _UNFINISHED if name in present), "")
