"""Compile the context. No model and no network: the same inputs give the same text."""

from __future__ import annotations

import os

from relight.boot.checkpoint.handover import AutomaticHandover
from relight.boot.context import omissions, paging, ranks
from relight.boot.context.fit import fit
from relight.boot.context.frame import Frame
from relight.boot.context.offers import Offers
from relight.boot.context.outcomes import raise_outcomes
from relight.boot.context.pieces import FULL, PARTS, Forms, ItemPiece
from relight.boot.context.reality import Reality
from relight.state.errors import RelightError, explain
from relight.state.layout import MemoryFolders, sources
from relight.state.memory.context import context_lines
from relight.state.notebook import copies
from relight.state.notebook.document import Document
from relight.state.notebook.load import load, mark_losses_told
from relight.state.repository import Repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.boot.context.frame import Notice
    from relight.boot.context.pieces import Piece
    from relight.state.config import Config
    from relight.state.project import Project

_MEMORY_HEADINGS = {"digest": "### Memory", "recent": "### Daily log and journal"}
_SURE_FACTS = 5
_PAGE_BREAK = 300  # bytes that it usually costs


class Context:
    def __init__(self, pages: list[str], budget: int, pieces: list[Piece], counts: omissions.Counts) -> None:
        self.pages, self.budget, self.pieces, self._counts = pages, budget, pieces, counts
        self.text = "\n".join(pages)

    def omitted(self) -> list[dict[str, object]]:
        return [
            {"file": file, "items": items} for file, (items, _) in self._counts.items() if file != "status"
        ]

    def left_out(self) -> int:
        """The number of the notebook's items that found no room."""
        return sum(
            isinstance(piece, ItemPiece) and bool(piece.file) and piece.form < 0 for piece in self.pieces
        )

    def shown(self) -> list[str]:
        return [piece.item.id for piece in self.pieces if piece.form == FULL and isinstance(piece, ItemPiece)]

    def spent(self) -> dict[str, int]:
        """Bytes by part; the account of what was left out goes with the stubs."""
        spent = dict.fromkeys(PARTS, 0)
        for piece in self.pieces:
            spent[piece.part] += piece.size
        spent["stubs"] += len(self.text.encode()) - sum(spent.values())
        return spent


class Compiler:
    """Reads the notebook when it is made, while git and the caller's services start. Call `compile` once.

    `confined`: the caller is outside the sandbox that can write the project, so git is not run and no
    file outside the project is read. `remember=False` writes nothing.
    """

    def __init__(
        self,
        project: Project,
        config: Config,
        *,
        conversation: str | None = None,
        confined: bool = False,
        remember: bool = True,
    ) -> None:
        self._project, self._config, self._confined, self._remember = project, config, confined, remember
        self._repository = Repository(project, run_git=not confined)
        self._trouble: list[Notice] = []
        self._checkpoint = None
        try:
            self._checkpoint = AutomaticHandover(
                project, conversation, use_git=not confined, remember=remember
            )
        except (RelightError, OSError) as error:
            self._skipped("The automatic handover", error)
        self._documents = [self._load(kind, path) for kind, path in sources(project, config)]
        self._folders = (
            [] if confined else copies.look(project, MemoryFolders(project, config), remember=remember)
        )

    def compile(
        self,
        notices: Sequence[Notice],
        budget: int | None = None,
        query: str = "",
        client: str | None = None,
        *,
        door: str = "command",
    ) -> Context:
        """`door` is how it is asked for: "command", "tool" (MCP), "hook", or "hooks" for one to a page."""
        offers = Offers()
        self._room = budget = budget or self._config["notebook"].get("budget", paging.PAGE)
        frame = Frame(offers, self._project, self._config)
        reality = Reality(self._project, self._repository, self._documents, remember=self._remember)
        frame.add_notices(notices)
        frame.add_file_trouble(self._documents + self._folders)
        frame.add_reality(reality)
        frame.add_validators()
        documents = frame.without_loaded(self._documents, client)
        offers.add_notebook([each for each in documents if each.has_content()], self._config, query, budget)
        for what, add in (("The automatic handover", self._add_checkpoint), ("Memory", self._add_memory)):
            try:
                add(offers, frame, query)
            except (RelightError, OSError) as error:
                self._skipped(what, error)
        frame.add_notices(self._trouble)
        keep = self._config.get("keep")
        frame.add_advice(on_services=not (self._confined or (keep and keep["servers"])))
        return self._fitted(offers.pieces, budget, door)

    def delivered(self, context: Context) -> None:
        """An agent is given this context, so what is told only once has been told."""
        mark_losses_told(self._project, self._documents + self._folders, context.text)

    def _load(self, kind: str, path: str) -> Document:
        if self._confined and not os.path.realpath(path).startswith(self._project.root + os.sep):
            document = Document(self._project, kind, path)
            document.problem = "lies outside the project, which a context-only hook does not leave"
            return document
        return load(self._project, kind, path, remember=self._remember)

    def _skipped(self, what: str, error: Exception) -> None:
        self._trouble.append((f"{what} was skipped: {explain(error)}", (), False))

    def _add_checkpoint(self, offers: Offers, frame: Frame, _query: str) -> None:
        handovers = (
            each.modified for each in self._documents if each.kind == "handover" and each.has_content()
        )
        if not self._checkpoint:
            return
        self._checkpoint.leave_out_forgotten(self._config)
        since = max(handovers, default=0.0)
        for heading, entries in self._checkpoint.entries(since, self._repository.changed, self._room):
            group = offers.group("active", f"### {frame.safe(heading)}")
            for texts, worth in entries:
                safe = ["\n".join(frame.safe(row, 8000) for row in text.split("\n")) for text in texts]
                offers.pieces.append(Forms(safe, worth, (group.order[0], len(offers.pieces)), group))

    def _add_memory(self, offers: Offers, frame: Frame, query: str) -> None:
        groups = {part: offers.group(part, heading) for part, heading in _MEMORY_HEADINGS.items()}
        for place, line in enumerate(context_lines(self._project, self._config, query)):
            text = frame.safe(line["text"], 2000) + (f" [{line['id']}]" if line["id"] else "")
            rank = ranks.KEPT + 4 if line["keep"] else 20 + 65 * line["weight"]
            if place < _SURE_FACTS and line["part"] == "digest":
                rank = max(rank, ranks.KEPT - 0.5)
            offers.under(groups[line["part"]], f"- {text}", rank, line["file"]).why = "memory"

    def _fitted(self, pieces: list[Piece], budget: int, door: str) -> Context:
        """The account of what is left out needs room itself, and so do the headings that pages repeat."""
        sizes = paging.page_sizes(budget) if door == "hooks" else [budget]
        account = omissions.Account(self._project, self._documents, pieces, sum(sizes), door)
        is_far_over = account.length > sum(sizes)
        reserved = len(account.footer().encode()) + _PAGE_BREAK * (len(sizes) - 1) if is_far_over else 0
        if account.length > sum(sizes) // 3:
            raise_outcomes(pieces)
        while True:
            fit(pieces, sum(sizes) - reserved, longest=sizes[0] * 3 // 4 if len(sizes) > 1 else budget)
            footer = account.footer()
            text = (
                paging.text_of({each: each.line(each.form)[0] for each in pieces if each.form >= 0}) + footer
            )
            pages, overflow = [text], len(text.encode()) - sizes[0]
            if overflow > 0 and len(sizes) > 1:
                pages, overflow = paging.lay_out(pieces, footer, sizes)
            if overflow <= 0:
                return Context(pages, budget, pieces, account.counts)
            reserved += min(overflow, _PAGE_BREAK + reserved)
