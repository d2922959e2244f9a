"""The chaos run's programs and verdicts. Nothing here imports relight or believes what it reports."""

from __future__ import annotations

import hashlib
import json
import time
import tomllib
from collections import Counter
from pathlib import Path

SERVICES = ("plain", "shell", "runaway", "unmarked", "probed", "wrapped")
#: A job's end may go unrecorded, and the job resume, if it is cut off this soon afterwards.
_MOMENT_TO_RECORD = 1.0

# Every process of a unit inherits descriptor 7, so its lock is free only when the whole tree is gone.
_TAKE_LOCK = """exec 7>"witness/$1.lock"
flock -n -E 9 7
[ $? != 9 ] || echo "$1 started beside an earlier copy at $(date +%s.%N)" >>witness/duplicates
"""
_SERVICE = f"""{_TAKE_LOCK}echo "$1 $$" >>witness/starts
case $1 in
  shell) sleep 99999; exit ;;
  runaway) (setsid sleep 99999 &) ;;
  unmarked) (setsid env -i sleep 99999 &) ;;
esac
echo listening
exec sleep 99999
"""
_JOB = f"""{_TAKE_LOCK}echo "$1 $2 $(date +%s.%N)" >>witness/jobs
sleep "$3"
echo "$1 end $(date +%s.%N)" >>witness/jobs
"""
_CONFIG = """[step.prepare]
command = "true"
[service.plain]
command = ["sh", "service.sh", "plain"]
[service.shell]
command = "sh service.sh shell; true"
[service.runaway]
command = "sh service.sh runaway"
before = "true"
[service.unmarked]
command = "sh service.sh unmarked"
[service.probed]
command = "sh service.sh probed"
ready = { log = "listening" }
after = ["prepare"]
[service.wrapped]
command = "sh service.sh wrapped"
restart = "on-failure"
after = ["probed"]
"""


def set_up(project: Path) -> None:
    (project / "witness").mkdir(parents=True)
    for name, text in (("service.sh", _SERVICE), ("job.sh", _JOB), ("relight.toml", _CONFIG)):
        (project / name).write_text(text)


def write(project: Path, kind: str, line: str) -> None:
    with open(project / "witness" / kind, "a") as file:
        file.write(" ".join(line.split()) + "\n")


def read(project: Path, kind: str) -> list[str]:
    path = project / "witness" / kind
    return path.read_text().splitlines() if path.exists() else []


def violations(project: Path) -> dict[str, list[str]]:
    return {
        "duplicates": read(project, "duplicates"),
        "strangers signalled": read(project, "signalled"),
        "jobs repeated": _repeated_jobs(project),
        "unreadable state files": sorted(set(read(project, "unreadable"))),
        # Without these two, a supervisor that did nothing would pass.
        "failures to recover": read(project, "down"),
        "tracebacks": read(project, "tracebacks"),
    }


def exercised(project: Path) -> dict[str, int]:
    jobs = Counter(line.split()[1] for line in read(project, "jobs"))
    return {
        "service starts": len(read(project, "starts")),
        "job starts": jobs["start"],
        "job resumes": jobs["resume"],
        **Counter(read(project, "exercised")),
    }


def unreadable_files(project: Path) -> list[str]:
    state = project / ".relight"
    paths = [*state.rglob("*.json"), *state.rglob("*.json.spare"), *state.rglob("*.jsonl")]
    paths += [project / "relight.toml", *state.glob("heartbeats/[0-9]*")]
    # A heartbeat is written in place, so one read may catch it half done.
    return [str(path.relative_to(project)) for path in paths if not _reads(path) and not _reads(path, 0.05)]


def _reads(path: Path, after: float = 0.0) -> bool:
    if after:
        time.sleep(after)
    try:
        data = path.read_bytes()
        if path.suffix == ".toml":
            return set(SERVICES) <= tomllib.loads(data.decode())["service"].keys()
        if path.suffix == ".jsonl" or path.name == "end.json":
            # Lines are appended, and one that was cut off has no line end yet.
            return all(json.loads(line)["format"] for line in data.split(b"\n")[:-1])
        document = json.loads(data)
        body = json.dumps(document["body"], separators=(",", ":")).encode()
        return bool(document["check"] == hashlib.blake2b(body, digest_size=8).hexdigest())
    except FileNotFoundError:
        return path.suffix != ".toml"
    except (ValueError, KeyError):
        return False


def _repeated_jobs(project: Path) -> list[str]:
    """Each job was asked for once. It may resume if it was cut off, and must never start over."""
    cuts = [float(line) for line in read(project, "cuts")]
    began: dict[str, float] = {}
    ended: dict[str, float] = {}
    repeated = []
    for line in read(project, "jobs"):
        name, what, *stamp = line.split()
        if not stamp:
            continue  # Its `date` was killed.
        moment = float(stamp[0])
        if what == "end":
            ended[name] = moment
            continue
        last_chance = ended.pop(name, moment) + _MOMENT_TO_RECORD
        if name in began and what == "start":
            repeated.append(f"{name} started over")
        elif name in began and not any(began[name] - _MOMENT_TO_RECORD <= cut <= last_chance for cut in cuts):
            repeated.append(f"{name} resumed although nothing had cut it off")
        began[name] = moment
    return repeated
