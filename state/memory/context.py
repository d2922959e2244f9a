"""What memory gives to the context: facts, the journal and the latest daily logs. Never a candidate."""

from __future__ import annotations

import os

from relight.state import files, times
from relight.state.cache import problem_of
from relight.state.files import markdown_names
from relight.state.layout import MemoryFolders, dated_logs
from relight.state.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.config import Config
    from relight.state.memory.shapes import MemoryLine
    from relight.state.project import Project

_FACTS, _JOURNAL_ENTRIES, _LOG_LINES, _NOTICES = 40, 10, 12, 3
_LINE_LIMIT = 500
_KIND_WEIGHTS = {
    "constraint": 1.0,
    "decision": 0.9,
    "preference": 0.9,
    "mistake": 0.8,
    "pattern": 0.7,
    "fact": 0.7,
}


def context_lines(project: Project, config: Config, query: str = "") -> list[MemoryLine]:
    """Best first. `part` is "digest" or "recent"; lines marked `keep` are the last to go."""
    places = MemoryFolders(project, config)
    lines: list[MemoryLine] = []
    problems: list[str] = []
    if markdown_names(places.facts):
        lines += _fact_lines(project, places, query, problems)
    if files.list_folder(places.journal):
        lines += _journal_lines(project, config, problems)
    lines += _log_lines(project, places.daily, problems)
    lines += [_line(f"Skipped: {problem}", "digest", "", 0.6) for problem in problems[:_NOTICES]]
    if len(problems) > _NOTICES:
        text = (
            f"Skipped {len(problems) - _NOTICES} more damaged files: `{project.command()} doctor` names them."
        )
        lines.append(_line(text, "digest", "", 0.6))
    return lines


def _fact_lines(project: Project, places: MemoryFolders, query: str, problems: list[str]) -> list[MemoryLine]:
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


def _raise_matches(lines: list[MemoryLine], query: str) -> None:
    from relight.state.notebook.match import KEYWORD, scores

    found = {n: score % KEYWORD for n, score in scores([line["text"] for line in lines], query).items()}
    best = max(found.values(), default=0.0) or 1.0
    for n, line in enumerate(lines):
        line["weight"] = (line["weight"] + (1 + found[n] / best if n in found else 0)) / 3


def _journal_lines(project: Project, config: Config, problems: list[str]) -> list[MemoryLine]:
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


def _log_lines(project: Project, folder: str, problems: list[str]) -> list[MemoryLine]:
    lines: list[MemoryLine] = []
    # Tomorrow counts too: a log that someone names by local time can be a day ahead of UTC.
    first, last = times.day(1), times.day(-1)
    names = [name for name in reversed(dated_logs(folder)) if first <= name[:10] <= last]
    if not names:
        return []
    from relight.state.notebook.daily import NOTEBOOK_MARK, cached_entries

    paths = [os.path.join(folder, name) for name in names]
    for name, path, entries in zip(names, paths, cached_entries(project, paths), strict=True):
        if isinstance(entries, Exception):
            problems.append(problem_of(project, path, entries).cause)
            continue
        file = project.relative(path)
        # What a notebook command logged is in the notebook, and only there is it up to date.
        written = [(number, text) for number, text in entries if NOTEBOOK_MARK not in text]
        told = written[-_LOG_LINES:][::-1]
        if len(told) < len(written):
            told.append((1, f"({len(written) - len(told)} more in {file})"))
        for number, text in told:
            weight = 0.4 - 0.005 * min(len(lines), 60)
            lines.append(_line(f"{name[:10]} {shorten(text, _LINE_LIMIT)}", "recent", file, weight, number))
    return lines


def _line(
    text: str, part: str, file: str, weight: float, line: int = 1, id: str = "", keep: bool = False
) -> MemoryLine:
    return {"text": text, "part": part, "file": file, "line": line, "id": id, "weight": weight, "keep": keep}
