"""The automatic handover, as lines for the context: the latest checkpoints, and what git adds to them."""

from __future__ import annotations

import os

from relight.boot.checkpoint import recent, store
from relight.boot.checkpoint.lines import Binding, Line, Task, Writer
from relight.state import clients, files
from relight.state.times import moment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.boot.checkpoint.shapes import Checkpoint, Record
    from relight.state.config import Config
    from relight.state.git import GitCall
    from relight.state.project import Project

    Section = tuple[str, list[Line]]
    #: A text as a stub, in short and in full, and the rank of each in the context.
    Entry = tuple[tuple[str, ...], tuple[float, ...]]

_CONVERSATIONS = 3
_LOOKED_AT = 20
_OLDER_INSTRUCTIONS = 8
# A command that was still running when the sandbox died changed files after the last hook.
_AFTERMATH = 600
_ROOM_OF_OTHERS = 1200
_LARGEST_ENTRY = 6500  # bytes; one must fit a page
_LEADING_LINES = 6
_SCRATCH = ("/tmp/", "/private/", "/var/folders/")


class AutomaticHandover:
    """Starts git when it is made, so that the caller's own work overlaps. Ask for its text exactly once."""

    def __init__(
        self, project: Project, conversation: str | None = None, use_git: bool = True, remember: bool = False
    ) -> None:
        self._project = project
        self._own = (conversation or _of_this_shell()).partition("+")[0]
        self._latest: list[tuple[str, Record]] = []
        self._live: set[str] = set()
        self._has = ""  # the id of the summary that the reader has from its client
        if os.path.isdir(project.state(store.FOLDER)):
            self._find_latest(remember)
        self._writer = Writer(project, [document["checkpoint"] for _, document in self._latest])
        self._log: GitCall | None = None
        if self._latest and use_git and not files.is_frugal():
            self._ask_git(self._latest[0][1]["checkpoint"])

    def leave_out_forgotten(self, config: Config) -> None:
        from relight.state.layout import MemoryFolders

        folder = MemoryFolders(self._project, config).rejected
        if self._latest and os.path.isdir(folder):
            from relight.boot.checkpoint.forgotten import strike_forgotten

            strike_forgotten(self._project, folder, [document["checkpoint"] for _, document in self._latest])

    def entries(self, since: float, uncommitted: Sequence[str], budget: int) -> list[tuple[str, list[Entry]]]:
        """The sections as the compiler takes them. It may leave out any entry, so the task is a single one,
        which cannot lose a retraction. Only a context of several pages has room for a longer task."""
        ranked = []
        for position, (heading, lines) in enumerate(self.sections(since, uncommitted, budget)):
            task: list[Line] = [line for line in lines if isinstance(line, Task)]
            entries: list[Entry] = []
            if len(_listed(task).encode()) > _LARGEST_ENTRY:
                for number, line in enumerate(task, 1):  # Pages arrive in any order.
                    entries.append((_forms(line, f"({number} of {len(task)}) "), (101.0, 101.0, 96.0)))
            elif task:
                key, record = self._latest[0]
                rooms = (min(budget // 10, _ROOM_OF_OTHERS), budget * 3 // 10)
                shorter = (self._writer.task(key, record["checkpoint"], room) for room in rooms)
                entries.append(((*map(_listed, shorter), _listed(task)), (101.0, 96.0, 84.0)))
            for number, line in enumerate(lines[len(task) :]):
                is_leading = number < (2 if position else _LEADING_LINES)
                rank = (95.0 if is_leading else 86.0 if isinstance(line, Binding) else 68.0) - position
                rank -= number / 10
                entries.append((_forms(line), (rank, rank, min(rank, 72.0 - position))))
            ranked.append((heading, entries))
        return ranked

    def sections(
        self, since: float = 0.0, uncommitted: Sequence[str] = (), budget: int = 9500
    ) -> list[Section]:
        """(heading, lines), the most important first, for a context of `budget` bytes. Of another
        conversation that was last active before `since`, such as the time of a written handover, only the
        standing instructions are given."""
        log = (self._log and self._log.output()) or ""
        writer, sections = self._writer, []
        for position, (key, document) in enumerate(self._latest[:_CONVERSATIONS]):
            checkpoint = document["checkpoint"]
            lines, room = writer.rules(checkpoint), min(_ROOM_OF_OTHERS, budget // 8)
            if key in self._live:
                lines = writer.aside(key, checkpoint, room) + lines + _files(checkpoint["files"][::-1])
            elif key == self._own or checkpoint["time"] >= since:
                if position == 0:  # The room is for the work that the reader goes on with.
                    lines = writer.task(key, checkpoint, budget * 3 // 5) + lines
                    lines += writer.state(checkpoint, budget // 8)
                    lines += self._changes(checkpoint, log, uncommitted)
                else:
                    lines = writer.aside(key, checkpoint, room) + lines + writer.state(checkpoint, 0)
                if (summary := checkpoint["summary"]) and summary["id"] != self._has:
                    lines.append(writer.summary(document, 0 if position else budget // 4))
            if lines:
                sections.append((self._heading(key, document), lines))
        older = (document["checkpoint"] for _, document in self._latest[_CONVERSATIONS:])
        if rules := [rule for checkpoint in older for rule in writer.rules(checkpoint)[::-1]]:
            sections.append(("Automatic handover of older conversations", rules[:_OLDER_INSTRUCTIONS]))
        return sections

    def _find_latest(self, remember: bool) -> None:
        """The reader's own conversation, then those that were left, then those that are open beside it."""
        from relight.boot.checkpoint.activity import has_content
        from relight.boot.checkpoint.presence import is_caller, is_live

        own = store.load(self._project, self._own) if self._own else None
        others = recent.newest(self._project, self._own, _LOOKED_AT, remember=remember)
        found = [(key, record) for key, record in others if has_content(record["checkpoint"])]
        self._live = {key for key, record in found if is_live(record, own)}
        found.sort(key=lambda entry: -entry[1]["checkpoint"]["time"])
        found[:_CONVERSATIONS] = sorted(found[:_CONVERSATIONS], key=lambda entry: entry[0] in self._live)
        self._latest = [(self._own, own), *found] if own and has_content(own["checkpoint"]) else found
        if not self._own:  # An MCP server is not told its conversation, but the client is its ancestor.
            own = next((record for _, record in others if is_caller(record)), None)
        if own and (summary := own["checkpoint"]["summary"]):
            self._has = summary["id"]  # A fork has its origin's.

    def _heading(self, key: str, document: Record) -> str:
        checkpoint = document["checkpoint"]
        whose = (
            "a conversation" if document["client"] == "framework" else f"a {document['client']} conversation"
        )
        whose += f" of {agent}" if (agent := document.get("agent", "agent")) != "agent" else ""
        whose = "this conversation" if key == self._own else whose
        place = f" in {checkpoint['place']}" if checkpoint.get("place") else ""
        if key in self._live:
            return f"Someone else's work, not yours to take over: {whose}{place} that is still open"
        return f"Automatic handover of {whose}{place}, to {moment(checkpoint['time'])}"

    def _ask_git(self, checkpoint: Checkpoint) -> None:
        from relight.state.git import GitCall, work_tree

        if work_tree(self._project.tree):
            period = (
                f"--since=@{int(checkpoint['started'])}",
                f"--until=@{checkpoint['time'] + _AFTERMATH:.0f}",
            )
            self._log = GitCall(
                self._project.tree, "log", "-8", "--no-show-signature", "--format=%h %s", *period
            )

    def _changes(self, checkpoint: Checkpoint, log: str, uncommitted: Sequence[str]) -> list[Line]:
        from relight.boot.checkpoint.activity import one_line

        # With another conversation at work, a file's time does not tell whose it is.
        touched = [] if self._live else self._touched(checkpoint, uncommitted)
        commits = [Line(f"Commit: {one_line(line, 120)}") for line in log.splitlines()]
        return _files(checkpoint["files"][::-1] + touched) + commits

    def _touched(self, checkpoint: Checkpoint, uncommitted: Sequence[str]) -> list[str]:
        """Uncommitted files that changed while the conversation ran: shell commands name none."""
        touched = []
        for path in uncommitted[:500]:
            try:
                changed = os.lstat(path).st_mtime
            except OSError:
                continue  # git does not know when a file was deleted.
            if checkpoint["started"] <= changed <= checkpoint["time"] + _AFTERMATH:
                touched.append(self._project.in_tree(path))
        return touched


def _listed(lines: Sequence[Line]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _forms(line: Line, place: str = "") -> tuple[str, ...]:
    return tuple(f"- {place}{text}" for text in (line.short, line.short, line))


def _of_this_shell() -> str:
    """The conversation whose agent runs this command, where its client tells."""
    for name, client in clients.CLIENTS.items():
        if client.session and (session := os.environ.get(client.session)):
            return store.conversation_key(name, session)
    return ""


def _files(changed: list[str]) -> list[Line]:
    from relight.boot.checkpoint.activity import one_line

    paths = [path for path in dict.fromkeys(changed) if not _is_scratch(path)]
    more = f", and {len(paths) - 12} more" if len(paths) > 12 else ""
    return [Line(f"Files changed: {one_line(', '.join(paths[:12]), 800)}{more}")] if paths else []


def _is_scratch(path: str) -> bool:
    return path.startswith(_SCRATCH) or (path.startswith("/") and "/.claude/plans/" in path)
