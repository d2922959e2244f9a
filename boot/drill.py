"""`drill`: rehearse a restart of one project, and see what comes back."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from typing import TYPE_CHECKING, NamedTuple

from relight.state import files
from relight.state.errors import RelightError
from relight.state.plan import load_plan
from relight.state.project import Project
from relight.supervisor import rules
from relight.supervisor.control import ensure, register
from relight.supervisor.control.wait import Waiter
from relight.supervisor.host import membership, proc, spawn
from relight.supervisor.keep import account, store, worker
from relight.supervisor.keep.report import report
from relight.supervisor.life import launch, view
from relight.supervisor.life.findings import is_well
from relight.supervisor.life.status import read_status
from relight.supervisor.runtime import install
from relight.supervisor.shapes import Status

if TYPE_CHECKING:
    from relight.supervisor.control.wait import Progress

_PATIENCE = 60.0


class Drilled(NamedTuple):
    ok: bool
    killed: int  # processes
    context_bytes: int
    seconds_to_context: float
    seconds_to_ready: float
    status: Status
    #: What a drill leaves in place and a real restart would not.
    would_lose: list[str]


def drill(project: Project, progress: Progress | None = None) -> Drilled:
    seen = view.look(project)
    if reason := launch.why_guest(project, seen, resident=False):
        raise RelightError(f"a drill is not possible here: {reason}")
    install.install(project)
    would_lose, is_needed = _would_lose(project)
    # A restart takes $HOME too. The new one stays, because the services go on using it.
    with worker.turn(project):  # A save that is under way would write into the next life.
        killed = _end_life(project, seen)
    home = tempfile.mkdtemp(prefix="home-", dir=project.make_local())
    began = time.monotonic()
    booted = subprocess.run(
        ["/bin/sh", project.launcher, "boot", "--json"],
        env={"PATH": spawn.DEFAULT_PATH, "HOME": home},
        cwd="/",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    to_context = time.monotonic() - began
    if booted.returncode:
        raise RelightError(
            f"the drill failed: boot exited with code {booted.returncode}\n{booted.stderr.strip()}"
        )
    plan = load_plan(project)
    Waiter(project, plan, view.look(project), eager=True, may_launch=False).wait(
        plan["units"], _PATIENCE, progress
    )
    to_ready = time.monotonic() - began
    # A start that only looked good fails within this longer wait.
    Waiter(project, plan, view.look(project), eager=False, may_launch=False).wait(plan["units"], 2.0)
    status = read_status(project)
    cut_off = [name for name, run in seen.runs.items() if run["kind"] == "job" and rules.has_processes(run)]
    ok = is_well(status) and all(status["jobs"][name]["state"] in ("running", "done") for name in cut_off)
    _hand_back(project)
    context_bytes = len(json.loads(booted.stdout)["context"].encode())
    return Drilled(ok and not is_needed, killed, context_bytes, to_context, to_ready, status, would_lose)


def _would_lose(project: Project) -> tuple[list[str], bool]:
    """A drill cannot wipe the disk, so this asks what that would cost; and whether anything needs it."""
    found, plan = report(project, afresh=True), load_plan(project)
    if not found["wiped"]:
        return [], False
    needed = found["trouble"] + store.damage(project)
    for name, entry in plan["units"].items():
        if entry["wanted"] and (path := register.doomed_path(project, plan, entry)):
            needed.append(f"{name} needs {path}, which a restart would take; `relight keep` keeps it")
    by_hand = [server["text"].rstrip(".") for server in found["servers"] if server["fate"] != "returns"]
    return needed + account.warnings(found["at_risk"]) + by_hand, bool(needed)


def _hand_back(project: Project) -> None:
    """To a supervisor with the caller's HOME and secrets, or every later start would be a drill too."""
    seen = view.look(project)
    if seen.here and seen.record and seen.is_watched:
        launch.kill_supervisor(seen.record)
        ensure.ensure(project)


def _end_life(project: Project, seen: view.View) -> int:
    """Kill the supervisor and every process of its units, drop the local state, and count the dead."""
    killed: set[int] = set()
    # No hook may start a supervisor into the half-ended life.
    lock = launch.take_turn(project)
    try:
        if seen.here and seen.life:
            seen = view.from_inside(project, seen.life)
            if seen.record and seen.is_watched:
                if seen.record["supervisor"]["foreground"]:
                    raise RelightError(
                        "`relight serve` runs this project; rehearse by restarting that instead"
                    )
                launch.kill_supervisor(seen.record)
                killed.add(seen.record["supervisor"]["pid"])
            killed |= _kill_units(seen)
        for name in files.list_folder(project.local()):
            if os.path.isdir(project.local(name)):
                shutil.rmtree(project.local(name), ignore_errors=True)
            elif name != "launch.lock":
                files.remove(project.local(name))
    finally:
        os.close(lock)
    return len(killed)


def _kill_units(seen: view.View) -> set[int]:
    leads: dict[str, membership.Leads] = {
        name: ([[run["pid"] or 0, run["ticks"]], *run.get("known", [])], None)
        for name, run in seen.runs.items()
    }
    killed: set[int] = set()
    deadline = time.monotonic() + 10
    while seen.life and (trees_left := membership.find_members(seen.life["id"], leads)):
        if time.monotonic() > deadline:
            raise RelightError(f"the drill cannot kill the processes of {', '.join(trees_left)}")
        members = [member for tree in trees_left.values() for member in tree]
        # All are frozen first, so that none sees another die and tidies up.
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for member in members:
                proc.send(member.pid, member.ticks, number)
        killed.update(member.pid for member in members)
        time.sleep(0.01)
    return killed
