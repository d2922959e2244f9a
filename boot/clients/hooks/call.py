"""One call of a hook: its project, client and event. `attempt` keeps a failing part from ending the rest."""

from __future__ import annotations

from relight.state.config import current_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from relight.boot.clients.protocol import Event, Protocol
    from relight.state.project import Project

    Result = TypeVar("Result")


class Call:
    def __init__(
        self,
        project: Project,
        protocol: Protocol,
        event: Event,
        context_only: bool,
        system: bool = False,
        page: int = 1,
    ) -> None:
        self.project, self.protocol, self.event = project, protocol, event
        self.context_only, self.system, self.page = context_only, system, page
        self.config, self.config_problem = current_config(project)
        #: Set as soon as it is known, so that a later failure cannot let a denied command through.
        self.reply: dict[str, Any] | None = None

    def attempt(self, part: Callable[..., Result], *arguments: Any) -> Result | None:
        try:
            return part(*arguments)
        except Exception as error:
            self.report(error)
            return None

    def report(self, error: Exception) -> None:
        from relight.boot.clients.hooks.records import log_failure

        log_failure(self.project, self.protocol.name, self.event.name, error)
