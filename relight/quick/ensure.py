"""`relight ensure`, without click."""

from __future__ import annotations

from relight.output import tell
from relight.state.project import Project, find_project
from relight.supervisor.control.ensure import ensure
from relight.supervisor.life.findings import is_well
from relight.supervisor.life.status import summary


def main(folder: str | None, arguments: list[str]) -> int | None:
    return None if arguments else show(find_project(folder), None)


def show(project: Project, wait: float | None) -> int:
    """Resume the plan, and say only what is wrong."""
    resumed = ensure(project, wait=wait)
    status = resumed["status"]
    if is_well(status) and not resumed["trouble"]:
        return 0
    from relight.state.redact import redact

    for trouble in (*resumed["trouble"], *status["supervisor"]["trouble"]):
        tell(f"relight: {trouble}")
    for name, unit in (status["steps"] | status["services"]).items():
        if unit["wanted"] and unit["state"] not in ("running", "done"):
            tell(redact(summary(name, unit)))
    return 1
