"""Closing a run: asks the rules what it becomes, tells of it, and keeps a job's result on the mount."""

from __future__ import annotations

import time

from relight.state.errors import RelightError
from relight.supervisor import rules
from relight.supervisor.life import agents, jobs, logs
from relight.supervisor.rules import endings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.shapes import Entry, Spec
    from relight.supervisor.daemon.ledger import Ledger
    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.daemon.stop import Stop
    from relight.supervisor.shapes import Job, Run, Why


class Endings:
    def __init__(self, footing: Footing, ledger: Ledger) -> None:
        self._footing, self._project, self._ledger = footing, footing.project, ledger
        #: Each job's last attempt.
        self.jobs: dict[str, Job] = {}
        self._unsaved: dict[str, Job] = {}

    def close(self, name: str, entry: Entry | None, stop: Stop) -> None:
        """Close a run of whose tree nothing is left."""
        run, now = stop.run, time.monotonic()
        if "attempt" in run and entry and entry["spec"].get("agent"):
            ending = self._close_job(name, run, stop.left)
            self._put(name, endings.of_agent(name, ending, self._last_words(name, entry)), agent=True)
        elif "attempt" in run:
            self._put(name, self._close_job(name, run, stop.left))
        elif not run.get("crashed"):
            self._put(name, endings.of_stopped(name, run, stop.left))
        else:
            ended = endings.of_crashed(entry, run, now, stop.left)
            if entry and endings.needs_a_cause(ended):
                ended["detail"] += self._port_trouble(name, entry["spec"])
                if "loop" in ended:
                    ended["loop"]["cause"] = ended["detail"]
            self._put(name, (ended, endings.crash_event(name, ended, now, stop.left)))

    def close_step(self, name: str, run: Run, why: Why) -> None:
        self._put(name, endings.of_step(name, run, why))

    def refuse(self, name: str, run: Run, cause: str) -> None:
        self._put(name, endings.of_refused(name, run, cause, time.monotonic()))

    def reread_job(self, name: str) -> str | None:
        """Bring what is known of a job up to date, and return its state."""
        try:
            if name not in self._unsaved and self._footing.has_mount():
                job = jobs.latest(self._project, name)
                if job:
                    self.jobs[name] = job
                elif self._footing.has_plan():
                    self.jobs.pop(name, None)
        except (OSError, RelightError):
            pass
        return self.jobs[name]["state"] if name in self.jobs else None

    def recall_end(self, name: str, run: Run) -> None:
        """Take up a job's end that an earlier supervisor saw, but died before the mount had it."""
        code = run["exit_code"]
        job = self._last_attempt(name, run) if "attempt" in run and code is not None else None
        if job and job["cut_off"]:
            job["state"], job["exit_code"], job["cut_off"] = "failed" if code else "done", code, False
            self.jobs[name] = self._unsaved[name] = job
            self.save_ends()

    def save_ends(self) -> None:
        """Write the ends that a wrapper could not. Called until the mount takes them."""
        for name, job in list(self._unsaved.items()):
            try:
                if self._footing.has_mount():
                    self._save_end(name, job)
                    del self._unsaved[name]
            except OSError:
                continue

    def _save_end(self, name: str, job: Job) -> None:
        try:
            jobs.save_end(self._project, name, job["attempt"]["number"], job["exit_code"])
        except FileNotFoundError:  # A `git clean` has taken the whole attempt.
            jobs.save(self._project, name, job)

    def _put(self, name: str, ending: endings.Ending, **details: object) -> None:
        run, event = ending
        run["since"] = time.time()
        self._ledger.put(name, run)
        if event:
            has_code = event[0] in ("exited", "done", "failed") and run.get("reason") != "cannot-start"
            details |= {"exit_code": run["exit_code"]} if has_code else {}
            self._ledger.tell(event[0], event[1], name, **details)

    def _last_words(self, name: str, entry: Entry) -> str:
        try:
            agent = agents.read(self._project, name, entry, None)
        except (OSError, RelightError):
            return ""
        return agents.in_words(agent) if agent["phase"] in ("finished", "gave-up") else ""

    def _last_attempt(self, name: str, run: Run) -> Job | None:
        """If it is this run's."""
        job = self.jobs.get(name)
        if job is None or job["attempt"]["number"] < run["attempt"]:
            job = jobs.recall(self._project, name)  # A `git clean` may have taken its claim.
        return job if job and job["attempt"]["number"] == run["attempt"] else None

    def _close_job(self, name: str, run: Run, left: endings.Leftovers) -> endings.Ending:
        self.reread_job(name)
        if (job := self._last_attempt(name, run)) is None:
            del run["attempt"]
            return rules.at_rest(run), None  # Its supervisor died before the claim, so it never ran.
        result = self.jobs[name] = endings.job_result(run, job)
        if job["cut_off"] and not result["cut_off"]:
            self._unsaved[name] = result
            self.save_ends()
        return endings.of_job(name, run, result, left)

    def _port_trouble(self, name: str, spec: Spec) -> str:
        from relight.supervisor.host import ports

        logs.settle(self._project, self._footing.life, [name], 0.5)
        output = logs.tail_bytes(logs.log_files(self._project, name)[0], 40)
        taken = ports.explain_crash(spec, output.rpartition(logs.MARK.encode())[2])
        return f": {taken}" if taken else ""
