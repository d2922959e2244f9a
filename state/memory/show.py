"""Expand what the context names in brackets: an item of the notebook, a fact, or a prompt."""

from __future__ import annotations

from relight.state import prompts
from relight.state.config import current_config
from relight.state.errors import BadInput
from relight.state.layout import MemoryFolders
from relight.state.memory import facts
from relight.state.notebook.items import passages
from relight.state.project import Project
from relight.state.redact import redact


def show(project: Project, wanted: str) -> str:
    """A file, an item with all that stands under it, a field note by its number, or a fact, as written."""
    config, _ = current_config(project)
    if found := passages(project, config, wanted):
        return "\n\n".join(found)
    fact = facts.find(facts.read_facts(project, MemoryFolders(project, config))[0], wanted.strip("[]# "))
    if fact is None and (said := prompts.find(project, wanted.strip("[]# ").lower())):
        return said
    if fact is None or facts.is_quarantined(fact):
        raise BadInput(
            f"the notebook has no item, field note or file {wanted!r}",
            fix="an id changes with its text; `relight boot` and `relight state show` print the current ones",
        )
    return redact(f"{fact['file']}:{fact['line']} ({fact['kind']})\n{fact['text']}")
