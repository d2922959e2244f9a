"""The status as a person reads it. Colour only repeats what the words say."""

from __future__ import annotations

import os
import sys
import time

from relight.output import runnable
from relight.state.config import current_config, project_name
from relight.state.project import Project, shell_line
from relight.state.times import span
from relight.supervisor.life.findings import worth_telling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.shapes import LifeStatus, Status, SupervisorStatus, UnitStatus

    Piece = tuple[str, str]  # text, and its SGR code or ""
    Line = list[Piece]

_BOLD, _DIM, _RED, _GREEN, _YELLOW = "1", "2", "1;31", "32", "33"
_COLOURS = {
    **dict.fromkeys(("alive", "running", "done"), _GREEN),
    **dict.fromkeys(("waiting", "starting", "stale", "interrupted"), _YELLOW),
    **dict.fromkeys(("unhealthy", "backoff", "failed", "orphan"), _RED),
    "stopped": _DIM,
    "error": _RED,
    "warning": _YELLOW,
    "pending": _YELLOW,
    "well": _GREEN,
}
_HEADINGS = ("NAME", "KIND", "STATE", "PID", "SINCE", "RESTARTS", "DETAIL")
_MOST_FINDINGS = 10


class Terminal:
    """What standard output can show. `width` is None where lines must stay whole."""

    def __init__(self, *, colour: bool = False, width: int | None = None) -> None:
        self.colour, self.width = colour, width

    @classmethod
    def detect(cls) -> Terminal:
        attached = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        colour = (attached or bool(os.environ.get("FORCE_COLOR"))) and not os.environ.get("NO_COLOR")
        return cls(colour=colour, width=(os.get_terminal_size().columns or None) if attached else None)

    def draw(self, line: Line, *, clip: bool = False) -> str:
        room = self.width if clip and self.width else sys.maxsize
        drawn = ""
        for raw, code in line:
            # Details and command lines quote other programs, whose escape codes must not reach the terminal.
            text = "".join(letter if letter.isprintable() else " " for letter in raw)
            shown = text if len(text) <= room else text[: room - 1] + "…"
            drawn += f"\x1b[{code}m{shown}\x1b[0m" if code and self.colour else shown
            room -= len(shown)
            if room <= 0:
                break
        return drawn.rstrip()


def render(project: Project, status: Status, terminal: Terminal) -> list[str]:
    config = current_config(project, remember=False)[0]
    supervisor = status["supervisor"]
    units = [
        (name, kind, unit)
        for kind, group in (
            ("service", status["services"]),
            ("step", status["steps"]),
            ("job", status["jobs"]),
        )
        for name, unit in group.items()
    ]
    title = [(project_name(project, config), _BOLD), ("  ", ""), *_headline(supervisor, status["life"])]
    verdict = status["verdict"]
    if verdict["level"] != "idle":
        title += [("  ", ""), (verdict["headline"], _COLOURS[verdict["level"]])]
    lines = [terminal.draw(title), ""]
    if units:
        lines += [terminal.draw(row, clip=True) for row in _table(units)]
    elif config["units"]:
        lines.append(runnable("Nothing is applied yet. `relight up` starts what relight.toml declares."))
    else:
        lines.append(runnable("No services yet. Add one: `relight run web -- python3 -m http.server`"))
    for block in (_other_sandboxes(status), _unmanaged(status)):
        if block:
            lines += ["", *(terminal.draw(line, clip=True) for line in block)]
    if advice := _advice(status):
        lines.append("")
        lines += [
            terminal.draw([(row, code)]) for text, code in advice for row in runnable(text).splitlines()
        ]
    return lines


def _advice(status: Status) -> list[Piece]:
    """What needs a person."""
    findings = [found for found in worth_telling(status) if found["severity"] != "pending"]
    advice = [
        (f"{found['text']} {found['fix']}", _RED if found["severity"] == "error" else _YELLOW)
        for found in findings[:_MOST_FINDINGS]
    ]
    more = len(findings) - _MOST_FINDINGS
    return advice + ([(f"{more} more are in `relight status --json`.", _DIM)] if more > 0 else [])


def _headline(supervisor: SupervisorStatus, life: LifeStatus) -> Line:
    state, age = supervisor["state"], supervisor["heartbeat_age"]
    facts = []
    if supervisor["pid"] and state in ("alive", "stale"):
        facts.append(f"pid {supervisor['pid']}")
    if age is not None and state != "stopped":
        facts.append(f"heartbeat {span(age)} ago")
    if life["number"]:
        facts.append(f"life {life['number']}")
    return [("supervisor ", ""), _state(state), (f" ({', '.join(facts)})" if facts else "", _DIM)]


def _table(units: list[tuple[str, str, UnitStatus]]) -> list[Line]:
    now = time.time()
    rows: list[Line] = [[(heading, _DIM) for heading in _HEADINGS]]
    for name, kind, unit in units:
        since, code = unit["since"], unit["exit_code"]
        rows.append(
            [
                (name, _BOLD),
                (kind, ""),
                _state(unit["state"]),
                (str(unit["pid"] or "-"), ""),
                (span(now - since).replace(" ", "") if since else "-", ""),
                (str(unit["restarts"]), _YELLOW if unit["restarts"] else ""),
                (unit["detail"] or (f"exit code {code}" if code and not unit["pid"] else ""), ""),
            ]
        )
    widths = [max(len(row[column][0]) for row in rows) + 2 for column in range(len(_HEADINGS) - 1)]
    return [
        [(text.ljust(width), code) for (text, code), width in zip(row, [*widths, 0], strict=True)]
        for row in rows
    ]


def _other_sandboxes(status: Status) -> list[Line]:
    lines: list[Line] = []
    for other in status["others"]:
        lines.append([("Another sandbox", _BOLD), ("  ", ""), *_headline(other["supervisor"], other["life"])])
        lines += [[(f"  {name}  ", ""), _state(unit["state"])] for name, unit in other["services"].items()]
    return lines


def _unmanaged(status: Status) -> list[Line]:
    lines: list[Line] = []
    if kept := [process for process in status["unmanaged"] if process["returns"]]:
        lines.append([("Started by hand, and kept:", _BOLD)])
        lines += [[(f"  {process['pid']}  {shell_line(process['command'])}", "")] for process in kept]
    if len(kept) < len(status["unmanaged"]):
        lines.append([("Started by hand, so a restart would not bring them back:", _YELLOW)])
    for process in status["unmanaged"]:
        if not process["returns"]:
            lines.append([(f"  {process['pid']}  {shell_line(process['command'])}", "")])
            keep = runnable(f"    if it is a server: `relight adopt {process['pid']} {process['name']}`")
            lines.append([(keep, _DIM)])
    return lines


def _state(state: str) -> Piece:
    return state, _COLOURS.get(state, "")
