"""Starting the process that saves and restores."""

from __future__ import annotations

import os
import time

from relight.state import locks
from relight.supervisor.keep import disk
from relight.supervisor.life import keep_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.state.project import Project

#: Where the worker finds the supervisor's inotify descriptor.
WATCHES_FD = 3
#: The worker's exit code when something was still being installed, so that it must look again.
AGAIN = 75
_LINGER = 4.0
_ASK_AGAIN_AFTER = 30.0


def worker_command(project: Project, life_id: str, *flags: str) -> list[str]:
    from relight.supervisor.runtime import install

    return [*install.own_command(project), "keeper", life_id, *flags]


def nudge(project: Project, life_id: str) -> None:
    """For a project with no supervisor, where the agent's own calls must ask for the looks. Never waits."""
    try:
        verdict, due = project.local(f"{life_id}.survives"), project.local("keep.due")
        if os.path.exists(verdict) or (
            os.path.exists(due) and time.time() - os.stat(due).st_mtime < _ASK_AGAIN_AFTER
        ):
            return
        if not disk.is_wiped_by_restart(project):
            keep_state.write(project, keep_state.blank(life_id))
            os.close(os.open(verdict, os.O_WRONLY | os.O_CREAT, 0o600))
            return
        keep_state.mark_due(project)
        os.utime(due)
        if not locks.is_held(project.local("keep.lingers")):
            from relight.supervisor.host import sessions

            detached = ["/bin/sh", "-c", 'cd /; "$@" &', "sh", *worker_command(project, life_id, "--linger")]
            os.waitpid(sessions.start(detached, os.environ), 0)
    except OSError:
        pass  # The next call asks again.


def linger(project: Project, life_id: str, one_round: Callable[[], bool]) -> int:
    """The nudged worker: it looks again for as long as calls keep coming, a few seconds apart."""
    while os.path.exists(project.local("keep.due")):
        lock = locks.hold(project.local("keep.lingers"), 0.1)
        if lock is None:
            break
        if keep_state.read(project, life_id):
            time.sleep(_LINGER)
        one_round()
        os.close(lock)
    return 0
