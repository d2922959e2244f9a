"""Tools for the notebook: state, note and handover."""

from typing import Annotated, Literal

from mcp.types import ToolAnnotations
from pydantic import Field

from relight.mcp.toolset import Caller, ProjectName, Toolset, author_of, hints
from relight.state.errors import BadInput
from relight.state.memory import show
from relight.state.notebook import items
from relight.state.notebook.document import UNFINISHED
from relight.state.notebook.edit import archive, handover, notes, work
from relight.state.notebook.edit.write import Done
from relight.state.plan import load_plan
from relight.state.redact import redact
from relight.state.validators.gate import handover_gate

_LISTED_ITEMS = 200


class NotebookTools(Toolset):
    def offered(self) -> dict[str, ToolAnnotations]:
        return {"state": hints(repeatable=True), "note": hints(), "handover": hints()}

    def state(
        self,
        caller: Caller,
        action: Literal["show", "add", "mark", "supersede", "archive"] = "show",
        text: Annotated[str, Field(description="The new item, for add and supersede.")] = "",
        section: Annotated[str, Field(description="For add: " + ", ".join(work.SECTIONS))] = "pending",
        item: Annotated[str, Field(description="An item's id, or some of its words.")] = "",
        status: Annotated[str, Field(description="For mark: " + ", ".join(work.STATUSES))] = "done",
        why: Annotated[str, Field(description="The reason, which is kept with the item.")] = "",
        project: ProjectName = "",
    ) -> str:
        """Read or update the state of the work, which outlives your context. show: list the items, or give
        `item` (an id, a field note's number or a notebook file) in full. add: record a task, decision or
        constraint. mark: change an item's status. supersede: replace an item, keeping the old one.
        archive: move finished work out of the notebook."""
        found, author = self.projects.find(project), author_of(caller)
        if action == "add":
            return _reported(work.add(found, section, text, why=why, author=author))
        if action == "mark":
            return _reported(work.mark(found, item, status, why, author))
        if action == "supersede":
            return _reported(work.supersede(found, item, text, why=why, author=author))
        if action == "archive":
            return _reported(archive.archive(found, author))
        if item:
            return show.show(found, item)
        listed = sorted(items.list_items(found), key=lambda entry: entry["status"] not in UNFINISHED)
        lines = [f"[{entry['id']}] {entry['status']}: {entry['text']}" for entry in listed[:_LISTED_ITEMS]]
        if listed[_LISTED_ITEMS:]:
            lines.append(f"{len(listed) - _LISTED_ITEMS} more are in the notebook's files.")
        return redact("\n".join(lines + items.problems(found))) or "The notebook holds no items."

    def note(
        self,
        caller: Caller,
        rule: Annotated[str, Field(description="What to do or avoid next time, in a sentence.")],
        episode: Annotated[str, Field(description="What happened, with the error's own words.")] = "",
        pinned: Annotated[bool, Field(description="Give it in every context.")] = False,
        supersedes: Annotated[int | None, Field(description="The number of a note that it replaces.")] = None,
        project: ProjectName = "",
    ) -> str:
        """Write a field note: a lesson from a mistake. It returns when a prompt or error bears on it."""
        found, author = self.projects.find(project), author_of(caller)
        done = notes.add(found, rule, episode=episode, pinned=pinned, supersedes=supersedes, author=author)
        return _reported(done)

    def handover(
        self,
        caller: Caller,
        summary: Annotated[str, Field(description="What was done, and where the work stands.")],
        pending: Annotated[tuple[str, ...], Field(description="What comes next.")] = (),
        problems: tuple[str, ...] = (),
        recommendations: tuple[str, ...] = (),
        risks: tuple[str, ...] = (),
        force: Annotated[bool, Field(description="Write it although a validator fails, and say so.")] = False,
        project: ProjectName = "",
    ) -> str:
        """Before you stop, write what the next conversation must know. The project's handover validators
        run first, and the earlier handover is archived."""
        if not "".join((summary, *pending, *problems, *recommendations, *risks)).strip():
            raise BadInput("the handover is empty", fix="say in `summary` where the work stands")
        found = self.projects.find(project)
        done = handover.write(
            found,
            summary,
            pending=pending,
            problems=problems,
            recommendations=recommendations,
            risks=risks,
            author=author_of(caller),
            # The plan's validators, not the file's: nobody may have applied those.
            gate=handover_gate(found, force, load_plan(found)["validators"]),
        )
        return _reported(done)


def _reported(done: Done) -> str:
    return redact("\n".join([done.message, *done.warnings]))
