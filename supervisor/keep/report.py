"""What is kept, what a restart would take, and what each restart took and brought back."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from relight.state import files
from relight.state.plan import load_plan
from relight.state.project import Project
from relight.supervisor.keep import account, items, shelter
from relight.supervisor.keep.disk import Disk, is_wiped_by_restart
from relight.supervisor.keep.round import survey
from relight.supervisor.keep.save import DEFAULT_LIMIT
from relight.supervisor.life import conversation_watch, keep_state, view
from relight.supervisor.life.by_hand import advice, returns
from relight.supervisor.life.by_hand import survey as by_hand

if TYPE_CHECKING:
    from relight.state.shapes import KeepSettings
    from relight.supervisor.keep.shapes import KeepReport, KeptItem, RestartAccount

_LIVES_SHOWN = 20


def report(project: Project, *, afresh: bool = False) -> KeepReport:
    """What the last look saw, for any caller that sees the mount; `afresh` looks now. Writes nothing."""
    plan, seen = load_plan(project), view.look(project)
    settings, number = keep_state.settings_of(plan), seen.life["number"] if seen.life else 0
    summaries = {
        life: account.load(project, life) for life in range(number, max(0, number - _LIVES_SHOWN), -1)
    }
    latest = next(filter(None, summaries.values()), None)
    found = latest["items"] if latest else []
    is_inside = seen.here or not seen.is_watched
    is_wiped = is_wiped_by_restart(project) if is_inside else latest is not None
    progress = keep_state.read(project, seen.life["id"]) if seen.here and seen.life else None
    if afresh and is_inside and is_wiped and (progress or settings is None):
        found = _look(project, settings, found)
    trouble = latest["trouble"] if latest else []
    if progress and seen.life:
        missed = [advice.on_return(project, item) for item in returns.missed(project, seen.life)]
        trouble = progress["restore_trouble"] + progress["save_trouble"] + missed
        trouble += watch["trouble"] if (watch := conversation_watch.read(project)) else []
    store = shelter.store_folder(project)
    restarts: list[RestartAccount] = [
        {"life": life, "back": summary["back"], "lost": summary["lost"], "seconds": summary["seconds"]}
        for life, summary in summaries.items()
        if summary and (summary["back"] or summary["lost"])
    ]
    servers = by_hand.survey(project, afresh=afresh)
    state = keep_state.state(project, plan, seen.life, here=seen.here)
    if afresh and state == "current" and _has_unsaved(project, servers):
        state = "saving"
    return {
        "state": state,
        "wiped": is_wiped,
        "kept": [item for item in found if not item["risk"]],
        "at_risk": [item for item in found if item["risk"] not in ("", "passing")],
        "passing": [item for item in found if item["risk"] == "passing"],
        "servers": [
            {"name": row.name, "pid": row.pid, "fate": row.fate, "text": row.advice, "fix": row.fix}
            for row in servers
        ],
        "stored_bytes": sum(
            s[1] for name in files.list_folder(store) if (s := files.stamp(os.path.join(store, name)))
        ),
        "limit": settings.get("limit", DEFAULT_LIMIT) if settings else DEFAULT_LIMIT,
        "trouble": trouble,
        "restarts": restarts,
    }


def _has_unsaved(project: Project, servers: list[by_hand.ProcessRow]) -> bool:
    """A fresh look can find a server before the supervisor has written it to the mount."""
    saved = {row.pid for row in by_hand.survey(project, afresh=False) if row.fate == "returns"}
    return any(row.fate == "returns" and row.pid not in saved for row in servers)


def _look(project: Project, settings: KeepSettings | None, saved: list[KeptItem]) -> list[KeptItem]:
    """An item counts as kept only if the last save had it as it is now."""
    as_saved = {(items.key(item), *item["witness"]): item for item in saved}
    found = survey(project, Disk(project), settings).items
    for key, item in found.items():
        if item["kind"] != "path" and not item["risk"]:
            found[key] = as_saved.get((key, *item["witness"])) or item | {"risk": "new"}
    withheld = [item for item in saved if item["risk"] == "credential" and items.key(item) not in found]
    return [*found.values(), *filter(account.is_there, withheld)]
