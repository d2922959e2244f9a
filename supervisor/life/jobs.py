"""A job's attempts, kept across lives in .relight/jobs/NAME/.

An attempt is claimed before its process exists, so no crash and no second sandbox can run it twice.
Its end is written by the shell that wraps it, so no supervisor is needed at that moment.
"""

from __future__ import annotations

import os
import time

from relight.state import files, locks, stored
from relight.state.errors import RelightError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.life.job_memory import JobMemory
    from relight.supervisor.shapes import Attempt, Job


def folder(project: Project, name: str) -> str:
    return project.state("jobs", name)


def attempt_file(project: Project, name: str, number: int, part: str) -> str:
    return os.path.join(folder(project, name), str(number), part)


def latest(project: Project, name: str) -> Job | None:
    """The last attempt. With no recorded end it reads as interrupted, unless its wrapper holds its lock."""
    numbers = [int(entry) for entry in files.list_folder(folder(project, name)) if entry.isdecimal()]
    if not numbers:
        return None
    number = max(numbers)
    # A claim whose description was lost still counts: the job may have run.
    unknown: Attempt = {"number": number, "life": 0, "life_id": "", "resumes": 0, "started": 0.0}
    attempt: Attempt = stored.load_or_none(attempt_file(project, name, number, "attempt.json")) or unknown
    # The lock first: the wrapper writes the end before it lets go.
    held = locks.is_held(attempt_file(project, name, number, "running.lock"))
    end_file = attempt_file(project, name, number, "end.json")
    ends = stored.read_records(end_file)[0]
    code: int | None = ends[0].get("exit_code") if ends else None
    job: Job = {
        "state": "interrupted",
        "attempt": attempt,
        "exit_code": code,
        "ended": os.stat(end_file).st_mtime if ends else None,
        "cut_off": not ends,
    }
    if code is not None:
        job["state"] = "done" if code == 0 else "failed"
    elif held and not ends:
        job["state"] = "running"
    return job


def next_attempt(job: Job | None, life: int, life_id: str, requested: int) -> Attempt:
    asked_for = job is None or job["attempt"]["number"] < requested
    return {
        "number": job["attempt"]["number"] + 1 if job else 1,
        "life": life,
        "life_id": life_id,
        "resumes": job["attempt"]["resumes"] + job["cut_off"] if job and not asked_for else 0,
        "started": time.time(),
    }


def claim(project: Project, name: str, attempt: Attempt) -> bool:
    """False if another sandbox was first, or if the folder had lost an attempt, which is now back."""
    from relight.supervisor.life.job_memory import JobMemory

    memory = JobMemory(project)
    if restore(project, name, memory):
        return False
    files.make_folders(folder(project, name))
    claimed = os.path.dirname(attempt_file(project, name, attempt["number"], "attempt.json"))
    try:
        os.mkdir(claimed)
    except FileExistsError:
        return False
    try:
        _save_attempt(project, name, attempt)
        # A block that the wrapper frees and takes again, so it can write the end on a full disk.
        files.write_atomic(os.path.join(claimed, "end.json"), b" ", durable=False)
        files.sync_folder(folder(project, name))
    except OSError:
        # Nothing ran, so a full disk must not cost the job its turn.
        for part in os.listdir(claimed):
            os.unlink(os.path.join(claimed, part))
        os.rmdir(claimed)
        raise
    memory.begin(name, attempt)
    return True


def restore(project: Project, name: str, memory: JobMemory | None = None) -> bool:
    """Write the last attempt again if it is remembered and the folder lacks it. Returns whether it did."""
    from relight.supervisor.life.job_memory import JobMemory, is_later

    known = (memory or JobMemory(project)).recall(name)
    if known is None or ((found := latest(project, name)) and not is_later(known, found)):
        return False
    project.make_state_dir()
    save(project, name, known)
    return True


def recall(project: Project, name: str) -> Job | None:
    """The last attempt according to its second records; None also if they cannot be read."""
    from relight.supervisor.life.job_memory import JobMemory

    try:
        return JobMemory(project).recall(name)
    except (OSError, RelightError):
        return None


def forget(project: Project, name: str) -> None:
    import shutil

    from relight.supervisor.life.job_memory import JobMemory

    JobMemory(project).forget(name)
    shutil.rmtree(folder(project, name), ignore_errors=True)


def save(project: Project, name: str, job: Job) -> None:
    """Write an attempt and its end again."""
    number = job["attempt"]["number"]
    if not job["cut_off"]:  # First, or a kill in between would leave a finished job to be resumed.
        files.make_folders(attempt_file(project, name, number, ""))
        save_end(project, name, number, job["exit_code"])
    _save_attempt(project, name, job["attempt"])


def _save_attempt(project: Project, name: str, attempt: Attempt) -> None:
    stored.save(attempt_file(project, name, attempt["number"], "attempt.json"), attempt, durable=True)


def save_end(project: Project, name: str, number: int, exit_code: int | None) -> None:
    """None is an orderly stop. The same line as the wrapper writes."""
    line = b'{"format":1,"exit_code":%s}\n' % (b"null" if exit_code is None else b"%d" % exit_code)
    files.write_atomic(attempt_file(project, name, number, "end.json"), line)


def read_exit_code(path: str) -> int | None:
    try:
        ends = stored.read_records(path)[0]
    except OSError:
        return None
    return ends[0].get("exit_code") if ends else None
