"""The server: its tools, the notebook's files as resources, and errors in words that a model can act on."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from mcp.server import MCPServer
from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.mcpserver.exceptions import ResourceError, ResourceNotFoundError, ToolError
from mcp.types import CallToolResult, Resource, TextContent

import relight
from relight.mcp.memory_tools import MemoryTools
from relight.mcp.notebook_tools import NotebookTools
from relight.mcp.projects import Projects
from relight.mcp.sandbox_tools import SandboxTools
from relight.output import runnable
from relight.state import layout
from relight.state.config import current_config
from relight.state.errors import NoProject, RelightError, explain
from relight.state.memory import show
from relight.state.redact import redact

_INSTRUCTIONS = (
    "relight keeps this project's services and your notes across compactions and sandbox restarts. If its"
    " context is not in this conversation, call `boot` first."
)
_HOW_TO_WRITE = (
    " Record open work and decisions with `state`, lessons with `note`, and write a `handover` before you"
    " stop. `recall` searches all of it."
)
_MARKDOWN = "text/markdown"
_ADDED_BY_CLIENTS = ("wait_for_previous",)


class ToolServer(MCPServer[None]):
    def __init__(self, folder: str, context_only: bool) -> None:
        instructions = _INSTRUCTIONS if context_only else _INSTRUCTIONS + _HOW_TO_WRITE
        super().__init__("relight", instructions=instructions, version=relight.__version__, log_level="ERROR")
        self._projects = Projects(folder, context_only)
        # The project's config can aim the notebook at any file, so a context-only server writes none.
        groups = [SandboxTools] if context_only else [SandboxTools, NotebookTools, MemoryTools]
        for toolset in (group(self._projects) for group in groups):
            for name, hints in toolset.offered().items():
                tool = getattr(toolset, name)
                self.add_tool(
                    _explaining(tool),
                    description=" ".join((inspect.getdoc(tool) or "").split()),
                    annotations=hints,
                    structured_output=False,
                )

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """The SDK drops an unknown argument without a word. It is named, not refused: clients add some."""
        result = await super().call_tool(name, arguments, context)
        known = next(tool for tool in await self.list_tools() if tool.name == name).input_schema["properties"]
        unknown = [key for key in arguments if key not in (*known, *_ADDED_BY_CLIENTS)]
        if unknown and isinstance(result, CallToolResult):
            text = f"Ignored, and not kept: {', '.join(unknown)}. `{name}` takes {', '.join(known)}."
            result.content.append(TextContent(type="text", text=redact(text)))
        return result

    async def list_resources(self) -> list[Resource]:
        """Listed anew each time, because the files come and go while the server runs."""
        return [
            Resource(uri=uri, name=name, description=f"The notebook's {kind} file", mime_type=_MARKDOWN)
            for uri, (kind, name) in _explaining(self._files, ResourceError)().items()
        ]

    async def read_resource(self, uri: Any, context: Any = None) -> list[ReadResourceContents]:
        return [ReadResourceContents(_explaining(self._text_of, ResourceError)(str(uri)), _MARKDOWN)]

    def _text_of(self, uri: str) -> str:
        listed = self._files()
        if uri not in listed:
            raise ResourceNotFoundError(f"no such notebook file; there are: {', '.join(listed) or 'none'}")
        return show.show(self._projects.find(), listed[uri][1])

    def _files(self) -> dict[str, tuple[str, str]]:
        """URI -> the kind of file, and its path as the project spells it."""
        try:
            project = self._projects.find()
        except NoProject:
            return {}
        return {
            f"relight://project/{quote(project.relative(path))}": (kind, project.relative(path))
            for kind, path in layout.sources(project, current_config(project, remember=False)[0])
            if os.path.isfile(path)
            if not self._projects.context_only or os.path.realpath(path).startswith(project.root + os.sep)
        }


def _explaining(function: Callable[..., Any], failure: type[Exception] = ToolError) -> Callable[..., Any]:
    """The SDK withholds the message of any error but its own."""

    @functools.wraps(function)
    def explained(*arguments: Any, **named: Any) -> Any:
        try:
            return function(*arguments, **named)
        except (RelightError, OSError) as error:
            raise failure(redact(runnable(explain(error)))) from error

    return explained
