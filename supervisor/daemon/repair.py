"""Keeping the supervisor's own files in place, and its code current, while it runs."""

from __future__ import annotations

import os
import time

from relight.state import far, files
from relight.state.errors import RelightError, explain
from relight.state.plan import save_plan
from relight.supervisor import rules
from relight.supervisor.daemon.chores import Chores
from relight.supervisor.daemon.second_records import SecondRecords
from relight.supervisor.host import proc
from relight.supervisor.keep import starting
from relight.supervisor.life import jobs, unmanaged
from relight.supervisor.life.job_memory import is_later
from relight.supervisor.runtime import install

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.daemon.parts import Parts

# Without relight.toml the project may be in the middle of an `rm -rf`, which must be allowed to finish.
_BEATS_BEFORE_REWRITING = 5


class Upkeep:
    def __init__(self, supervisor: Parts) -> None:
        self._supervisor, self._project = supervisor, supervisor.project
        self._footing, self._ledger = supervisor.footing, supervisor.ledger
        self._beats_with_losses = 0
        #: Files were written again at the last look, perhaps while `git clean` was still deleting.
        self._must_look_again = False
        self._launcher_stamp: object = None
        self._quiet_until = time.monotonic() + far.QUIET_START * far.is_far(self._project.root)
        #: Open, so that their content outlives a `git clean`.
        self._runtime_files: dict[str, int] = {}
        self._chores = Chores(supervisor)
        self._records = SecondRecords(supervisor.footing, supervisor.runner)

    @property
    def due(self) -> float:
        return self._chores.due

    @property
    def quiet_for(self) -> float:
        return self._chores.quiet_for

    def attend(self, readable: list[int], *, is_beat: bool) -> None:
        self._records.update()
        self._chores.attend(readable, is_beat=is_beat)

    def end(self) -> None:
        self._records.update(seconds=float("inf"))
        self._chores.end()

    def mend(self, *, is_poked: bool) -> str | None:
        """Returns the project's folder if the supervisor should start anew there."""
        footing = self._footing
        if is_poked:
            self._quiet_until = 0.0
        try:
            if not footing.has_local_folder():
                footing.rebuild_local_folder()
                self._supervisor.inbox.open_pipe()
                self._records.start_over()
                self._ledger.touch()
            if not footing.has_mount():
                if footing.was_deleted():
                    self._supervisor.runner.stop_everything()
                return footing.new_address()
            if footing.was_restored:
                self._restart_services()
            if not (is_poked or footing.is_check_due or self._must_look_again) and footing.has_plan():
                return None
            launcher = files.stamp(self._project.launcher)
            if not (footing.has_plan() and footing.is_shown() and (launcher or not self._runtime_files)):
                self._repair(is_poked)
                return None
            if self._must_look_again:
                self._must_look_again = False
                self._write_state_again()
            if self._has_new_code(launcher):
                self._ledger.tell("supervisor", "relight was upgraded, so the supervisor starts anew")
                return self._project.root
        except (OSError, RelightError) as error:
            self._ledger.set_trouble("upkeep", f"cannot put relight's files back: {explain(error)}")
        else:
            self._ledger.set_trouble("upkeep", None)
        return None

    def _restart_services(self) -> None:
        """They stand in the deleted folder, where nothing can be read or written."""
        self._footing.was_restored, runner = False, self._supervisor.runner
        for name in [name for name, run in runner.runs.items() if run["kind"] == "service"]:
            runner.restart(name, "the project's folder was replaced by a backup")
        self._write_state_again()

    def _repair(self, is_poked: bool) -> None:
        self._beats_with_losses += 1
        is_meant_to_stay = is_poked or os.path.exists(self._project.config_file)
        is_due = is_meant_to_stay or self._beats_with_losses >= _BEATS_BEFORE_REWRITING
        if is_due and self._supervisor.runner.plan["id"]:
            self._beats_with_losses, self._must_look_again = 0, True
            self._write_state_again()

    def _write_state_again(self) -> None:
        """Write what is missing. The plan comes last, because commands wait for it."""
        runner = self._supervisor.runner
        self._project.make_state_dir()
        self._footing.show_life()
        for path, fd in self._runtime_files.items():
            if not os.path.exists(path):
                files.make_folders(os.path.dirname(path))
                files.write_atomic(path, os.pread(fd, os.fstat(fd).st_size, 0))
        for name, job in runner.seen.jobs.items():
            found = jobs.latest(self._project, name)
            if name in runner.plan["units"] and (found is None or is_later(job, found)):
                jobs.save(self._project, name, job)
        for run in runner.runs.values():
            output = proc.descriptor_path(run["pid"] or 0, 1)
            if rules.has_processes(run) and os.path.isfile(output) and not os.stat(output).st_nlink:
                run["log"] = output
        unmanaged.save_again(self._project, self._footing.life)
        starting.nudge(self._project, self._footing.life["id"])  # Its look writes this life's account.
        if not self._footing.has_plan():
            save_plan(self._project, runner.plan)
            self._ledger.tell("supervisor", ".relight/ had vanished, and was written again")
        self._ledger.touch()
        runner.hurry()

    def _has_new_code(self, stamp: object) -> bool:
        if stamp is None or stamp == self._launcher_stamp or time.monotonic() < self._quiet_until:
            return False
        self._launcher_stamp = stamp
        for fd in self._runtime_files.values():
            os.close(fd)
        self._runtime_files = {}
        for path in install.files_in_use(self._project):
            self._runtime_files[path] = os.open(path, os.O_RDONLY)
        return install.is_outdated(self._runtime_files)
