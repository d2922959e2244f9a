"""The chaos run's faults against the project's folder: a rename, a copy, `git clean`, damage, and sudo."""

from __future__ import annotations

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chaos_witness as witness
from chaos_processes import holders, supervisors
from chaos_stage import LOCAL, STAGE, USER, Stage

_DAMAGEABLE = (
    "plan.json",
    "plan.json.spare",
    "config.json",
    "lives/*/life.json",
    "lives/*/record.json",
    "heartbeats/[0-9]*",
    "jobs/.*.json",
    "jobs/*/*/attempt.json",
    "jobs/*/*/end.json",
)


def rename_project(life: Stage) -> None:
    if life.dice.random() < 0.6:
        life.any_command()
        life.pause(0.4)
    _rename()
    life.any_command()


def replace_project(life: Stage) -> None:
    """Move it away, and run another project in its place: a new one, or a copy of the moved one."""
    with _undisturbed(life):
        if life.dice.random() < 0.5:
            life.kill(life.supervisor())
        place = _rename()
        if life.dice.random() < 0.5:
            _copy_to(place)
        else:
            life.shell(f"mkdir {place} && touch {place}/relight.toml")
        _use_other_project(life, place)


def copy_project(life: Stage) -> None:
    place = STAGE / "copy"
    if life.dice.random() < 0.25:
        with _undisturbed(life):
            _copy_to(place)
            _use_other_project(life, place)
        return
    life.new_job()
    life.pause(0.6)
    _copy_to(place)
    life.finish(life.command(life.dice.choice(["boot", "ensure"]), other=place))
    shutil.rmtree(place, ignore_errors=True)


def git_clean(life: Stage) -> None:
    life.before_losing("mount")
    if life.dice.random() < 0.5:
        life.new_job()
        life.pause(0.6)
    if not supervisors():
        witness.write(STAGE, "exercised", "cleans with the supervisor dead")
    life.shell("git clean -fdxq")
    life.was_downed = True  # If nothing runs, or the sandbox restarts now, the plan is gone.


def damage_file(life: Stage) -> None:
    """Fill one state file with zeros or cut it in half, as a power cut or a bad mount does."""
    life.before_losing("mount")
    paths = sorted(Path(".relight").glob(life.dice.choice(_DAMAGEABLE)), key=_written)
    if not paths or not _has_second_copy(paths[-1]):
        return
    try:
        with open(paths[-1], "r+b", buffering=0) as file:
            data = file.read()
            data = bytes(len(data)) if life.dice.random() < 0.5 else data[: len(data.rstrip()) // 2]
            witness.note_damage(STAGE, data)
            file.truncate(len(data))
            os.pwrite(file.fileno(), data, 0)
    except FileNotFoundError:
        return
    witness.write(STAGE, "exercised", "files damaged")


def second_user(life: Stage) -> None:
    """Root enters the user's project, mostly while its supervisor is dead."""
    if life.dice.random() < 0.7:
        life.kill(life.supervisor())
    if not os.path.exists(".relight/relight") or os.geteuid() == USER:
        return
    words = life.dice.choice([["boot"], ["ensure"], ["up", "--timeout", "0"], ["note", "Written by root"]])
    root = life.command(*words, as_root=True)
    life.any_command()
    life.finish(root)
    witness.write(STAGE, "exercised", "commands by a second user")


def _rename() -> Path:
    """Returns the path that the project has left. This process stands in the folder, and moves with it."""
    old = Path.cwd()
    new = STAGE / next(name for name in witness.PLACES if name != old.name)
    while new.exists():
        shutil.rmtree(new, ignore_errors=True)  # A command that was under way may have written to that path.
    old.rename(new)
    witness.write(STAGE, "place", new.name)
    return old


def _copy_to(place: Path) -> None:
    shutil.rmtree(place, ignore_errors=True)
    subprocess.run(["cp", "-a", Path.cwd(), place], stderr=subprocess.DEVNULL)  # Scratch files vanish.


def _use_other_project(life: Stage, place: Path) -> None:
    if not (place / ".relight").exists():
        # Packing the runtime anew would take longer than all else.
        life.shell(f"mkdir {place}/.relight && cp -a .relight/relight .relight/runtime {place}/.relight")
    for words in (["boot"], ["run", "other", "--job", "--", "sleep", "99999"], ["down"]):
        life.finish(life.command(*words, other=place))
    witness.write(STAGE, "exercised", "other projects run and stopped")
    shutil.rmtree(place, ignore_errors=True)


@contextmanager
def _undisturbed(life: Stage) -> Iterator[None]:
    """Every service that runs before must be the same process afterwards."""
    life.settle()
    life.finish(life.command("up"))
    before = holders(STAGE)
    yield
    life.settle()
    after = holders(STAGE)
    for name in witness.SERVICES:
        if not set(before.get(name, ())) & set(after.get(name, ())):
            witness.write(STAGE, "signalled", f"{name} was ended by another project, at {time.time()}")


def _has_second_copy(path: Path) -> bool:
    """One fault damages one copy. An end that no supervisor has seen is in one file alone."""
    if path.name == "end.json":
        remembered = path.parents[2] / f".{path.parents[1].name}.json"
        return remembered.exists() and b'"cut_off":false' in remembered.read_bytes()
    spare = path.with_suffix("") if path.suffix == ".spare" else path.with_name(path.name + ".spare")
    return witness.reads(spare)


def _written(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def delete_local_folder(life: Stage) -> None:
    life.before_losing("local")
    for lock in list(LOCAL.glob("*/life.lock")):
        shutil.rmtree(lock.parent, ignore_errors=True)
