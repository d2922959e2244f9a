"""Facts and candidates as they stand, and the one way to change them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from relight.state import files, stored, times
from relight.state.cache import problem_of, read_folder
from relight.state.compare import Statement, relation
from relight.state.errors import BadInput
from relight.state.layout import MemoryFolders
from relight.state.locks import Writing
from relight.state.memory import changes, facts, index_file
from relight.state.memory.shapes import Evidence, Fact
from relight.state.memory.strength import Strength, is_news
from relight.state.notebook import copies
from relight.state.project import Project

if TYPE_CHECKING:
    from relight.state.config import Config


class Store:
    """Changes show at once in `facts` and `candidates`, and reach the files when `editing` ends."""

    def __init__(self, project: Project, config: Config) -> None:
        self.project, self.config = project, config
        self.places = MemoryFolders(project, config)
        self.strength = Strength(project, self.places)
        written, self.problems = facts.read_facts(project, self.places)
        waiting, damaged = read_folder(project, self.places.candidates, facts.parse)
        self.problems += damaged
        #: The facts as their files have them; `facts` adds the evidence that has come in since.
        self.written = {fact["id"]: fact for fact in written}
        self.facts = {fact["id"]: self.strength.current(fact) for fact in written}
        self.candidates: dict[str, Fact] = {candidate["id"]: candidate for candidate in waiting}
        #: What was done, for the person and for the log.
        self.lines: list[str] = []
        self.change_number = 0
        self.undoes = 0
        self._edits: changes.Edits = {}
        self._signals: list[dict[str, object]] = []
        self._statements: dict[str, Statement] = {}

    @cached_property
    def retired(self) -> dict[str, Fact]:
        return {fact["id"]: fact for fact in facts.read_from(self.project, self.places.retired)}

    @cached_property
    def rejected(self) -> dict[str, Fact]:
        return {fact["id"]: fact for fact in facts.read_from(self.project, self.places.rejected)}

    def find(self, wanted: str) -> tuple[Fact, str]:
        """The memory with that id, and its standing: fact, candidate, retired or rejected."""
        for standing, shelf in self._shelves():
            if found := facts.find(list(shelf.values()), wanted):
                return found, standing
        for problem in self.problems:
            if os.path.basename(problem.file) == f"{wanted}.md":
                raise BadInput(problem)
        raise facts.unknown(wanted)

    def living(self) -> list[Fact]:
        """The facts that may reach the context."""
        return [
            fact
            for fact in self.facts.values()
            if not self.strength.stale_because(fact) and not facts.is_quarantined(fact)
        ]

    def statement(self, text: str) -> Statement:
        if text not in self._statements:
            self._statements[text] = Statement(text)
        return self._statements[text]

    def related(self, text: str, among: Iterable[Fact], *relations: str) -> list[Fact]:
        own = self.statement(text)
        return [fact for fact in among if relation(self.statement(fact["text"]), own) in relations]

    def weigh(self, fact: Fact, evidence: Evidence) -> bool:
        """Count the evidence, if it is new. A fact's file is in git, so it waits for the next sleep."""
        is_fact = fact["id"] in self.facts
        fact = (self.facts if is_fact else self.candidates)[fact["id"]]
        if not is_news(fact, evidence):
            return False
        if is_fact:
            self.facts[fact["id"]] = self.strength.weigh(fact, evidence)
            self._signals.append({"fact": fact["id"], "evidence": evidence})
        else:
            self.save_candidate(self.strength.weigh(fact, evidence))
        return True

    def save_fact(self, fact: Fact) -> None:
        self.facts[fact["id"]] = self.written[fact["id"]] = self._move(fact, self.places.facts)

    def save_candidate(self, fact: Fact) -> None:
        self.candidates[fact["id"]] = self._move(fact, self.places.candidates)

    def retire(self, fact: Fact, reason: str) -> None:
        """Move a fact to the archive in git, or a candidate, which was never approved, to one outside git."""
        folder = self.places.retired if fact["id"] in self.facts else self.places.lapsed
        self._put_away(fact, reason, folder)

    def reject(self, fact: Fact, reason: str) -> None:
        """Move a memory out of git and of every index. The copy stops reflection from proposing it again."""
        rejected = self.rejected
        rejected[fact["id"]] = self._put_away(fact, reason, self.places.rejected)

    def read(self, path: str) -> bytes | None:
        return self._edits[path][1] if path in self._edits else files.read_bytes(path)

    def write(self, path: str, data: bytes | None) -> None:
        before = self._edits[path][0] if path in self._edits else files.read_bytes(path)
        self._edits[path] = (before, data)

    def refresh_index(self) -> None:
        path = self.places.index
        ranked = sorted(self.living(), key=lambda fact: -self.strength.confidence(fact))
        try:
            before = files.read_bytes(path, index_file.LARGEST_READ)
            after = index_file.with_facts(self.project, path, before, ranked)
        except BadInput as error:
            self.problems.append(problem_of(self.project, path, error))
            return
        if after != before:
            self._edits[path] = (before, after)
            self.lines.append(f"Updated {self.project.relative(path)}.")
            attributes = os.path.join(os.path.dirname(path), ".gitattributes")
            if before is None and not os.path.lexists(attributes):
                # Two branches that both approve a fact would otherwise conflict in every merge.
                self.write(attributes, f'"/{os.path.basename(path)}" merge=union\n'.encode())

    def save(self, what: str) -> None:
        if self._signals:
            stored.append_records(self.places.signals, *self._signals)
        edits = {path: pair for path, pair in self._edits.items() if pair[0] != pair[1]}
        watched = self.places.watched() if edits else []
        shelved = {path: after for path, (_, after) in edits.items() if os.path.dirname(path) in watched}
        # Removals are recorded first and additions last, so that no reader takes either for a loss.
        copies.record(self.project, {path: None for path, after in shelved.items() if after is None})
        if what and (edits or self.lines):
            self.change_number = changes.commit(self.project, what, self.lines, edits, self.undoes)
        else:
            changes.apply(self.project, edits)
        copies.record(self.project, {path: after for path, after in shelved.items() if after is not None})

    def _shelves(self) -> Iterator[tuple[str, dict[str, Fact]]]:
        yield "fact", self.facts
        yield "candidate", self.candidates
        yield "retired", self.retired
        yield "rejected", self.rejected
        yield "retired", {fact["id"]: fact for fact in facts.read_from(self.project, self.places.lapsed)}

    def _put_away(self, fact: Fact, reason: str, folder: str) -> Fact:
        fact = fact.copy()
        fact["retired"] = f"{times.day()}, {reason}"
        taken = facts.path_in(folder, fact)
        if taken != self.project.path(fact["file"]) and (earlier := self.read(taken)):
            # A person may give a new fact the name of one that is already in the archive.
            self.write(f"{taken[:-3]}-{files.digest(earlier)[:6]}.md", earlier)
        return self._move(fact, folder)

    def _move(self, fact: Fact, folder: str) -> Fact:
        for shelf in (self.facts, self.written, self.candidates):
            shelf.pop(fact["id"], None)
        path = facts.path_in(folder, fact)
        if os.path.dirname(fact["file"]):
            self.write(self.project.path(fact["file"]), None)
        moved = fact.copy()
        moved["file"] = self.project.relative(path)
        self.write(path, facts.render(moved).encode())
        return moved


@contextmanager
def editing(project: Project, config: Config, what: str = "", *, dry_run: bool = False) -> Iterator[Store]:
    """The store, with this process as its one writer. With `what`, the change is logged and can be undone."""
    if dry_run:
        yield Store(project, config)
        return
    with Writing(project, "memory"):
        changes.recover(project)
        store = Store(project, config)
        yield store
        store.save(what)
