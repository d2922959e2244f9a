"""`serve`: the supervisor in the foreground, for systemd and containers."""

from __future__ import annotations

from typing import NoReturn

from relight.state.errors import RelightError
from relight.state.plan import load_plan
from relight.state.project import Project
from relight.supervisor.control import commands
from relight.supervisor.control.transaction import Change
from relight.supervisor.life import launch, lives, view
from relight.supervisor.runtime import install


def serve(project: Project, *, take_over: bool, up: bool) -> NoReturn:
    """Applies relight.toml if asked to, or if nothing was ever applied."""
    launch.refuse_tracked_state(project)
    life = lives.enter(project, take_copy=up)[0]
    # Held until this process has become the supervisor, so that no hook starts another meanwhile.
    lock = launch.take_turn(project)
    seen = view.from_inside(project, life)
    if seen.record and seen.state == "alive" and not take_over:
        raise RelightError(
            f"this project already has a supervisor (PID {seen.record['supervisor']['pid']}); "
            "`relight serve --take-over` replaces it and keeps the services"
        )
    if up or not load_plan(project)["id"]:
        commands.apply_file(Change(project, resident=True), [])
    try:
        install.install(project)
    except OSError:
        pass  # The supervisor names what is wrong with the mount.
    if seen.record and seen.is_watched:
        launch.kill_supervisor(seen.record)
    launch.become_supervisor(project, life, foreground=True, held={launch.LOCK_VARIABLE: lock})
