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
_AS_REFERENCES = (("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert"))
_UNFINISHED = (
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    *_AS_REFERENCES,
    ("BISECT_LOG", "bisect"),
)
_CHECKOUT_SECONDS = 120  # git logs a checkout once it has written every file
_RESOLVE = ("rev-parse", "--verify", "-q")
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
        self.top = work_tree(project.tree) or ""
        self.head = self.branch = self.unfinished = ""
        self.changed: list[str] = []  # absolute paths
        self.conflicted: list[str] = []
        self.silent = False  # git was asked, and failed or took too long
        #: `git status` looks at every file, which a hook cannot afford on a far mount.
        self.skipped = files.is_frugal() and run_git
        self._run_git = run_git
        self._folder = ""
        self._is_detached = False
        self._present: list[str] = []  # the names in that folder
        self._reflog_lines: list[str] | None = None
        self._history: list[str] | None = None
        arguments = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-z", ".")
        self._status = (
            GitCall(project.tree, *arguments) if self.top and run_git and not self.skipped else None
        )

    def read(self) -> None:
        if self.top:
            self._read_own_files()
        status = self._status.output() if self._status else ""
        self.silent = status is None
        for entry in (status or "").split("\0"):
            if entry.startswith("# branch.oid ") and not entry.endswith(")"):
                self.head = entry.split()[2]
            elif entry.startswith("# branch.head "):
                self._is_detached = entry.endswith(" (detached)")
                self.branch = "" if self._is_detached else entry.split()[2]
            elif fields := _FIELDS_BEFORE_PATH.get(entry[:1]):
                self.changed.append(os.path.join(self.top, entry.split(" ", fields)[-1]))
                self.conflicted += self.changed[-1:] if entry[0] == "u" else []

    def position(self) -> str:
        return (
            f"Branch {self.branch}"
            if self.branch
            else "Detached HEAD"
            if self._is_detached
            else "Branch unknown"
        )

    def hides_age(self, modified: float, last_commit: Commit | None) -> bool:
        """Whether a file of this time may be older than both it and its last commit say."""
        if last_commit:  # A shallow clone gives all that is older to its first commit.
            is_linked = "commondir" in self._present
            shallow = "../../shallow" if is_linked else "shallow"
            return (is_linked or shallow in self._present) and last_commit.id in self._own_text(shallow)
        if not self.top or (self._status and not self.silent and (not self.head or self.commits())):
            return False
        # Git has not answered, so a file that a checkout wrote has only the time of that.
        entries = [line.partition("\t") for line in self._reflog()]
        return "reftable" in self._present or any(
            -2 < int(words[-2]) - modified < _CHECKOUT_SECONDS
            for words in (head.split() for head, _, action in entries if not action.startswith("commit"))
            if len(words) > 3 and words[-2].isdecimal()
        )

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
        calls = [GitCall(self._project.tree, *log, f"-{COMMITS_READ}", "--")]
        calls += [GitCall(self._project.tree, *log, "-1", "--", path) for path in paths]
        history = [call.output() or "" for call in calls]
        if history[0]:
            cache.put(key, {"history": history})
        return history

    def _commits_in_reflog(self) -> list[str]:
        """Those made here on top of one another, as `git log` prints them. It costs one read."""
        commits, wanted = [], self.head
        for line in reversed(self._reflog()):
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

    def _reflog(self) -> list[str]:
        if self._reflog_lines is None:
            self._reflog_lines = self._own_text("logs/HEAD").split("\n")[-1000:]
        return self._reflog_lines

    def _own_text(self, name: str) -> str:
        """Of a file in the repository's folder; "" if it cannot be read."""
        try:
            return (files.read_bytes(os.path.join(self._folder, name)) or b"").decode("utf-8", "replace")
        except (BadInput, OSError, ValueError):
            return ""

    def _ask(self, *arguments: str) -> str:
        return (GitCall(self.top, *arguments).output() or "").strip() if self._run_git else ""

    def _read_own_files(self) -> None:
        self._folder = os.path.join(self.top, ".git")
        try:
            if os.path.isfile(self._folder):  # a linked work tree or a submodule
                link = os.fsdecode(files.read_bytes(self._folder, 4096) or b"")
                self._folder = os.path.join(self.top, link.removeprefix("gitdir:").strip())
            head = os.fsdecode(files.read_bytes(os.path.join(self._folder, "HEAD"), 4096) or b"").strip()
            self._present = files.list_folder(self._folder)
        except (BadInput, OSError, ValueError):
            return
        self.branch = head.partition("refs/heads/")[2]
        self._is_detached = bool(head) and not head.startswith("ref: ")
        self.unfinished = next((operation for name, operation in _UNFINISHED if name in self._present), "")
        if "rebase-apply" in self._present and files.exists(f"{self._folder}/rebase-apply/applying"):
            self.unfinished = "am"
        if self.branch == ".invalid":  # A reftable holds the references, and only git can read it.
            self.branch = self._ask("symbolic-ref", "--short", "-q", "HEAD") if self.skipped else ""
            for name, operation in _AS_REFERENCES:
                if not self.unfinished and "MERGE_MSG" in self._present and self._ask(*_RESOLVE, name):
                    self.unfinished = operation
        if self.skipped:
            loose = self._own_text(head[5:]).strip() if head.startswith("ref: ") else head
            self.head = loose or self._ask(*_RESOLVE, "HEAD")
