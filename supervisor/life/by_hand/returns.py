"""Which servers of earlier lives are owed to this one, and what has become of each."""

from __future__ import annotations

from relight.state import stored
from relight.supervisor.host import activity
from relight.supervisor.life import lives, records, unmanaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.life.by_hand.shapes import Return, Sighting
    from relight.supervisor.shapes import Life

_FILE = "returned.json"
_LIVES_BACK = 20


def of_life(project: Project, life: Life) -> list[Return]:
    """As recorded; before the first is started, all that are due."""
    recorded = so_far(project, life) or _on_mount(project, life)
    if recorded is not None:
        return recorded
    return [{"server": one, "outcome": "due", "detail": "", "log": ""} for one in _owed(project, life)]


def so_far(project: Project, life: Life) -> list[Return]:
    """From local storage, for hooks."""
    return stored.load_or_none(records.local_file(project, life, _FILE)) or []


def missed(project: Project, life: Life) -> list[Return]:
    """Those that did not come back and are still down, until `keep` has told of them."""
    down = [item for item in so_far(project, life) if item["outcome"] in ("held", "failed")]
    taken = set(activity.Listeners().addresses() if down else ())
    return [item for item in down if not item.get("is_told") and taken.isdisjoint(item["server"]["listens"])]


def tell_missed(project: Project, life: Life) -> list[Return]:
    if told := missed(project, life):
        save(project, life, [item | {"is_told": True} for item in so_far(project, life)])
    return told


def save(project: Project, life: Life, listed: list[Return]) -> None:
    stored.save(records.local_file(project, life, _FILE), listed)
    try:
        stored.save(records.life_file(project, life["number"], _FILE), listed)
    except OSError:
        pass  # On a full mount the servers start all the same.


def is_same(one: Sighting, other: Sighting) -> bool:
    shares_port = any(address in other.get("listens", ()) for address in one.get("listens", ()))
    is_alike = all(one[key] == other[key] for key in ("command", "cwd", "env"))
    return shares_port or is_alike


def _on_mount(project: Project, life: Life) -> list[Return] | None:
    listed: list[Return] | None = stored.load_or_none(records.life_file(project, life["number"], _FILE))
    return listed


def _owed(project: Project, life: Life) -> list[Sighting]:
    """Those of the last life, and any that it had no time to start."""
    owed: list[Sighting] = []
    seen: list[Sighting] = []
    for _ in range(_LIVES_BACK):
        earlier = lives.load(project, life["restart"]["previous"]) if life["restart"] else None
        if earlier is None:
            break
        life, recorded = earlier, _on_mount(project, earlier)
        noted = unmanaged.last_noted(project, life["number"])
        for servers in (noted, [item["server"] for item in recorded or () if item["outcome"] == "due"]):
            fresh = [one for one in servers if not any(is_same(one, other) for other in seen)]
            owed += filter(unmanaged.returns, fresh)
            seen += fresh
        if recorded is not None:
            break
    return owed
