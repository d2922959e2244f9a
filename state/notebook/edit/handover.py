"""Write a handover. The file keeps each author's latest; what it replaces goes to the archive."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from relight.state import times
from relight.state.author import current_author
from relight.state.dates import find_time
from relight.state.layout import path_of, sources
from relight.state.notebook.document import UNFINISHED, Item
from relight.state.notebook.edit.draft import (
    Draft,
    as_typed,
    checked,
    log_change,
    one_line,
    put_in_archive,
    secret_warnings,
)
from relight.state.notebook.edit.write import Done, NotebookEdit
from relight.state.notebook.read.blocks import read_blocks
from relight.state.project import Project
from relight.state.redact import redact
from relight.state.repository import Repository
from relight.state.text import clip

if TYPE_CHECKING:
    from relight.state.config import Config

TITLE = "# Handover"
_OWN_HEADING = re.compile(r"Handover \d{4}-\d\d-\d\d [\d:]{8} UTC by (\S+)")
_COMMITS, _FILES = 10, 20


def write(
    project: Project,
    summary: str,
    *,
    pending: Sequence[str] = (),
    problems: Sequence[str] = (),
    recommendations: Sequence[str] = (),
    risks: Sequence[str] = (),
    author: str | None = None,
    gate: Callable[[Config], list[str]],
) -> Done:
    """Without `pending`, the unfinished work of the handover that this one replaces is carried over.

    `gate` raises to stop it, or returns the failures that go on record.
    """
    sections = {
        "Summary": _nested(checked(summary, "the summary")) if summary.strip() else [],
        "Pending": [f"- [ ] {as_typed(one_line(text), 'open')}" for text in pending],
        "Problems": [f"- {as_typed(one_line(text))}" for text in problems],
        "Recommendations": [f"- {as_typed(one_line(text))}" for text in recommendations],
        "Risks": [f"- {as_typed(one_line(text))}" for text in risks],
    }
    change = NotebookEdit(project, f"handover: {clip(' '.join(summary.split()), 60)}", author)
    config = change.config
    warnings = secret_warnings(summary, *pending, *problems, *recommendations, *risks)
    failures = gate(config)
    sections["Problems"] += [f"- {one_line(failure)}" for failure in failures]
    path = path_of(project, config, "handover")
    repository = Repository(project)
    with change:
        draft = Draft(change, "handover", path)
        # Agents of one name work side by side in worktrees, and must not replace each other's entries.
        signature = current_author(
            f"{change.author}@{project.worktree.name}" if project.worktree else change.author
        )
        # A file that is also the state holds more than handovers.
        replaced = _replaced_lines(draft, signature, foreign=("handover", path) in sources(project, config))
        old = [item for item in draft.items if item.line in replaced and not item.age]
        work = [item for item in draft.items if item.line in replaced and item.status in UNFINISHED]
        if not pending:
            sections["Pending"] = [_carried(draft, item) for item in work]
        elif work := [item for item in work if item.text not in map(one_line, pending)]:
            listed = "".join(f"\n  {clip(item.text, 100)}" for item in work[:10])
            warnings.append(f"This replaces {len(work)} unfinished items of the earlier handover:{listed}")
        rules = (item for item in old if item.role == "constraint" and item.shape not in ("heading", "label"))
        sections["Constraints"] = [_carried(draft, item) for item in rules if item.text not in summary]
        since = max(
            (find_time(item.text) or 0 for item in old if _OWN_HEADING.fullmatch(item.text)), default=0
        )
        sections["Files and commits"] = _git_facts(project, repository, since)
        archived = _archive(change, [draft.lines[number - 1] for number in sorted(replaced)])
        draft.lines = [line for number, line in enumerate(draft.lines, 1) if number not in replaced] or [""]
        _add_entry(draft, signature, sections)
    log_change(change, f"handover: {summary}")
    message = f"Wrote the handover to {draft.file}." + (
        f" The earlier one is in {archived}." if archived else ""
    )
    return change.done(message, "", [*warnings, *failures])


def _nested(markdown: str) -> list[str]:
    """The text with its headings below the entry's, and no fence or comment left open."""
    lines = markdown.replace("\r\n", "\n").replace("\r", "\n").strip("\n").split("\n")
    blocks = read_blocks("\n".join(lines))
    closed = {
        n for item in blocks if item.shape in ("code", "comment") for n in range(item.line - 1, item.end)
    }
    for number in set(range(len(lines))) - closed:
        lines[number] = re.sub(r"^(\s*)(```|~~~|<!--)", r"\1\\\2", lines[number])
    for item in blocks:
        if item.shape in ("title", "heading"):
            heading = f"{'#' * min(len(item.marker) + 2, 6)} {item.text}"
            lines[item.line - 1 : item.end] = [heading] + [""] * (item.end - item.line)
    return lines


def _replaced_lines(draft: Draft, author: str, *, foreign: bool) -> set[int]:
    """The author's earlier entries; and if `foreign`, all that no other author's entry holds."""
    own: set[int] = set()
    kept: set[int] = set()
    starts = [item for item in draft.items if item.shape in ("title", "heading") and len(item.marker) <= 2]
    for item, following in zip(starts, [*starts[1:], None], strict=False):
        if entry := _OWN_HEADING.fullmatch(item.text):
            lines = range(item.line, following.line if following else len(draft.lines) + 1)
            (own if entry[1] == author else kept).update(lines)
    if not foreign:
        return own
    first = 3 if draft.lines[:2] == [TITLE, ""] else 1
    return set(range(first, len(draft.lines) + 1)) - kept


def _carried(draft: Draft, item: Item) -> str:
    """One list item. A file's own text is used where it can be, since the item's is redacted."""
    text = " ".join(" ".join(draft.lines[item.line - 1 : draft.last_line(item)]).split())
    text = re.sub(r"^[>#| ]*(?:(?:[-*+]|\d+[.)]) )?(?:\[.?\] )?", "", text)
    if item.status not in UNFINISHED:
        return f"- {text}"
    tag = {"blocked": " (blocked)", "waiting": " (waiting for approval)"}.get(item.status, "")
    return f"- [ ] {text}" + ("" if text.endswith(")") else tag)


def _git_facts(project: Project, repository: Repository, since: float) -> list[str]:
    repository.read()
    if not repository.top:
        return []
    head = f", at commit {repository.head[:10]}" if repository.head else ""
    lines = [f"- {repository.position()}{head}"]
    lines += [f"- In the worktree {project.worktree.top}"] if project.worktree else []
    commits = [commit for commit in repository.commits() if commit.time >= since]
    lines += [
        f"- Commit {commit.id[:7]}: {clip(commit.subject, 100)}"
        for commit in commits[: _COMMITS if since else 3]
    ]
    if changed := [project.in_tree(path) for path in repository.changed]:
        more = f", and {len(changed) - _FILES} more" if len(changed) > _FILES else ""
        lines.append(f"- Uncommitted: {', '.join(changed[:_FILES])}{more}")
    return [redact(" ".join(line.split())) for line in lines]


def _archive(change: NotebookEdit, lines: list[str]) -> str:
    text = "\n".join(lines)
    return "" if text.strip() in ("", TITLE) else put_in_archive(change, "handover", text)


def _add_entry(draft: Draft, author: str, sections: dict[str, list[str]]) -> None:
    entry = [f"## Handover {times.moment(time.time())} by {author}"]
    for heading, lines in sections.items():
        entry += ["", f"### {heading}", "", *lines] if lines else []
    if not "".join(draft.lines).strip():
        draft.lines = [TITLE, ""]
    first = next((n for n, line in enumerate(draft.lines) if _OWN_HEADING.fullmatch(line[3:])), None)
    if first is None:
        draft.append(entry)
    else:
        draft.insert(first, [*entry, ""])
    draft.save()
