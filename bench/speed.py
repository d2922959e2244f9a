"""Speed and memory of relight beside its peers, in one run: python bench/speed.py [calls] [lives] [scale]"""

from __future__ import annotations

import json
import os
import random
import shutil
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

import peers
from peers import Peer, Relight
from rig import Rig, figure, print_table

from relight.state.project import Project
from relight.supervisor.life import lives

CALLS, LIVES, IDLE_WINDOWS, IDLE_SECONDS = 60, 7, 5, 10
STEADY = 1.5  # runit and pm2 hold back a service that dies within its first second
Samples = dict[str, list[float]]


def verdict(ratio: float, limit: float) -> str:
    return f"{ratio:.2f} × (target {limit:g}: {'met' if ratio <= limit else 'missed'})"


def write_notes(folder: Path, count: int) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdeghiklmnoprstu", k=chance.randint(3, 9))) for _ in range(3000)]

    def sentence() -> str:
        return " ".join(chance.choices(words, k=14)).capitalize() + "."

    notes = (f"## FIELD_NOTE #{number}: {sentence()}\n\n{sentence()}\n" for number in range(1, count + 1))
    (folder / "notebook/FIELD_NOTES.md").write_text("# Field notes\n\n" + "\n".join(notes))


def bring_up(peer: Peer) -> tuple[float, dict[str, int]]:
    """Milliseconds until every service runs and, for relight, the context has been printed."""
    began = time.perf_counter()
    call = peer.start()
    pids = peer.rig.await_starts(len(peer.names))
    if isinstance(peer, Relight):
        call.wait()
    if len(pids) < len(peer.names):
        sys.exit(f"{peer.name} started {len(pids)} of {len(peer.names)} services")
    return (time.perf_counter() - began) * 1000, pids


def calls(available: list[type[Peer]]) -> None:
    with Rig() as rig:
        relight = Relight(rig, 10)
        write_notes(rig.folder, 460)
        (rig.folder / ".gitignore").write_text("pipe\n")
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        for arguments in (["init"], ["add", "-A"], [*identity, "commit", "-m", "all"]):
            rig.run(["git", *arguments])
        bring_up(relight)
        time.sleep(3)
        event = {
            "session_id": "bench",
            "cwd": str(rig.folder),
            "tool_name": "Bash",
            "tool_input": {"command": "ls"},
        }
        rig.run(
            [relight.program, "hook", "claude"],
            json.dumps(event | {"hook_event_name": "SessionStart"}).encode(),
        )
        before_tool = json.dumps(event | {"hook_event_name": "PreToolUse"}).encode()
        after_tool = json.dumps(event | {"hook_event_name": "PostToolUse", "tool_response": {}}).encode()
        cases = {"floor": ([str(peers.OWN_BIN / "python"), "-c", "pass"], b"", 0.0)}
        for way, program in (("installed", [relight.program]), ("launcher", list(relight.launcher))):
            cases[f"`ensure`, {way}"] = ([*program, "ensure"], b"", 2.5)
            cases[f"`status --json`, {way}"] = ([*program, "status", "--json"], b"", 2.5)
            cases[f"silent hook before a tool, {way}"] = ([*program, "hook", "claude"], before_tool, 2.5)
            cases[f"silent hook after a tool, {way}"] = ([*program, "hook", "claude"], after_tool, 2.5)
            cases[f"`boot`, {way}"] = ([*program, "boot"], b"", 5)
        samples: Samples = defaultdict(list)
        for _ in range(CALLS):
            for label, (command, stdin, _limit) in cases.items():
                samples[label].append(rig.timed(command, stdin))
        size = (rig.folder / "notebook/FIELD_NOTES.md").stat().st_size
    floor = median(samples["floor"])
    rows = [["`python -c pass`, the floor", figure(samples.pop("floor")), "1"]]
    rows += [
        [label, figure(got), verdict(median(got) / floor, cases[label][2])] for label, got in samples.items()
    ]
    for kind in available[1:]:
        with Rig() as rig:
            peer = kind(rig, 10)
            bring_up(peer)
            time.sleep(STEADY)
            got = [rig.timed(peer.status_command()) for _ in range(CALLS // 3)]
        rows.append([f"{peer.name}'s status command", figure(got), f"{median(got) / floor:.2f} ×"])
    title = f"Calls with nothing to do (10 services, a {size // 1000} KB notebook, in git)"
    print_table(title, [["call", "ms", "against the floor"], *rows])


def cpu_milliseconds(rig: Rig) -> float:
    files = (path for own in rig.machinery() for path in Path(f"/proc/{own.pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in files) / 1e6


def one_peer(kind: type[Peer], count: int) -> Samples:
    samples: Samples = defaultdict(list)
    with Rig() as rig:
        peer = kind(rig, count)
        for number in range(LIVES):
            peer.reboot()
            milliseconds, pids = bring_up(peer)
            samples["new life"].append(milliseconds)
            time.sleep(STEADY * 2)
            samples["memory"].append(sum(own.memory_full_info().pss for own in rig.machinery()) / 2**20)
            for _ in range(IDLE_WINDOWS if number == 0 else 0):
                before = cpu_milliseconds(rig)
                time.sleep(IDLE_SECONDS)
                samples["cpu"].append(cpu_milliseconds(rig) - before)
            for name in peer.names[:3]:
                began = time.perf_counter()
                os.kill(pids[name], signal.SIGKILL)
                rig.await_starts(1)
                samples["crash"].append((time.perf_counter() - began) * 1000)
                time.sleep(0.1)
    return samples


def lives_and_idling(available: list[type[Peer]]) -> None:
    columns = {"new life": "new life, ms", "crash": "crash to new process, ms", "memory": "idle PSS, MiB"}
    columns["cpu"] = f"idle CPU, ms in {IDLE_SECONDS} s"
    for count in (10, 100):
        results = {kind.name: one_peer(kind, count) for kind in available}
        rows = [[name, *(figure(samples[key]) for key in columns)] for name, samples in results.items()]
        print_table(f"{count} services", [["", *columns.values()], *rows])
        targets = [("new life", "supervisord", 0.12 if count == 10 else 1), ("new life", "circus", 1)]
        targets += [("new life", "pm2", 1), *([("new life", "runit", 1.5)] if count == 100 else [])]
        targets += [("crash", "pm2", 1), ("memory", "supervisord", 1), ("cpu", "supervisord", 1)]
        print()
        for key, other, limit in targets:
            if other in results:
                ratio = median(results["relight"][key]) / median(results[other][key])
                print(f"- {columns[key].split(',')[0]} against {other}: {verdict(ratio, limit)}", flush=True)


def with_services(count: int) -> Samples:
    samples: Samples = defaultdict(list)
    with Rig() as rig:
        relight = Relight(rig, count)
        for _ in range(5):
            relight.reboot()
            samples["new life"].append(bring_up(relight)[0])
            samples["`status --json`"].append(rig.timed(relight.status_command()))
            samples["`down`"].append(rig.timed([relight.program, "down"]))
            rig.run([relight.program, "up"])
    return samples


def with_notes(count: int) -> Samples:
    samples: Samples = defaultdict(list)
    with Rig() as rig:
        relight = Relight(rig, 0)
        rig.run([relight.program, "down"])
        write_notes(rig.folder, count)
        for _ in range(5):
            shutil.rmtree(rig.folder / ".relight/notebook")
            samples["first `boot`"].append(rig.timed([relight.program, "boot"]))
            samples["next `boot`"].append(rig.timed([relight.program, "boot"]))
    return samples


def with_past_lives(count: int) -> Samples:
    with Rig() as rig:
        relight, project = Relight(rig, 10), Project(rig.folder)
        for _ in range(count):
            shutil.rmtree(project.local(), ignore_errors=True)
            lives.enter(project)
        samples: Samples = defaultdict(list)
        for _ in range(5):
            relight.reboot()
            samples["new life"].append(bring_up(relight)[0])
            samples["`status --json`"].append(rig.timed(relight.status_command()))
    return samples


def scale(_available: list[type[Peer]]) -> None:
    rows = []
    sizes: list[tuple[str, int, Callable[[int], Samples]]] = [
        ("services", 1000, with_services),
        ("notes", 10_000, with_notes),
        ("past lives", 1000, with_past_lives),
    ]
    for what, count, measure in sizes:
        tenth, whole = measure(count // 10), measure(count)
        for key in whole:
            ratio = verdict(median(whole[key]) / median(tenth[key]), 12)
            rows.append([f"{count:,} {what}: {key}", figure(tenth[key]), figure(whole[key]), ratio])
    print_table("Scale", [["", "a tenth, ms", "all, ms", "ratio"], *rows])


if __name__ == "__main__":
    parts = {"calls": calls, "lives": lives_and_idling, "scale": scale}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"there is no part {unknown.pop()}; choose from {', '.join(parts)}")
    at_hand = peers.install()
    print(
        f"Python {sys.version.split()[0]}, {os.cpu_count()} cores. Medians, with the quartiles in brackets."
    )
    for part in sys.argv[1:] or parts:
        parts[part](at_hand)
