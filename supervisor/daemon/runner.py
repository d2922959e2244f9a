"""Carries out what the rules decide, and tells them what became of it."""

from __future__ import annotations

import time

from relight.state import environment
from relight.state.errors import RelightError, explain
from relight.supervisor import rules
from relight.supervisor.daemon.endings import Endings
from relight.supervisor.daemon.exits import POLL_EVERY
from relight.supervisor.daemon.finder import Finder
from relight.supervisor.daemon.probes import Probes
from relight.supervisor.daemon.start import NotOwed, Starter
from relight.supervisor.daemon.stop import Stop, Stops
from relight.supervisor.host import proc
from relight.supervisor.life import jobs
from relight.supervisor.rules import endings, loops, reconcile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.state.shapes import Plan
    from relight.supervisor.daemon.exits import Exits
    from relight.supervisor.daemon.ledger import Ledger
    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.rules.reconcile import Decision
    from relight.supervisor.shapes import Run, Why

_SWEEP_EVERY = 0.02
_STOOD_STILL = 1.0


class Runner:
    def __init__(
        self, footing: Footing, ledger: Ledger, exits: Exits, plan: Plan, wake: Callable[[], None]
    ) -> None:
        self.footing, self.ledger, self.plan = footing, ledger, plan
        self.runs = ledger.record["runs"]
        self.starter = Starter(footing, exits)
        self.endings = Endings(footing, ledger)
        self.seen = reconcile.Observed(self.runs, self.endings.jobs)
        self._exits = exits
        self._probes = Probes(footing.life["id"], self.starter, exits, wake)
        self._stops = Stops(footing.life["id"], exits)
        self._finder = Finder(footing.project, footing.life["id"], exits)
        self._stop_plans: dict[str, Plan] = {}  # for the `stop` command of an entry that is gone by then
        self._to_start: list[str] = []
        self._children: set[str] = set()  # units whose whole tree descends from this process
        self._clock_read = time.monotonic()
        #: When `reconcile` next has work, if nothing happens before.
        self.due = 0.0
        self.is_ending = False

    def reconcile(self, pulse: Callable[[], None]) -> None:
        """Decide and act until nothing is left to do. `pulse` keeps the heartbeat going meanwhile."""
        while True:
            self._start_pending(pulse)
            now = self.read_clock()
            for name in self._seeking():
                self._seek(name)
            for name, stop in self._stops.sweep(now).items():
                self.endings.close(name, self.plan["units"].get(name), stop)
            for name, passed in self._probes.poll(now).items():
                self._on_probe(name, passed)
            now = self.read_clock()  # Later than any end above, so a restart without backoff is due at once.
            decisions = reconcile.decide(self.plan, self.seen, now)
            if not decisions:
                break
            for name, decision in decisions.items():
                self.act(name, decision, code=self.runs[name]["exit_code"] if name in self.runs else None)
        moments = [
            moment for run in self.runs.values() for moment in (run["deadline"], run.get("restart_at"))
        ]
        upcoming = [moment for moment in moments if moment is not None and moment > now] + self._probes.due()
        if self._stops.by_name or self._exits.polled or self._seeking():
            upcoming.append(now + (_SWEEP_EVERY if self._stops.by_name else POLL_EVERY))
        self.due = min(upcoming, default=float("inf"))

    def hurry(self) -> None:
        """Have the loop reconcile before it next sleeps."""
        self.due = 0.0

    def follow(self, plan: Plan) -> None:
        kept, self.plan = self.plan["units"].keys() & plan["units"].keys(), plan
        for name in self.seen.jobs.keys() - kept - self.runs.keys():
            del self.seen.jobs[name]

    def stop_everything(self) -> None:
        """Stop all in order, without changing what is wanted: the next supervisor starts it all again."""
        self.is_ending, self.plan["active"] = True, False
        self.hurry()

    def read_clock(self, slept: float = 0.0) -> float:
        """The time. A gap since the last reading, beyond what was `slept` on purpose, moves the deadlines.

        The whole sandbox may have stood still, and no service is to blame for that.
        """
        now = time.monotonic()
        gap, self._clock_read = now - self._clock_read, now
        if gap - slept > _STOOD_STILL:
            for run in self.runs.values():
                if run["deadline"] is not None and rules.has_processes(run):
                    run["deadline"] += gap
            self._probes.start_over()
            self.hurry()
        return now

    def restart(self, name: str, cause: str) -> None:
        """Restart a service because a file that it watches has changed."""
        if name in self.runs and (
            changed := loops.after_change(self.runs[name], ("watch", cause), time.monotonic())
        ):
            self.ledger.put(name, self.runs[name]).update(changed)
            self.hurry()

    def written_code(self, name: str) -> int | None:
        """The exit code that the run's wrapper wrote, if it has one."""
        return jobs.read_exit_code(self.starter.exit_file(name)) if self.runs[name].get("wrapped") else None

    def act(self, name: str, decision: Decision, *, code: int | None, witnessed: bool = False) -> None:
        """`code` is the run's exit code. `witnessed`: its leader ended this instant."""
        action, why = decision
        self.ledger.touch()
        if action in ("start", "resume", "wait"):
            self._begin(name, action, why)
        elif action == "advance":
            self._enter(name, self.runs[name], finished=self.runs[name]["phase"])
        elif action == "seek":
            self._seek(name)
        elif action == "adopt":
            self._adopt(name, self.runs[name])
        elif action == "late":
            rules.explain(self.runs[name], why)["deadline"] = None
            self.ledger.tell("unhealthy", f"{name} is {why[1]}", name)
        elif action == "rest":
            self.runs[name] = rules.put_aside(self.runs[name])
        elif action == "forget":
            del self.runs[name]
        else:
            self._end(name, decision, code, witnessed=witnessed)

    def _end(self, name: str, decision: Decision, code: int | None, *, witnessed: bool) -> None:
        (action, why), run = decision, self.runs[name]
        if action == "stop":
            self._stop(name, why)
        elif action == "clear":
            run["left"] = False
            run.pop("attempt", None)
            self._stop(name, why)
        elif action == "crash":
            run["exit_code"] = code
            self._stop(name, why, crashed=True, witnessed=witnessed)
        elif action == "fail":
            run["exit_code"] = None
            self.ledger.tell("unhealthy", f"{name} {why[1]}, so it is restarted", name)
            self._stop(name, why, crashed=True)
        elif action == "kill":
            self._stops.by_name[name].force()
            self.ledger.tell("killed", f"{name} was killed: {why[1]}", name)
        else:
            run["exit_code"] = code
            self.endings.close_step(name, run, why)

    def _on_exit(self, name: str, run: Run, reaped: int | None) -> None:
        if self.runs.get(name) is run and run["phase"] in rules.ACTIVE:
            written = self.written_code(name)
            code = reaped if written is None else written
            decision = reconcile.after_exit(self.plan["units"].get(name), run, code)
            self.act(name, decision, code=code, witnessed=True)

    def _on_probe(self, name: str, passed: bool) -> None:
        run = self.runs[name]
        if probed := reconcile.after_probe(run, passed):
            is_ready = probed["phase"] != run["phase"]
            run.update(probed)
            self.ledger.touch()
            if is_ready:
                self.ledger.tell("ready", f"{name} is ready", name)
                self._probes.begin(self.plan, name, run)

    def _stop(self, name: str, why: Why, *, crashed: bool = False, witnessed: bool = False) -> None:
        run = rules.explain(self.ledger.put(name, self.runs[name]), why)
        run["phase"], run["crashed"] = "stopping", crashed
        stop = self._stops.by_name[name] = Stop(run, is_child=name in self._children, witnessed=witnessed)
        self._probes.drop(name)
        if (plan := self._stop_plans.pop(name, None)) and stop.leader:
            self._run_stop_command(name, plan, stop)

    def _run_stop_command(self, name: str, plan: Plan, stop: Stop) -> None:
        def on_exit(code: int | None, cause: str = "") -> None:
            stop.end_command(succeeded=code == 0)
            if code != 0:
                cause = cause or endings.exit_reason(stop.run, code)[1]
                self.ledger.tell("trouble", f"the `stop` command of {name} failed: {cause}", name)

        try:
            pid = self.starter.run_aside(plan, name, plan["units"][name]["spec"]["stop"], "ran `stop`")
        except (RelightError, OSError, ImportError) as error:
            on_exit(None, explain(error))
        else:
            stop.await_command()
            self._exits.expect(pid, on_exit)

    def _begin(self, name: str, action: str, why: Why) -> None:
        entry = self.plan["units"][name]
        run = self.runs[name] = rules.explain(rules.new_run(entry, self.runs.get(name)), why)
        if action == "wait":
            return
        if self._finder.take_by_hand(name, entry, run):
            self._adopt(name, run)
        else:
            run["resuming"] = action == "resume"
            self._children.add(name)
            self._enter(name, run)

    def _enter(self, name: str, run: Run, finished: str = "") -> None:
        spec = self.plan["units"][name]["spec"]
        run["phase"], run["pid"], run["ticks"] = rules.next_phase(spec, finished), None, 0
        run["wrapped"] = run["phase"] in ("starting", "running") and rules.needs_exit_code(spec)
        if run["wrapped"]:
            self.starter.forget_exit(name)
        if run["wrapped"] and run["kind"] == "job":
            job = self.seen.jobs.get(name)
            run["attempt"] = job["attempt"]["number"] + 1 if job else 1
        if run["phase"] == "forking" and "pid_file" in spec:
            run["pid_file"] = self._finder.read_pid_file(spec)
        self._to_start.append(name)

    def _start_pending(self, pulse: Callable[[], None]) -> None:
        names, self._to_start = self._to_start, []
        # What must not run twice is recorded before it exists, so a successor knows to look for it.
        if any(self.runs[name]["wrapped"] for name in names):
            self.ledger.flush()
        for name in names:
            self._start(name, self.runs[name])
            self.ledger.touch()
            pulse()

    def _start(self, name: str, run: Run) -> None:
        try:
            if name not in self.plan["units"] or rules.is_outdated(self.plan["units"][name], run):
                raise NotOwed
            self.starter.start(self.plan, name, run)
        except NotOwed:
            run.pop("attempt", None)
            self.runs[name] = rules.at_rest(run)
            if run["kind"] == "job" and self.endings.reread_job(name) == "running":
                self.seen.elsewhere.add(name)
            return
        except (RelightError, OSError, ImportError) as error:
            self.endings.refuse(name, run, " ".join(explain(error).split()))
            return
        self._exits.expect(run["pid"] or 0, lambda code: self._on_exit(name, run, code))
        self._announce(name, run)

    def _announce(self, name: str, run: Run) -> None:
        """Begin the phase that the run's new process stands for."""
        is_timed = run["phase"] in ("forking", "starting")
        spec = self.plan["units"][name]["spec"]
        run["deadline"] = time.monotonic() + rules.time_to_start(spec) if is_timed else None
        if run["phase"] in ("starting", "running"):
            verb = "resumed" if run["resuming"] else "started"
            self.ledger.tell("started", f"{name} {verb} as PID {run['pid']}", name, pid=run["pid"])
            self._watch(name, run)
            if run["kind"] == "job":
                self.endings.reread_job(name)

    def _watch(self, name: str, run: Run) -> None:
        self._probes.begin(self.plan, name, run)
        if name in self.plan["units"] and "stop" in self.plan["units"][name]["spec"]:
            self._stop_plans[name] = self.plan

    def _seeking(self) -> list[str]:
        return [name for name, run in self.runs.items() if run["phase"] == "forking" and run["pid"] is None]

    def _seek(self, name: str) -> None:
        """Look for the daemon that the run's process left behind, and follow it."""
        run, entry = self.runs[name], self.plan["units"].get(name)
        if entry is None or rules.is_outdated(entry, run):
            self._stop(name, ("changed", "it changed"))
            return
        spec, is_first = entry["spec"], run["phase"] == "forking"
        main, has_members = self._finder.look_for_daemon(name, spec, run)
        if main:
            self._finder.take(name, self.ledger.put(name, run), main)
            self._exits.follow(main.pid, main.ticks, lambda code: self._on_exit(name, run, code))
            if is_first:
                rules.explain(run, rules.NO_REASON)["phase"] = rules.next_phase(spec, "forking")
                self._announce(name, run)
            else:
                self.ledger.tell("adopted", f"{name} goes on as PID {main.pid}", name, pid=main.pid)
        elif decision := reconcile.without_daemon(spec, run, has_members=has_members):
            self.act(name, decision, code=None if is_first else 0)
        elif run["pid"]:
            run["pid"], run["deadline"] = None, time.monotonic() + rules.time_to_start(spec)

    def _adopt(self, name: str, run: Run) -> None:
        """Watch a live process that this supervisor did not start."""
        entry, pid = self.plan["units"].get(name), run["pid"] or 0
        if entry:
            # Nothing stores its secrets, so the running process is the only source for its next start.
            kept = self.plan["environments"][entry["environment"]]
            self.starter.receive(name, environment.unstored(proc.environment(pid), kept))
        self._children.discard(name)
        self._exits.follow(pid, run["ticks"], lambda code: self._on_exit(name, run, code))
        self._watch(name, run)
        self.ledger.tell("adopted", f"{name} adopted as PID {pid}", name, pid=pid)
