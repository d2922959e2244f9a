"""What an agent that registered nothing finds after a restart: without relight, with it, and with `keep`.

    python bench/careless.py --seed 1
    python bench/careless.py --agents offline --arms keep --kills after

Each run plays one script of careless_agents.py through Claude Code's hooks on an overlay root, kills the
sandbox, and probes every finished step once, in a new life with no network. Needs root, Debian, Node, curl,
Redis, strace and the registries. Exits 1 if `keep` lost a change that had its 15 s, or if anything was
repeated.
"""

from __future__ import annotations

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from careless_agents import AGENTS, Agent, Step

from support import overlay
from support.played import RELIGHT, Played, connect

ARMS = ("without", "relight", "keep")
KILLS = ("during", "after")
PROMISED = 15.0
_IMAGE = """
printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
set -f; for pattern in {lacks}; do dpkg-query -Wf '${{Package}}\\n' "$pattern" 2>/dev/null || :; done |
  DEBIAN_FRONTEND=noninteractive xargs -r dpkg --purge >/dev/null 2>&1
"""


@dataclass
class Run:
    agent: str
    arm: str
    kill: str
    #: Each is its command, the seconds that its step had before the kill, and whether it passed.
    probes: list[tuple[str, float, bool]] = field(default_factory=list)
    install_seconds: float = 0.0
    restore_seconds: float = 0.0
    stored_bytes: int = 0
    repeated: int = 0
    was_told_to_wait: bool = False
    error: str = ""  # the script itself failed

    def missed(self) -> list[str]:
        return [probe for probe, age, passed in self.probes if age >= PROMISED and not passed]


class FirstLife:
    """The script, up to a kill at an instant that is the same in every arm."""

    def __init__(self, run: Run, life: overlay.Overlay, folder: Path, seed: int) -> None:
        self._run, self._life, self._agent = run, life, Played(life, folder)
        self._steps = AGENTS[run.agent].steps
        dice = random.Random(f"{seed} {run.agent} {run.kill}")
        if run.kill == "during":
            self._fatal, delay = dice.randrange(1, len(self._steps)), dice.uniform(0, 2)
        else:
            self._fatal, delay = len(self._steps), dice.uniform(PROMISED, 2 * PROMISED)
        self._timer, self._killed_at = threading.Timer(delay, self._kill), 0.0
        self._followed: set[str] = set()

    def play(self) -> list[tuple[str, float]]:
        """The probes of the steps that finished, each with its age at the kill."""
        finished = []
        self._agent.begin()
        if self._run.arm == "keep":
            self._agent.must(f"{RELIGHT} keep")
        try:
            for number, step in enumerate(self._steps):
                if number == self._fatal:
                    self._timer.start()
                self._take(step)
                finished.append((step.probe, time.monotonic()))
                self._follow_hints()
            self._agent.hook("Stop")
        except (AssertionError, OSError):
            if not self._killed_at:
                self._timer.cancel()
                raise
        if self._fatal == len(self._steps):
            self._timer.start()
        self._timer.join()
        return [(probe, self._killed_at - at) for probe, at in finished if probe and at < self._killed_at]

    def _take(self, step: Step) -> None:
        self._agent.must(step.line, background=step.background, online=step.installs)
        self._run.install_seconds += self._agent.seconds * step.installs

    def _follow_hints(self) -> None:
        for hint in self._agent.hints_about_data() if self._run.arm == "keep" else ():
            if hint not in self._followed:
                self._followed.add(hint)
                self._agent.must(hint)

    def _kill(self) -> None:
        self._killed_at = time.monotonic()
        self._life.kill()


def second_life(run: Run, life: overlay.Overlay, folder: Path, probes: list[tuple[str, float]]) -> str:
    """Returns all that the agent was told."""
    agent = Played(life, folder)
    agent.begin("resume")
    if "still being restored" in agent.hook("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}):
        run.was_told_to_wait = True
        agent.run(f"{RELIGHT} keep")
    run.probes = [(probe, round(age, 1), agent.run(probe)[0] == 0) for probe, age in probes]
    done = (folder / "once").read_text().split() if (folder / "once").exists() else []
    run.repeated = len(done) - len(set(done))
    if run.arm == "keep":
        report = json.loads(life.sh(f"{RELIGHT} keep --list --json").stdout)
        run.restore_seconds = sum(restart["seconds"] for restart in report["restarts"])
        run.stored_bytes = sum(path.stat().st_size for path in folder.glob(".relight-keep/kept/store/*"))
    return agent.heard


def play(run: Run, seed: int, folders: Path | None) -> Run:
    script: Agent = AGENTS[run.agent]
    folder = Path(tempfile.mkdtemp(prefix=f"{run.agent}-{run.arm}-{run.kill}-", dir=folders)).resolve()
    folder.chmod(0o755)
    try:
        for name, text in script.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        if run.arm != "without":
            connect(folder)
        image = _IMAGE.format(lacks=script.lacks)
        with overlay.Overlay(folder, image=image) as life:
            probes = FirstLife(run, life, folder, seed).play()
        with overlay.Overlay(folder, image=image) as life:
            (folder / "heard.txt").write_text(second_life(run, life, folder, probes))
    except (AssertionError, subprocess.TimeoutExpired) as error:
        run.error = str(error)[-1500:]
    finally:
        if folders is None:
            shutil.rmtree(folder)
    print(json.dumps(asdict(run)), file=sys.stderr, flush=True)
    return run


def share(runs: list[Run], least_age: float) -> str:
    results = [passed for run in runs for _, age, passed in run.probes if age >= least_age]
    return f"{sum(results)} of {len(results)} ({sum(results) / len(results):.0%})" if results else "none"


def print_tables(runs: list[Run]) -> None:
    print("| Killed | Arm | Probes passed | Of changes that had 15 s | One-off commands repeated |")
    print("| --- | --- | --- | --- | --- |")
    for kill, arm in product(KILLS, ARMS):
        if own := [run for run in runs if (run.kill, run.arm) == (kill, arm)]:
            shares, repeated = f"{share(own, 0)} | {share(own, PROMISED)}", sum(run.repeated for run in own)
            print(f"| {kill} its work | {arm} | {shares} | {repeated} |")
    kept = [run for run in runs if run.arm == "keep"]
    print("\n| Agent | Installs | Restore | Ratio | Stored |\n| --- | --- | --- | --- | --- |")
    whole = [run for run in kept if run.kill == "after" and not run.error]
    rows = [(run.agent, run.install_seconds, run.restore_seconds, run.stored_bytes) for run in whole]
    rows += [("all", *(sum(row[column] for row in rows) for column in (1, 2, 3)))] if rows else []
    for agent, installs, restore, size in rows:
        times = f"{installs:.1f} s | {restore:.1f} s | {restore / installs:.2f}"
        print(f"| {agent} | {times} | {size / 1e6:.1f} MB |")
    print(f"\nTold to wait for the restore: {sum(run.was_told_to_wait for run in kept)} of {len(kept)} runs")
    for run in runs:
        if run.error:
            print(f"Could not be played: {run.agent}, {run.arm}: {run.error}")
        for probe in run.missed() if run.arm == "keep" else ():
            print(f"Missed: {run.agent}, killed {run.kill} its work: {probe}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=list(AGENTS), metavar="NAME")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    parser.add_argument("--kills", nargs="+", choices=KILLS, default=KILLS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at-once", type=int, default=1, help="sandboxes that run side by side")
    parser.add_argument("--folders", type=Path, help="leave each run's mount in this folder")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if not overlay.is_possible():
        parser.error("needs root and overlayfs")
    planned = [Run(a, arm, kill) for arm in options.arms for a in options.agents for kill in options.kills]
    with ThreadPoolExecutor(options.at_once) as pool:
        runs = list(pool.map(lambda run: play(run, options.seed, options.folders), planned))
    if options.json:
        print(json.dumps([asdict(run) for run in runs]))
    else:
        print_tables(runs)
    return int(any(run.error or run.repeated or (run.arm == "keep" and run.missed()) for run in runs))


if __name__ == "__main__":
    sys.exit(main())
