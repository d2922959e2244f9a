"""Carries out what the rules decide, and tells them what became of it."""

from __future__ import annotations

import time

from relight.state.errors import RelightError, explain
from relight.supervisor import rules
from relight.supervisor.daemon import endings, start
from relight.supervisor.daemon import stop as stopping
from relight.supervisor.daemon.checks import Checks
from relight.supervisor.daemon.exits import POLL_EVERY
from relight.supervisor.host import proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.state.shapes import Plan
    from relight.supervisor.daemon.exits import Exits
    from relight.supervisor.daemon.ledger import Ledger
    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.shapes import Run

_STRAYS_GRACE = 2.0
# When a sandbox goes down, a job may die a moment before the supervisor. That is no failure of the job.
_SHUTDOWN_MOMENT = 0.5
_SWEEP_EVERY = 0.02


class Runner:
    def __init__(
        self, footing: Footing, ledger: Ledger, exits: Exits, plan: Plan, wake: Callable[[], None]
    ) -> None:
        self.footing, self.ledger, self.plan = footing, ledger, plan
        self.runs = ledger.record["runs"]
        self.seen = rules.Observed(self.runs)
        self.starter = start.Starter(footing)
        self.endings = endings.Endings(footing, ledger, self.seen)
        self._exits = exits
        self._checks = Checks(footing.life["id"], self.starter, exits, wake)
        self._stops: dict[str, stopping.Stop] = {}
        self._to_start: list[str] = []
        self._children: set[str] = set()  # units whose whole tree descends from this process
        #: When `reconcile` next has work, if nothing happens before.
        self.due = 0.0

    def reconcile(self, pulse: Callable[[], None]) -> None:
        """Decide and act until nothing is left to do. `pulse` keeps the heartbeat going meanwhile."""
        while True:
            self._start_pending(pulse)
            now = time.monotonic()
            life_id, may_have_orphans = self.footing.life["id"], self._exits.may_have_orphans
            for name in stopping.sweep(life_id, self._stops, may_have_orphans, now):
                self._put(name, self.endings.close(self.plan, name, self._stops.pop(name)))
            for name, passed in self._checks.poll(now).items():
                self._on_probe(name, passed)
            now = time.monotonic()  # Later than any end above, so a restart without backoff is due at once.
            decisions = rules.decide(self.plan, self.seen, now)
            if not decisions:
                break
            for name, (action, reason) in decisions.items():
                self._act(name, action, reason)
            self.ledger.changed = True
        deadlines = [run["deadline"] for run in self.runs.values() if run["deadline"] is not None]
        polls = [now + _SWEEP_EVERY] if self._stops else [now + POLL_EVERY] if self._exits.polled else []
        upcoming = [moment for moment in deadlines if moment > now] + self._checks.due() + polls
        self.due = min(upcoming, default=float("inf"))

    def forgive_pause(self, seconds: float) -> None:
        """The whole sandbox may have stood still, and no service is to blame for that time."""
        for run in self.runs.values():
            if run["deadline"] is not None and rules.has_processes(run):
                run["deadline"] += seconds
        self._checks.start_over()
        self.due = 0.0

    def adopt(self, name: str, run: Run) -> None:
        """Watch a live process that this supervisor did not start."""
        self._put(name, run)
        self._children.discard(name)
        self._exits.follow(run["pid"] or 0, run["ticks"], lambda code: self.on_exit(name, run, code))
        if name in self.plan["units"]:
            self._checks.begin(self.plan, name, run)

    def restart(self, name: str, reason: str) -> None:
        run = self.runs.get(name)
        if run and run["phase"] in rules.ACTIVE:
            self.stop(name, reason)
        elif run and run["phase"] != "stopping":
            self._put(name, rules.at_rest(run))

    def stop(self, name: str, reason: str, *, crashed: bool = False, witnessed: bool = False) -> None:
        """`witnessed`: the leader ended this instant, so its session's number is still its own."""
        run, now = self.runs[name], time.monotonic()
        leader = proc.look(run["pid"]) if run["pid"] else None
        is_alive = leader is not None and leader.ticks == run["ticks"]
        owns_session = (is_alive or (witnessed and leader is None)) and not run.get("by_hand")
        was_killed = witnessed and run["kind"] == "job" and (run["exit_code"] or 0) > 128
        self._stops[name] = stopping.Stop(
            run,
            session=run["pid"] if owns_session else None,
            is_child=name in self._children,
            not_before=now + _SHUTDOWN_MOMENT if was_killed else 0.0,
        )
        run["phase"], run["crashed"], run["detail"] = "stopping", crashed, reason
        run["deadline"] = now + (run["stop_timeout"] if is_alive else min(run["stop_timeout"], _STRAYS_GRACE))
        self._checks.drop(name)
        self.ledger.changed = True

    def on_exit(self, name: str, run: Run, code: int | None, *, witnessed: bool = True) -> None:
        if self.runs.get(name) is not run or run["phase"] not in rules.ACTIVE:
            return
        if run.get("wrapped"):
            code = endings.written_code(self.starter.exit_file(name), code)
        phase, entry = run["phase"], self.plan["units"].get(name)
        goes_on = entry is not None and entry["wanted"] and not rules.is_outdated(entry, run)
        if code is None and (phase in ("unless", "before") or run["kind"] == "step"):
            self.stop(name, "its result was lost, so it starts over")
        elif entry and goes_on and (phase, code == 0) in (("unless", False), ("before", True)):
            self._enter(name, run, finished=phase)
        elif phase == "before" and code == 0:
            self.stop(name, "it changed")
        elif run["kind"] == "step":
            # What a step leaves running is what it was for: a mount, an agent, a daemon.
            self._put(name, self.endings.close_step(name, run, code))
        else:
            run["exit_code"] = code
            reason = endings.in_words(code, "its `before` command " if phase == "before" else "")
            self.stop(name, reason, crashed=True, witnessed=witnessed)

    def _act(self, name: str, action: rules.Action, reason: str) -> None:
        if action in ("start", "resume", "wait"):
            run = self.runs[name] = rules.new_run(self.plan["units"][name], self.runs.get(name))
            run["detail"] = reason
            if action != "wait" and not self._take_over(name, run):
                run["resuming"] = action == "resume"
                self._children.add(name)
                self._enter(name, run)
        elif action in ("stop", "fail"):
            if action == "fail":
                self.runs[name]["exit_code"] = None
                self.ledger.tell("unhealthy", f"{name} {reason}, so it is restarted", name)
            self.stop(name, reason, crashed=action == "fail")
        elif action == "kill":
            self.runs[name]["deadline"] = None
            self._stops[name].force()
            self.ledger.tell("killed", f"{name} was killed: {reason}", name)
        elif action == "late":
            self.runs[name]["deadline"], self.runs[name]["detail"] = None, reason
            self.ledger.tell("unhealthy", f"{name} is {reason}", name)
        elif action == "rest":
            run = self.runs[name] = rules.at_rest(self.runs[name])
            run["began"], run["failures"], run["detail"] = None, 0, ""
        else:
            del self.runs[name]

    def _enter(self, name: str, run: Run, finished: str = "") -> None:
        spec = self.plan["units"][name]["spec"]
        run["phase"], run["pid"] = start.next_phase(spec, finished), None
        run["wrapped"] = run["phase"] in ("starting", "running") and start.needs_exit_code(spec)
        if run["wrapped"]:
            self.starter.forget_exit(name)
        if run["wrapped"] and run["kind"] == "job":
            job = self.seen.jobs.get(name)
            run["attempt"] = job["attempt"]["number"] + 1 if job else 1
        self._to_start.append(name)
        self.ledger.changed = True

    def _start_pending(self, pulse: Callable[[], None]) -> None:
        names, self._to_start = self._to_start, []
        # What must not run twice is recorded before it exists, so a successor knows to look for it.
        if any(self.runs[name]["wrapped"] for name in names):
            self.ledger.flush()
        for name in names:
            self._start(name, self.runs[name])
            self.ledger.changed = True
            pulse()

    def _start(self, name: str, run: Run) -> None:
        try:
            if name not in self.plan["units"] or rules.is_outdated(self.plan["units"][name], run):
                raise start.NotOwed
            self.starter.start(self.plan, name, run)
        except start.NotOwed:
            run.pop("attempt", None)
            self.runs[name] = rules.at_rest(run)
            if run["kind"] == "job" and self.endings.reread_job(name) == "running":
                self.seen.elsewhere.add(name)
            return
        except (RelightError, OSError, ImportError) as error:
            self.runs[name] = self.endings.refuse(name, run, " ".join(explain(error).split()))
            return
        self._exits.expect(run["pid"] or 0, lambda code: self.on_exit(name, run, code))
        if run["phase"] == "starting":
            run["deadline"] = time.monotonic() + self.plan["units"][name]["spec"]["ready"]["timeout"]
        if run["phase"] in ("starting", "running"):
            verb = "resumed" if run["resuming"] else "started"
            self.ledger.tell("started", f"{name} {verb} as PID {run['pid']}", name, pid=run["pid"])
            self._checks.begin(self.plan, name, run)
            if run["kind"] == "job":
                self.endings.reread_job(name)

    def _take_over(self, name: str, run: Run) -> bool:
        """For `relight adopt`: the process that was started by hand stands in for a start."""
        found = self.plan["units"][name].get("adopt")
        if not found or found["life"] != self.footing.life["id"]:
            return False
        if not proc.is_alive(found["pid"], found["ticks"]):
            return False
        from relight.supervisor.daemon import recovery

        recovery.take_by_hand(self, name, run, found)
        return True

    def _on_probe(self, name: str, passed: bool) -> None:
        run = self.runs[name]
        if run["phase"] == "starting" and passed:
            run["phase"], run["deadline"], run["detail"] = "running", None, ""
            self.ledger.tell("ready", f"{name} is ready", name)
            self._checks.drop(name)
            if name in self.plan["units"]:
                self._checks.begin(self.plan, name, run)
            self.ledger.changed = True
        elif run["phase"] == "running" and (run["sick"] or not passed):
            run["sick"] = 0 if passed else run["sick"] + 1
            run["detail"] = "" if passed else "its health check fails"
            self.ledger.changed = True

    def _put(self, name: str, run: Run) -> None:
        self.runs[name] = run
        self.ledger.changed = True
