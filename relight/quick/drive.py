"""`relight drive NAME`: the process that runs an agent. The supervisor starts it; users run `run --agent`."""

from __future__ import annotations

import gc

from relight.boot.agent.driver import drive
from relight.state.project import Project, default_folder


def main(folder: str | None, arguments: list[str]) -> int | None:
    gc.set_threshold(2000)  # The entry tunes the collector for a short call, which this is not.
    return drive(Project(folder or default_folder()), arguments[0]) if len(arguments) == 1 else None
