"""One life of the chaos run, and its faults against processes. It is PID 1, so its end is a hard restart."""

from __future__ import annotations

import os
import random
import signal
import subprocess
import sys
import time

import chaos_folder as folder
import chaos_witness as witness
from chaos_processes import children, holders, signal_if_there, started_ago
from chaos_stage import LOCAL, STAGE, USER, Stage

_STEADY = 1.1  # a service that is killed younger is taken for a crash loop, and pauses


def kill_supervisor(life: Stage) -> None:
    pid = life.supervisor()
    if life.dice.random() < 0.7:
        life.any_command()
        life.pause(0.4)
    life.kill(pid)


def kill_supervisor_as_it_forks(life: Stage) -> None:
    pid = life.supervisor()
    known, deadline = set(children(pid)), time.monotonic() + 2
    if life.dice.random() < 0.5:
        life.new_job()
    else:
        life.command("restart", life.dice.choice(witness.SERVICES), "--timeout", "0")
    born: list[int] = []
    while not born and time.monotonic() < deadline:
        born = [child for child in children(pid) if child not in known]
    life.kill(pid)
    records = [path.read_bytes() for path in LOCAL.glob("*/*.record.json")]
    if born and not any(b'"pid":%d,' % born[0] in record for record in records):
        witness.write(STAGE, "exercised", "kills between fork and record")


def kill_service(life: Stage) -> None:
    def steady() -> list[int]:
        trees = holders(STAGE)
        return [pid for name in witness.SERVICES for pid in trees.get(name, ()) if started_ago(pid) > _STEADY]

    life.until(steady, 2)
    life.kill(life.dice.choice(steady() or [0]))


def _running_jobs() -> list[int]:
    return [pids[0] for name, pids in holders(STAGE).items() if name.startswith("job")]


def kill_job(life: Stage) -> None:
    life.new_job()
    life.until(_running_jobs, 2)
    witness.write(STAGE, "cuts", str(time.time()))
    for pid in _running_jobs():
        try:
            life.kill(os.getsid(pid) if life.dice.random() < 0.5 else pid)
        except ProcessLookupError:
            continue


def kill_command(life: Stage) -> None:
    pid = life.any_command()
    life.pause(life.dice.choice([0.05, 0.3, 0.6]))
    if pid in life.commands:
        witness.write(STAGE, "exercised", "commands killed under way")
        life.kill(pid)


def concurrent_commands(life: Stage) -> None:
    for _ in range(life.dice.randint(2, 6)):
        life.any_command()


def freeze_supervisor(life: Stage) -> None:
    signal_if_there(life.supervisor(), signal.SIGSTOP)


def restart_sandbox(life: Stage) -> None:
    if life.dice.random() < 0.6:
        life.new_job("0.5", "3")
        life.until(_running_jobs, 5)
    for _ in range(life.dice.randint(0, 2)):
        life.any_command()
    life.pause(0.6)
    life.strangers.inspect()
    witness.write(STAGE, "cuts", str(time.time()))
    os._exit(0)


def plant(life: Stage) -> None:
    """Do what relight must never do, once each."""
    life.command("run", "job0", "--job", "--", "sh", "job.sh", "job0", "start", "0")
    life.until(lambda: not life.commands and "job0" not in holders(STAGE))
    os.system("sh job.sh job0 start 0; timeout 1 sh service.sh plain >/dev/null")
    os.kill(life.strangers.add(0), signal.SIGTERM)
    life.finish(life.command("down", "shell"))
    life.settle(patience=1)
    if os.geteuid() != USER:
        stray = subprocess.Popen(["sh", "-c", f"exec 7<{STAGE}/witness/plain.lock; exec sleep 9"])
        life.until(lambda: stray.pid in holders(STAGE)["plain"])
    with open(STAGE / "witness/output", "a") as output:
        subprocess.run([sys.executable, "-c", "1 / 0"], stderr=output)
    os.truncate(".relight/plan.json.spare", 100)
    life.inspect()


_WEIGHTS = {
    kill_supervisor: 20,
    kill_supervisor_as_it_forks: 14,
    kill_service: 18,
    kill_job: 5,
    kill_command: 16,
    concurrent_commands: 12,
    freeze_supervisor: 3,
    folder.delete_local_folder: 4,
    restart_sandbox: 8,
    folder.rename_project: 4,
    folder.replace_project: 1,
    folder.copy_project: 3,
    folder.git_clean: 3,
    folder.damage_file: 6,
    folder.second_user: 3,
}


def main(seed: str, faults: int, should_plant: bool) -> None:
    assert os.getpid() == 1, "chaos.py runs this, in a namespace of its own"
    life, schedule = Stage(seed), random.Random(seed)
    life.inspect()
    for line in witness.read(STAGE, "starts")[-len(witness.SERVICES) :]:
        life.strangers.add(int(line.split()[1]))
    if witness.read(STAGE, "faults"):
        for _ in range(schedule.randint(1, 4)):
            life.command(schedule.choice(["boot", "ensure"]))
    else:
        life.settle()
    for _ in range(faults):
        fault = schedule.choices(list(_WEIGHTS), list(_WEIGHTS.values()))[0]
        witness.write(STAGE, "faults", fault.__name__.replace("_", " "))
        witness.write(STAGE, "timeline", f"{time.time()} {fault.__name__}")
        fault(life)
        life.inspect()
        # Most faults fall into the recovery from the one before.
        if schedule.random() < 0.4:
            life.settle()
    life.settle()
    if should_plant:
        plant(life)
    witness.write(STAGE, "over", "yes")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), bool(sys.argv[3]))
