"""Second records of each job's last attempt, so that losing the first never repeats a job.

Each is lost to something else. The one beside the attempts outlives a damaged file, the one on local
storage a folder that is restored from a backup, and the one in git's own folder a `git clean`.
"""

from __future__ import annotations

import os

from relight.state import files, git, stored
from relight.state.errors import RelightError
from relight.supervisor.life import identity, lives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.shapes import Attempt, Job


class JobMemory:
    """Best effort: a place that cannot be read or written is passed over."""

    def __init__(self, project: Project) -> None:
        self._project = project
        #: Each folder, with what tells this project from a later one at the same path.
        self._places = [(project.state("jobs"), "")]
        if recorded := lives.recent(project):
            self._places.append((project.local("jobs"), identity.project_id(recorded[0])))
        if place := _place_in_git(project):
            self._places.append(place)

    def begin(self, name: str, attempt: Attempt) -> None:
        self._remove(name, "end")
        job: Job = {
            "state": "interrupted",
            "attempt": attempt,
            "exit_code": None,
            "ended": None,
            "cut_off": True,
        }
        self.remember(name, job)

    def remember(self, name: str, job: Job) -> None:
        for folder, owner in self._places:
            try:
                known = _read(folder, owner, name)
                if known is None or is_later(job, known):
                    if folder.startswith(self._project.local()):
                        self._project.make_local()
                    stored.save(_file(folder, name), {"of": owner, "job": job})
            except (OSError, RelightError):
                continue

    def recall(self, name: str) -> Job | None:
        latest = None
        for folder, owner in self._places:
            try:
                job = _read(folder, owner, name)
            except OSError:
                continue
            if job and (latest is None or is_later(job, latest)):
                latest = job
        return latest

    def forget(self, name: str) -> None:
        self._remove(name, "json")
        self._remove(name, "end")

    def _remove(self, name: str, suffix: str) -> None:
        for folder, _ in self._places:
            try:
                files.remove(_file(folder, name, suffix))
            except OSError:
                continue


def end_file_in_git(project: Project, name: str) -> str:
    """Where the wrapper also writes the end, in case no supervisor sees it before a clean and a restart."""
    place = _place_in_git(project)
    return _file(place[0], name, "end") if place else ""


def is_later(job: Job, other: Job) -> bool:
    """Whether it is a later attempt, or the end of the same one."""
    return (job["attempt"]["number"], not job["cut_off"]) > (other["attempt"]["number"], not other["cut_off"])


def _file(folder: str, name: str, suffix: str = "json") -> str:
    return os.path.join(folder, f".{name}.{suffix}")  # No job's own folder begins with a dot.


def _read(folder: str, owner: str, name: str) -> Job | None:
    document = stored.load_or_none(_file(folder, name))
    job: Job | None = document["job"] if document and document["of"] == owner else None
    end_file = _file(folder, name, "end")
    if job and job["cut_off"] and (ends := stored.read_records(end_file)[0]):
        code = job["exit_code"] = ends[0]["exit_code"]
        job["state"], job["cut_off"] = "failed" if code else "done", False
        job["ended"] = os.stat(end_file).st_mtime
    return job


def _place_in_git(project: Project) -> tuple[str, str] | None:
    if not ((top := git.work_tree(project.root)) and (git_folder := _git_folder(top))):
        return None
    inode = "" if top == project.root else str(identity.folder_of(project)[1])
    return os.path.join(git_folder, "relight", files.digest(os.path.relpath(project.root, top))), inode


def _git_folder(top: str) -> str | None:
    path = os.path.join(top, ".git")
    if os.path.isfile(path):  # A linked work tree or a submodule.
        named = os.fsdecode(files.read_bytes(path) or b"").removeprefix("gitdir:").strip()
        path = os.path.join(top, named)
    return path if os.path.exists(os.path.join(path, "HEAD")) else None
