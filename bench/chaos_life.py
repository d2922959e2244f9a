"""One life of the chaos run. It is PID 1, so its end is a hard restart of the sandbox."""

from __future__ import annotations

import os
import random
import shutil
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

import chaos_witness as witness
from chaos_processes import Strangers, children, holders, signal_if_there, started_ago, supervisors

PROJECT = Path.cwd()
_PATIENCE = 45.0
_STEADY = 1.1  # a service that is killed younger is taken for a crash loop, and pauses


class Life:
    def __init__(self, seed: str) -> None:
        self.dice, self.strangers = random.Random(seed), Strangers(PROJECT)
        self.commands: set[int] = set()
        self.was_downed = True  # The last life may have ended after a `down`.

    def command(self, *words: str) -> int:
        is_first = not (PROJECT / ".relight/relight").exists()
        argv = [sys.executable, "-m", "relight"] if is_first else ["/bin/sh", ".relight/relight"]
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        output = [(os.POSIX_SPAWN_OPEN, fd, "witness/output", flags, 0o666) for fd in (1, 2)]
        pid = os.posix_spawn(argv[0], [*argv, *words], os.environ, file_actions=output)
        self.commands.add(pid)
        return pid

    def new_job(self) -> int:
        name, seconds = f"job{self.dice.getrandbits(40):x}", self.dice.choice(["0", "0.1", "0.5", "1.5"])
        resume = ["--resume", f"sh job.sh {name} resume 0.1"] if self.dice.random() < 0.5 else []
        return self.command("run", name, "--job", *resume, "--", "sh", "job.sh", name, "start", seconds)

    def any_command(self) -> int:
        service, roll = self.dice.choice(witness.SERVICES), self.dice.random()
        if roll < 0.2:
            return self.new_job()
        if roll < 0.3:
            self.was_downed = True
            return self.command("down", *([service] if roll < 0.27 else []))
        hurried = ["--timeout", "0"] if self.dice.random() < 0.7 else []
        return self.command(
            *self.dice.choice(
                [["ensure"], ["ensure"], ["boot"], ["up", *hurried], ["restart", service, *hurried]]
            )
        )

    def pause(self, longest: float) -> None:
        time.sleep(self.dice.uniform(0, longest))
        self.reap()

    def reap(self) -> None:
        try:
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                self.commands.discard(pid)
        except ChildProcessError:
            pass

    def until(self, condition: Callable[[], object], seconds: float = _PATIENCE) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
            self.reap()
        return True

    def kill(self, pid: int) -> None:
        """Kill it, and put a stranger on its PID if that comes free."""
        # No real system hands a PID out twice within one clock tick.
        is_old = started_ago(pid) > 0.03
        signal_if_there(pid, signal.SIGKILL)
        if is_old and self.until(lambda: not os.path.exists(f"/proc/{pid}"), 0.1):
            self.strangers.add(pid)

    def supervisor(self) -> int:
        if not supervisors():
            self.command("up", "--timeout", "0")
            self.until(supervisors, 10)
        return next(iter(supervisors()), 0)

    def kill_supervisor(self) -> None:
        pid = self.supervisor()
        if self.dice.random() < 0.7:
            self.any_command()
            self.pause(0.4)
        self.kill(pid)

    def kill_supervisor_as_it_forks(self) -> None:
        pid = self.supervisor()
        known, deadline = set(children(pid)), time.monotonic() + 2
        if self.dice.random() < 0.5:
            self.new_job()
        else:
            self.command("restart", self.dice.choice(witness.SERVICES), "--timeout", "0")
        born: list[int] = []
        while not born and time.monotonic() < deadline:
            born = [child for child in children(pid) if child not in known]
        self.kill(pid)
        records = [path.read_bytes() for path in Path("/tmp/relight-0").glob("*/*.record.json")]
        if born and not any(b'"pid":%d,' % born[0] in record for record in records):
            witness.write(PROJECT, "exercised", "kills between fork and record")

    def kill_service(self) -> None:
        def steady() -> list[int]:
            trees = holders(PROJECT)
            return [
                pid for name in witness.SERVICES for pid in trees.get(name, ()) if started_ago(pid) > _STEADY
            ]

        self.until(steady, 2)
        self.kill(self.dice.choice(steady() or [0]))

    def running_jobs(self) -> list[int]:
        return [pids[0] for name, pids in holders(PROJECT).items() if name.startswith("job")]

    def kill_job(self) -> None:
        self.new_job()
        self.until(self.running_jobs, 2)
        witness.write(PROJECT, "cuts", str(time.time()))
        for pid in self.running_jobs():
            try:
                self.kill(os.getsid(pid) if self.dice.random() < 0.5 else pid)
            except ProcessLookupError:
                continue

    def kill_command(self) -> None:
        pid = self.any_command()
        self.pause(self.dice.choice([0.05, 0.3, 0.6]))
        if pid in self.commands:
            witness.write(PROJECT, "exercised", "commands killed under way")
            self.kill(pid)

    def concurrent_commands(self) -> None:
        for _ in range(self.dice.randint(2, 6)):
            self.any_command()

    def freeze_supervisor(self) -> None:
        signal_if_there(self.supervisor(), signal.SIGSTOP)

    def delete_local_folder(self) -> None:
        for lock in list(Path("/tmp/relight-0").glob("*/life.lock")):
            shutil.rmtree(lock.parent, ignore_errors=True)

    def restart_sandbox(self) -> None:
        if self.dice.random() < 0.6:
            self.new_job()
            self.until(self.running_jobs, 2)
        for _ in range(self.dice.randint(0, 2)):
            self.any_command()
        self.pause(0.6)
        self.strangers.inspect()
        witness.write(PROJECT, "cuts", str(time.time()))
        os._exit(0)

    def settle(self) -> None:
        """One call, as an agent's next turn makes it, must bring everything back."""
        if any(state == "T" for state in supervisors().values()):
            self.command("ensure")
        if not self.until(lambda: not self.commands):
            witness.write(PROJECT, "down", f"a command hung at {time.time()}")
        self.command(*(["up", "--timeout", "0"] if self.was_downed else ["ensure"]))
        self.was_downed = False

        def missing() -> list[str]:
            trees = holders(PROJECT)
            return [name for name in witness.SERVICES if name not in trees] + ["supervisor"] * (
                not supervisors()
            )

        if not self.until(lambda: not self.commands and not missing()):
            witness.write(PROJECT, "down", f"{missing() or 'a command'} at {time.time()}")
        # One that has lost the race waits two seconds for the lock, and then gives up.
        if not self.until(lambda: len(supervisors()) < 2, 5):
            witness.write(PROJECT, "duplicates", f"supervisors {list(supervisors())} at {time.time()}")
        self.inspect()

    def inspect(self) -> None:
        self.strangers.inspect()
        for path in witness.unreadable_files(PROJECT):
            witness.write(PROJECT, "unreadable", path)
        for path in [PROJECT / "witness/output", *Path("/tmp/relight-0").glob("*/supervisor.log")]:
            if path.exists() and "Traceback" in (text := path.read_text(errors="replace")):
                witness.write(PROJECT, "tracebacks", text.partition("Traceback")[2][:3000])
                path.write_text("")

    def plant(self) -> None:
        """Do what relight must never do, once each."""
        self.command("run", "job0", "--job", "--", "sh", "job.sh", "job0", "start", "0")
        self.until(lambda: not self.commands and "job0" not in holders(PROJECT))
        os.system("sh job.sh job0 start 0; timeout 1 sh service.sh plain >/dev/null")
        os.kill(self.strangers.add(0), signal.SIGTERM)
        os.truncate(".relight/plan.json.spare", 100)
        self.inspect()


_WEIGHTS = {
    Life.kill_supervisor: 20,
    Life.kill_supervisor_as_it_forks: 14,
    Life.kill_service: 18,
    Life.kill_job: 5,
    Life.kill_command: 16,
    Life.concurrent_commands: 12,
    Life.freeze_supervisor: 3,
    Life.delete_local_folder: 4,
    Life.restart_sandbox: 8,
}


def main(seed: str, faults: int, plant: bool) -> None:
    assert os.getpid() == 1, "chaos.py runs this, in a namespace of its own"
    life, schedule = Life(seed), random.Random(seed)
    life.inspect()
    for line in witness.read(PROJECT, "starts")[-len(witness.SERVICES) :]:
        life.strangers.add(int(line.split()[1]))
    if witness.read(PROJECT, "faults"):
        for _ in range(schedule.randint(1, 4)):
            life.command(schedule.choice(["boot", "ensure"]))
    else:
        life.settle()
    for _ in range(faults):
        fault = schedule.choices(list(_WEIGHTS), list(_WEIGHTS.values()))[0]
        witness.write(PROJECT, "faults", fault.__name__.replace("_", " "))
        witness.write(PROJECT, "timeline", f"{time.time()} {fault.__name__}")
        fault(life)
        life.inspect()
        # Most faults fall into the recovery from the one before.
        if schedule.random() < 0.4:
            life.settle()
    life.settle()
    if plant:
        life.plant()
    witness.write(PROJECT, "over", "yes")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), bool(sys.argv[3]))
