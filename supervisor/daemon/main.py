"""Becoming a project's one supervisor."""

from __future__ import annotations

import os

from relight.state.errors import RelightError
from relight.state.project import Project
from relight.supervisor import rules
from relight.supervisor.daemon.loop import Supervisor
from relight.supervisor.daemon.mount_guard import Footing
from relight.supervisor.host import membership, proc
from relight.supervisor.life import jobs, launch, lives, plan_copy, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.shapes import Record, SupervisorRecord

# Kept through an upgrade, or a caller in another namespace would take that moment for a death.
_MOUNT_LOCK_VARIABLE = "RELIGHT_MOUNT_LOCK"


def supervise(project: Project, *, foreground: bool) -> None:
    """Run until `down`, or in the foreground until SIGTERM."""
    launch_lock, mount_lock = _inherited(launch.LOCK_VARIABLE), _inherited(_MOUNT_LOCK_VARIABLE)
    _close_all_but({0, 1, 2, launch_lock, mount_lock})
    os.chdir("/")
    membership.wear_limit(None)
    # Whoever launched it has just entered the life.
    life = (launch_lock is not None and lives.current(project)) or lives.enter(project)[0]
    life["uid"] = os.geteuid()  # The first release did not record it.
    footing = Footing(project, life, mount_lock)
    # A moment's wait, for a predecessor that has just been killed or is ending.
    is_alone = footing.lock_locally(2.0)
    earlier = records.read_record(project, life, here=True)
    if not is_alone or (earlier and _is_another(earlier["supervisor"])):
        raise RelightError("this project already has a supervisor; `relight serve --take-over` replaces it")
    try:
        footing.show_life()
        if earlier:
            _restore_what_runs(footing, earlier)
    except (OSError, RelightError):
        pass  # The heartbeat names the cause, and the services run all the same.
    supervisor = Supervisor(footing, earlier, foreground=foreground)
    supervisor.register()
    supervisor.ledger.tell("supervisor", f"the supervisor started as PID {os.getpid()}")
    if launch_lock is not None:
        os.close(launch_lock)
    root = supervisor.run()
    if root is not None:
        supervisor.ledger.flush()
        held = {_MOUNT_LOCK_VARIABLE: footing.mount_lock}
        launch.become_supervisor(Project(root), life, foreground=foreground, held=held)


def _restore_what_runs(footing: Footing, earlier: Record) -> None:
    """Put back what a `git clean` took while no supervisor lived, before anything is decided without it."""
    plan_copy.restore(footing.project, footing.life)
    for name, run in earlier["runs"].items():
        if "attempt" in run and rules.has_processes(run):
            jobs.restore(footing.project, name)


def _is_another(recorded: SupervisorRecord) -> bool:
    """A cleaner may have deleted the lock file, so the record has a say too."""
    pid = recorded["pid"]
    return recorded["running"] and pid != os.getpid() and proc.is_alive(pid, recorded["ticks"])


def _inherited(variable: str) -> int | None:
    if variable not in os.environ:
        return None
    fd = int(os.environ.pop(variable))
    os.set_inheritable(fd, False)
    return fd


def _close_all_but(kept: set[int | None]) -> None:
    for fd in proc.own_descriptors():
        try:
            if fd not in kept:
                os.close(fd)
        except OSError:
            continue  # The descriptor of the listing itself.
