"""The shapes of what the supervisor's callers get back. For type checkers: never imported on a hot path."""

from __future__ import annotations

from typing import Literal, TypedDict

SupervisorState = Literal["alive", "stale", "orphan", "stopped"]


class SupervisorStatus(TypedDict):
    state: SupervisorState
    pid: int | None
    heartbeat_age: float | None
    trouble: list[str]  # a full disk, a read-only mount, a reload that was refused


class LifeStatus(TypedDict):
    number: int  # 0 before the first
    boot_id: str | None
    started: float | None
    here: bool  # the caller is inside this life, so its PIDs mean something to the caller


class UnitStatus(TypedDict):
    # services: waiting | starting | running | unhealthy | backoff | failed | stopped | orphan
    # steps: waiting | running | done | failed | stopped | orphan
    # jobs: waiting | running | done | failed | interrupted | stopped (never asked for)
    state: str
    wanted: bool
    pid: int | None
    restarts: int  # of a job: resumes
    failures: int  # quick deaths in a row
    since: float | None  # when the process started, or ended
    exit_code: int | None
    detail: str  # why it is in this state; may quote a command or a path


class Unmanaged(TypedDict):
    pid: int
    ticks: int
    command: list[str]  # secrets redacted
    cwd: str  # relative to the project
    env: dict[str, str]  # what was set for it alone, but no secret
    name: str  # a suggested service name


class OtherSandbox(TypedDict):
    life: LifeStatus
    supervisor: SupervisorStatus
    services: dict[str, UnitStatus]


class Status(TypedDict):
    """`relight status --json`."""

    supervisor: SupervisorStatus
    life: LifeStatus
    services: dict[str, UnitStatus]
    steps: dict[str, UnitStatus]
    jobs: dict[str, UnitStatus]
    unmanaged: list[Unmanaged]
    others: list[OtherSandbox]  # other live sandboxes on this mount


class LifeSummary(TypedDict):
    number: int
    id: str
    boot_id: str | None
    started: float
    last_heartbeat: float | None
    evidence: list[str]  # why this was taken for a new life


class Restart(TypedDict):
    previous: int
    last_heartbeat: float | None
    evidence: list[str]


class Resumed(TypedDict):
    """What one `ensure` found and did."""

    restarted: bool  # this call was the first to see a new life after an earlier one
    life_id: str  # differs in every life; "" for a caller that can see none
    restart: Restart | None  # how this life began, whichever call saw it first; None in the first
    services: dict[str, str]  # started | kept | adopted | failed | stopped
    status: Status
    trouble: list[str]  # what kept the plan from resuming
