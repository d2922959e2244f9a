"""One run of the client: follow its events, keep the transcript and the record current, and end a hang."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from relight.boot.agent import home
from relight.boot.agent.books import Books
from relight.boot.agent.client import ClientRun, Happening
from relight.boot.agent.inbox import DriverInbox
from relight.boot.agent.transcript import Transcript
from relight.state import files
from relight.state.quick_json import parsed
from relight.state.times import span
from relight.supervisor.host import activity
from relight.supervisor.life import lives
from relight.supervisor.life.by_hand.calls import witness
from relight.supervisor.rules import KILLED

if TYPE_CHECKING:
    from relight.supervisor.shapes import AgentCall

# A client writes its transcript a moment after its event, so it is looked at often for a while.
_EAGER_FOR, _EAGER_PAUSE, _PAUSE = 2.0, 0.02, 0.25
_RECORD_EVERY, _THOROUGH_EVERY = 0.5, 10.0
_TIME_TO_EXIT, _TIME_TO_STOP = 30.0, 5.0
_KEPT_CALLS = 12
_CALLS_UNTIL_HEARD = 5
_EVENT_DELAY = 5.0  # A command may run this long before its event is read.
_LONGEST_LINE = 64 << 20
_CLOCK_TIME = r"\d+:\d\d(:\d\d[.,\d]*)?|\d{10,}"
_CHATTER = r"(?i)warning\b|- |\s+at |reading additional input|yolo mode|ripgrep"
_GRAVE = r"(?i)error|fatal|not found|must |missing|not logged"
_ID = r"[\w-]{8,100}"


class Watch:
    """`client` is None for a loop of the user's own, of which only the output and the exit code are known."""

    def __init__(
        self, books: Books, inbox: DriverInbox, client: ClientRun | None, *, logs_events: bool = False
    ) -> None:
        self._books, self._inbox, self._client, self._logs_events = books, inbox, client, logs_events
        self._record, self._status = books.record, books.status
        self._transcript: Transcript | None = None
        self._unread: dict[int, bytes] = {}
        self._calls_made = 0
        #: The text of each, and the earliest that it can have begun.
        self._open_calls: dict[str, tuple[str, int]] = {}
        self._born = self._last_end = activity.ticks_now()
        self._life = lives.current(books.project)
        self._heard = self._stirred = self._recorded = self._looked = time.monotonic()
        self._is_urgent = self._is_dirty = False
        self._signalled: float | None = None
        self._words = self._complaint = ""

        self.code = 0  # negative for a signal
        self.has_opened = self.has_progressed = self.has_finished = self.is_spent = False
        #: The last failure that its events told of, and why relight ended it, if it did.
        self.trouble = self.ended_because = ""
        self.output = ""

    def run(
        self, argv: list[str], env: Mapping[str, str], cwd: str, *, hung_after: float, seconds: float
    ) -> None:
        out = subprocess.PIPE
        process = subprocess.Popen(
            argv, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=out, stderr=out, process_group=0
        )
        assert process.stdout and process.stderr
        self._events, deadline = process.stdout.fileno(), time.monotonic() + seconds
        self._unread = {self._events: b"", process.stderr.fileno(): b""}
        try:
            # Not reaped yet, so that the number of its group stays its own.
            while not (ended := os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
                self._read(_EAGER_PAUSE if time.monotonic() - self._stirred < _EAGER_FOR else _PAUSE)
                self._keep()
                self._end_if_due(process.pid, hung_after, deadline)
            self._drain()
            self._judge(ended.si_status * (1 if ended.si_code == os.CLD_EXITED else -1))
        finally:
            if not self.has_finished:
                os.killpg(process.pid, signal.SIGKILL)  # The client itself may have outlived its launcher.
            process.stdout.close()
            process.stderr.close()
            process.wait()
        self._keep(thoroughly=True)

    @property
    def complaint(self) -> str:
        """Why it failed, in its own words. What a killed client last printed explains nothing."""
        said = self.trouble or ("" if self.was_killed and self._client else self._complaint)
        hint = self._client.explain_exit(self.code) if self._client else ""
        return f"{said} ({hint})" if hint else said

    @property
    def was_killed(self) -> bool:
        return self.code < 0 or self.code in KILLED or bool(self.ended_because)

    @property
    def last_words(self) -> str:
        return self._words if self._client else self._status["activity"]

    def _judge(self, code: int) -> None:
        self.code = code
        if self._client is None:
            self.has_finished = code == 0 and self._signalled is None
        elif not self._is_final():
            self.has_finished &= code == 0 or bool(self.ended_because)

    def _is_final(self) -> bool:
        return (
            self._client is not None
            and self._client.says_when_done
            and not self._client.has_background_work()
        )

    def _end_if_due(self, group: int, hung_after: float, deadline: float) -> None:
        now = time.monotonic()
        if self._signalled is not None:
            if self.ended_because and now - self._signalled > _TIME_TO_STOP:
                os.killpg(group, signal.SIGKILL)
            return
        is_waiting = (
            not self._client or self._open_calls or (self.has_finished and self._client.has_background_work())
        )
        if self._status["phase"] == "finished" and now - self._heard > _TIME_TO_EXIT:
            self.ended_because = "it did not exit"
        elif now > deadline:
            self.ended_because = "its time was up"
        elif now - self._heard > hung_after and not is_waiting:
            self.ended_because = f"no answer for {span(now - self._heard)}"
        if self.ended_because or self._inbox.stop_signal:
            self._signalled = now
            os.killpg(group, self._inbox.stop_signal or signal.SIGTERM)

    def _drain(self) -> None:
        """What it left running may hold the pipes open, and go on printing."""
        until = time.monotonic() + 1
        while self._read(0) and time.monotonic() < until:
            pass
        for fd, rest in self._unread.items():
            self._take_line(fd, rest)

    def _read(self, seconds: float) -> bool:
        readable = self._inbox.wait(seconds, list(self._unread))
        for fd in readable:
            chunk = os.read(fd, 1 << 20)
            self._stirred = time.monotonic()
            if self._client is None:
                self._hear()
            *lines, self._unread[fd] = (self._unread[fd] + chunk).split(b"\n")
            if not chunk or len(self._unread[fd]) > _LONGEST_LINE:
                lines, self._unread[fd] = [*lines, self._unread[fd]], b""
            for line in lines:
                self._take_line(fd, line)
            if not chunk:
                del self._unread[fd]
        return bool(readable)

    def _take_line(self, fd: int, line: bytes) -> None:
        event = parsed(line) if self._client and fd == self._events else {}
        text = "" if event and not self._logs_events else line.decode(errors="replace").rstrip()
        if text:
            self._books.log(text)
        if self._client and event:
            for happening in self._client.read(event):
                self._take(happening)
        elif text and self._client:
            # Its last line may be advice, or the end of a stack.
            if not re.match(_CHATTER, text) and (not self._complaint or re.search(_GRAVE, text)):
                self._complaint = text.strip()
        elif text:
            self._complaint = self._status["activity"] = self._books.fit(text)
            self.output = files.digest(self.output + re.sub(_CLOCK_TIME, "", text))

    def _take(self, happening: Happening) -> None:
        kind, text, identity = happening
        if kind == "conversation":
            self.has_opened = True
            if identity != self._status["conversation"] and re.fullmatch(_ID, identity):
                self._status["conversation"], self._transcript = identity, None
                self._books.save(durable=True)
        elif self._signalled is not None or self._inbox.stop_signal:
            return  # A client that is told to stop may call that a success, or a command's failure.
        elif kind in ("trouble", "spent"):
            text = text or self.trouble or "an error"
            if text != self.trouble:
                self._say(f"error: {text}")
            self.trouble, self.is_spent, self.has_finished = text, kind == "spent", False
            self._status["note"], self._is_dirty = self._books.fit(text), True
        elif kind == "finished":
            self._words, self.has_finished = text or self._words, True
            if self._is_final():
                self._keep_transcript(thoroughly=False)
                self._books.enter("finished", self._words)
        else:
            self._take_work(happening)

    def _take_work(self, happening: Happening) -> None:
        kind, text, identity = happening
        self._hear()
        self.trouble, self._complaint, self.has_finished = "", "", False
        self._status["phase"], self._status["note"] = "working", ""
        if kind == "words" and text.strip():
            self._say(text)
            self._words, self._status["activity"] = text, self._books.fit(text)
        elif kind == "call":
            self._call(identity, text)
            self._open_calls[identity] = text, self._last_end
            self._record["is_at_work"] = not self.has_progressed
        elif kind == "succeeded" or kind == "failed" or kind == "ended":
            if text or identity in self._open_calls:
                call = self._call(identity, text)
                call["outcome"] = kind
                if kind == "failed":
                    self._say(f"failed: {call['text']}")
            self._witness(*self._open_calls.pop(identity, (text, self._last_end)))
            self._status["steps"] += 1
            self._record["idle_tries"] = self._record["faults"] = 0
            self._record["is_at_work"], self.has_progressed, self._is_urgent = False, True, True

    def _witness(self, line: str, since: int) -> None:
        """Only a call that has ended counts as starting a server: one that was cut off is never run again."""
        books, life, self._last_end = self._books, self._life, activity.ticks_now()
        since = max(self._born, since - activity.ticks(_EVENT_DELAY))
        if life and line:
            books.attempt("note its commands", lambda: witness(books.project, life, books.name, line, since))

    def _call(self, identity: str, text: str) -> AgentCall:
        """Its entry among the latest calls.

        Those that earlier tries had cut off stay for a few calls more: the next kill may come before the
        client has written the message that names them into its transcript.
        """
        calls = self._record["calls"]
        if not self._calls_made:
            calls[:] = [call | {"id": ""} for call in calls[-3 * _KEPT_CALLS :]]
        elif known := next((call for call in calls if call["id"] == identity), None):
            return known
        self._calls_made += 1
        if self._calls_made == _CALLS_UNTIL_HEARD:
            calls[:] = [call for call in calls if call["id"] or call["outcome"] != "unknown"]
        self._say(f"> {text}")
        self._status["activity"], self._is_urgent = self._books.fit(text), True
        ended = [call for call in calls if call["outcome"] != "unknown"]
        if len(ended) > _KEPT_CALLS:
            calls.remove(ended[0])
        calls.append({"id": identity, "text": self._status["activity"], "outcome": "unknown"})
        return calls[-1]

    def _hear(self) -> None:
        self._heard = self._stirred = time.monotonic()
        self._status["active_at"], self._is_dirty = time.time(), True

    def _say(self, text: str) -> None:
        if not self._logs_events:
            self._books.log(text)

    def _keep(self, *, thoroughly: bool = False) -> None:
        now = time.monotonic()
        for happening in self._client.look(self._status["conversation"]) if self._client else ():
            self._take(happening)
        thoroughly |= now - self._looked > _THOROUGH_EVERY
        if thoroughly or self._is_urgent or (self._is_dirty and now - self._recorded > _RECORD_EVERY):
            self._books.save(durable=thoroughly)
            self._recorded, self._is_urgent, self._is_dirty = now, False, False
        self._keep_transcript(thoroughly=thoroughly)
        if thoroughly:
            self._looked = now

    def _keep_transcript(self, *, thoroughly: bool) -> None:
        books, client = self._books, self._client
        if client is None or not self._status["conversation"]:
            return
        if thoroughly:  # A login is renewed now and then.
            books.shelf.hide(home.known_keys(client.env, [client]))
            books.attempt("keep its settings", lambda: home.keep_settings(books.shelf, client))
        kept = self._transcript = self._transcript or client.transcript(
            books.shelf, self._status["conversation"]
        )
        if books.attempt("keep its transcript", lambda: kept.save(thoroughly=thoroughly)):
            self._stirred = time.monotonic()
