"""The numbered lives of a project's sandbox: which one the caller is in, and which others live."""

from __future__ import annotations

import os
import time

from relight.state import files, locks, stored
from relight.state.errors import RelightError
from relight.supervisor.host import fingerprint, proc
from relight.supervisor.life import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.shapes import Fingerprint, Life, LifeSummary, Record

# Far more than the 15 s that make an orphan, because the other sandbox has its own clock.
RETIRE_AFTER = 600.0
#: In the supervisor's environment: the id of its life.
LIFE_VARIABLE = "RELIGHT_LIFE"


def current(project: Project) -> Life | None:
    """The recorded life that the caller is in. Writes nothing."""
    now = fingerprint.read_fingerprint()
    known: Life | None = stored.load_or_none(project.local("life.json"))
    if known and not fingerprint.differences(known["fingerprint"], now):
        return known
    for life in recent(project):
        if fingerprint.differences(life["fingerprint"], now) or not _is_same_folder(project, life):
            continue
        # A cleaner may have taken the token. What still runs proves the life all the same.
        if (known and known["token"] == life["token"]) or _anything_runs(project, life):
            return life
    return None


def enter(project: Project) -> tuple[Life, bool]:
    """The caller's life, recorded now if it is new; and whether this call recorded it."""
    lock = locks.hold(os.path.join(project.make_local(), "life.lock"), wait=5)
    if lock is None:
        raise locks.Busy(f"another relight command holds {project.local('life.lock')}")
    try:
        life = current(project)
        is_new = life is None
        life = life or _begin(project)
        life["folder"] = folder_identity(project)  # It may have been deleted and made again in this life.
        try:
            stored.save(project.local("life.json"), life)
        except OSError:
            pass  # Local storage is full. What runs proves the life all the same.
        return life, is_new
    finally:
        os.close(lock)


def renumber(project: Project, life: Life, *evidence: str) -> None:
    """Go on under a number of its own. The id stays, since the running processes are marked with it."""
    life["evidence"] = list(evidence)
    _claim_number(project, life)
    publish(project, life)
    stored.save(project.local("life.json"), life)


def publish(project: Project, life: Life) -> None:
    project.make_state_dir()
    os.makedirs(project.state("heartbeats"), exist_ok=True)
    path = records.life_file(project, life["number"], "life.json")
    found = load(project, life["number"])
    if found and found["id"] != life["id"]:
        # This life began on a mount that took no writes, and another has claimed its number since.
        renumber(project, life, *life["evidence"])
    elif not found:
        stored.save(path, life)


def load(project: Project, number: int) -> Life | None:
    life: Life | None = stored.load_or_none(records.life_file(project, number, "life.json"))
    return life


def beating(project: Project) -> list[int]:
    """The lives that have not been silent for long, newest first."""
    return _numbers(project.state("heartbeats"))


def recent(project: Project) -> list[Life]:
    """The latest life and those that may still be going on, newest first."""
    latest = next((n for n in _numbers(project.state("lives")) if load(project, n)), 0)
    numbers = sorted({latest, *beating(project)}, reverse=True)
    return [life for number in numbers if (life := load(project, number))]


def history(project: Project, limit: int | None = None) -> list[LifeSummary]:
    """Oldest first."""
    summaries: list[LifeSummary] = []
    for number in reversed(_numbers(project.state("lives"))[:limit]):
        if life := load(project, number):
            beat = records.read_beat(project, number)
            summaries.append(
                {
                    "number": number,
                    "id": life["id"],
                    "boot_id": life["fingerprint"]["boot_id"],
                    "started": life["started"],
                    "last_heartbeat": beat["time"] if beat else None,
                    "evidence": life["evidence"],
                }
            )
    return summaries


def holds_its_lock(project: Project, life: Life, record: Record | None) -> bool | None:
    """Whether another life's supervisor lives. None where only its heartbeat can tell."""
    if record is None or not record["supervisor"]["running"]:
        return False
    held = locks.is_held(records.life_file(project, life["number"], "alive.lock"))
    if held:
        return True
    # A free lock proves a death only on the same kernel and through the same mount.
    visible = shares_kernel(life) and life["folder"] == folder_identity(project)
    return False if held is False and visible and record["supervisor"]["locked"] else None


def is_next_door(project: Project, life: Life) -> bool:
    """Whether that life's supervisor lives, and its services would collide with ones started here."""
    path = records.life_file(project, life["number"], "alive.lock")
    if not locks.is_held(path):
        return False
    if shares_kernel(life) and life["network"] == fingerprint.network_namespace():
        return True
    # Only a caller outside that sandbox can see the lock's holder.
    inode = b":%d" % os.stat(path).st_ino
    held = (line.split()[4:6] for line in proc.read("/proc/locks").splitlines() if b" FLOCK " in line)
    holders = [int(pid) for pid, file in held if file.endswith(inode) and pid.isdigit()]
    return any(proc.variable(pid, LIFE_VARIABLE) == life["id"] for pid in holders)


def shares_kernel(life: Life) -> bool:
    boot_id = life["fingerprint"]["boot_id"]
    return boot_id is not None and boot_id == fingerprint.read_fingerprint()["boot_id"]


def _begin(project: Project) -> Life:
    now = fingerprint.read_fingerprint()
    earlier = recent(project)
    known: Life | None = stored.load_or_none(project.local("life.json"))
    life: Life = {
        "number": max(_numbers(project.state("lives")), default=0) + 1,
        "id": files.random_id(),
        "started": time.time(),
        "fingerprint": now,
        "network": fingerprint.network_namespace(),
        "token": known["token"] if known else files.random_id(),
        "root": project.root,
        "folder": folder_identity(project),
        "evidence": ["another sandbox is alive on this mount" if earlier else "the first life"],
        "restart": None,
    }
    for previous in earlier:
        if not holds_its_lock(project, previous, records.read_record(project, previous, here=False)):
            beat = records.read_beat(project, previous["number"])
            life["evidence"] = _evidence(project, previous, now, life["token"])
            life["restart"] = {
                "previous": previous["number"],
                "last_heartbeat": beat["time"] if beat else None,
                "evidence": life["evidence"],
            }
            break
    try:
        _claim_number(project, life)
        publish(project, life)
        _retire_silent(project, earlier)
    except (OSError, RelightError):
        pass  # On a full or read-only mount the life is known locally, and the services still resume.
    from relight.state import events

    text = f"life {life['number']} began: {', '.join(life['evidence'])}"
    events.record(project, events.event("life", text, number=life["number"]))
    return life


def _claim_number(project: Project, life: Life) -> None:
    project.make_state_dir()
    os.makedirs(project.state("lives"), exist_ok=True)
    while True:
        try:
            return os.mkdir(project.state("lives", str(life["number"])))
        except FileExistsError:
            life["number"] += 1  # Another sandbox began at the same moment.


def _evidence(project: Project, previous: Life, now: Fingerprint, token: str) -> list[str]:
    evidence = fingerprint.differences(previous["fingerprint"], now)
    if not evidence and not _is_same_folder(project, previous):
        return ["the project was copied to another folder"]
    return evidence + (["local storage was wiped"] if previous["token"] != token else [])


def _retire_silent(project: Project, earlier: list[Life]) -> None:
    """Keep the list of heartbeats short. A life that was only paused puts itself back on it."""
    for life in earlier:
        number = life["number"]
        beat = records.read_beat(project, number)
        alive = holds_its_lock(project, life, records.read_record(project, life, here=False))
        if alive is False or (alive is None and (not beat or time.time() - beat["time"] > RETIRE_AFTER)):
            try:
                os.replace(
                    records.beat_file(project, number), records.life_file(project, number, "heartbeat")
                )
            except FileNotFoundError:
                continue


def _anything_runs(project: Project, life: Life) -> bool:
    """PIDs and ticks can repeat in a sandbox that starts the same way each time, so ask for the mark too."""
    record = records.read_record(project, life, here=False)
    if record is None:
        return False
    supervisor = record["supervisor"]
    pid = supervisor["pid"]
    if proc.is_alive(pid, supervisor["ticks"]) and proc.variable(pid, LIFE_VARIABLE) == life["id"]:
        return True
    from relight.supervisor.host import membership

    by_hand = (run for run in record["runs"].values() if run.get("by_hand"))
    if life["fingerprint"]["boot_id"] and any(proc.is_alive(run["pid"], run["ticks"]) for run in by_hand):
        return True
    return bool(membership.find_members(life["id"], dict.fromkeys(record["runs"], membership.NO_LEADS)))


def _is_same_folder(project: Project, life: Life) -> bool:
    """A copy of a project holds the original's records, and must never take its processes."""
    return life["root"] == project.root or life["folder"] == folder_identity(project)


def folder_identity(project: Project) -> list[int]:
    info = os.stat(project.root)
    return [info.st_dev, info.st_ino]


def _numbers(folder: str) -> list[int]:
    return sorted((int(name) for name in files.list_folder(folder) if name.isdecimal()), reverse=True)
