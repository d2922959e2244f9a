"""Becoming a project's one supervisor."""

from __future__ import annotations

import os

from relight.state.errors import RelightError
from relight.state.project import Project
from relight.supervisor import launch, lives, proc, records, trees
from relight.supervisor.footing import Footing
from relight.supervisor.loop import Supervisor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.shapes import SupervisorRecord


def supervise(project: Project, *, foreground: bool) -> None:
    """Run until `down`, or in the foreground until SIGTERM."""
    launch_lock = os.environ.pop(launch.LOCK_VARIABLE, None)
    _close_inherited(keep=int(launch_lock) if launch_lock else 2)
    os.chdir("/")
    trees.wear_limit(None)
    life = lives.enter(project)[0]
    footing = Footing(project, life)
    # A moment's wait, for a predecessor that has just been killed or is ending.
    is_alone = footing.lock_locally(2.0)
    earlier = records.read_record(project, life, here=True)
    if not is_alone or (earlier and _is_another(earlier["supervisor"])):
        raise RelightError("this project already has a supervisor; `relight serve --take-over` replaces it")
    try:
        footing.show_life()
    except (OSError, RelightError):
        pass  # The heartbeat names the cause, and the services run all the same.
    supervisor = Supervisor(footing, earlier, foreground=foreground)
    supervisor.ledger.tell("supervisor", f"the supervisor started as PID {os.getpid()}")
    supervisor.register()
    if launch_lock:
        os.close(int(launch_lock))
    root = supervisor.run()
    if root is not None:
        supervisor.ledger.flush()
        launch.become_supervisor(Project(root), life, foreground=foreground)


def _is_another(recorded: SupervisorRecord) -> bool:
    """A cleaner may have deleted the lock file, so the record has a say too."""
    pid = recorded["pid"]
    return recorded["running"] and pid != os.getpid() and proc.is_alive(pid, recorded["ticks"])


def _close_inherited(keep: int) -> None:
    for name in os.listdir("/proc/self/fd" if proc.HAS_PROC else "/dev/fd"):
        try:
            if int(name) > 2 and int(name) != keep:
                os.close(int(name))
        except OSError:
            continue  # The descriptor of the listing itself.
    if keep > 2:
        os.set_inheritable(keep, False)
