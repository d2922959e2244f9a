"""What the groups of tools share: the project argument, the caller's name, and the annotations."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Annotated, Any

from mcp.server.mcpserver import Context
from mcp.types import ToolAnnotations
from pydantic import Field

from relight.mcp.projects import Projects
from relight.state.author import current_author
from relight.state.clients import CLIENTS
from relight.state.config import current_config
from relight.state.project import Project

if TYPE_CHECKING:
    from relight.state.config import Config

Caller = Context[Any, Any]
ProjectName = Annotated[str, Field(description="A project's name or path. Default: the current project.")]


def hints(*, reads: bool = False, destroys: bool = False, repeatable: bool = False) -> ToolAnnotations:
    return ToolAnnotations(
        read_only_hint=reads,
        destructive_hint=destroys,
        idempotent_hint=repeatable or reads,
        open_world_hint=False,
    )


class Toolset:
    """Each method that `offered` names is a tool, and its docstring is what the model reads of it."""

    def __init__(self, projects: Projects) -> None:
        self.projects = projects

    def offered(self) -> dict[str, ToolAnnotations]:
        raise NotImplementedError

    def open(self, wanted: str) -> tuple[Project, Config]:
        project = self.projects.find(wanted)
        return project, current_config(project, remember=False)[0]


def client_of(caller: Caller) -> str | None:
    """Clients introduce themselves as "claude-code", "codex-mcp-client" and the like."""
    introduced = caller.session.client_params
    name = introduced.client_info.name.lower().replace("visual studio ", "vs") if introduced else ""
    return next((client for client in CLIENTS if client in name), None)


def author_of(caller: Caller) -> str:
    """The name that this agent has in its hooks and its shell, so that its own entries are no news to it."""
    return current_author(os.environ.get("RELIGHT_AGENT") or client_of(caller))
