"""Starting the supervisor, fully detached, or replacing one that has frozen."""

from __future__ import annotations

import os
import signal
import sys
import time

from relight.state import git, locks
from relight.state.errors import RelightError
from relight.state.project import OWN_PROJECT_VARIABLE, PROJECT_VARIABLE, STATE_NAME, Project
from relight.supervisor.host import fingerprint, membership, proc, sessions
from relight.supervisor.life import identity, lives, logs, other_lives, unmanaged, view, wakeup
from relight.supervisor.runtime import install

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from relight.supervisor.shapes import Life, Record

LOCK_VARIABLE = "RELIGHT_LAUNCH_LOCK"
_LOCK_FD = 3
_PATIENCE, _LEAST_PATIENCE = 10.0, 3.0
_CHANCE_TO_ANSWER = 1.0
_PATIENCE_IF_BUSY = 60.0


def start_supervisor(project: Project, life: Life) -> bool:
    """See that one lives or is on its way, and return whether this call started it."""
    if identity.is_of_another_user(life):
        raise RelightError(identity.user_notice(life))
    lock = take_turn(project)
    try:
        seen = view.from_inside(project, life)
        if seen.state == "stale" and seen.record and not _answers(project, life, seen.record):
            kill_supervisor(seen.record)
        elif seen.state in ("alive", "stale"):
            return False
        if life["folder"] != identity.folder_of(project) and lives.enter(project)[0]["id"] != life["id"]:
            raise RelightError(identity.moved_notice(project))
        refuse_tracked_state(project)
        if Project.launched_from is None:
            try:
                install.install(project)
            except (OSError, RelightError):
                pass  # What is on the mount will do, or else the installed code.
        _spawn(project, life, lock)
        return True
    finally:
        os.close(lock)


def await_supervisor(project: Project, life: Life, seconds: float) -> bool:
    """False if it is still on its way. It keeps the launch lock until it has registered."""
    try:
        os.close(take_turn(project, max(seconds, _LEAST_PATIENCE)))
    except locks.Busy:
        return False
    seen = view.from_inside(project, life)
    if seen.record is None or seen.state == "orphan":
        said = logs.tail_bytes(project.local("supervisor.log"), 3).decode("utf-8", "replace").strip()
        cause = " ".join(said.splitlines()[-2:]) or "it was killed"
        raise RelightError(f"the supervisor did not start: {cause}")
    return True


def await_end_of_deleted(project: Project, life: Life, record: Record) -> view.View:
    """After a move to another file system, the supervisor's folder is deleted. Have it stop now."""
    pid, ticks = record["supervisor"]["pid"], record["supervisor"]["ticks"]
    if proc.holds_deleted(pid, life["root"]):
        wakeup.poke(record)
        deadline = time.monotonic() + _LEAST_PATIENCE
        while proc.is_alive(pid, ticks) and time.monotonic() < deadline:
            time.sleep(0.01)
    return view.from_inside(project, life)


def take_turn(project: Project, seconds: float = _PATIENCE) -> int:
    path = os.path.join(project.make_local(), "launch.lock")
    for _ in range(int(seconds / _CHANCE_TO_ANSWER)):
        lock = locks.hold(path, _CHANCE_TO_ANSWER)
        if lock is not None:
            return lock
        kill_frozen_starters(lock_path=path)
    raise locks.Busy(f"another relight command has held {path} for {seconds:g} s")


def become_supervisor(
    project: Project, life: Life, *, foreground: bool, held: dict[str, int | None]
) -> NoReturn:
    """Replace this process by a supervisor that runs the code on the mount, and inherits these locks."""
    argv = [*install.own_command(project), "supervise", *(["--foreground"] if foreground else [])]
    environment = _environment(life)
    for variable, lock in held.items():
        if lock is not None:
            os.set_inheritable(lock, True)
            environment[variable] = str(lock)
    os.execve(argv[0], argv, environment)


def kill_supervisor(record: Record) -> None:
    pid, ticks = record["supervisor"]["pid"], record["supervisor"]["ticks"]
    proc.send(pid, ticks, signal.SIGKILL)
    deadline = time.monotonic() + _CHANCE_TO_ANSWER * 3
    while proc.is_alive(pid, ticks):
        if time.monotonic() > deadline:
            raise RelightError(f"the supervisor (PID {pid}) is stuck and cannot be killed from here")
        time.sleep(0.002)


def kill_frozen_starters(*, lock_path: str = "", life_id: str = "") -> None:
    """A supervisor that froze before it registered is in no record. Its lock or its life names it."""
    for process in filter(None, map(proc.look, proc.pids())):
        fd = proc.variable(process.pid, LOCK_VARIABLE) if process.state == "T" else ""
        if fd.isdecimal() and (
            (lock_path and proc.open_file(process.pid, int(fd)) == lock_path)
            or (life_id and proc.variable(process.pid, identity.LIFE_VARIABLE) == life_id)
        ):
            proc.send(process.pid, process.ticks, signal.SIGKILL)


def refuse_tracked_state(project: Project) -> None:
    if git.tracks(project.root, STATE_NAME):
        raise RelightError(
            f"{STATE_NAME}/ is tracked by git, so its plan may be someone else's and is not run\n"
            f"  fix: git rm -r --cached {STATE_NAME}; delete that folder; then run `relight up`"
        )


def why_guest(project: Project, seen: view.View, *, resident: bool) -> str | None:
    """Why this caller must not start a supervisor or record a life, if it must not."""
    tool = None if resident else fingerprint.confinement()
    # bubblewrap may also hold the whole agent; then a hook or `serve` has recorded this life.
    if tool and not (seen.here and tool == "bwrap"):
        return (
            f"this command is confined by {tool}, so a supervisor would die with it\n"
            "  fix: run `relight serve` outside, or let the hooks of `relight connect` start it; "
            "if this sandbox does outlive the command, set RELIGHT_CONFINED=0"
        )
    if seen.here and seen.life and identity.is_of_another_user(seen.life):
        return identity.user_notice(seen.life)
    if not seen.here and seen.life and other_lives.is_next_door(project, seen.life):
        return "the project's supervisor runs in another namespace of this machine; run this command there"
    return None


def _answers(project: Project, life: Life, record: Record) -> bool:
    """After a pause of the whole sandbox a heartbeat is late although nothing is wrong."""
    process = proc.look(record["supervisor"]["pid"])
    if process is None or process.state == "T":
        return False
    wakeup.poke(record)
    deadline = time.monotonic() + _CHANCE_TO_ANSWER
    while (seen := view.from_inside(project, life)).state != "alive" and time.monotonic() < deadline:
        time.sleep(0.02)
    if seen.state == "alive":
        return True
    # One that is at work on a starved machine would only be replaced by one that is as slow.
    process = proc.look(process.pid)
    return process is not None and process.state in "RD" and (seen.heartbeat_age or 0) < _PATIENCE_IF_BUSY


def _spawn(project: Project, life: Life, lock: int) -> None:
    environment = _environment(life) | {
        LOCK_VARIABLE: str(_LOCK_FD),
        unmanaged.CALLERS_VARIABLE: " ".join(map(str, proc.ancestors())),
    }
    environment.pop("NOTIFY_SOCKET", None)
    complaints = os.open(
        os.path.join(project.make_local(), "supervisor.log"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600
    )
    # The shell is the first fork: it leads a new session, starts the supervisor and exits.
    argv = ["/bin/sh", "-c", '"$@" &', "sh", *install.own_command(project), "supervise"]
    try:
        shell = sessions.start(argv, environment, {1: complaints, 2: complaints, _LOCK_FD: lock})
    finally:
        os.close(complaints)
    try:
        os.waitpid(shell, 0)
    except ChildProcessError:
        pass  # The caller ignores SIGCHLD.


def _environment(life: Life) -> dict[str, str]:
    # The caller may be a job of another project.
    of_the_caller = (membership.MARK_VARIABLE, PROJECT_VARIABLE, OWN_PROJECT_VARIABLE)
    environment = {name: value for name, value in os.environ.items() if name not in of_the_caller}
    return environment | {identity.LIFE_VARIABLE: life["id"], "RELIGHT_PYTHON": sys.executable}
