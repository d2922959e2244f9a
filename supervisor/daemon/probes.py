"""Readiness and health checks. None of them ever blocks the loop."""

from __future__ import annotations

import os
import time

from relight.state.errors import RelightError
from relight.supervisor.host import membership, proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.state.shapes import Command, Plan, Probe
    from relight.supervisor.daemon.exits import Exits, OnExit
    from relight.supervisor.daemon.log_search import LogSearch
    from relight.supervisor.daemon.start import Starter
    from relight.supervisor.shapes import Run

MARK_SUFFIX = "/probe"


class Probes:
    """The probe that each service is due: `ready` while it starts, `health` once it runs."""

    def __init__(self, life_id: str, starter: Starter, exits: Exits, wake: Callable[[], None]) -> None:
        self._life_id, self._starter, self._exits, self._wake = life_id, starter, exits, wake
        self._checks: dict[str, _Check] = {}

    def due(self) -> list[float]:
        return [check.due for check in self._checks.values()]

    def begin(self, plan: Plan, name: str, run: Run) -> None:
        self.drop(name)
        entry = plan["units"].get(name)
        probes = (
            {"starting": entry["spec"].get("ready"), "running": entry["spec"].get("health")} if entry else {}
        )
        if probe := probes.get(run["phase"]):
            mark = membership.mark(self._life_id, name) + MARK_SUFFIX

            def spawn(command: Command, on_exit: OnExit) -> int:
                with open(os.devnull, "wb") as nowhere:
                    pid = self._starter.prepare(plan, name, command).start(mark, nowhere.fileno())
                self._exits.expect(pid, on_exit)
                return pid

            self._checks[name] = _Check(probe, run, spawn, self._wake)

    def drop(self, name: str) -> None:
        if name in self._checks:
            self._checks.pop(name).cancel()

    def start_over(self) -> None:
        for check in self._checks.values():
            check.start_over()

    def poll(self, now: float) -> dict[str, bool]:
        """The results that came in."""
        results = {name: check.poll(now) for name, check in self._checks.items()}
        return {name: passed for name, passed in results.items() if passed is not None}


class _Check:
    """One probe of one process, tried again and again."""

    def __init__(
        self, probe: Probe, run: Run, spawn: Callable[[Command, OnExit], int], wake: Callable[[], None]
    ) -> None:
        self.probe, self.due = probe, time.monotonic() + probe.get("every", 0.0)
        self._began, self._spawn, self._wake = run["began"] or time.monotonic(), spawn, wake
        self._pid: int | None = None
        self._trying = self._is_repeat = False
        self._answers: list[bool] = []
        self._output = run.get("output", ("", 0))
        self._search: LogSearch | None = None

    def poll(self, now: float) -> bool | None:
        """Each try's result, once; None while there is no news."""
        if not self._trying and now >= self.due:
            # A fresh list, so that a thread that answers too late answers nobody.
            self._trying, self._answers, self.due = True, [], now + self.probe["timeout"]
            self._try(self._answers)
        if not self._trying or (not self._answers and now < self.due):
            return None
        self.cancel()
        self._is_repeat = False
        # Eager at first, and a tenth of the time so far once the start is a slow one.
        pause = min(max((now - self._began) / 10, 0.05 if "command" in self.probe else 0.005), 0.5)
        is_behind = self._search is not None and self._search.is_behind
        self.due = now + self.probe.get("every", min(pause, 0.1) if is_behind else pause)
        return bool(self._answers and self._answers[0])

    def start_over(self) -> None:
        """Drop the try that is under way. Not twice in a row, or a slow mount could hide a hung service."""
        if self._trying and not self._is_repeat:
            self.cancel()
            self._is_repeat, self.due = True, 0.0

    def cancel(self) -> None:
        if self._pid:
            proc.kill_group(self._pid)
        self._trying, self._pid = False, None

    def _try(self, answers: list[bool]) -> None:
        probe = self.probe
        try:
            if "port" in probe:
                from relight.supervisor.host import ports

                answers.append(ports.is_open(probe["port"]))
            elif "log" in probe:
                answers.append(self._search_log(probe["log"]))
            elif "http" in probe:
                import threading

                threading.Thread(target=self._fetch, args=(answers,), daemon=True).start()
            else:
                self._run(probe["command"], answers)
        except (OSError, RelightError, RuntimeError):
            answers.append(False)

    def _run(self, command: Command, answers: list[bool]) -> None:
        def on_exit(code: int | None) -> None:
            answers.append(code == 0)
            if self._pid == pid:
                self._pid = None

        pid = self._pid = self._spawn(command, on_exit)

    def _search_log(self, pattern: str) -> bool:
        from relight.supervisor.daemon.log_search import LogSearch

        self._search = self._search or LogSearch(pattern, *self._output)
        return self._search.search()

    def _fetch(self, answers: list[bool]) -> None:
        answers.append(_answers_well(self.probe["http"], self.probe["timeout"]))
        self._wake()


def _answers_well(url: str, timeout: float) -> bool:
    """A status under 400. No proxy is used and no redirect followed: the question is about this server."""
    import http.client
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(url)
        connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        connection = connect(parts.hostname or "", parts.port, timeout=timeout)
        try:
            connection.request("GET", (parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
            return connection.getresponse().status < 400
        finally:
            connection.close()
    except (OSError, ValueError, http.client.HTTPException):
        return False
