"""The frame's lines on what the restart took outside the mount, and what has come back."""

from __future__ import annotations

from relight.supervisor.keep import account
from relight.supervisor.keep.disk import Disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.keep.shapes import KeptItem
    from relight.supervisor.shapes import Resumed

    Line = tuple[str, list[str], bool]


def describe(project: Project, resumed: Resumed) -> list[Line] | None:
    """None if no earlier life was looked at, so that nothing is known of its files."""
    number, state = resumed["status"]["life"]["number"], resumed["status"]["keep"]["state"]
    if resumed["restart"] is None and state != "failed":
        return None
    now, earlier = account.load(project, number), account.before(project, number, is_keeping=state != "off")
    lines: list[Line] = [
        (project.runnable(f"Keeping: {text}."), [], True) for text in (now["trouble"] if now else ())
    ]
    if now:
        back, lost = (
            now["back"],
            [item for item in now["lost"] if item["risk"] == "newer" or not account.is_there(item)],
        )
    else:
        known = earlier["items"] if earlier else []
        missing = [item for item in known if not account.is_there(item)]
        if missing and Disk(project).has_survived(resumed["restart"]):
            missing = []
        back = [item for item in known if not item["risk"]] if state == "restoring" else []
        lost = [item for item in missing if item not in back]
    if words := account.in_words(back):
        wait = f" `{project.command()} keep` waits for it; install nothing meanwhile."
        lines.append(
            (f"Restored: {words}.", [], False) if now else (f"Being restored: {words}.{wait}", [], True)
        )
    for risk, group in account.by_reason(lost).items():
        lines.append((_loss(project, risk or "off", group), [], resumed["restarted"] and risk != "passing"))
    if lines or earlier is None:
        return lines or None
    return [("No install or file that relight had seen outside the mount is missing.", [], False)]


def _loss(project: Project, risk: str, group: list[KeptItem]) -> str:
    if risk == "off":
        return f"Lost: {account.in_words(group)}. `{project.command()} keep` prevents that next time."
    remedy = account.remedy(risk, group, " Once it is there again, `{}` keeps it.")
    return f"Lost, because {account.REASONS[risk]}: {account.in_words(group)}.{project.runnable(remedy)}"
