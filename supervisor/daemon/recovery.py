"""A supervisor's first look around: adopt what runs, and account for what ended while nobody watched."""

from __future__ import annotations

import os
import signal
import time

from relight.supervisor import rules
from relight.supervisor.daemon import probes
from relight.supervisor.host import membership, proc, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.shapes import HandStarted
    from relight.supervisor.daemon.runner import Runner
    from relight.supervisor.shapes import Run


def recover(runner: Runner, *, is_first_of_life: bool) -> None:
    units, runs = runner.plan["units"], runner.runs
    members = membership.find_members(
        runner.footing.life["id"], dict.fromkeys(units | runs, membership.NO_LEADS)
    )
    for name, processes in members.items():
        if probes.is_probe(name):
            for process in processes:
                proc.send(process.pid, process.ticks, signal.SIGKILL)
        elif name in units and name not in runs:
            runs[name] = rules.new_run(units[name], None)
    for name in list(runs):
        _recover_unit(runner, name, members.get(name, []))
    restart = runner.footing.life["restart"] if is_first_of_life else None
    for name, job in runner.seen.jobs.items():
        if restart and job["cut_off"] and job["attempt"]["life"] == restart["previous"]:
            runner.ledger.tell("interrupted", f"job {name} was cut off by the restart", name)


def take_by_hand(runner: Runner, name: str, run: Run, found: HandStarted) -> None:
    pid = found["pid"]
    tree = membership.find_members(runner.footing.life["id"], {name: ([[pid, found["ticks"]]], None)})
    run["phase"], run["pid"], run["ticks"], run["by_hand"] = "running", pid, found["ticks"], True
    # Its children carry no mark, and cannot be traced to it once it has died.
    run["known"] = [[member.pid, member.ticks] for member in tree.get(name, [])]
    run["began"], run["since"] = time.monotonic(), time.time()
    output = proc.link(f"/proc/{pid}/fd/1")
    if output and os.path.isfile(output):
        run["log"] = output
    _adopt(runner, name, run)


def _recover_unit(runner: Runner, name: str, members: list[proc.Process]) -> None:
    run = runner.runs[name]
    if run["phase"] == "stopping":
        runner.stop(name, run["detail"], crashed=run.get("crashed", False))
    elif run["phase"] not in rules.ACTIVE:
        runner.endings.recall_end(name, run)
        if members and not (run["kind"] == "step" and run["phase"] in ("done", "failed")):
            run.pop("attempt", None)
            runner.stop(name, "it was started but never recorded")
    elif proc.is_alive(run["pid"], run["ticks"]) or _find_wrapper(run, members):
        _adopt(runner, name, run)
    elif run["pid"] is None and not os.path.exists(runner.starter.exit_file(name)):
        runner.stop(name, "it was cut off as it started", crashed="attempt" in run)
    else:
        runner.on_exit(name, run, None, witnessed=False)


def _find_wrapper(run: Run, members: list[proc.Process]) -> bool:
    """The process that was forked after the last record, if the record announced it."""
    if run["pid"] is not None or not run.get("wrapped"):
        return False
    for process in members:
        if process.session == process.pid and spawn.is_wrapper(proc.command_line(process.pid)):
            run["pid"], run["ticks"] = process.pid, process.ticks
            run["began"], run["since"] = time.monotonic(), time.time()
            return True
    return False


def _adopt(runner: Runner, name: str, run: Run) -> None:
    entry = runner.plan["units"].get(name)
    secret_names = runner.plan["environments"][entry["environment"]]["secrets"] if entry else []
    if secret_names:
        # Nothing stores them, so the running process is the only source for its next start.
        worn = proc.environment(run["pid"] or 0)
        runner.starter.secrets[name] = {key: worn[key] for key in secret_names if key in worn}
    runner.adopt(name, run)
    runner.ledger.tell("adopted", f"{name} adopted as PID {run['pid']}", name, pid=run["pid"])
