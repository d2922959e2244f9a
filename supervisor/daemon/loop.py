"""The supervisor's loop: sleep until something happens, reconcile, write down what is."""

from __future__ import annotations

import os
import signal
import time

from relight.state import files
from relight.state.errors import RelightError, explain
from relight.state.plan import load_plan, plan_file
from relight.supervisor import rules
from relight.supervisor.daemon import recovery
from relight.supervisor.daemon.keeper import KeepWatch
from relight.supervisor.daemon.neighbours import Neighbours
from relight.supervisor.daemon.parts import Parts
from relight.supervisor.host import proc
from relight.supervisor.life import launch, records, wakeup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.shapes import Record

_ENDING = {signal.SIGTERM, signal.SIGINT}
_FORWARDED = {signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2}
_NEIGHBOURS_EVERY = 0.5
_STOP_EXTENSION = 30


class Supervisor(Parts):
    def __init__(self, footing: Footing, earlier: Record | None, *, foreground: bool) -> None:
        # Before the plan is read, so that no later change of it is missed.
        self._plan_stamp = files.stamp(plan_file(footing.project))
        super().__init__(footing, earlier, _ENDING | _FORWARDED, foreground=foreground)
        self.foreground = foreground
        self._neighbours = Neighbours(self.project, footing.life)
        self._last_beat = self._next_beat = self._next_look_around = 0.0
        # In the foreground it waits for work, until a `down` comes.
        self._idle_plan = self.runner.plan["id"] if foreground else None

    def register(self) -> None:
        """Write the first heartbeat and record, so that callers see a live supervisor."""
        self.pulse()
        self.ledger.flush()

    def run(self) -> str | None:
        """Until nothing is left to supervise. Returns the project's folder if it must start anew there."""
        runner = self.runner
        keeper = KeepWatch(self.project, self.footing.life["id"], self.poller, self.exits, runner)
        keeper.attend([], is_beat=False)
        recovery.recover(runner, is_first_of_life=self.is_first_of_life)
        self._reconcile()
        # If a cleaner has taken its lock, it stood in no caller's way.
        launch.kill_frozen_starters(life_id=self.footing.life["id"])
        # Only now, so that no service waits for these imports.
        from relight.supervisor.daemon.repair import Upkeep

        upkeep = Upkeep(self)
        if restart_at := upkeep.mend(is_poked=False):
            return restart_at
        while not self._is_finished():
            due = min(runner.due, self._next_beat, self._next_look_around, upkeep.due, keeper.due)
            readable = self._sleep_until(due)
            signals = self.inbox.signals(readable)
            now = time.monotonic()
            is_stirred = bool(readable or self.exits.polled) and self.exits.collect(readable)
            is_poked, is_beat = wakeup.POKE in signals, now >= self._next_beat
            if is_poked or is_beat or self.footing.new_address():
                if restart_at := upkeep.mend(is_poked=is_poked):
                    return restart_at
                is_stirred |= self._read_plan(certainly=is_poked)
            self._obey(signals)
            keeper.attend(readable, is_beat=is_beat)
            if is_stirred or signals or now >= min(runner.due, self._next_look_around):
                self._reconcile()
            self.pulse()
            upkeep.attend(readable, is_beat=is_beat)
            self.ledger.flush(retry=is_beat)
            self.footing.is_idle = is_beat and rules.is_idle(runner.plan, runner.runs, upkeep.quiet_for)
            if self.footing.is_idle:
                self._next_beat = self._last_beat + records.IDLE_BEAT_EVERY
        upkeep.end()
        self.ledger.close()
        return None

    def pulse(self) -> None:
        if time.monotonic() >= self._next_beat:
            self._last_beat = time.monotonic()
            self._next_beat = self._last_beat + records.BEAT_EVERY
            self.ledger.set_trouble("mount", self.footing.beat())
            if self.runner.is_ending and "NOTIFY_SOCKET" in os.environ:
                from relight.supervisor.host import sdnotify

                # Each unit has its own stop_timeout, and together they may outlast systemd's 90 s.
                if any(run["deadline"] for run in self.runner.runs.values() if run["phase"] == "stopping"):
                    sdnotify.send(f"EXTEND_TIMEOUT_USEC={_STOP_EXTENSION * 1_000_000}")

    def _sleep_until(self, due: float) -> list[int]:
        """Returns the descriptors that woke it sooner."""
        began = time.monotonic()
        longest = max(0.0, due - began)
        readable = [fd for fd, _ in self.poller.poll(longest * 1000)]
        self.runner.read_clock(slept=min(longest, time.monotonic() - began))
        return readable

    def _reconcile(self) -> None:
        self._next_beat = self._last_beat + records.BEAT_EVERY  # It is idle no longer.
        if time.monotonic() >= self._next_look_around:
            try:
                has_more = not self.footing.has_mount() or self._neighbours.update(self.runner)
            except (OSError, RelightError):
                has_more = True
            pause = _NEIGHBOURS_EVERY if self.runner.seen.elsewhere else records.BEAT_EVERY
            self._next_look_around = time.monotonic() + pause if has_more else float("inf")
        self.runner.reconcile(self.pulse)
        if self.runner.seen.elsewhere:
            self._next_look_around = min(self._next_look_around, time.monotonic() + _NEIGHBOURS_EVERY)
        self.ledger.acknowledge(self.runner.plan["id"])
        self.ledger.flush()

    def _read_plan(self, *, certainly: bool) -> bool:
        """Whether there is a new plan. A missing or unreadable one leaves the last in force."""
        stamp = files.stamp(plan_file(self.project))
        if self.runner.is_ending or stamp is None or (stamp == self._plan_stamp and not certainly):
            return False
        if not self.footing.has_mount():
            return False  # The plan at that path is another project's.
        try:
            plan = load_plan(self.project)
        except (OSError, RelightError) as error:
            self.ledger.set_trouble("plan", f"{explain(error)}; the last plan stays in force")
            return False
        self._plan_stamp = stamp
        self.ledger.set_trouble("plan", None)
        # After the plan, because a command hands its secrets over before it saves that.
        for name, secrets in self.inbox.secrets():
            self.runner.starter.receive(name, secrets)
        if plan["id"] in ("", self.runner.plan["id"]):
            return False
        self.runner.follow(plan)
        self._next_look_around = 0.0
        return True

    def _obey(self, signals: set[int]) -> None:
        is_init = os.getpid() == 1
        if signals & _ENDING or (self.foreground and not is_init and signal.SIGHUP in signals):
            if not self.foreground:
                raise SystemExit(0)  # As after SIGKILL: the services go on, and the next call adopts them.
            self.runner.stop_everything()
        for number in signals & _FORWARDED if is_init else ():
            for run in self.runner.runs.values():
                if run["kind"] == "service" and run["phase"] in ("starting", "running") and run["pid"]:
                    for pid in (proc.children(run["pid"]) or []) if run.get("wrapped") else [run["pid"]]:
                        if process := proc.look(pid):
                            proc.send(pid, process.ticks, number)

    def _is_finished(self) -> bool:
        plan = self.runner.plan
        if plan["active"] or (plan["id"] == self._idle_plan and not self.runner.is_ending):
            return False
        return not any(rules.has_processes(run) for run in self.runner.runs.values())
