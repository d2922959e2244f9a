"""When the supervisor runs `relight sleep`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.config import Config


def sleep_interval(config: Config) -> float | None:
    """Seconds between two sleeps; None unless the project turned the schedule on."""
    seconds: float | None = config["memory"].get("sleep_every")
    return seconds
