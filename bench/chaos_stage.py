"""What every fault of the chaos run needs: commands to give, processes to kill, and the checks afterwards."""

from __future__ import annotations

import os
import random
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import chaos_witness as witness
from chaos_processes import (
    OTHER_PROJECT,
    Strangers,
    holders,
    signal_if_there,
    started_ago,
    supervisors,
    user_of,
)

#: Holds the project, in which this process stands, and the witnesses' files.
STAGE = Path.cwd().parent
USER = STAGE.stat().st_uid
LOCAL = Path(f"/tmp/relight-{USER}")
_AS_USER = [] if os.geteuid() == USER else witness.become(USER)
_PATIENCE = 45.0


def _patience() -> float:
    """An `up` that packs the runtime needs seconds of CPU, which a crowded machine gives it in minutes."""
    return _PATIENCE * max(1.0, os.getloadavg()[0] / (2 * (os.cpu_count() or 1)))


class Stage:
    def __init__(self, seed: str) -> None:
        self.dice, self.strangers = random.Random(seed), Strangers(STAGE, _AS_USER)
        self.commands: set[int] = set()
        self.was_downed = True  # The last life may have ended after a `down`.
        self._lost = ""

    def command(self, *words: str, other: Path | None = None, as_root: bool = False) -> int:
        """Start relight in the project, or in an `other` one."""
        launcher = (other or Path()) / ".relight/relight"
        installed = [os.environ["CHAOS_PYTHON"], "-m", "relight", "-C", str(other or ".")]
        argv = [*([] if as_root else _AS_USER), *(["sh", str(launcher)] if launcher.exists() else installed)]
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        output = [(os.POSIX_SPAWN_OPEN, fd, STAGE / "witness/output", flags, 0o666) for fd in (1, 2)]
        environment = {**os.environ, **({OTHER_PROJECT: "1"} if other else {})}
        pid = os.posix_spawnp(argv[0], [*argv, *words], environment, file_actions=output)
        self.commands.add(pid)
        return pid

    def finish(self, pid: int) -> None:
        if not self.until(lambda: pid not in self.commands):
            witness.write(STAGE, "down", f"a command hung at {time.time()}")

    def shell(self, line: str) -> None:
        subprocess.run([*_AS_USER, "sh", "-c", line], stderr=subprocess.DEVNULL)

    def before_losing(self, storage: str) -> None:
        """relight keeps its records on the mount and locally, and needs a turn to replace a lost copy."""
        if self._lost not in ("", storage):
            self.settle()
            self.finish(self.command("up", "--timeout", "10"))
        self._lost = storage

    def new_job(self, *lengths: str) -> int:
        name = f"job{self.dice.getrandbits(40):x}"
        seconds = self.dice.choice(lengths or ["0", "0.1", "0.5", "1.5"])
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

    def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        began = time.monotonic()
        while not condition():
            if time.monotonic() - began > (seconds or _patience()):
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

    def settle(self, patience: float | None = None) -> None:
        """One call, as an agent's next turn makes it, must bring everything back."""
        if any(state == "T" for state in supervisors().values()):
            self.command("ensure")
        if not self.until(lambda: not self.commands):
            witness.write(STAGE, "down", f"a command hung at {time.time()}")
        self.command(*(["up", "--timeout", "0"] if self.was_downed else ["ensure"]))
        self.was_downed = False

        def missing() -> list[str]:
            trees = holders(STAGE)
            return [name for name in witness.SERVICES if name not in trees] + ["supervisor"] * (
                not supervisors()
            )

        if not self.until(lambda: not self.commands and not missing(), patience):
            witness.write(STAGE, "down", f"{missing() or 'a command'} at {time.time()}")
        # One that has lost the race waits two seconds for the lock, and then gives up.
        if not self.until(lambda: len(supervisors()) < 2, 5):
            witness.write(STAGE, "duplicates", f"supervisors {list(supervisors())} at {time.time()}")
        self.inspect()

    def inspect(self) -> None:
        self.strangers.inspect()
        for pid in [*supervisors(), *(pid for tree in holders(STAGE).values() for pid in tree)]:
            if user_of(pid) not in (USER, None):
                witness.write(STAGE, "wrong user", f"PID {pid} at {time.time()}")
        for path in witness.unreadable_files(STAGE):
            witness.write(STAGE, "unreadable", path)
        for path in [STAGE / "witness/output", *LOCAL.glob("*/supervisor.log")]:
            if path.exists() and "Traceback" in (text := path.read_text(errors="replace")):
                witness.write(STAGE, "tracebacks", text.partition("Traceback")[2][:3000])
                path.write_text("")
