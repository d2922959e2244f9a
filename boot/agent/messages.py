"""What a resumed agent is told. Each line has relight's mark, so that none is taken for the user's words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from relight.boot.checkpoint.actions import OWN_MARK

if TYPE_CHECKING:
    from relight.supervisor.shapes import AgentCall

RESTARTED = (
    "The sandbox restarted while you were working. Shell variables are gone, and so are the processes "
    "that you started, unless relight runs them. Files outside the project's mount may be gone too."
)
STOPPED = "You were stopped while you were working, and so were the processes that you had started."
_ENDED_SHOWN = 3


def after_failure(cause: str) -> str:
    return f"Your run ended early ({cause}). A command that you had started may still be running."


def resume(cause: str, calls: list[AgentCall], down: list[str], by_hand: list[str]) -> str:
    lines = [cause]
    if ended := [call for call in calls if call["outcome"] != "unknown"][-_ENDED_SHOWN:]:
        told = "; ".join(f"`{call['text']}` ({call['outcome']})" for call in ended)
        lines.append(f"Your last tool calls that ran to their end, which need no repeat: {told}.")
    if cut_off := [f"`{call['text']}`" for call in calls if call["outcome"] == "unknown"]:
        lines.append(f"This was cut off, and its outcome is unknown: {'; '.join(cut_off)}.")
    else:
        lines.append("If a command began in the last instant, it was cut off and its outcome is unknown.")
    lines.append("Nothing was run again. Check what such a command did before you repeat it.")
    lines += by_hand
    if down:
        lines.append(f"These should be running, but are not: {', '.join(down)}.")
    lines.append("Then go on with the task from where you were. If it is complete, say so.")
    return "\n".join(f"{OWN_MARK} {line}" for line in lines)


def anew(task: str, resumed: str, context: str) -> str:
    lost = "You began this task in an earlier conversation, which cannot be resumed. Part of it may be done."
    return f"{task}\n\n{OWN_MARK} {lost}\n{resumed}\n\n{context}"
