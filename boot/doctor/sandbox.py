"""Does a process outlive its command here, and can one life be told from the next?"""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import pairwise

from relight.state.project import Project
from relight.supervisor.host import fingerprint, proc
from relight.supervisor.keep import account
from relight.supervisor.keep.report import report
from relight.supervisor.life import lives, view

Findings = Iterator[tuple[str, str, str]]

_RUN_OUTSIDE = (
    "run `relight serve` outside this sandbox, or let the hooks of `relight connect CLIENT` start the "
    "supervisor; commands in here then reach it through the mount"
)
_YOUNG = 5.0
_SHORT_LIFE, _SHORT_LIVES = 10.0, 3
_SHELLS = ("sh", "bash", "dash", "ash", "zsh")


def lifetime(project: Project) -> Findings:
    tool = fingerprint.confinement()
    seen = view.look(project)
    if tool and seen.is_watched:
        yield "ok", f"commands are confined by {tool}, and a live supervisor does their work", ""
    elif tool:
        yield "warn", f"this sandbox ({tool}) kills every process when a command ends", _RUN_OUTSIDE
    elif _is_init_this_command() and not os.environ.get("RELIGHT_CONFINED"):
        text = "this command is the sandbox's PID 1, so every process is killed when the command ends"
        yield "warn", text, _RUN_OUTSIDE
    elif _were_lives_short(project):
        text = (
            f"the last {_SHORT_LIVES} lives each ended within {_SHORT_LIFE:g} s: "
            "this sandbox may kill every process after each command"
        )
        yield "warn", text, _RUN_OUTSIDE + ". RELIGHT_CONFINED=1 keeps them from starting one of their own"
    else:
        yield "ok", "no sign that processes are killed when a command ends", ""


def signs_of_life(_: Project) -> Findings:
    now = fingerprint.read_fingerprint()
    signs = {
        "boot_id": now["boot_id"],
        "PID 1's start": now["init_ticks"],
        "the PID namespace": now["pid_namespace"],
    }
    readable = [name for name, value in signs.items() if value is not None]
    lack = "" if now["boot_id"] else "; there is no boot_id here"
    yield "ok", f"a restart is told by {', '.join([*readable, 'a local token'])}{lack}", ""
    if not proc.HAS_PROC:
        yield "warn", "there is no /proc, and relight is untested without it", "on Linux, mount /proc"


def keeping(project: Project) -> Findings:
    found = report(project, afresh=True)
    for trouble in found["trouble"]:
        yield "fail", trouble, "mend the cause, and run `relight keep`"
    if not found["wiped"]:
        yield "ok", "the system lies on the project's own disk, so installs survive if that does", ""
        return
    at_risk = account.by_reason(item for item in found["at_risk"] if item["risk"] != "skipped")
    for risk, group in at_risk.items():
        text = f"a restart would take {account.in_words(group)}, because {account.REASONS[risk]}"
        yield "warn", text, account.remedy(risk, group, "`{}`") or "repeat it in a step of relight.toml"
    if kept := account.in_words(found["kept"]):
        yield "ok", f"kept: {kept}", ""
    elif not at_risk:
        yield "ok", "nothing has been installed or written outside the mount", ""


def _is_init_this_command() -> bool:
    init, words = proc.look(1), proc.command_line(1)
    if init is None or not words or 1 not in proc.ancestors():
        return False
    is_one_line = os.path.basename(words[0]) in _SHELLS and any(word in ("-c", "-lc") for word in words[1:2])
    return os.getpid() == 1 or (is_one_line and proc.age(init) < _YOUNG)


def _were_lives_short(project: Project) -> bool:
    """Only lives that had a supervisor count: the others leave no heartbeat to judge by."""
    ended = [life for life, _ in pairwise(lives.history(project, _SHORT_LIVES + 1))]
    spans = [life["last_heartbeat"] - life["started"] for life in ended if life["last_heartbeat"]]
    return len(spans) == _SHORT_LIVES and max(spans) < _SHORT_LIFE
