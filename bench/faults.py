"""The same five faults, done to relight and to each peer. Runs in a PID namespace of its own."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import peers
import psutil
from peers import Peer
from rig import Rig, command_of, print_table

SETTLE = 4.0  # longer than any peer's polling period
HANG = 20.0


def running(peer: Peer) -> dict[str, int]:
    peer.start()
    pids = peer.rig.await_starts(1, HANG)
    time.sleep(SETTLE)
    return pids


def stop(peer: Peer) -> None:
    try:
        peer.rig.start(peer.stop_command("s0")).wait(HANG)
    except subprocess.TimeoutExpired:
        pass
    time.sleep(SETTLE)


def supervisor_killed(kind: type[Peer]) -> str:
    """SIGKILL for all of the supervisor's own processes, then its start command again."""
    with Rig() as rig:
        peer = kind(rig, 1)
        first = running(peer)["s0"]
        own = rig.machinery()
        for end in (psutil.Process.suspend, psutil.Process.kill):
            for process in own:
                end(process)
        time.sleep(0.5)
        rig.reap()
        peer.start()
        time.sleep(SETTLE)
        pids = [process.pid for process in rig.services()]
        if pids != [first]:
            return {0: "service lost", 1: "service restarted"}.get(len(pids), f"{len(pids)} copies")
        stop(peer)
        return "left unsupervised" if rig.services() else "adopted"


def concurrent_starts(kind: type[Peer]) -> str:
    """The start command 20 times at once."""
    with Rig() as rig:
        peer = kind(rig, 1)
        calls = [peer.start() for _ in range(20)]
        time.sleep(HANG)
        # One call may be the supervisor itself, in the foreground.
        stuck = sum(call.poll() is None for call in calls) - 1
        copies = len(rig.services())
        return ("1 copy" if copies == 1 else f"{copies} copies") + (
            ", calls still running" if stuck > 0 else ""
        )


def double_fork(kind: type[Peer]) -> str:
    """The service leaves a child in another session, then is stopped."""
    with Rig(extra="(setsid sleep 200000 &)") as rig:
        peer = kind(rig, 1)
        running(peer)
        stop(peer)
        left = [process for process in rig.processes() if command_of(process) == ["sleep", "200000"]]
        return "child left" if left else "child stopped"


def reused_pids(kind: type[Peer]) -> str:
    """After a hard reboot strangers hold the old PIDs; then the start command, then a stop."""
    with Rig() as rig:
        peer = kind(rig, 1)
        running(peer)
        old = sorted(process.pid for process in rig.processes())
        peer.reboot()
        strangers = []
        for pid in old:
            Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))
            strangers.append(rig.start(["sleep", "300000"]))
        if [stranger.pid for stranger in strangers] != old:
            return "not measured"
        is_back = bool(running(peer))
        stop(peer)
        if any(stranger.poll() is not None for stranger in strangers):
            return "stranger killed"
        return "fine" if is_back else "refuses to start"


def reboot(kind: type[Peer]) -> str:
    """One of two services is stopped by command; then a hard reboot, and the start command."""
    with Rig() as rig:
        peer = kind(rig, 2)
        running(peer)
        stop(peer)
        peer.reboot()
        peer.start()
        back = rig.await_starts(2, SETTLE * 2)
        if "s1" not in back:
            return "nothing comes back"
        return "back, the stopped one too" if "s0" in back else "back as it was"


FAULTS: dict[str, Callable[[type[Peer]], str]] = {
    "supervisor killed": supervisor_killed,
    "20 starts at once": concurrent_starts,
    "double-forked child": double_fork,
    "reused PIDs": reused_pids,
    "reboot after a stop": reboot,
}

if __name__ == "__main__":
    if os.getpid() != 1:
        names = [kind.name for kind in peers.install()]
        as_user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
        namespace = ["unshare", *as_user, "--pid", "--fork", "--mount-proc", "--kill-child"]
        sys.exit(subprocess.call([*namespace, sys.executable, __file__, *names]))
    chosen = [kind for kind in peers.ALL if kind.name in sys.argv[1:]]
    rows = [[kind.name, *(fault(kind) for fault in FAULTS.values())] for kind in chosen]
    print_table("Faults", [["", *FAULTS], *rows])
