"""relight's own commands, run as children of the supervisor so that slow work never holds up its loop."""

from __future__ import annotations

import os

from relight.supervisor.host import sessions
from relight.supervisor.runtime import install

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relight.state.project import Project
    from relight.supervisor.daemon.exits import Exits


class SideCommands:
    def __init__(self, project: Project, exits: Exits, on_end: Callable[[], None]) -> None:
        self._project, self._exits, self._on_end = project, exits, on_end
        self._running: set[str] = set()
        self._asked: set[str] = set()

    def ask(self, command: str) -> None:
        self._asked.add(command)

    def start_asked(self) -> None:
        """Each command runs once at a time; one that was asked for meanwhile follows."""
        for command in sorted(self._asked - self._running):
            self._asked.remove(command)
            self._start(command)

    def _start(self, command: str) -> None:
        argv = [*install.own_command(self._project), *command.split()]
        environment = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
        pid = sessions.start(argv, environment)
        self._running.add(command)

        def on_exit(_: int | None) -> None:
            self._running.remove(command)
            self._on_end()

        self._exits.expect(pid, on_exit)
