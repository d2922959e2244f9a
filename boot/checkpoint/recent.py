"""The latest conversations, cached in one file, since a look at each costs a far mount a round trip."""

from __future__ import annotations

from relight.boot.checkpoint.store import FOLDER, read
from relight.state import files
from relight.state.cache import Cache
from relight.state.errors import FormatTooNew

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.boot.checkpoint.shapes import Record
    from relight.state.project import Project

_FILE = "conversations.cache.json"
# The newest may be in the middle of a turn. Any other has left the cache when its turn began or ended.
_CHECKED = 3


def newest(project: Project, own: str, count: int, *, remember: bool) -> list[tuple[str, Record]]:
    """The key and record of the latest conversations other than `own`, without subagents."""
    cache = Cache(project, _FILE, remember=remember)
    known = cache.get("").get("known", {})
    names = files.list_folder(project.state(FOLDER))
    keys = [name[:-5] for name in names if name.endswith(".json") and "+" not in name and name[:-5] != own]
    found = {key: known[key] for key in keys if key in known}
    checked = sorted(found, key=lambda key: -found[key][0])[: _CHECKED if files.is_frugal() else None]
    for key in [*checked, *(set(keys) - set(found))]:
        changed = (files.stamp(project.state(FOLDER, key + ".json")) or (0, 0, 0))[2]
        if key not in found or found[key][0] != changed:
            found[key] = [changed, None]
    order = sorted(found, key=lambda key: -found[key][0])
    found = {
        key: [found[key][0], found[key][1] if place < count else None] for place, key in enumerate(order)
    }
    unread = [key for key in order[:count] if not found[key][1]]
    for key in unread[: _CHECKED if files.is_frugal() else None]:  # Later calls read the rest.
        found[key][1] = _load(project, key)
    if found != known:
        cache.put("", {"known": found})
    return [(key, record) for key, (_, record) in found.items() if record]


def woke(project: Project, key: str) -> None:
    """This conversation goes on, so what the cache holds of it is outdated."""
    cache = Cache(project, _FILE)
    if cache.get("").get("known", {}).pop(key, None):
        cache.put("", {"known": cache.last["known"]})


def _load(project: Project, key: str) -> Record | None:
    try:
        return read(project.state(FOLDER, key + ".json"))
    except FormatTooNew:
        return None
