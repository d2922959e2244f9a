"""Each life's summary on the mount, and the words for its items. Light enough for a hook that speaks."""

from __future__ import annotations

import os

from relight.state import stored
from relight.state.project import quote
from relight.supervisor.life import keep_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from relight.state.project import Project
    from relight.supervisor.keep.shapes import KeptItem, LifeAccount

#: Each completes "..., because".
REASONS = {
    "off": "keeping is off",
    "skipped": "[keep] skips it",
    "credential": "a credential is kept only when it is named",
    "data": "a database's files are kept only when they are named",
    "open": "a program was writing it",
    "large": "it is too large to be kept unnamed",
    "passing": "logs and scratch files are not kept",
    "platform": "the platform writes this file anew",
    "limit": "the store is at its limit",
    "full": "the mount is full",
    "root": "it needs root",
    "unsupported": "relight cannot repeat this package manager's installs",
    "damaged": "its copy is damaged",
    "image": "this is another image",
    "newer": "another version was already there",
    "new": "it changed moments ago, and is not yet saved",
    "failed": "saving or restoring it failed",
}
#: `keep PATH` is the remedy for these.
NAMEABLE = ("credential", "data", "open", "large")
_HEADINGS = {"apt": "apt", "pip": "pip", "npm": "npm -g", "venv": "virtualenv", "other": "installs by"}
_ORDER = ("data", "path", "apt", "pip", "npm", "venv", "tool", "other", "file")
_LIVES_BACK = 5


def load(project: Project, number: int) -> LifeAccount | None:
    summary: LifeAccount | None = stored.load_or_none(keep_state.summary_file(project, number))
    return summary


def before(project: Project, number: int, *, is_keeping: bool) -> LifeAccount | None:
    """The previous life's. A life that was cut off in its restore has left none, so keeping looks further."""
    earlier = range(number - 1, 0, -1)[: _LIVES_BACK if is_keeping else 1]
    return next((summary for life in earlier if (summary := load(project, life))), None)


def is_there(item: KeptItem) -> bool:
    path, size, mtime = item["witness"]
    if item["kind"] == "path" and item["risk"] != "open":  # The image may have a folder of that name.
        return (os.path.islink(path) or os.path.ismount(path)) and os.path.exists(path)
    try:
        info = os.lstat(path)
    except OSError:
        return False
    return size < 0 or (info.st_size, int(info.st_mtime)) == (size, mtime)


def label(item: KeptItem) -> str:
    name = item["name"] if item["name"].isprintable() else ascii(item["name"])
    if item["place"] == "secrets":
        return f"the secret lines of {name}"
    return f"{name} {item['version']}" if item["version"] and item["kind"] != "apt" else name


def in_words(items: Iterable[KeptItem], most: int = 8) -> str:
    """Such as "apt jq and 2 more; pip flask 3.0.3; /tmp/migrate.py"."""
    kinds: dict[str, list[KeptItem]] = {kind: [] for kind in _ORDER}
    for item in items:
        if not (item["minor"] and item["kind"] == "file"):
            kinds[item["kind"]].append(item)
    parts = []
    for kind, found in kinds.items():
        named = ([item for item in found if not item["minor"]] or found)[:most]
        if named:
            more = f" and {len(found) - len(named)} more" if len(found) > len(named) else ""
            parts.append(f"{_HEADINGS.get(kind, '')} {', '.join(map(label, named))}{more}".lstrip())
    return "; ".join(parts)


def by_reason(items: Iterable[KeptItem]) -> dict[str, list[KeptItem]]:
    groups: dict[str, list[KeptItem]] = {}
    for item in items:
        groups.setdefault(item["risk"], []).append(item)
    return {risk: group for risk, group in groups.items() if in_words(group)}


def warnings(items: Iterable[KeptItem]) -> list[str]:
    """A sentence for each reason that a restart would take some of these, with the remedy."""
    return [
        f"a restart would take {in_words(group)}, because {REASONS[risk]}"
        + remedy(risk, group, "; `{}` keeps it")
        for risk, group in by_reason(items).items()
        if risk
    ]


def remedy(risk: str, group: list[KeptItem], pattern: str = "{}") -> str:
    """The command that keeps the first of these, set into `pattern`; or "" if there is none."""
    if risk in NAMEABLE:
        return pattern.format(f"relight keep {quote(group[0]['name'])}")
    return pattern.format("relight keep") if risk in ("off", "new") else ""
