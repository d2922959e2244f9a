"""Other sandboxes on the same mount, as far as exclusive services and jobs must mind them."""

from __future__ import annotations

import time

from relight.supervisor import rules
from relight.supervisor.life import lives, other_lives, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.daemon.runner import Runner
    from relight.supervisor.shapes import Life, Record

# Even a heartbeat that looks old is watched this long, because the other sandbox has its own clock.
_LEAST_WATCH = records.BEAT_EVERY * 1.5


class Neighbours:
    def __init__(self, project: Project, life: Life) -> None:
        self._project, self._life = project, life
        #: By life: its last beat, and when that was new.
        self._heard: dict[int, tuple[float | None, float]] = {}
        self._seen_to_move: set[int] = set()

    def update(self, runner: Runner) -> bool:
        """Tell the rules what runs elsewhere. Returns whether there is anything to mind."""
        seen, exclusive, open_jobs = runner.seen, [], []
        for name, entry in runner.plan["units"].items():
            run = runner.runs.get(name)
            if entry["spec"].get("exclusive") and entry["wanted"]:
                exclusive.append(name)
            elif entry["spec"]["kind"] == "job" and not (run and rules.has_processes(run)):
                job = seen.jobs.get(name)
                if job is None or job["cut_off"] or job["attempt"]["number"] < entry.get("attempt", 0):
                    open_jobs.append(name)
        open_jobs = [name for name in open_jobs if runner.endings.reread_job(name)]
        if not exclusive and not open_jobs:
            seen.elsewhere, seen.yielded = set(), set()
            return False
        others = self._live_others()
        seen.elsewhere, seen.yielded = set(), set()
        for name in open_jobs:
            job = seen.jobs[name]
            if job["state"] == "running" or (job["cut_off"] and job["attempt"]["life"] in others):
                seen.elsewhere.add(name)
        for number, (record, is_certain) in others.items():
            is_older = number < self._life["number"]
            for name in exclusive:
                runs_it = name in record["runs"] and rules.has_processes(record["runs"][name])
                if is_older or runs_it:
                    seen.elsewhere.add(name)
                if is_older and runs_it and is_certain:
                    seen.yielded.add(name)
        return True

    def _live_others(self) -> dict[int, tuple[Record, bool]]:
        """By number: the record, and whether the life is certainly alive or only not yet known dead."""
        found = {}
        for number in lives.beating(self._project):
            life = lives.load(self._project, number) if number != self._life["number"] else None
            record = records.read_record(self._project, life, here=False) if life else None
            if life is None or record is None:
                continue
            locked = other_lives.holds_its_lock(self._project, life, record)
            beating = self._is_beating(number) if locked is None else locked
            if beating is not False:
                found[number] = record, bool(beating)
        return found

    def _is_beating(self, number: int) -> bool | None:
        """None until its heartbeat has either moved or been silent for long enough."""
        beat, now = records.read_beat(self._project, number), time.monotonic()
        stamp = beat["time"] if beat else None
        last, since = self._heard.setdefault(number, (stamp, now))
        if stamp != last:
            self._heard[number] = stamp, now
            self._seen_to_move.add(number)
            return True
        looks_old = stamp is None or time.time() - stamp > records.ORPHAN_AFTER
        patience = _LEAST_WATCH if looks_old and number not in self._seen_to_move else records.ORPHAN_AFTER
        return False if now - since >= patience else None
