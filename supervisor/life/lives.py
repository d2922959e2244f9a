"""The numbered lives of a project's sandbox: finding the caller's, and recording a new one."""

from __future__ import annotations

import os
import time

from relight.state import files, locks, stored
from relight.state.errors import RelightError
from relight.state.project import Project
from relight.supervisor.host import fingerprint
from relight.supervisor.life import identity, other_lives, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.shapes import Fingerprint, Life, LifeSummary

# Far more than the 15 s that make an orphan, because the other sandbox has its own clock.
RETIRE_AFTER = 600.0


def current(project: Project) -> Life | None:
    """The recorded life that the caller is in. Writes nothing."""
    noted = _noted(project)
    if noted and identity.is_in_this_sandbox(noted) and noted["folder"] == identity.folder_of(project):
        return noted
    recorded = recent(project)
    # The folder may be a backup from before this life.
    for life in ([noted] if noted and identity.is_among(noted, recorded) else []) + recorded:
        if not identity.is_in_this_sandbox(life) or not identity.is_of_folder(project, life):
            continue
        left = noted if life["root"] == project.root else _noted(Project(life["root"]))
        # A cleaner may have taken the note. What still runs proves the life all the same.
        if (left and left["id"] == life["id"]) or identity.processes(project, life):
            return life
    return None if recorded else identity.left_at_former_path(project)


def enter(project: Project, *, take_copy: bool = False) -> tuple[Life, bool]:
    """The caller's life, recorded now if it is new; and whether this call recorded it.

    A copy with an active plan is refused, unless `take_copy` makes it a project of its own.
    """
    lock = locks.hold(os.path.join(project.make_local(), "life.lock"), wait=5)
    if lock is None:
        raise locks.Busy(f"another relight command holds {project.local('life.lock')}")
    try:
        life, recorded = current(project), recent(project)
        _refuse_second_user(project, recorded)
        if life and not _goes_on(project, life, recorded):
            life = None
        is_new = life is None
        life = life or _begin(project, recorded, take_copy)
        settle(project, life)
        return life, is_new
    finally:
        os.close(lock)


def settle(project: Project, life: Life) -> None:
    """Note where the life's folder is now: on local storage, and if that has changed on the mount too."""
    former, folder = life["root"], identity.folder_of(project)
    has_changed = (former, life["folder"]) != (project.root, folder)
    life["root"], life["folder"] = project.root, folder
    life.setdefault("local", files.digest(project.root))
    try:
        records.make_local_folder(project, life)
        stored.save(project.local("life.json"), life)
        if former != project.root and (left := _noted(Project(former))) and left["id"] == life["id"]:
            files.remove(Project(former).local("life.json"))
    except OSError:
        pass  # Local storage is full. What runs proves the life all the same.
    try:
        if has_changed:
            publish(project, life)
    except (OSError, RelightError):
        pass  # The supervisor publishes it once the mount takes writes.


def renumber(project: Project, life: Life, *evidence: str) -> None:
    """Go on under a number of its own. The id stays, since the running processes are marked with it."""
    life["evidence"] = list(evidence)
    _claim_number(project, life)
    publish(project, life)
    stored.save(project.local("life.json"), life)


def publish(project: Project, life: Life) -> None:
    project.make_state_dir()
    files.make_folders(project.state("heartbeats"))
    path = records.life_file(project, life["number"], "life.json")
    found = load(project, life["number"])
    if found and found["id"] != life["id"]:
        # This life began on a mount that took no writes, and another has claimed its number since.
        renumber(project, life, *life["evidence"])
    elif found != life:
        stored.save(path, life)
        # Its id is all that leads to its processes, so one damaged file must not lose it.
        # In place, which saves round trips: while this one is torn, the first is whole.
        with open(path + ".spare", "wb", buffering=0) as spare:
            spare.write(stored.encode(life))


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


def _noted(project: Project) -> Life | None:
    """The life that was last entered at this path, which may since have come to hold another folder."""
    life: Life | None = stored.load_or_none(project.local("life.json"))
    return life


def _goes_on(project: Project, life: Life, recorded: list[Life]) -> bool:
    """False if .relight/ has lost the life and nothing of it runs: a new folder may reuse an old inode."""
    is_its_supervisor = os.environ.get(identity.LIFE_VARIABLE) == life["id"]
    return identity.is_among(life, recorded) or is_its_supervisor or bool(identity.processes(project, life))


def _refuse_second_user(project: Project, recorded: list[Life]) -> None:
    if not recorded and os.geteuid() == 0 and (owner := os.stat(project.root).st_uid):
        recorded = identity.noted_by(owner, project)
    for life in filter(identity.is_of_another_user, recorded):
        is_here = identity.is_in_this_sandbox(life) and identity.is_of_folder(project, life)
        if is_here and identity.processes(project, life):
            raise RelightError(identity.user_notice(life))


def _leave_original(project: Project, original: str, inherited: list[Life], take_copy: bool) -> None:
    """Make a copy a project of its own: it wants nothing yet, and the original's lives are not its own."""
    from relight.state.plan import load_plan, save_plan

    if load_plan(project)["active"]:
        if not take_copy:
            raise RelightError(identity.copy_notice(original))
        with locks.Writing(project, "plan"):
            plan = load_plan(project)
            plan["active"] = False
            for entry in plan["units"].values():
                entry["wanted"] = False
            save_plan(project, plan)
    for life in inherited:
        _retire(project, life["number"])


def _begin(project: Project, earlier: list[Life], take_copy: bool) -> Life:
    if not any(map(files.exists, (project.config_file, project.state("plan.json")))):
        raise RelightError(identity.moved_notice(project))
    now, noted, life_id = fingerprint.read_fingerprint(), _noted(project), files.random_id()
    evidence = "another sandbox is alive on this mount" if earlier else "the first life"
    if original := identity.original(project, earlier):
        _leave_original(project, original, earlier, take_copy)
        earlier, evidence = [], f"the project was copied from {original}"
    life: Life = {
        "number": max(_numbers(project.state("lives")), default=0) + 1,
        "id": life_id,
        "project": identity.project_id(earlier[0]) if earlier else life_id,
        "uid": os.geteuid(),
        "started": time.time(),
        "fingerprint": now,
        "network": fingerprint.network_namespace(),
        "token": noted["token"] if noted else files.random_id(),
        "root": project.root,
        "folder": identity.folder_of(project),
        "local": files.digest(project.root),
        "evidence": [evidence],
        "restart": None,
    }
    for previous in earlier:
        if not other_lives.holds_its_lock(
            project, previous, records.read_record(project, previous, here=False)
        ):
            beat = records.read_beat(project, previous["number"])
            life["evidence"] = _evidence(previous, now, life["token"])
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
    files.make_folders(project.state("lives"))
    while True:
        try:
            return os.mkdir(project.state("lives", str(life["number"])))
        except FileExistsError:
            life["number"] += 1  # Another sandbox began at the same moment.


def _evidence(previous: Life, now: Fingerprint, token: str) -> list[str]:
    evidence = fingerprint.differences(previous["fingerprint"], now)
    if identity.is_of_another_user(previous):
        return [*evidence, "another user runs the project"]
    return evidence + (["local storage was wiped"] if previous["token"] != token else [])


def _retire_silent(project: Project, earlier: list[Life]) -> None:
    """Keep the list of heartbeats short. A life that was only paused puts itself back on it."""
    for life in earlier:
        number = life["number"]
        beat = records.read_beat(project, number)
        alive = other_lives.holds_its_lock(project, life, records.read_record(project, life, here=False))
        if alive is False or (alive is None and (not beat or time.time() - beat["time"] > RETIRE_AFTER)):
            _retire(project, number)


def _retire(project: Project, number: int) -> None:
    try:
        os.replace(records.beat_file(project, number), records.life_file(project, number, "heartbeat"))
    except FileNotFoundError:
        pass


def _numbers(folder: str) -> list[int]:
    return sorted((int(name) for name in files.list_folder(folder) if name.isdecimal()), reverse=True)
