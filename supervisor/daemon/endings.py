"""What an ended run becomes, and the words for it."""

from __future__ import annotations

import signal
import time

from relight.state.errors import RelightError
from relight.supervisor import rules
from relight.supervisor.life import jobs, logs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.shapes import Plan, Spec
    from relight.supervisor.daemon.ledger import Ledger
    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.daemon.stop import Stop
    from relight.supervisor.shapes import Run


def in_words(code: int | None, subject: str = "") -> str:
    if code is None:
        return f"{subject}ended"
    if code - 128 in set(signal.Signals):
        return f"{subject}was killed by {signal.Signals(code - 128).name}"
    hints = {126: " (not executable)", 127: " (command not found)"}
    return f"{subject}exited with code {code}{hints.get(code, '')}"


def written_code(exit_file: str, reaped: int | None) -> int | None:
    written = jobs.read_exit_code(exit_file)
    return reaped if written is None else written


class Endings:
    def __init__(self, footing: Footing, ledger: Ledger, seen: rules.Observed) -> None:
        self._footing, self._project, self._ledger, self._seen = footing, footing.project, ledger, seen
        self._unsaved: dict[str, tuple[int, int | None]] = {}

    def close(self, plan: Plan, name: str, stop: Stop) -> Run:
        """The run, now that nothing is left of its tree."""
        run, entry = stop.run, plan["units"].get(name)
        run["since"] = time.time()
        if "attempt" in run:
            return self._close_job(name, run)
        if not run.get("crashed"):
            self._ledger.tell("stopped", f"{name} stopped: {run['detail']}", name)
            ended = rules.at_rest(run)
            ended["detail"] = ""
            return ended
        ended = rules.after_exit(entry, run, run["exit_code"], time.monotonic())
        if run["exit_code"] == 0 and stop.found_any and run["kind"] == "service":
            ended["detail"] += " and left processes behind, which were stopped; run it in the foreground"
        elif run["exit_code"] == 0 and ended["failures"] > 1:
            ended["detail"] += "; if it is meant to end, make it a --job or a --step"
        elif entry and (ended["failures"] > 1 or ended["phase"] == "failed"):
            ended["detail"] += self._port_trouble(name, entry["spec"])
        pause = rules.backoff(ended["failures"])
        again = f"; next start in {pause:g} s" if pause else "; started again"
        text = f"{name} {ended['detail']}" + (again if ended["phase"] == "backoff" else "")
        self._ledger.tell("exited", text, name, exit_code=run["exit_code"])
        return ended

    def close_step(self, name: str, run: Run, code: int | None) -> Run:
        ended = rules.at_rest(run)
        ended["exit_code"], ended["since"] = code, time.time()
        if run["phase"] == "unless" and code != 0:
            return ended
        ended["phase"] = "done" if code == 0 else "failed"
        if code == 0:
            ended["detail"] = "skipped: its `unless` passed" if run["phase"] == "unless" else ""
            self._ledger.tell("ready", f"step {name} {ended['detail'] or 'is done'}", name)
        else:
            ended["detail"] = in_words(code, "its `before` command " if run["phase"] == "before" else "")
            self._ledger.tell("failed", f"step {name} {ended['detail']}", name, exit_code=code)
        return ended

    def refuse(self, name: str, run: Run, reason: str) -> Run:
        run.pop("attempt", None)
        run["since"] = time.time()
        if run["failures"] < 2:
            self._ledger.tell("failed", f"{name} cannot start: {reason}", name)
        return rules.after_refusal(run, reason, time.monotonic())

    def reread_job(self, name: str) -> str | None:
        """Bring what is known of a job up to date, and return its state."""
        try:
            if name not in self._unsaved and self._footing.has_mount():
                job = jobs.latest(self._project, name)
                if job:
                    self._seen.jobs[name] = job
                elif self._footing.has_plan():
                    self._seen.jobs.pop(name, None)
        except (OSError, RelightError):
            pass
        return self._seen.jobs[name]["state"] if name in self._seen.jobs else None

    def recall_end(self, name: str, run: Run) -> None:
        """An end that an earlier supervisor saw, and that the mount had not taken when it died."""
        job, code = self._seen.jobs.get(name), run["exit_code"]
        if job and job["cut_off"] and job["attempt"]["number"] == run.get("attempt") and code is not None:
            job["state"], job["exit_code"], job["cut_off"] = "failed" if code else "done", code, False
            self._unsaved[name] = (run["attempt"], code)

    def save_ends(self) -> None:
        """The ends that a wrapper could not write. Tried until the mount takes them."""
        for name, (number, code) in list(self._unsaved.items()):
            try:
                if self._footing.has_mount():
                    jobs.save_end(self._project, name, number, code)
                    del self._unsaved[name]
            except OSError:
                continue

    def _close_job(self, name: str, run: Run) -> Run:
        ended = rules.at_rest(run)
        self.reread_job(name)
        job = self._seen.jobs.get(name)
        if job is None or job["attempt"]["number"] != run["attempt"]:
            del ended["attempt"]
            return ended  # Its supervisor died before the claim, so it never ran.
        code = run["exit_code"] if job["cut_off"] and run.get("crashed") else job["exit_code"]
        if job["cut_off"] and (code is not None or not run.get("crashed")):
            job["exit_code"], job["cut_off"] = code, False
            self._unsaved[name] = (run["attempt"], code)
            self.save_ends()
        job["state"] = "interrupted" if code is None else "done" if code == 0 else "failed"
        ended["exit_code"], ended["detail"] = code, in_words(code) if code else ""
        if code is not None:
            ended["phase"] = "done" if code == 0 else "failed"
            self._ledger.tell(
                ended["phase"], f"job {name} {ended['detail'] or 'is done'}", name, exit_code=code
            )
        elif run.get("crashed"):
            self._ledger.tell("interrupted", f"job {name} was cut off", name)
        else:
            self._ledger.tell("stopped", f"job {name} stopped: {run['detail']}", name)
        return ended

    def _port_trouble(self, name: str, spec: Spec) -> str:
        from relight.supervisor.host import ports

        output = logs.tail_bytes(logs.log_files(self._project, name)[0], 40)
        taken = ports.explain_crash(spec, output.rpartition(logs.MARK.encode())[2])
        return f": {taken}" if taken else ""
