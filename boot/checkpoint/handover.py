"""The automatic handover, as lines for the context: the latest checkpoints, and what git adds to them."""

from __future__ import annotations

import os

from relight.boot.checkpoint import recent, store
from relight.state import files
from relight.state.times import moment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.boot.checkpoint.shapes import Checkpoint, Record
    from relight.state.config import Config
    from relight.state.git import GitCall
    from relight.state.project import Project

    Section = tuple[str, list[str]]

_CONVERSATIONS = 3
_LOOKED_AT = 20
_OLDER_INSTRUCTIONS = 8
# A command that was still running when the sandbox died changed files after the last hook.
_AFTERMATH = 600


class Binding(str):
    """A line that still binds the agent: a standing instruction, or an open to-do."""


class AutomaticHandover:
    """Starts git when it is made, so that the caller's own work overlaps. Call `sections` exactly once."""

    def __init__(
        self, project: Project, conversation: str | None = None, use_git: bool = True, remember: bool = False
    ) -> None:
        self._project = project
        self._own = (conversation or "").partition("+")[0]
        self._latest = (
            _latest(project, self._own, remember) if os.path.isdir(project.state(store.FOLDER)) else []
        )
        self._log: GitCall | None = None
        if self._latest and use_git and not files.is_frugal():
            self._ask_git(self._latest[0][1]["checkpoint"])

    def leave_out_forgotten(self, config: Config) -> None:
        from relight.state.layout import Places

        folder = Places(self._project, config).rejected
        if self._latest and os.path.isdir(folder):
            from relight.boot.checkpoint.forgotten import strike_forgotten

            strike_forgotten(self._project, folder, [document["checkpoint"] for _, document in self._latest])

    def sections(self, since: float = 0.0, uncommitted: Sequence[str] = ()) -> list[Section]:
        """(heading, lines), the most important first. Of another conversation that was last active before
        `since`, such as the time of a written handover, only the standing instructions are given."""
        log = (self._log and self._log.output()) or ""
        sections = []
        told: set[str] = set()
        for position, (key, document) in enumerate(self._latest[:_CONVERSATIONS]):
            checkpoint, first = document["checkpoint"], position == 0
            rules = _untold_rules(checkpoint, told)
            if checkpoint["time"] < since and key != self._own:
                lines = rules
            elif first:
                lines = _account(checkpoint, rules, self._changes(checkpoint, log, uncommitted))
            else:
                failing = _failures(checkpoint, passed=False)[:2]
                requests = _requests(checkpoint)
                lines = requests[:1] + rules + _unfinished(checkpoint) + failing + requests[1:][-1:]
            if lines:
                whose = "this conversation" if key == self._own else f"a {document['client']} conversation"
                sections.append((f"Automatic handover of {whose}, to {moment(checkpoint['time'])}", lines))
        older = (document["checkpoint"] for _, document in self._latest[_CONVERSATIONS:])
        if rules := [rule for checkpoint in older for rule in _untold_rules(checkpoint, told)[::-1]]:
            sections.append(("Automatic handover of older conversations", rules[:_OLDER_INSTRUCTIONS]))
        return sections

    def _ask_git(self, checkpoint: Checkpoint) -> None:
        from relight.state.git import GitCall, work_tree

        if work_tree(self._project.root):
            period = (
                f"--since=@{int(checkpoint['started'])}",
                f"--until=@{checkpoint['time'] + _AFTERMATH:.0f}",
            )
            self._log = GitCall(
                self._project.root, "log", "-8", "--no-show-signature", "--format=%h %s", *period
            )

    def _changes(self, checkpoint: Checkpoint, log: str, uncommitted: Sequence[str]) -> list[str]:
        from relight.boot.checkpoint.activity import one_line

        edited = checkpoint["files"][::-1]
        paths = list(dict.fromkeys(edited + self._touched(checkpoint, uncommitted)))
        more = f", and {len(paths) - 12} more" if len(paths) > 12 else ""
        lines = [f"Files changed: {one_line(', '.join(paths[:12]), 600)}{more}"] if paths else []
        return lines + [f"Commit: {one_line(line, 120)}" for line in log.splitlines()]

    def _touched(self, checkpoint: Checkpoint, uncommitted: Sequence[str]) -> list[str]:
        """Uncommitted files that changed while the conversation ran: shell commands name none."""
        touched = []
        for path in uncommitted[:500]:
            try:
                changed = os.lstat(path).st_mtime
            except OSError:
                continue  # git does not know when a file was deleted.
            if checkpoint["started"] <= changed <= checkpoint["time"] + _AFTERMATH:
                touched.append(self._project.relative(path))
        return touched


def _latest(project: Project, own: str, remember: bool) -> list[tuple[str, Record]]:
    from relight.boot.checkpoint.activity import has_content

    found = []
    document = store.load(project, own) if own else None
    if document and has_content(document["checkpoint"]):
        found.append((own, document))
    others = recent.newest(project, own, _LOOKED_AT, remember=remember)
    for key, other in others:
        if has_content(other["checkpoint"]):
            found.append((key, other))
    return sorted(found, key=lambda entry: (entry[0] != own, -entry[1]["checkpoint"]["time"]))


def _account(checkpoint: Checkpoint, rules: list[str], changes: list[str]) -> list[str]:
    requests, failing = _requests(checkpoint), _failures(checkpoint, passed=False)
    said = [f'The agent last said: "{checkpoint["reply"]}"'] if checkpoint["reply"] else []
    urgent = requests[:1] + said + requests[1:2] + rules[:8] + _unfinished(checkpoint) + failing[:3] + changes
    return urgent + requests[2:] + rules[8:] + failing[3:] + _failures(checkpoint, passed=True)


def _untold_rules(checkpoint: Checkpoint, told: set[str]) -> list[str]:
    rules = [rule for rule in reversed(checkpoint["instructions"]) if rule not in told]
    told.update(rules)
    return [Binding(f'Standing instruction: "{rule}"') for rule in rules]


def _failures(checkpoint: Checkpoint, passed: bool) -> list[str]:
    from relight.boot.checkpoint.activity import is_lookup

    outcome = "later passed" if passed else "not passed since"
    latest_first = checkpoint["failures"][::-1]
    return [
        f"Failed{f' {count} times' if count > 1 else ''}, {outcome}: `{failure['command']}`"
        for failure in sorted(latest_first, key=is_lookup)
        for count in [failure["count"]]
        if failure["passed"] == passed
    ]


def _requests(checkpoint: Checkpoint) -> list[str]:
    return [
        f'{"Earlier" if age else "Latest"} request: "{request}"'
        for age, request in enumerate(reversed(checkpoint["requests"]))
    ]


def _unfinished(checkpoint: Checkpoint) -> list[str]:
    running = [f"Started, and not seen to end: `{command}`" for command in checkpoint["running"]]
    return running + [
        Binding(f"To do{' (in progress)' if status == 'in_progress' else ''}: {text}")
        for _, text, status in checkpoint["todos"]
    ]
