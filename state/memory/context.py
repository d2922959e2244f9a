"""What memory gives to the context: facts, the journal and the latest daily logs. Never a candidate."""

from __future__ import annotations

import os

from relight.state import files, times
from relight.state.errors import explain
from relight.state.files import markdown_names
from relight.state.layout import Places, dated_logs
from relight.state.notebook.document import STATUSES
from relight.state.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.state.config import Config
    from relight.state.memory.shapes import Line
    from relight.state.notebook.document import Document
    from relight.state.project import Project

_FACTS, _JOURNAL_ENTRIES, _LOG_LINES, _NOTICES = 40, 10, 12, 3
_CHANGES, _CHANGES_CHECKED = 4, 12
_LINE_LIMIT, _CHANGE_LIMIT, _COMPARED = 500, 100, 150
_STATUS_IN_SECTION = {"pending": "open", "completed": "done"}
_KIND_WEIGHTS = {
    "constraint": 1.0,
    "decision": 0.9,
    "preference": 0.9,
    "mistake": 0.8,
    "pattern": 0.7,
    "fact": 0.7,
}


def context_lines(
    project: Project, config: Config, query: str = "", notebook: Sequence[Document] = ()
) -> list[Line]:
    """Best first. `part` is "digest" or "recent"; lines marked `keep` are the last to go.

    A logged change to the notebook is shown only while the `notebook` bears it out.
    """
    places = Places(project, config)
    lines: list[Line] = []
    problems: list[str] = []
    if markdown_names(places.facts):
        lines += _fact_lines(project, places, query, problems)
    if files.list_folder(places.journal):
        lines += _journal_lines(project, config, problems)
    lines += _log_lines(project, places.daily, notebook, problems)
    lines += [_line(f"Skipped: {problem}", "digest", "", 0.6) for problem in problems[:_NOTICES]]
    if len(problems) > _NOTICES:
        text = (
            f"Skipped {len(problems) - _NOTICES} more damaged files: `{project.command()} doctor` names them."
        )
        lines.append(_line(text, "digest", "", 0.6))
    return lines


def _fact_lines(project: Project, places: Places, query: str, problems: list[str]) -> list[Line]:
    from relight.state.memory.facts import describe
    from relight.state.memory.lessons import living_facts
    from relight.state.memory.strength import is_held

    living, damaged = living_facts(project, places)
    problems += damaged
    lines = []
    for fact, confidence in living:
        weight = confidence * _KIND_WEIGHTS[fact["kind"]]
        # A constraint cut short could say the opposite.
        text = describe(fact) if is_held(fact) else shorten(describe(fact), _LINE_LIMIT)
        lines.append(_line(text, "digest", fact["file"], weight, fact["line"], fact["id"], is_held(fact)))
    if query:
        _raise_matches(lines, query)
    lines.sort(key=lambda line: (not line["keep"], -line["weight"], line["id"]))
    shown = max(_FACTS, sum(line["keep"] for line in lines))
    if len(lines) > shown:
        text = f"{len(lines) - shown} more facts: `{project.command()} recall WORDS` finds them."
        return [*lines[:shown], _line(text, "digest", project.relative(places.facts), 0.5)]
    return lines


def _raise_matches(lines: list[Line], query: str) -> None:
    from relight.state.notebook.match import KEYWORD, scores

    found = {n: score % KEYWORD for n, score in scores([line["text"] for line in lines], query).items()}
    best = max(found.values(), default=0.0) or 1.0
    for n, line in enumerate(lines):
        line["weight"] = (line["weight"] + (1 + found[n] / best if n in found else 0)) / 3


def _journal_lines(project: Project, config: Config, problems: list[str]) -> list[Line]:
    from relight.state.journal.replay import describe, replay

    journal = replay(project, config)
    problems += journal["problems"]
    standing = [entry for entry in reversed(journal["entries"]) if not entry["superseded_by"]]
    standing.sort(key=lambda entry: not entry["conflicts"])
    lines = [
        _line(
            f"Journal {describe(entry)}",
            "digest" if entry["conflicts"] else "recent",
            entry["file"],
            0.7 - 0.03 * rank,
            keep=bool(entry["conflicts"]),
        )
        for rank, entry in enumerate(standing[:_JOURNAL_ENTRIES])
    ]
    if len(standing) > len(lines):
        text = f"{len(standing) - len(lines)} more journal entries: `{project.command()} journal`."
        lines.append(_line(text, "recent", os.path.dirname(standing[0]["file"]), 0.4))
    return lines


def _log_lines(
    project: Project, folder: str, notebook: Sequence[Document], problems: list[str]
) -> list[Line]:
    lines: list[Line] = []
    # Tomorrow counts too: a log that someone names by local time can be a day ahead of UTC.
    first, last = times.day(1), times.day(-1)
    names = [name for name in reversed(dated_logs(folder)) if first <= name[:10] <= last]
    if not names:
        return []
    from relight.state.notebook.daily import cached_entries

    paths = [os.path.join(folder, name) for name in names]
    for name, path, entries in zip(names, paths, cached_entries(project, paths), strict=True):
        if isinstance(entries, Exception):
            problems.append(project.relative(explain(entries)).partition("\n")[0])
            continue
        file = project.relative(path)
        told = _worth_telling(entries, notebook)
        if len(told) < len(entries):
            told.append((1, f"({len(entries) - len(told)} more in {file})"))
        for number, text in told:
            weight = 0.4 - 0.005 * min(len(lines), 60)
            lines.append(_line(f"{name[:10]} {shorten(text, _LINE_LIMIT)}", "recent", file, weight, number))
    return lines


def _worth_telling(entries: list[tuple[int, str]], notebook: Sequence[Document]) -> list[tuple[int, str]]:
    """A log's latest entries, newest first. Few are changes to the notebook, whose items are shown anyway."""
    from relight.state.notebook.daily import NOTEBOOK_MARK

    written = [(number, text) for number, text in entries if NOTEBOOK_MARK not in text]
    changes = []
    for number, text in [entry for entry in entries if NOTEBOOK_MARK in entry[1]][-_CHANGES_CHECKED:]:
        who, _, change = text.partition(NOTEBOOK_MARK)
        if _is_current(change, notebook):
            changes.append((number, shorten(f"{who}: {change}", _CHANGE_LIMIT)))
    return sorted(written[-_LOG_LINES:] + changes[-_CHANGES:], reverse=True)


def _is_current(change: str, notebook: Sequence[Document]) -> bool:
    """Whether the notebook still bears out a logged change, so that no finished work shows as pending."""
    label, _, text = change.partition(": ")
    if label.startswith("field note "):
        items = (item for each in notebook for item in each.items if item.number is not None)
        return any(f"field note {item.number}" == label and item.status == "info" for item in items)
    status = label if label in STATUSES else _STATUS_IN_SECTION.get(label, "info")
    if status == "done":
        return False  # Finished work stands right above the log.
    subject = _subject(text)
    return any(
        item.status == status and _subject(item.text) == subject for each in notebook for item in each.items
    )


def _subject(text: str) -> str:
    """The start of an item's text, as the log and the notebook both have it: without a status's reason."""
    return text[:_COMPARED].partition(" (")[0]


def _line(
    text: str, part: str, file: str, weight: float, line: int = 1, id: str = "", keep: bool = False
) -> Line:
    return {"text": text, "part": part, "file": file, "line": line, "id": id, "weight": weight, "keep": keep}
