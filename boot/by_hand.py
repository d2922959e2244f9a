"""The context's lines on processes that were started by hand: what came back, and what was lost."""

from __future__ import annotations

from relight.state.text import some
from relight.supervisor.life import lives, unmanaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.state.shapes import Plan
    from relight.supervisor.life.by_hand.shapes import Return, Sighting
    from relight.supervisor.shapes import Life, Resumed

    #: The text, log lines to show as data, and whether the agent must act on it.
    Line = tuple[str, list[str], bool]

_MAX_DETAILED, _MAX_NAMED = 8, 16


def lines(project: Project, plan: Plan, resumed: Resumed) -> list[Line]:
    status, restart = resumed["status"], resumed["restart"]
    life = lives.current(project) if status["life"]["here"] else None
    before = unmanaged.last_noted(project, restart["previous"]) if restart else []
    has_keep = bool(restart and plan["settings"].get("keep"))
    if not (before or has_keep or status["unmanaged"]):
        return []
    from relight.supervisor.life.by_hand import returns

    now = unmanaged.alive(project, life, {}, afresh=False) if life else []
    listed = _returns(project, life, resumed) if life and has_keep else []
    accounted = [*now, *(item["server"] for item in listed)]
    registered = [entry["spec"]["command"] for entry in plan["units"].values()]
    taken = {*status["services"], *status["jobs"], *status["steps"]}

    def is_missing(one: Sighting, others: list[Sighting]) -> bool:
        return not (_is_among(one, registered) or any(returns.is_same(one, other) for other in others))

    troubled = [item for item in listed if item["outcome"] in ("held", "failed", "present")]
    lost = [one.copy() for one in before if is_missing(one, accounted)]
    for one in lost if status["keep"]["state"] == "restoring" else ():
        one["kept_data"] = []  # It is on its way back.
    shown = {process["pid"] for process in status["unmanaged"]}
    return [
        *_came_back(listed, now),
        *_not_back(project, [item for item in troubled if is_missing(item["server"], now)], taken),
        *_lost(project, lost, taken),
        *_running(project, [one for one in now if one["pid"] in shown]),
    ]


def _returns(project: Project, life: Life, resumed: Resumed) -> list[Return]:
    """Without those that are due, unless someone is at work to start them."""
    from relight.supervisor.keep import disk
    from relight.supervisor.life.by_hand import returns

    status = resumed["status"]
    is_at_work = status["keep"]["state"] == "restoring" and status["supervisor"]["state"] in (
        "alive",
        "stale",
    )
    will_start = is_at_work and disk.is_wiped_by_restart(project)
    return [item for item in returns.of_life(project, life) if will_start or item["outcome"] != "due"]


def _is_among(one: Sighting, commands: list[str | list[str]]) -> bool:
    """`run` rewrites paths inside the project, so words count by their last part."""

    def ends(command: str | list[str]) -> list[str]:
        return [word.rstrip("/").rpartition("/")[2] for word in command]

    return ends(one["command"]) in map(ends, commands)


def _came_back(listed: list[Return], now: list[Sighting]) -> list[Line]:
    from relight.supervisor.life.by_hand.advice import label

    pids = {one["pid"] for one in now}
    back = [item for item in listed if item["outcome"] in ("back", "slow") and item["server"]["pid"] in pids]
    due: list[str] = []
    found: list[Line] = []
    for one in [item["server"] for item in listed if item["outcome"] == "due"]:
        if unkept := [path for path, has_content in one.get("data", {}).items() if has_content]:
            text = f"{label(one)} had data in {', '.join(unkept)}, which was not on the mount."
            found.append((f"{text} It is started again only if that comes back.", [], True))
        else:
            due.append(label(one))
    if back:
        servers = [f"{label(item['server'])} as PID {item['server']['pid']}" for item in back]
        text = f"Started by hand, and running again; do not start them twice: {some(servers, _MAX_NAMED)}."
        found.append((text, [], False))
    if due:
        found.append(
            (
                f"Started by hand, and being started again; do not start them: {some(due, _MAX_NAMED)}.",
                [],
                False,
            )
        )
    for item in [item for item in back if item["detail"]][:_MAX_DETAILED]:
        text = f"{label(item['server'])} now runs without {item['detail']}: relight stores no secrets."
        found.append((text, [], True))
    return found


def _not_back(project: Project, items: list[Return], taken: set[str]) -> list[Line]:
    from relight.supervisor.life.by_hand.advice import on_return

    return [(on_return(project, item, taken), [], item["outcome"] != "present") for item in items]


def _lost(project: Project, lost: list[Sighting], taken: set[str]) -> list[Line]:
    from relight.supervisor.life.by_hand import advice

    found: list[Line] = []
    lost = sorted(lost, key=lambda one: not one.get("is_server"))
    for one in lost[:_MAX_DETAILED]:
        what = "A server" if one.get("is_server") else "A process"
        where = f" on {advice.place(one['listens'])}" if one.get("listens") else ""
        data = f" Its data in {', '.join(gone)} was lost." if (gone := advice.lost_data(project, one)) else ""
        when = "To start it again" if one.get("is_server") else "If it is safe to run again from its start"
        text = f"{what}{where} that was started by hand died with the sandbox.{data}"
        found.append((f"{text} {when}: {advice.offer(project, one, taken)}", [], True))
    if lost[_MAX_DETAILED:]:
        found.append(
            (f"Also lost: {some([advice.label(one) for one in lost[_MAX_DETAILED:]], _MAX_NAMED)}.", [], True)
        )
    return found


def _running(project: Project, running: list[Sighting]) -> list[Line]:
    from relight.supervisor.life.by_hand.advice import label, on_data

    found: list[Line] = [(project.runnable(on_data(one)), [], True) for one in running if one.get("data")]
    for one in [one for one in running if not unmanaged.returns(one)][:_MAX_DETAILED]:
        adopt = f"{project.command()} adopt {one['pid']} {one['name']}"
        text = f"Started by hand, so a restart would end it: {label(one)}. If it should last: `{adopt}`."
        found.append((text, [], False))
    if kept := [label(one) for one in running if unmanaged.returns(one) and not one.get("came_back")]:
        found.append((f"Started by hand, running, and kept: {some(kept, _MAX_NAMED)}.", [], False))
    return found
