"""Where a unit's output goes as it starts: into a pipe that the log keeper empties.

A pipe, unlike a file, can be reopened as /dev/stderr without erasing anything, and never waits for the
mount. The unit also holds the reading end, so that its prints cannot fail while no keeper is there.
"""

from __future__ import annotations

import fcntl
import marshal
import os
import resource
import select
import sys
import time

import relight
from relight.state import files, locks, times
from relight.supervisor.host import sessions
from relight.supervisor.life import keeper, logs, records
from relight.supervisor.life.keeper.log_file import FRESH_LINE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from relight.state.shapes import Plan
    from relight.supervisor.daemon.exits import Exits
    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.shapes import Run

READING_FD = 8
# The shell starts a killed keeper again. Its command line names neither Python nor relight, so that it
# survives a `pkill` of either. Both ignore the signals of a shutdown, to take down its last lines.
_GUARD = """trap '' HUP INT TERM
while "$KEEPER_RUNS_ON" -IS -c "$KEEPER_CODE"; ended=$?; [ $ended -gt 128 ]; do :; done; exit $ended"""
_CODE = """import os, sys; sys.path.append(os.environ["KEEPER_PATH"])  # log_keeper
from relight.supervisor.life.keeper.main import main; main()"""
_LOOK_AGAIN = 0.25
_FEW = 64  # A user's pipes share 64 MiB, and past that all new ones are tiny.


class Output:
    def __init__(self, footing: Footing, exits: Exits) -> None:
        self._footing, self._project, self._exits = footing, footing.project, exits
        self._folder = logs.keeper_folder(footing.project, footing.life)
        self._control: int | None = None
        self._settings = b""
        #: Held until the keeper has the pipe, or a quick end would take the output with it.
        self._readers: dict[str, int] = {}
        self._starts: set[str] = set()
        self._keeper_failed = False
        self.due = 0.0

    def open(self, plan: Plan, name: str, note: str, run: Run | None = None) -> dict[int, int]:
        """Mark a start. Returns descriptors for the process, by its numbers; the caller closes them.

        With a `run`, its `output` says where this start's lines can be searched.
        """
        mark = f"{logs.MARK}{note} at {times.moment(time.time())} ---\n".encode()
        # The keeper needs three descriptors for each unit.
        is_too_many = 0 < resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 3 * len(plan["units"]) + 32
        if not self._keeper_failed and not is_too_many:
            try:
                return self._open_pipe(plan, name, mark, run)
            except OSError:
                pass  # Local storage is full, or has no pipes.
        self.due = 0.0  # This log needs trimming from now on.
        fd, path = logs.open_directly(self._project, name, mark, on_mount=self._footing.has_mount())
        if run is not None:
            run["output"] = (path, os.fstat(fd).st_size)
        try:
            files.remove(self._file(name + keeper.PIPE))
        except OSError:
            pass
        return {1: fd}

    def has_pipe(self, name: str) -> bool:
        return os.path.exists(self._file(name + keeper.PIPE))

    def attend(self, plan: Plan, runs: Mapping[str, Run]) -> None:
        """See that the keeper lives, and let go of what it has taken over."""
        self._release_readers()
        self.due = time.monotonic() + _LOOK_AGAIN if self._readers else float("inf")
        for name in [name for name in self._starts if name not in runs or runs[name]["phase"] != "starting"]:
            self._starts.remove(name)
            files.remove(self._file(name + keeper.START))
        if os.path.exists(self._file(keeper.CONTROL)):
            self._connect(plan)
            self._start_keeper()
        elif self._control is not None:
            os.close(self._control)  # A cleaner took the folder. That keeper ends with its last unit.
            self._control = None

    def end(self, runs: Mapping[str, Run]) -> None:
        """Have the last lines written: the sandbox may end with the supervisor."""
        logs.settle(self._project, self._footing.life, runs)

    def _open_pipe(self, plan: Plan, name: str, mark: bytes, run: Run | None) -> dict[int, int]:
        if self._connect(plan):
            self._start_keeper()
        if len(self._readers) > _FEW:
            self._release_readers()
        if run is not None:
            files.write_atomic(self._file(name + keeper.START), b"", durable=False)
            self._starts.add(name)
            run["output"] = (self._file(name + keeper.START), 0)
        path = self._file(name + keeper.PIPE)
        if not os.path.exists(path):
            os.mkfifo(path)
            os.chmod(path, 0o666)  # Any user may reopen it through /proc; its folder keeps others out.
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        if name in self._readers:
            os.close(self._readers[name])
        self._readers[name] = reader
        writer = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(writer, FRESH_LINE + mark)
            if len(plan["units"]) <= _FEW:
                fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, keeper.PIPE_BYTES)
        except (OSError, AttributeError):
            pass
        os.set_blocking(writer, True)
        self._say(f"open {name}")
        self.due = min(self.due, time.monotonic() + _LOOK_AGAIN)
        return {1: writer, READING_FD: os.dup(reader)}

    def _connect(self, plan: Plan) -> bool:
        """Returns whether the control pipe was opened just now."""
        control, life = self._file(keeper.CONTROL), self._footing.life
        is_missing = not os.path.exists(control)
        if is_missing:
            records.make_local_folder(self._project, life)
            os.makedirs(self._folder, 0o700, exist_ok=True)
            os.mkfifo(control, 0o600)
        is_new = is_missing or self._control is None
        if is_new:
            before, self._control = self._control, os.open(control, os.O_RDWR | os.O_NONBLOCK)
            if before is not None:
                os.close(before)
        life_file = self._project.relative(records.life_file(self._project, life["number"], "life.json"))
        place = (self._project.root, life_file, life["id"].encode(), self._project.local("logs"))
        settings = marshal.dumps((*place, plan["settings"]["log_size"]), 2)
        if is_new or settings != self._settings:
            try:
                files.write_atomic(self._file(keeper.SETTINGS), settings, durable=False)
            except OSError:
                if is_missing:
                    os.unlink(control)
                    raise
            else:
                self._settings = settings
                self._say(keeper.SETTINGS)
        return is_new

    def _start_keeper(self) -> None:
        """Unless one holds the lock."""
        self._keeper_failed = True  # It stays so if this raises.
        lock = locks.hold(self._file("lock"), 0)
        if lock is None:
            self._keeper_failed = False
            return
        env = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"} | {
            "KEEPER_RUNS_ON": sys.executable,
            "KEEPER_CODE": _CODE,
            "KEEPER_PATH": os.path.dirname(relight.__path__[0]),
            "MALLOC_ARENA_MAX": "1",
        }
        try:
            os.chdir(self._folder)
            pid = sessions.start(["/bin/sh", "-c", _GUARD, "log_keeper"], env, {3: lock})
        finally:
            os.chdir("/")
            os.close(lock)
        self._keeper_failed = False
        self._exits.expect(pid, self._on_keeper_exit)

    def _on_keeper_exit(self, code: int | None) -> None:
        self._keeper_failed = 0 < (code or 0) <= 128
        if not self._keeper_failed:
            self.due = 0.0

    def _release_readers(self) -> None:
        """A pipe that no longer holds its mark has been read, so the keeper has it open."""
        poller = select.poll()
        for reader in self._readers.values():
            poller.register(reader, select.POLLIN)
        unread = {fd for fd, events in poller.poll(0) if events & select.POLLIN}
        for name in [name for name, reader in self._readers.items() if reader not in unread]:
            os.close(self._readers.pop(name))

    def _say(self, line: str) -> None:
        try:
            if self._control is not None:
                os.write(self._control, line.encode() + b"\n")
        except BlockingIOError:
            pass  # No keeper reads, and the next one opens every pipe as it begins.

    def _file(self, name: str) -> str:
        return os.path.join(self._folder, name)
