"""Any agent loop, through `relight.api.Conversation`. It has no wiring and no transcript."""

from __future__ import annotations

from relight.boot.checkpoint.actions import Action, string
from relight.boot.clients.protocol import Protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from relight.boot.checkpoint.shapes import Cursor
    from relight.boot.clients.protocol import Event


class Framework(Protocol):
    name = "framework"
    cap = 100_000

    def parse(self, payload: dict[str, Any]) -> Event | None:
        event = super().parse(payload)
        if event and event.moment in ("before_tool", "after_tool"):
            command, paths = string(payload.get("command")), payload.get("paths")
            paths = list(map(string, paths)) if isinstance(paths, list) else []
            kind = "shell" if command else "edit" if paths else "tool"
            event.action = Action(kind, command or string(payload.get("tool_name")), paths)
            if event.moment == "after_tool":
                event.action.ended(*self.outcome(event))
        return event

    def outcome(self, event: Event) -> tuple[bool | None, str]:
        ok = event.payload.get("ok")
        return ok if isinstance(ok, bool) else None, string(event.payload.get("output"))

    def recorded_actions(self, event: Event, cursor: Cursor) -> Iterable[Action]:
        summary = string(event.payload.get("summary"))
        return [Action("summary", summary)] if summary else []

    def say(self, event: Event, text: str) -> dict[str, Any]:
        return {"text": text, "denied": False}

    def deny(self, event: Event, reason: str) -> dict[str, Any]:
        return self.hold(reason)

    def hold(self, reason: str) -> dict[str, Any]:
        return {"text": reason, "denied": True}


PROTOCOL = Framework()
