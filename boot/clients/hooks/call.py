"""One call of a hook: its project, client and event. `attempt` keeps a failing part from ending the rest."""

from __future__ import annotations

from relight.state.config import current_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from relight.boot.clients.protocol import Event, Protocol
    from relight.state.config import Config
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
        self._configured: tuple[Config, str | None] | None = None
        #: Set as soon as it is known, so that a later failure cannot let a denied command through.
        self.reply: dict[str, Any] | None = None

    @property
    def config(self) -> Config:
        return self._read_config()[0]

    @property
    def config_problem(self) -> str | None:
        return self._read_config()[1]

    def _read_config(self) -> tuple[Config, str | None]:
        """On first use: a hook that only takes a page of the context needs nothing from the mount."""
        self._configured = self._configured or current_config(self.project)
        return self._configured

    def attempt(self, part: Callable[..., Result], *arguments: Any) -> Result | None:
        try:
            return part(*arguments)
        except Exception as error:
            self.report(error)
            return None

    def report(self, error: Exception) -> None:
        from relight.boot.clients.hooks.records import log_failure

        log_failure(self.project, self.protocol.name, self.event.name, error)
