"""A supervisor's first look around: adopt what runs, and account for what ended while nobody watched."""

from __future__ import annotations

import signal
import time

from relight.supervisor import rules
from relight.supervisor.daemon import probes
from relight.supervisor.host import membership, proc, wrappers
from relight.supervisor.rules import reconcile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.daemon.runner import Runner
    from relight.supervisor.shapes import Run


def recover(runner: Runner, *, is_first_of_life: bool) -> None:
    units, runs, life = runner.plan["units"], runner.runs, runner.footing.life
    for name, entry in units.items():
        if entry["spec"]["kind"] == "job":
            runner.endings.reread_job(name)
    members = membership.find_members(life["id"], dict.fromkeys(units | runs, membership.NO_LEADS))
    for name, processes in members.items():
        if name.endswith(probes.MARK_SUFFIX):
            for process in processes:
                proc.send(process.pid, process.ticks, signal.SIGKILL)
        elif name in units and name not in runs:
            runner.ledger.put(name, rules.new_run(units[name], None))
    for name in list(runs):
        _recover_unit(runner, name, members.get(name, []))
    restart = life["restart"] if is_first_of_life else None
    for name, job in runner.seen.jobs.items():
        if restart and job["cut_off"] and job["attempt"]["life"] == restart["previous"]:
            runner.ledger.tell("interrupted", f"job {name} was cut off by the restart", name)


def _recover_unit(runner: Runner, name: str, members: list[proc.Process]) -> None:
    run = runner.runs[name]
    is_active = run["phase"] in rules.ACTIVE
    is_alive = is_active and (proc.is_alive(run["pid"], run["ticks"]) or _find_wrapper(run, members))
    code = runner.written_code(name) if is_active and not is_alive else None
    decision = reconcile.on_recovery(
        runner.plan["units"].get(name), run, is_alive=is_alive, has_members=bool(members), code=code
    )
    if not rules.has_processes(run):
        runner.endings.recall_end(name, run)
        if decision:
            run.pop("attempt", None)  # These processes are not that attempt's.
    if decision:
        runner.act(name, decision, code=code if is_active else run["exit_code"])


def _find_wrapper(run: Run, members: list[proc.Process]) -> bool:
    """Find the process that the last record announced, but that was forked only after it."""
    if run["pid"] is not None or not run.get("wrapped"):
        return False
    for process in members:
        if process.session == process.pid and wrappers.is_recorder(proc.command_line(process.pid)):
            run["pid"], run["ticks"] = process.pid, process.ticks
            run["began"], run["since"] = time.monotonic(), time.time()
            return True
    return False
