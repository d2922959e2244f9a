"""Move finished work out of the notebook, into a file that `recall` still searches."""

from __future__ import annotations

from relight.state.layout import sources
from relight.state.notebook.document import UNFINISHED, Item, own_end
from relight.state.notebook.edit.draft import Draft, log_change, put_in_archive
from relight.state.notebook.edit.work import SECTIONS
from relight.state.notebook.edit.write import Done, NotebookEdit
from relight.state.notebook.read.reader import read_items
from relight.state.project import Project

_FINISHED = ("done", "cancelled", "superseded")
_LASTING = ("constraint", "decision", "lesson", "objective", "problem", "caution", "loose end")
_GROUPS = ("title", "heading", "label", "columns")


def archive(project: Project, author: str | None = None) -> Done:
    """What is left reads as it did. What was tried and failed stays, so that nobody tries it again."""
    with NotebookEdit(project, "archive finished work", author) as change:
        moved: list[str] = []
        counts = []
        for kind, path in sources(project, change.config):
            if kind not in ("state", "handover") or not change.load(kind, path).items:
                continue
            draft = Draft(change, kind, path)
            if roots := _harmless(draft, _finished(draft)):
                gone = [item for index in roots for item in draft.family(index)]
                counts.append(f"{sum(item.shape not in _GROUPS for item in gone)} from {draft.file}")
                moved += [f"# Archived from {draft.file}", *_with_headings(draft, roots), ""]
                draft.lines = _without(draft, roots)
                draft.save()
        if not moved:
            return change.done("There is no finished work to archive.")
        target = put_in_archive(change, "state", "\n".join(moved))
    log_change(change, f"archived finished work in {target}")
    return change.done(f"Moved finished items to {target}: {', '.join(counts)}. `relight undo` reverts this.")


def _finished(draft: Draft) -> list[int]:
    """The topmost items under which all is over. The steps of an open task stay with it."""
    roots: list[int] = []
    index = 0
    while index < len(draft.items):
        item, family = draft.items[index], draft.family(index)
        if _is_over(draft, item, family):
            roots.append(index)
        index += 1 if item.shape in _GROUPS and roots[-1:] != [index] else len(family)
    return roots


def _is_over(draft: Draft, item: Item, family: list[Item]) -> bool:
    if item.shape == "title" or any(map(_still_counts, family)):
        return False
    if item.age:
        return item.shape == "heading" or item.status in _FINISHED
    if draft.kind == "handover":  # What the latest one calls done is its account of the work.
        return False
    if item.shape not in _GROUPS:
        return item.status in _FINISHED
    statements = [each for each in family if each.shape not in (*_GROUPS, "code", "comment")]
    over = (*_FINISHED, "info") if item.status == "done" else _FINISHED  # Its review has no status.
    is_done = bool(statements) and all(each.status in over for each in statements)
    return is_done and item.text not in SECTIONS.values()


def _still_counts(item: Item) -> bool:
    names_a_loose_end = item.status == "done" and item.role == "work"
    return item.status in (*UNFINISHED, "failed") or item.pinned or item.role in _LASTING or names_a_loose_end


def _harmless(draft: Draft, roots: list[int]) -> list[int]:
    """Without those whose going would change the status of a neighbour, as a list's last box can."""
    while roots:
        gone = {item.line for index in roots for item in draft.family(index)}
        left = [item for item in draft.items if item.line not in gone]
        after = read_items("\n".join(_without(draft, roots)), draft.kind, draft.file)
        pairs = zip(left, after, strict=False)
        changed = next((old for old, new in pairs if (old.text, old.status) != (new.text, new.status)), None)
        if changed is None:
            return roots if len(left) == len(after) else []
        roots.remove(min(roots, key=lambda index: abs(draft.items[index].line - changed.line)))
    return roots


def _span(draft: Draft, index: int) -> range:
    """The indexes of the lines of an item and all under it."""
    return range(draft.items[index].line - 1, own_end(draft.family(index)[-1], draft.lines))


def _without(draft: Draft, roots: list[int]) -> list[str]:
    gone = {number for index in roots for number in _span(draft, index)}
    lines: list[str] = []
    for number, line in enumerate(draft.lines):
        doubles_a_blank = not line.strip() and number - 1 in gone and not "".join(lines[-1:]).strip()
        if number not in gone and not doubles_a_blank:
            lines.append(line)
    return lines or [""]


def _with_headings(draft: Draft, roots: list[int]) -> list[str]:
    lines: list[str] = []
    given: set[int] = set()
    for index in roots:
        for above in reversed(draft.ancestors(draft.items[index])):
            if above.line not in given and above.shape != "title":
                given.add(above.line)
                lines += ["", *draft.lines[above.line - 1 : own_end(above, draft.lines)]]
        lines += [""] * (draft.items[index].shape not in ("item", "row") or not lines)
        lines += [draft.lines[number] for number in _span(draft, index)]
    return lines
