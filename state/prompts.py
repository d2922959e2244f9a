"""What the user said, whole, for `show` and `recall`: .relight/prompts/MONTH.jsonl, only ever appended to."""

from __future__ import annotations

from relight.state import files, stored, times

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from relight.state.project import Project

_FOLDER = "prompts"


def id_of(text: str) -> str:
    return "p" + files.digest(text)[:7]


def keep(project: Project, conversation: str, said: Iterable[tuple[str, str]]) -> None:
    """Add each (speaker, redacted text), in the form of an ingested conversation's turn."""
    now = times.spell(times.now())
    turns = [
        {"id": id_of(text), "session": conversation, "time": now, "speaker": speaker, "text": text}
        for speaker, text in said
    ]
    project.make_state_dir()
    stored.append_records(project.state(_FOLDER, f"{now[:7]}.jsonl"), *turns)


def paths(project: Project) -> list[str]:
    names = sorted(files.list_folder(project.state(_FOLDER)))
    return [project.state(_FOLDER, name) for name in names if name.endswith(".jsonl")]


def find(project: Project, wanted: str) -> str:
    """The text with this id, or all that the user said in this conversation; "" if there is neither."""
    found = []
    for path in paths(project):
        for turn in stored.read_records(path)[0]:
            speaker = str(turn.get("speaker"))
            text = f"[{turn.get('id')}] {speaker}, {turn.get('time')}:\n{turn.get('text')}"
            if turn.get("id") == wanted:
                return text
            if turn.get("session") == wanted and speaker.startswith("user"):
                found.append(text)
    return "\n\n".join(found)
