"""What the lock on the mount says about a life that the caller is not in."""

from __future__ import annotations

from relight.state import locks
from relight.supervisor.host import fingerprint, proc
from relight.supervisor.life import identity, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.shapes import Life, Record


def holds_its_lock(project: Project, life: Life, record: Record | None) -> bool | None:
    """Whether another life's supervisor lives. None where only its heartbeat can tell."""
    if record is None or not record["supervisor"]["running"]:
        return False
    held = locks.is_held(records.life_file(project, life["number"], "alive.lock"))
    if held:
        return True
    # A free lock proves a death only on the same kernel and through the same mount.
    visible = _shares_kernel(life) and life["folder"] == identity.folder_of(project)
    return False if held is False and visible and record["supervisor"]["locked"] else None


def is_next_door(project: Project, life: Life) -> bool:
    """Whether that life's supervisor lives, and its services would collide with ones started here."""
    path = records.life_file(project, life["number"], "alive.lock")
    if not locks.is_held(path):
        return False
    if _shares_kernel(life) and life["network"] == fingerprint.network_namespace():
        return True
    # Only a caller outside that sandbox can see the lock's holder.
    holders = proc.lock_holders(path)
    return any(proc.variable(pid, identity.LIFE_VARIABLE) == life["id"] for pid in holders)


def _shares_kernel(life: Life) -> bool:
    boot_id = life["fingerprint"]["boot_id"]
    return boot_id is not None and boot_id == fingerprint.read_fingerprint()["boot_id"]
