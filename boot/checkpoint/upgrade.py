"""Opens a checkpoint of format 1."""

from __future__ import annotations

from relight.boot.checkpoint import commands, task
from relight.boot.checkpoint.activity import new_checkpoint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.boot.checkpoint.shapes import Checkpoint


def from_first_format(old: dict[str, Any]) -> Checkpoint:
    """It had a few prompts, each on one line, and sentences that may never have been meant to last."""
    requests, instructions, failures = old.pop("requests"), old.pop("instructions"), old.pop("failures")
    checkpoint = new_checkpoint()
    alone = [sentence for sentence in instructions if not any(sentence in each for each in requests)]
    for text in (*requests[:1], *alone, *requests[1:]):
        task.note(checkpoint, "prompt", text)
    for remark in (*checkpoint["rules"], *checkpoint["reversals"]):
        remark["time"] = old["time"]
    for failure in failures:
        for _ in range(0 if failure["passed"] else min(failure["count"], 10)):
            commands.note(checkpoint["failures"], failure["command"], failure["command"], False, "")
    unchanged: Any = old
    checkpoint.update(unchanged)
    return checkpoint
