"""The short-lived process that saves and restores, so that the supervisor stays small and never stalls."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from relight.state import locks
from relight.state.project import Project
from relight.supervisor.host import linux
from relight.supervisor.keep import starting
from relight.supervisor.keep.round import Round
from relight.supervisor.life import keep_state, lives, plan_copy

_PATIENCE = 3600.0
_MOST_WATCHES = 4000


def work(project: Project, life_id: str, flags: list[str]) -> int:
    """Returns the process's exit code."""
    if "--linger" in flags:
        return starting.linger(project, life_id, lambda: _one_round(project, life_id, None))
    return 0 if _one_round(project, life_id, _watcher() if "--watch" in flags else None) else starting.AGAIN


@contextmanager
def turn(project: Project) -> Iterator[None]:
    """Inside, this process alone saves and restores."""
    tempfile.tempdir = project.make_local()  # In /tmp itself, scratch files would look like changes.
    lock = locks.hold(keep_state.lock_file(project), _PATIENCE)
    if lock is None:
        raise locks.Busy(f"another relight command holds {keep_state.lock_file(project)}")
    try:
        yield
    finally:
        os.close(lock)


def _one_round(project: Project, life_id: str, watch: Callable[[str], None] | None) -> bool:
    with turn(project):
        if (life := lives.current(project)) is None or life["id"] != life_id:
            raise SystemExit(0)  # A drill has ended this life, and the next has a worker of its own.
        keeping = Round(project, life, keep_state.settings_of(plan_copy.in_force(project, life)))
        keeping.bring_back()
        os.nice(max(0, 5 - os.nice(0)))
        return keeping.look(watch)


def _watcher() -> Callable[[str], None]:
    """A small share of the user's watches, since dev servers fail without theirs."""
    os.set_inheritable(starting.WATCHES_FD, False)
    left = iter(range(min(_MOST_WATCHES, linux.most_watches() // 8)))

    def watch(folder: str) -> None:
        if next(left, None) is not None:
            linux.hint_when_written(starting.WATCHES_FD, folder)

    return watch
