"""Readiness and health checks. None of them ever blocks the loop."""

from __future__ import annotations

import os
import signal

from relight.state.errors import RelightError
from relight.state.text import without_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.state.shapes import Command, Probe
    from relight.supervisor.daemon.exits import OnExit
    from relight.supervisor.host.spawn import Launch

PROBE_SUFFIX = "/probe"


class Check:
    """One probe of one process, tried again and again. `poll` gives each try's result once."""

    def __init__(
        self,
        probe: Probe,
        mark: str,
        prepare: Callable[[Command], Launch],
        expect_exit: Callable[[int, OnExit], None],
        wake: Callable[[], None],
    ) -> None:
        self.probe, self.due = probe, 0.0
        self.pid: int | None = None
        self._mark, self._prepare = mark + PROBE_SUFFIX, prepare
        self._expect_exit, self._wake = expect_exit, wake
        self._trying = False
        self._answers: list[bool] = []
        self._log, self._offset = "", 0

    def read_log_from(self, path: str, offset: int) -> None:
        self._log, self._offset = path, offset

    def poll(self, now: float) -> bool | None:
        """None while there is no news. After a result, set `due` for the next try."""
        if not self._trying and now >= self.due:
            # A fresh list, so that a thread that answers too late answers nobody.
            self._trying, self._answers, self.due = True, [], now + self.probe["timeout"]
            self._try(self._answers)
        if not self._trying or (not self._answers and now < self.due):
            return None
        self._trying = False
        self.cancel()
        return bool(self._answers and self._answers[0])

    def start_over(self) -> None:
        """Drop the try that is under way, with no result."""
        self.cancel()
        self._trying, self.due = False, 0.0

    def cancel(self) -> None:
        if self.pid:
            try:
                os.killpg(self.pid, signal.SIGKILL)  # Not yet reaped, so the PID is still ours.
            except OSError:
                pass
            self.pid = None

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
        with open(os.devnull, "wb") as nowhere:
            pid = self.pid = self._prepare(command).start(self._mark, nowhere.fileno())

        def on_exit(code: int | None) -> None:
            answers.append(code == 0)
            if self.pid == pid:
                self.pid = None

        self._expect_exit(pid, on_exit)

    def _search_log(self, pattern: str) -> bool:
        import re

        with open(self._log, "rb") as file:
            if file.seek(0, os.SEEK_END) < self._offset:
                self._offset = 0
            file.seek(self._offset)
            data = file.read(4 << 20)
        self._offset += data.rfind(b"\n") + 1 or (len(data) if len(data) > 1 << 20 else 0)
        plain = without_escapes(data.decode("utf-8", "replace")).replace("\r\n", "\n")
        return re.search(pattern, plain, re.MULTILINE) is not None

    def _fetch(self, answers: list[bool]) -> None:
        answers.append(_answers_well(self.probe["http"], self.probe["timeout"]))
        self._wake()


def is_probe(name: str) -> bool:
    return name.endswith(PROBE_SUFFIX)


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
