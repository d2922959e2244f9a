"""The journal's state is its replay: what stands, what was superseded, and what conflicts."""

from __future__ import annotations

from relight.state.cache import Problem
from relight.state.files import markdown_names
from relight.state.journal.entries import id_in_name, read_entries
from relight.state.layout import MemoryFolders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from relight.state.config import Config
    from relight.state.journal.shapes import Journal, JournalEntry
    from relight.state.project import Project

_DECISIONS_COMPARED = 30
_EXCLUSIVE_KINDS = ("decision", "claim")


def replay(project: Project, config: Config) -> Journal:
    """Every entry, oldest first. Damaged, edited and deleted ones are named in `problems`."""
    places = MemoryFolders(project, config)
    found, problems = read_entries(project, places)
    entries = _in_order(found)
    by_id = {entry["id"]: entry for entry in entries}
    present = set(map(id_in_name, markdown_names(places.journal)))
    for entry in entries:
        file = entry["file"]
        problems += [
            Problem.of(file, f"{file}: follows the entry {gone}, which was deleted", "restore it from git")
            for gone in entry["follows"]
            if gone not in present
        ]
        for old in entry["supersedes"]:
            if old in by_id:
                by_id[old]["superseded_by"].append(entry["id"])
    for one, other in _conflicts(entries):
        if other["id"] not in one["conflicts"]:
            one["conflicts"].append(other["id"])
            other["conflicts"].append(one["id"])
    return {"entries": entries, "problems": problems}


def describe(entry: JournalEntry) -> str:
    topic = f" on {entry['topic']}" if entry["topic"] else ""
    line = f"{entry['id']} {entry['time'][:16].replace('T', ' ')} {entry['author']}, {entry['kind']}{topic}: "
    remarks = (
        ("supersedes", entry["supersedes"]),
        ("superseded by", entry["superseded_by"]),
        ("CONFLICTS with", entry["conflicts"]),
    )
    return (
        line + entry["summary"] + "".join(f" [{words} {' '.join(ids[:5])}]" for words, ids in remarks if ids)
    )


def _in_order(entries: list[JournalEntry]) -> list[JournalEntry]:
    """By time, but each after those that it follows: clocks differ, and a second holds many entries."""
    waiting = {entry["id"]: entry for entry in entries}
    ordered = []
    for entry in entries:
        path = [entry] if waiting.pop(entry["id"], None) else []
        while path:
            earlier = next((old for old in path[-1]["follows"] if old in waiting), None)
            if earlier:
                path.append(waiting.pop(earlier))
            else:
                ordered.append(path.pop())
    return ordered


def _conflicts(entries: list[JournalEntry]) -> Iterator[tuple[JournalEntry, JournalEntry]]:
    standing = [entry for entry in entries if not entry["superseded_by"]]
    origins: dict[str, set[str]] = {}
    for entry in entries:
        origins[entry["id"]] = {first for old in entry["supersedes"] for first in origins.get(old) or {old}}
    latest: dict[tuple[str, str], dict[str, JournalEntry]] = {}
    for entry in standing:
        # Two corrections of one entry conflict, whoever wrote them; on a topic, only two authors can.
        claims: list[tuple[tuple[str, str], str]] = [
            (("corrects", first), entry["id"]) for first in sorted(origins[entry["id"]])
        ]
        if entry["topic"] and entry["kind"] in _EXCLUSIVE_KINDS:
            claims.append(((entry["kind"], entry["topic"]), entry["author"]))
        for subject, claimant in claims:
            latest.setdefault(subject, {})[claimant] = entry
    for subject, claimants in latest.items():
        rivals = list(claimants.values())
        for index, one in enumerate(rivals):
            for other in rivals[:index]:
                if subject[0] == "claim" or one["summary"].casefold() != other["summary"].casefold():
                    yield one, other
    yield from _opposed([entry for entry in standing if entry["kind"] == "decision"][-_DECISIONS_COMPARED:])


def _opposed(decisions: list[JournalEntry]) -> Iterator[tuple[JournalEntry, JournalEntry]]:
    """Decisions of different authors that contradict each other in so many words, topic or no topic."""
    if len({entry["author"] for entry in decisions}) < 2:
        return
    from relight.state.compare import SAME, Statement, related_pairs

    for first, second, relation in related_pairs([Statement(entry["summary"]) for entry in decisions]):
        if relation != SAME and decisions[first]["author"] != decisions[second]["author"]:
            yield decisions[first], decisions[second]
