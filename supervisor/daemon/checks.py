"""Which probe each service is due: `ready` while it starts, `health` once it runs."""

from __future__ import annotations

import time

from relight.supervisor.daemon.probes import Check
from relight.supervisor.host import membership

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.state.shapes import Plan
    from relight.supervisor.daemon.exits import Exits
    from relight.supervisor.daemon.start import Starter
    from relight.supervisor.shapes import Run


class Checks:
    def __init__(self, life_id: str, starter: Starter, exits: Exits, wake: Callable[[], None]) -> None:
        self._life_id, self._starter, self._exits, self._wake = life_id, starter, exits, wake
        self._checks: dict[str, tuple[Check, Run]] = {}

    def due(self) -> list[float]:
        return [check.due for check, _ in self._checks.values()]

    def begin(self, plan: Plan, name: str, run: Run) -> None:
        self.drop(name)
        spec = plan["units"][name]["spec"]
        probe = {"starting": spec.get("ready"), "running": spec.get("health")}.get(run["phase"])
        if probe is None:
            return
        check = Check(
            probe,
            membership.mark(self._life_id, name),
            lambda command: self._starter.prepare(plan, name, command),
            self._exits.expect,
            self._wake,
        )
        check.due = time.monotonic() + probe.get("every", 0.0)
        if "output" in run:
            check.read_log_from(*run["output"])
        self._checks[name] = check, run

    def drop(self, name: str) -> None:
        if name in self._checks:
            self._checks.pop(name)[0].cancel()

    def start_over(self) -> None:
        for check, _ in self._checks.values():
            check.start_over()

    def poll(self, now: float) -> dict[str, bool]:
        """The results that came in."""
        results = {}
        for name, (check, run) in self._checks.items():
            passed = check.poll(now)
            if passed is not None:
                results[name] = passed
                check.due = now + check.probe.get("every", _ready_pause(check, now - (run["began"] or now)))
        return results


def _ready_pause(check: Check, waited: float) -> float:
    """Eager at first, and a tenth of the time so far once the start is a slow one."""
    return min(max(waited / 10, 0.05 if "command" in check.probe else 0.005), 0.5)
