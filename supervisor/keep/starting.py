"""Starting the process that saves and restores."""

from __future__ import annotations

from relight.supervisor.runtime import install

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project

#: Where the worker finds the supervisor's inotify descriptor.
WATCHES_FD = 3
#: The worker's exit code when something was still being installed, so that it must look again.
AGAIN = 75


def worker_command(project: Project, life_id: str, *flags: str) -> list[str]:
    return [*install.own_command(project), "keeper", life_id, *flags]
