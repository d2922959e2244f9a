"""The chaos run's programs and verdicts. Nothing here imports relight or believes what it reports."""

from __future__ import annotations

import hashlib
import json
import subprocess
import time
import tomllib
from collections import Counter
from pathlib import Path

SERVICES = ("plain", "shell", "runaway", "unmarked", "probed", "wrapped", "daemon", "pidfile")
#: The project is renamed from one to the other.
PLACES = ("here", "there")
#: A job's end may go unrecorded, and the job resume, if it is cut off this soon afterwards.
_MOMENT_TO_RECORD = 1.0

# Every process of a unit inherits descriptor 7, so its lock is free only when the whole tree is gone.
_TAKE_LOCK = """exec 7>"../witness/$1.lock"
flock -n -E 9 7
[ $? != 9 ] || echo "$1 started beside an earlier copy at $(date +%s.%N)" >>../witness/duplicates
"""
_SERVICE = f"""{_TAKE_LOCK}echo "$1 $$" >>../witness/starts
case $1 in
  shell) sleep 99999; exit ;;
  runaway) (setsid sleep 99999 &) ;;
  unmarked) (setsid env -i sleep 99999 &) ;;
  daemon) setsid sleep 99999 </dev/null >/dev/null 2>&1 & exit ;;
  pidfile) setsid sh -c 'sleep 99999 & echo $$ >../witness/pid; wait' </dev/null >/dev/null 2>&1 & exit ;;
esac
echo listening
exec sleep 99999
"""
_JOB = f"""{_TAKE_LOCK}echo "$1 $2 $(date +%s.%N)" >>../witness/jobs
sleep "$3"
echo "$1 end $(date +%s.%N)" >>../witness/jobs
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
[service.daemon]
command = "sh service.sh daemon"
daemon = true
[service.pidfile]
command = "sh service.sh pidfile"
pid_file = "../witness/pid"
"""


def set_up(stage: Path) -> None:
    (stage / "witness").mkdir(parents=True)
    project = project_of(stage)
    project.mkdir()
    for name, text in (("service.sh", _SERVICE), ("job.sh", _JOB), ("relight.toml", _CONFIG)):
        (project / name).write_text(text)
    commit = (
        "git init -q; git add -A; git -c user.name=chaos -c user.email=chaos@example.invalid commit -qm all"
    )
    subprocess.run(["sh", "-ec", commit], cwd=project, check=True)


def project_of(stage: Path) -> Path:
    return stage / [PLACES[0], *read(stage, "place")][-1]


def become(uid: int) -> list[str]:
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def note_damage(stage: Path, content: bytes) -> None:
    """A file with this content was damaged by the run itself, and does not count against relight."""
    write(stage, "damaged", hashlib.sha256(content).hexdigest())


def write(stage: Path, kind: str, line: str) -> None:
    with open(stage / "witness" / kind, "a") as file:
        file.write(" ".join(line.split()) + "\n")


def read(stage: Path, kind: str) -> list[str]:
    path = stage / "witness" / kind
    return path.read_text().splitlines() if path.exists() else []


def violations(stage: Path) -> dict[str, list[str]]:
    return {
        "duplicates": read(stage, "duplicates"),
        "strangers signalled": read(stage, "signalled"),
        "processes of the wrong user": read(stage, "wrong user"),
        "jobs repeated": _repeated_jobs(stage),
        "unreadable state files": sorted(set(read(stage, "unreadable"))),
        # Without these two, a supervisor that did nothing would pass.
        "failures to recover": read(stage, "down"),
        "tracebacks": read(stage, "tracebacks"),
    }


def exercised(stage: Path) -> dict[str, int]:
    jobs = Counter(line.split()[1] for line in read(stage, "jobs"))
    return {
        "service starts": len(read(stage, "starts")),
        "job starts": jobs["start"],
        "job resumes": jobs["resume"],
        **Counter(read(stage, "exercised")),
    }


def unreadable_files(stage: Path) -> list[str]:
    project = project_of(stage)
    state = project / ".relight"
    paths = [*state.rglob("*.json"), *state.rglob("*.json.spare"), *state.rglob("*.jsonl")]
    paths += [project / "relight.toml", *state.glob("heartbeats/[0-9]*")]
    # A heartbeat is written in place, so one read may catch it half done.
    broken = [path for path in paths if not reads(path) and not _was_damaged(stage, path)]
    return [str(path.relative_to(project)) for path in broken if not reads(path, 0.05)]


def _was_damaged(stage: Path, path: Path) -> bool:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest() in read(stage, "damaged")
    except FileNotFoundError:
        return True


def reads(path: Path, after: float = 0.0) -> bool:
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


def _repeated_jobs(stage: Path) -> list[str]:
    """Each job was asked for once. It may resume if it was cut off, and must never start over."""
    cuts = [float(line) for line in read(stage, "cuts")]
    began: dict[str, float] = {}
    ended: dict[str, float] = {}
    repeated = []
    for line in read(stage, "jobs"):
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
