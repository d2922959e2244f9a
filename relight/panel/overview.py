"""The first screen: is it alive, what died, what is it working on, and what needs a person."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

from relight.panel import keeping, seen
from relight.panel.actions import can_continue
from relight.panel.watched import UNREADABLE, Watched
from relight.state import events
from relight.state.errors import explain
from relight.state.layout import WORK_KINDS
from relight.state.memory import review
from relight.state.notebook.document import Document
from relight.state.notebook.items import documents
from relight.state.plan import load_plan
from relight.state.project import Project, shell_line
from relight.state.redact import redact
from relight.state.text import clip
from relight.supervisor.host.resources import usage
from relight.supervisor.life import lives
from relight.supervisor.life.findings import worth_telling
from relight.supervisor.shapes import LifeSummary, Status

_LIVES_SHOWN, _EVENTS_SHOWN, _OBJECTIVES_SHOWN, _ITEMS_SHOWN, _ITEM_LENGTH = 12, 40, 3, 60, 400
_UNFINISHED = ("blocked", "waiting", "open")  # in the order shown


def summary(watched: Watched) -> dict[str, Any]:
    """A project's row in the list of all."""
    status = watched.status()
    wanted = [unit["state"] for unit in status["services"].values() if unit["wanted"]]
    work = watched.readings.sparingly("work", lambda: _work_and_memory(watched))
    return {
        "verdict": status["verdict"],
        "life": status["life"]["number"],
        "services": [wanted.count("running"), len(wanted)],
        "agents": sum("agent" in unit and unit["state"] == "running" for unit in status["jobs"].values()),
        "blocked": work["blocked"],
        "to_review": work["to_review"],
    }


def overview(watched: Watched) -> dict[str, Any]:
    """A part that cannot be read is left empty and named in `problems`, so it never hides the rest."""
    now, status, sparingly = time.time(), watched.status(), watched.readings.sparingly
    units = _units(watched, status)
    work = sparingly("work", lambda: _work_and_memory(watched))
    past = sparingly(("past", status["life"]["number"]), lambda: _past(watched.project, status))
    return {
        "now": now,
        "verdict": status["verdict"],
        "findings": [{**found, "text": redact(found["text"])} for found in worth_telling(status)],
        "supervisor": status["supervisor"],
        "seen": seen.of_supervisor(status),
        "life": status["life"],
        "outside": watched.outside,
        "units": units,
        "keep": status["keep"]["state"],
        "others": status["others"],
        **work,
        **past,
        "problems": [redact(problem) for problem in dict.fromkeys(work["problems"] + past["problems"])],
    }


def _work_and_memory(watched: Watched) -> dict[str, Any]:
    project, config = watched.project, watched.config()
    problems: list[str] = []
    notebook = _part(problems, lambda: documents(project, config, *WORK_KINDS, remember=False))
    problems += [f"{each.file} was skipped: {each.problem}" for each in notebook if each.problem]
    work = _work(notebook)
    return {
        "objectives": _objectives(notebook)[:_OBJECTIVES_SHOWN],
        "work": work[:_ITEMS_SHOWN],
        "work_total": len(work),
        "blocked": sum(item["status"] == "blocked" for item in work),
        "to_review": len(_part(problems, lambda: review.queue(project, config))),
        "problems": problems,
    }


def _past(project: Project, status: Status) -> dict[str, Any]:
    problems: list[str] = []
    happened = _part(problems, lambda: events.read_all(project))
    compactions = [event["time"] for event in happened if event["kind"] == "compaction"]
    return {
        "keeping": _part(problems, lambda: keeping.in_brief(project, status)),
        "lives": timeline(_part(problems, lambda: lives.history(project, _LIVES_SHOWN)), compactions),
        "events": [{**event, "text": redact(event["text"])} for event in reversed(happened[-_EVENTS_SHOWN:])],
        "problems": problems,
    }


def _part(problems: list[str], read: Callable[[], list[Any]]) -> list[Any]:
    try:
        return read()
    except UNREADABLE as error:
        problems.append(explain(error))
        return []


def timeline(history: Sequence[LifeSummary], compactions: Sequence[float]) -> list[dict[str, Any]]:
    """Each life with its compactions, and the time between the last sign of the life before and its start."""
    rows: list[dict[str, Any]] = []
    for index, life in enumerate(history):
        following = history[index + 1]["started"] if index + 1 < len(history) else float("inf")
        own = [moment for moment in compactions if life["started"] <= moment < following]
        rows.append(
            {
                "number": life["number"],
                "started": life["started"],
                "ended": max(life["started"], life["last_heartbeat"] or 0, *own),
                # Clocks jump, so a life can seem to begin before the last one ended.
                "downtime": max(life["started"] - rows[-1]["ended"], 0) if rows else None,
                "evidence": life["evidence"],
                "compactions": own,
            }
        )
    return rows


def _objectives(notebook: Sequence[Document]) -> list[str]:
    items = (item for document in notebook for item in document.items if item.shape in ("item", "paragraph"))
    return [
        clip(item.text, _ITEM_LENGTH) for item in items if (item.role, item.status) == ("objective", "info")
    ]


def _work(notebook: Sequence[Document]) -> list[dict[str, Any]]:
    return [
        {"id": item.id, "text": clip(item.text, _ITEM_LENGTH), "status": status, "file": document.file}
        for status in _UNFINISHED
        for document in notebook
        for item in document.items
        if item.status == status
    ]


def _units(watched: Watched, status: Status) -> list[dict[str, Any]]:
    planned, used = {} if "plan" in status["broken"] else load_plan(watched.project)["units"], usage(status)
    groups = (("service", status["services"]), ("job", status["jobs"]), ("step", status["steps"]))
    return [
        {
            **unit,
            "name": name,
            "kind": kind,
            "detail": redact(unit["detail"]),
            "command": redact(shell_line(planned[name]["spec"]["command"])) if name in planned else "",
            "can_continue": can_continue(unit, planned.get(name)),
            "seen": seen.of_unit(unit, planned.get(name)),
            "usage": used.get(name),
        }
        for kind, units in groups
        for name, unit in units.items()
    ]
