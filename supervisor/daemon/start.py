"""One start of a unit, stage by stage: `unless`, `before`, then the command."""

from __future__ import annotations

import errno
import os
import time

from relight.state import environment, files, locks
from relight.supervisor import rules
from relight.supervisor.daemon.output import Output
from relight.supervisor.host import membership, proc, sessions, wrappers
from relight.supervisor.host.spawn import CannotStart, Launch
from relight.supervisor.life import agents, jobs, records
from relight.supervisor.runtime import install

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.shapes import Command, Plan, Spec
    from relight.supervisor.daemon.exits import Exits
    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.shapes import Run


class NotOwed(Exception):
    """Another sandbox has just started this job, or finished it."""


class Starter:
    def __init__(self, footing: Footing, exits: Exits) -> None:
        self._footing, self._project, self._life = footing, footing.project, footing.life
        self.output = Output(footing, exits)
        #: By unit: its caller's secrets and proxies, which live in this process alone.
        self.secrets: dict[str, dict[str, str]] = {}

    def exit_file(self, name: str) -> str:
        return records.local_file(self._project, self._life, f"{name}.exit")

    def prepare(self, plan: Plan, name: str, command: Command) -> Launch:
        entry = plan["units"][name]
        kept = plan["environments"][entry["environment"]]
        return Launch(self._project, entry["spec"], command, kept, self.secrets.get(name, {}))

    def receive(self, name: str, variables: dict[str, str]) -> None:
        """Take what a command has handed over for this unit."""
        self.secrets[name] = environment.overlay(self.secrets.get(name, {}), variables)
        agents.pass_on(self._project, self._life, name, variables)

    def start(self, plan: Plan, name: str, run: Run) -> None:
        """Start the process for the run's phase, and put its PID in the run."""
        spec, phase = plan["units"][name]["spec"], run["phase"]
        is_main = phase not in ("unless", "before")
        if is_main:
            command = spec["resume"] if run.get("resuming") and "resume" in spec else spec["command"]
        else:
            command = spec["unless"] if phase == "unless" else spec["before"]
        is_driven = is_main and bool(spec.get("agent"))
        launch = self._prepare_driver(plan, name) if is_driven else self.prepare(plan, name, command)
        lock = None
        if is_main and spec["kind"] == "job":
            from relight.supervisor.life.job_memory import end_file_in_git

            lock = self._claim(plan, name, run)
            end_file = jobs.attempt_file(self._project, name, run["attempt"], "end.json")
            launch.record_exit(self.exit_file(name), end_file, end_file_in_git(self._project, name))
        elif run.get("wrapped"):
            launch.record_exit(self.exit_file(name))
        if is_main and ("ready" in spec or "health" in spec):
            _refuse_taken_port(spec)
        verb = ("resumed" if run.get("resuming") else "started") if is_main else f"ran `{phase}`"
        note = f"{verb} in life {self._life['number']}"
        is_searched = is_main and "log" in spec.get("ready", {})
        descriptors = self.output.open(plan, name, note, run if is_searched else None)
        if lock is not None:
            descriptors[wrappers.LOCK_FD] = os.dup(lock)
        if is_main and spec["kind"] == "service":
            descriptors[0] = sessions.endless_input()
        try:
            if is_driven:
                descriptors[0] = agents.open_inbox(self._project, self._life, name)
            pid = self._launch(launch, name, descriptors)
        except OSError as error:
            if lock is not None:
                jobs.save_end(self._project, name, run["attempt"], 126)
            # The program itself was found, so what is missing is its interpreter.
            causes = {errno.ENOENT: "its #! line names a missing program, or ends in CRLF"}
            causes[errno.ENOEXEC] = "it has no #! line, or is for another machine"
            cause = causes.get(error.errno or 0, error.strerror)
            raise CannotStart(f"cannot run {self._project.relative(launch.program)}: {cause}") from None
        finally:
            if lock is not None:
                os.close(lock)
        process = proc.look(pid, zombies=True)
        run["pid"], run["ticks"] = pid, process.ticks if process else 0
        run["began"], run["since"] = time.monotonic(), time.time()

    def run_aside(self, plan: Plan, name: str, command: Command, note: str) -> int:
        """Start another command as a part of the unit, with its output in the unit's log."""
        launch = self.prepare(plan, name, command)
        return self._launch(launch, name, self.output.open(plan, name, note))

    def forget_exit(self, name: str) -> None:
        try:
            files.remove(self.exit_file(name))
        except OSError:
            pass

    def _prepare_driver(self, plan: Plan, name: str) -> Launch:
        entry = plan["units"][name]
        spec, command = entry["spec"].copy(), [*install.own_command(self._project), "drive", name]
        spec["env_file"] = []  # The driver reads them, and waits for one that is missing.
        kept = plan["environments"][entry["environment"]]
        return Launch(self._project, spec, command, kept, self.secrets.get(name, {}))

    def _launch(self, launch: Launch, name: str, descriptors: dict[int, int]) -> int:
        try:
            return launch.start(membership.mark(self._life["id"], name), descriptors[1], descriptors)
        finally:
            for fd in descriptors.values():
                os.close(fd)

    def _claim(self, plan: Plan, name: str, run: Run) -> int | None:
        """Claim the job's next attempt, and return the lock that its wrapper will hold."""
        if not self._footing.has_mount():
            raise CannotStart("the mount is gone, and a job that cannot be recorded might run twice")
        entry, job = plan["units"][name], jobs.latest(self._project, name)
        attempt = jobs.next_attempt(job, self._life["number"], self._life["id"], entry.get("attempt", 0))
        is_owed = rules.job_start(entry, job) and not (job and job["state"] == "running")
        if not is_owed or attempt["number"] != run["attempt"] or not jobs.claim(self._project, name, attempt):
            raise NotOwed
        try:
            return locks.hold(jobs.attempt_file(self._project, name, attempt["number"], "running.lock"), 0.2)
        except OSError:
            return None  # A mount without locks.


def _refuse_taken_port(spec: Spec) -> None:
    """Or the stranger would answer the probe, and a dead service would read as ready."""
    from relight.supervisor.host import ports

    port = ports.declared_port(spec)
    if port and ports.is_open(port):
        raise CannotStart(ports.describe_taken(port, ports.holder(port)))
