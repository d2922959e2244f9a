"""Check the notebook against the project: what has happened since it was written?"""

from __future__ import annotations

import os
import time

from relight.state import files
from relight.state.errors import BadInput
from relight.state.notebook.document import MAX_VERIFIED_BYTES, WITHDRAWN
from relight.state.text import clip
from relight.state.times import span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.state.notebook.document import Document
    from relight.state.project import Project
    from relight.state.repository import Commit, Repository

_NAMED, _COMMITS_NAMED = 5, 5
_PATHS_CHECKED, _ENTRIES_SEARCHED = 150, 3000
_ROLES_CHECKED = (
    "work",
    "detail",
    "file",
    "decision",
    "constraint",
    "summary",
    "dependency",
    "lesson",
    "problem",
)
_NOT_SEARCHED = ("node_modules", "__pycache__", "venv", "target", "dist", "build", "vendor")
_NAMES_LENGTH = 130  # characters of file names in one line
_OWN_COMMIT = ", at commit "


class Reality:
    def __init__(
        self, project: Project, repository: Repository, documents: Sequence[Document], *, remember: bool
    ) -> None:
        self._project, self._repository, self._documents = project, repository, documents
        repository.read()
        self._dated = [
            each for each in documents if each.kind in ("state", "handover") and each.has_content()
        ]
        commits = repository.last_commits([each.path for each in self._dated], remember=remember)
        self._last_commits = {
            each.file: commit
            for each, commit in zip(self._dated, commits, strict=True)
            if commit and each.path not in repository.changed
        }

    def written(self, document: Document) -> float:
        """A checkout gives every file the time of the checkout, so an earlier commit knows better."""
        commit = self._last_commits.get(document.file)
        return commit.time if commit and commit.time + 1 < document.modified else document.modified

    def age_lines(self) -> list[str]:
        """In hours at best, so that two boots give the same text."""
        ages = []
        for document in self._dated:
            if self._repository.hides_age(document.modified, self._last_commits.get(document.file)):
                ages.append(f"{os.path.basename(document.file)} is of unknown age: it came with a checkout")
                continue
            written = self.written(document)
            age = time.time() - written
            ago = "under an hour" if age < 3600 else "1 h" if age < 7200 else span(age)
            moment = time.strftime("%Y-%m-%d %H:%M", time.gmtime(written))
            ages.append(f"{os.path.basename(document.file)} is {ago} old ({moment} UTC)")
        return ["; ".join(ages) + "."] if ages else []

    def alarms(self) -> list[str]:
        repository = self._repository
        if not repository.unfinished and not repository.conflicted:
            return []
        conflicts = f" Conflicts in: {self._names(repository.conflicted)}." if repository.conflicted else ""
        return [f"A git {repository.unfinished or 'merge'} is unfinished: see `git status`.{conflicts}"]

    def git_lines(self) -> list[str]:
        repository = self._repository
        if not repository.top:
            return []
        head = f" at {repository.head[:7]}" if repository.head else ""
        notebook = tuple(each.path for each in self._documents)
        home = tuple(
            {
                os.path.dirname(path) + "/"
                for path in notebook
                if os.path.basename(os.path.dirname(path)) == "notebook"
            }
        )
        changed = [path for path in repository.changed if path not in notebook and not path.startswith(home)]
        state = f"; uncommitted: {self._names(changed)}" if changed else ""
        if repository.silent:
            state = "; git status gave no answer"
        elif repository.skipped:
            state = "; for uncommitted files, run `git status`"
        lines = [f"{repository.position()}{head}{state}."]
        since: dict[str, list[str]] = {}
        for document in self._dated:
            if news := self._news_since(document, changed):
                since.setdefault(news, []).append(os.path.basename(document.file))
        return lines + [f"Since {' and '.join(names)}: {news}." for news, names in since.items()]

    def file_lines(self) -> list[str]:
        named: dict[str, str] = {}
        changed = []
        for document in self._documents:
            for item in document.items:
                if item.paths and not item.age and item.status not in WITHDRAWN:
                    if item.verified and self._has_changed(item.paths[0], item.verified, item.touched):
                        changed.append(item.paths[0])
                    if len(named) < _PATHS_CHECKED and (
                        item.role in _ROLES_CHECKED or (document.modified and len(document.items) < 200)
                    ):
                        named |= dict.fromkeys(item.paths, os.path.dirname(document.path))
        lines = [f"Changed since they were verified: {self._names(changed)}."] if changed else []
        # The search walks the project, which a hook cannot afford on a far mount.
        missing = [] if files.is_frugal() else self._missing(named)
        return [*lines, f"Named in the notes, but missing: {self._names(missing)}."] if missing else lines

    def _news_since(self, document: Document, changed: list[str]) -> str:
        commits = self._commits_after(document)
        subjects = "; ".join(f'{each.id[:7]} "{clip(each.subject, 60)}"' for each in commits[:_COMMITS_NAMED])
        all_read = len(commits) == len(self._repository.commits()) > _COMMITS_NAMED * 2
        all_read |= self._repository.skipped and len(commits) == len(self._repository.commits())
        count = f"{len(commits)}{' or more' * all_read} commit{'s' * (len(commits) > 1)}"
        news = [f"{count} ({subjects}{'; …' * (len(commits) > _COMMITS_NAMED)})"] if commits else []
        written = self.written(document)
        if newer := [path for path in changed[:2000] if _modified(path) > written]:
            news.append(f"uncommitted changes to {self._names(newer)}")
        return "; ".join(news)

    def _commits_after(self, document: Document) -> list[Commit]:
        """By their place in history where that is known, since many commits can share a second."""
        commits, last = self._repository.commits(), self._last_commits.get(document.file)
        own = next((i.text for i in document.items if _OWN_COMMIT in i.text and not i.age), "")
        mark = own.partition(_OWN_COMMIT)[2][:10] if document.kind == "handover" else ""
        for known in filter(None, (mark, last.id if last else "")):
            for position, commit in enumerate(commits):
                if commit.id.startswith(known):
                    return commits[:position]
        return [commit for commit in commits if commit.time > self.written(document)]

    def _has_changed(self, name: str, digest: str, said_at: int) -> bool:
        path = os.path.join(self._project.tree, name)
        if digest == "?":  # Said in words only, so the file's time must tell.
            return os.path.exists(path) and _modified(path) > said_at + 2
        try:
            data = files.read_bytes(path, MAX_VERIFIED_BYTES)
        except (BadInput, OSError, ValueError):
            return True
        return data is not None and files.digest(data) != digest

    def _missing(self, named: dict[str, str]) -> list[str]:
        """Notes name files from any folder, so a name counts as found if any file's path ends in it."""
        root = self._project.tree
        absent = [
            name
            for name, folder in named.items()
            if not any(
                os.path.lexists(f"{base}/{name}") for base in {root, folder, self._repository.top or root}
            )
        ]
        if not absent:
            return []
        present, is_complete = _files_called({os.path.basename(name) for name in absent}, root)
        return [
            name
            for name in absent
            if not any(path.endswith("/" + name) for path in present)
            and (is_complete or ("/" in name and os.path.isdir(f"{root}/{os.path.dirname(name)}")))
        ]

    def _names(self, paths: Sequence[str]) -> str:
        names = [clip(self._project.in_tree(path), 80) for path in dict.fromkeys(paths)]
        count = min(len(names), _NAMED)
        while count > 1 and sum(map(len, names[:count])) > _NAMES_LENGTH:
            count -= 1
        return ", ".join(names[:count]) + (f" and {len(names) - count} more" if len(names) > count else "")


def _modified(path: str) -> float:
    """A deleted file counts as changed just now."""
    try:
        return os.lstat(path).st_mtime
    except OSError:
        return float("inf")


def _files_called(names: set[str], root: str) -> tuple[list[str], bool]:
    """The paths with these names, and whether the whole project was searched."""
    folders, seen = [root], 0
    found: list[str] = []
    for folder in folders:
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    seen += 1
                    if seen > _ENTRIES_SEARCHED:
                        return found, False
                    if entry.name in names:
                        found.append(entry.path)
                    elif (
                        entry.name[0] != "."
                        and entry.name not in _NOT_SEARCHED
                        and entry.is_dir(follow_symlinks=False)
                    ):
                        folders.append(entry.path)
        except OSError:
            continue
    return found, True
