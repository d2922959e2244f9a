"""What is kept, what a restart would take, and what each restart took and brought back."""

from __future__ import annotations

from typing import Any

from relight.panel.watched import Watched
from relight.state.project import Project
from relight.state.redact import redact
from relight.supervisor import rules
from relight.supervisor.keep import account
from relight.supervisor.keep.report import report
from relight.supervisor.keep.shapes import KeptItem, LifeAccount, RestartAccount
from relight.supervisor.life import lives, records, unmanaged
from relight.supervisor.life.by_hand import advice, returns
from relight.supervisor.life.by_hand.survey import survey
from relight.supervisor.shapes import Life, Run, Status

_RESTARTS_SHOWN, _ITEMS_SHOWN = 12, 300
#: These were to be kept, so their loss is a failure and no choice.
_FAILURES = ("failed", "damaged", "image", "root")

#: Whether it is as it should be (good, warn or bad), a heading, and the text.
Line = tuple[str, str, str]


def view(watched: Watched, choice: str) -> dict[str, Any]:
    project, status = watched.project, watched.status()
    found, latest = report(project), status["life"]["number"]
    accounts = {restart["life"]: restart for restart in found["restarts"]}
    shown = [item for item in found["kept"] if not item["minor"]]
    shown.sort(key=lambda item: (item["kind"], item["name"]))
    return {
        **{key: value for key, value in found.items() if key in ("state", "wiped", "stored_bytes", "limit")},
        "trouble": [redact(trouble) for trouble in found["trouble"]],
        "kept": [
            {"kind": item["kind"], "label": account.label(item), "bytes": item["bytes"]}
            for item in shown[:_ITEMS_SHOWN]
        ],
        "kept_total": len(shown),
        "at_risk": _at_risk(found["at_risk"]),
        "servers": [_server(each["fate"], each["text"], each["fix"]) for each in found["servers"]],
        "restarts": [
            {
                "life": number,
                "started": life["started"],
                "lines": _restart(project, life, accounts.get(number)),
            }
            for number in range(latest, max(1, latest - _RESTARTS_SHOWN), -1)
            if (life := lives.load(project, number)) and life["restart"]
        ],
    }


def in_brief(project: Project, status: Status) -> list[dict[str, Any]]:
    """For the overview: the last restart, and what the next would take."""
    number = status["life"]["number"]
    life, summary = lives.load(project, number), account.load(project, number)
    has_servers = status["unmanaged"] if status["life"]["here"] else unmanaged.last_noted(project, number)
    rows = survey(project, afresh=status["supervisor"]["state"] != "alive") if has_servers else []
    servers = [_server(row.fate, row.advice, row.fix) for row in rows]
    parts = {
        "The last restart": _restart(project, life, summary) if life else [],
        "A restart would take": _at_risk(summary["items"]) if summary else [],
        "Started by hand": servers,
    }
    return [{"title": title, "lines": lines} for title, lines in parts.items() if lines]


def restore_failures(project: Project, status: Status) -> int:
    life = lives.load(project, status["life"]["number"]) if status["keep"]["state"] != "off" else None
    if life is None:
        return 0
    summary = account.load(project, life["number"])
    items = sum(item["risk"] in _FAILURES for item in summary["lost"]) if summary else 0
    return items + sum(each["outcome"] in ("failed", "held") for each in returns.of_life(project, life))


def _at_risk(items: list[KeptItem]) -> list[Line]:
    return [
        ("warn", "", _because(risk, group) + account.remedy(risk, group, " `{}` keeps it."))
        for risk, group in account.by_reason(items).items()
        if risk
    ]


def _because(risk: str, group: list[KeptItem]) -> str:
    return f"{account.in_words(group, most=20)}, because {account.REASONS[risk or 'off']}."


def _server(fate: str, text: str, fix: str) -> Line:
    return (
        "good" if fate == "returns" else "warn",
        "",
        redact(text + (f" To keep it: `{fix}`" if fix else "")),
    )


def _restart(project: Project, life: Life, files: LifeAccount | RestartAccount | None) -> list[Line]:
    """The restart that began this life."""
    before = lives.load(project, life["restart"]["previous"]) if life["restart"] else None
    if before is None:
        return []
    lines = _units(_runs(project, before), _runs(project, life)) + _servers(project, before, life)
    if files and (words := account.in_words(files["back"], most=20)):
        lines.append(("good", f"Restored in {files['seconds']:.1f} s", f"{words}."))
    for risk, group in account.by_reason(files["lost"] if files else []).items():
        lines.append(("bad" if risk in _FAILURES else "warn", "Lost", _because(risk, group)))
    return sorted(lines, key=lambda line: ("bad", "warn", "good").index(line[0]))


def _runs(project: Project, life: Life) -> dict[str, Run]:
    record = records.read_record(project, life, here=False)
    return record["runs"] if record else {}


def _units(before: dict[str, Run], after: dict[str, Run]) -> list[Line]:
    """A job may have ended unwatched, so of one that did not start again, only that much is said."""
    taken = [name for name, run in before.items() if rules.has_processes(run)]
    again = [name for name in taken if name in after and after[name]["since"]]
    groups = (("good", "Started again", again), ("warn", "Not started again", sorted({*taken} - {*again})))
    return [(tone, heading, f"{', '.join(names)}.") for tone, heading, names in groups if names]


def _servers(project: Project, before: Life, life: Life) -> list[Line]:
    listed = returns.of_life(project, life)
    lines: list[Line] = []
    for item in listed:
        label = advice.label(item["server"])
        if item["outcome"] in ("back", "slow"):
            lines.append(("good", "Started again", f"{label}, first started by hand."))
        elif item["outcome"] == "due":
            lines.append(("warn", "Not started yet", f"{label}, first started by hand."))
        else:
            lines.append(
                ("warn" if item["outcome"] == "present" else "bad", "", advice.on_return(project, item))
            )
    for one in unmanaged.last_noted(project, before["number"]):
        if not any(returns.is_same(one, item["server"]) for item in listed):
            lines.append(("warn", "Ended", f"{advice.label(one)}, which was started by hand."))
    return [(tone, heading, redact(text)) for tone, heading, text in lines]
