"""`doctor`: whether this mount and this sandbox will bring the project back, and what to mend if not."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TypedDict

from relight.boot.doctor import clients, memory, project_checks, sandbox, storage
from relight.state.config import current_config
from relight.state.errors import RelightError, cause_and_fix
from relight.state.project import Project
from relight.state.redact import redact


class Diagnosis(TypedDict):
    area: str
    level: str  # ok | warn | fail
    text: str
    fix: str


class DoctorReport(TypedDict):
    """`relight doctor --json`."""

    ok: bool  # nothing fails; warnings do not count
    findings: list[Diagnosis]


Check = Callable[[Project], Iterable[tuple[str, str, str]]]


def examine(project: Project) -> DoctorReport:
    """Starts nothing, and leaves nothing behind. A check that breaks is a finding, and the rest go on."""
    checks: list[tuple[str, Check]] = [
        ("mount", storage.survival),
        ("mount", storage.abilities),
        ("mount", storage.speed),
        ("sandbox", sandbox.lifetime),
        ("sandbox", sandbox.signs_of_life),
        ("sandbox", storage.local),
        ("project", project_checks.configuration),
    ]
    if os.path.lexists(project.config_file) or os.path.lexists(project.state("plan.json")):
        checks += [
            ("project", project_checks.launcher),
            ("keep", sandbox.keeping),
            ("services", project_checks.running),
            ("services", project_checks.next_start),
            ("services", project_checks.secrets),
            ("notebook", project_checks.notebook),
            ("memory", lambda project: memory.findings(project, current_config(project, remember=False)[0])),
            ("clients", clients.findings),
        ]
    findings: list[Diagnosis] = []
    for area, check in checks:
        for level, text, fix in _run(check, project):
            finding: Diagnosis = {"area": area, "level": level, "text": redact(text), "fix": fix}
            if finding not in findings:
                findings.append(finding)
    return {"ok": all(finding["level"] != "fail" for finding in findings), "findings": findings}


def _run(check: Check, project: Project) -> Iterable[tuple[str, str, str]]:
    try:
        yield from check(project)
    except (RelightError, OSError) as error:
        text, fix = cause_and_fix(error)
        yield "fail", text, fix or "check the mount, and your rights on it"
