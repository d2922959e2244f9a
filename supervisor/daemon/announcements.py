"""Keeping the notifier in step with `[notify]`. A project without that table never imports it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.state.project import Project
    from relight.state.shapes import Plan
    from relight.supervisor.daemon.ledger import Ledger
    from relight.supervisor.daemon.notify import Notifier
    from relight.supervisor.shapes import Life


class Announcements:
    def __init__(self, project: Project, ledger: Ledger) -> None:
        self._project, self._ledger = project, ledger
        self._notifier: Notifier | None = None
        self._settings: object = None

    def follow(self, plan: Plan) -> None:
        if plan["settings"].get("notify") == self._settings:
            return
        self._settings, self._notifier = plan["settings"].get("notify"), None
        if self._settings:
            from relight.supervisor.daemon.notify import Notifier

            config: Any = {"project": plan["settings"], "notify": self._settings}
            self._notifier = Notifier(self._project, config)
        self._ledger.notify = self._notifier.event if self._notifier else None

    def catch_up(self, new_life: Life | None) -> None:
        """Announce what happened before the notifier was loaded."""
        early = self._ledger.take_early_events()
        if self._notifier is None:
            return
        if new_life and new_life["restart"]:
            text = f"life {new_life['number']} began: {', '.join(new_life['evidence'])}"
            self._notifier.event({"kind": "life", "name": "", "text": text, "number": new_life["number"]})
        for event in early:
            self._notifier.event(event)

    def beat(self) -> None:
        if self._notifier:
            from relight.supervisor.life.status import read_status

            self._notifier.beat(lambda: read_status(self._project))
