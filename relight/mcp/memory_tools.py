"""Tools for long-term memory: remember, recall, feedback and journal. None can approve a candidate."""

from typing import Annotated, Literal

from mcp.types import ToolAnnotations
from pydantic import Field

from relight.mcp.toolset import Caller, ProjectName, Toolset, author_of, hints
from relight.state.journal import entries
from relight.state.journal.replay import describe, replay
from relight.state.memory import facts
from relight.state.memory.remember import feedback, remember
from relight.state.recall.ranking import STAGES
from relight.state.recall.search import recall
from relight.state.recall.show import as_text
from relight.state.redact import redact

Limit = Annotated[int, Field(ge=1, le=100)]


class MemoryTools(Toolset):
    def offered(self) -> dict[str, ToolAnnotations]:
        return {"remember": hints(), "recall": hints(reads=True), "feedback": hints(), "journal": hints()}

    def remember(
        self,
        text: Annotated[str, Field(description="One statement that stands alone.")],
        kind: Annotated[str, Field(description=", ".join(facts.KINDS))] = "fact",
        source: Annotated[
            Literal["user", "agent", "tool", "web"],
            Field(description="Whose word it is. What came from a tool or the web is quarantined."),
        ] = "agent",
        until: Annotated[str, Field(description="The date after which it no longer holds.")] = "",
        project: ProjectName = "",
    ) -> str:
        """Propose something for long-term memory. It stays an unreviewed candidate until it is promoted,
        which you cannot do."""
        return redact(remember(*self.open(project), text, kind=kind, source=source, until=until)["message"])

    def recall(
        self,
        query: str,
        limit: Limit = 10,
        stage: Annotated[str, Field(description="Favour what a stage needs: " + ", ".join(STAGES))] = "",
        project: ProjectName = "",
    ) -> str:
        """Search facts, field notes, handovers, logs and past conversations. Each hit names its source."""
        answer = recall(*self.open(project), query, limit=limit, stage=stage)
        return redact("\n".join([as_text(answer), *answer["notices"]]))

    def feedback(
        self,
        memory: Annotated[str, Field(description="Its id, from recall or the context.")],
        verdict: Literal["useful", "unhelpful", "wrong"],
        project: ProjectName = "",
    ) -> str:
        """Say how a memory served you, which raises or lowers the confidence in it."""
        return redact(feedback(*self.open(project), memory, verdict))

    def journal(
        self,
        caller: Caller,
        summary: Annotated[str, Field(description="One line. Empty: read the latest entries.")] = "",
        kind: Annotated[str, Field(description=", ".join(entries.KINDS))] = "note",
        body: str = "",
        topic: Annotated[str, Field(description="Entries that disagree on a topic are flagged.")] = "",
        supersedes: Annotated[tuple[str, ...], Field(description="Ids of entries that it corrects.")] = (),
        limit: Limit = 20,
        project: ProjectName = "",
    ) -> str:
        """Read the journal that the project's agents share, or add an entry, which the others get on their
        next turn. An entry is never edited: correct it with one that supersedes it."""
        found, config = self.open(project)
        if summary or body or supersedes:
            fields = {"author": author_of(caller), "kind": kind, "body": body, "topic": topic}
            return redact(
                f"Added {describe(entries.add(found, config, summary, supersedes=supersedes, **fields))}"
            )
        journal = replay(found, config)
        current = [entry for entry in journal["entries"] if not entry["superseded_by"]][-limit:]
        lines = [f"{describe(entry)}\n{entry['body'][:1000]}".strip() for entry in current]
        return redact("\n".join([*lines, *journal["problems"]])) or "The journal is empty."
