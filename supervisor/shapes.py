"""The shapes of what the supervisor stores. For type checkers: never imported on a hot path."""

from __future__ import annotations

from typing import Literal, NotRequired, Protocol, TypedDict

Phase = Literal[
    "waiting",
    "unless",
    "before",
    "forking",  # a daemon's command runs; or with no PID, it has returned and the daemon is being looked for
    "starting",
    "running",
    "stopping",
    "backoff",
    "failed",
    "done",
    "stopped",
]
#: Why a unit is in its state. Code steers by this, and never by the sentence beside it.
Reason = Literal[
    "",
    "after",  # it waits for other units
    "restore",  # it waits for what was kept
    "elsewhere",  # another sandbox runs it, or may
    "asked",  # `down`, `restart` or `rm`
    "changed",  # its entry
    "watch",  # a file that it watches has changed
    "lost",  # its supervisor died at a bad moment
    "late",  # to get ready, or to stop
    "unhealthy",
    "exited",
    "killed",  # by a signal that relight did not send
    "cannot-start",
    "daemonized",  # it went into the background, and has no `daemon`
    "no-daemon",  # it has `daemon`, and none was found
    "restarting",  # again and again; `loop` has the cause
    "leftovers",  # a job is done, and some of its processes were cut off or left running
    "skipped",  # by its `unless`
    "too-many-resumes",
]
Why = tuple[Reason, str]


class Fingerprint(TypedDict):
    """None is a part that could not be read, which is not the same as changed."""

    boot_id: str | None
    init_ticks: int | None
    pid_namespace: str | None


class Life(TypedDict):
    number: int
    id: str
    started: float
    fingerprint: Fingerprint
    network: str | None
    token: str
    root: str  # where the project was last entered
    folder: list[int]  # the project's device and inode
    project: NotRequired[str]  # the id of the project's first life
    uid: NotRequired[int]  # the user that runs it
    local: NotRequired[str]  # the name of its folder on local storage, which a rename does not change
    evidence: list[str]
    restart: Restart | None


class Beat(TypedDict):
    time: float
    clock: float  # monotonic, so comparable only inside the life
    trouble: str


class Member(Protocol):
    """What the rules may know of a process."""

    pid: int
    ticks: int
    parent: int
    session: int
    terminal: int
    name: str


class Loop(TypedDict):
    """A service's restarts in a row that nobody asked for."""

    count: int
    longest: float  # seconds that a run lived
    last: float
    reason: Reason  # of the last one
    cause: str
    is_fault: bool  # it crashed or fell ill, as against a kill, a clean exit or a changed file
    was_hurried: bool  # a changed file has cut one of its pauses short


class Run(TypedDict):
    """A service, step or job in this life. Times other than `since` are monotonic."""

    kind: str
    phase: Phase
    digest: str
    request: str
    pid: int | None
    ticks: int
    since: float | None
    began: float | None
    deadline: float | None  # to be ready, to stop, or to try again
    restarts: int
    failures: int  # quick deaths in a row
    sick: int  # failed health checks in a row
    exit_code: int | None
    reason: NotRequired[Reason]
    detail: str
    last_end: str  # how the run before this one ended, if it failed
    # Copied from the plan, because an entry that has been removed must still stop as it asked.
    after: list[str]
    stop_signal: str
    stop_timeout: float
    stop_group: NotRequired[bool]
    daemon: NotRequired[bool]
    pid_file: NotRequired[str]  # what that file held before this start
    loop: NotRequired[Loop]
    restart_at: NotRequired[float]  # a file that it watches has changed
    left: NotRequired[bool]  # of a job at rest: whether what it left running is still to be stopped
    crashed: NotRequired[bool]  # while stopping: nobody asked for this end
    known: NotRequired[list[list[int]]]  # PID and ticks of members that may carry no mark
    by_hand: NotRequired[bool]
    agent: NotRequired[Literal["client", "loop"]]
    resuming: NotRequired[bool]
    attempt: NotRequired[int]
    wrapped: NotRequired[bool]  # a shell around it writes its exit code
    output: NotRequired[tuple[str, int]]  # the log and the offset at its start, for `ready.log`
    log: NotRequired[str]  # where the output goes, if not to the unit's own log


class SupervisorRecord(TypedDict):
    pid: int
    ticks: int
    began: float
    running: bool
    foreground: bool
    locked: bool  # the mount gave it a lock


class Record(TypedDict):
    """What is, as the supervisor last wrote it."""

    supervisor: SupervisorRecord
    plan: str  # the id of the plan that it has acted on
    trouble: list[str]
    runs: dict[str, Run]


class Attempt(TypedDict):
    number: int
    life: int
    life_id: str
    resumes: int
    started: float


class Job(TypedDict):
    """A job across all lives."""

    state: Literal["running", "done", "failed", "interrupted"]
    attempt: Attempt
    exit_code: int | None
    ended: float | None
    cut_off: bool  # nothing recorded its end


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


class AgentStatus(TypedDict):
    client: str  # "" for a loop with its own `resume`
    task: str  # its beginning, with secrets redacted
    #: As its driver last recorded; the job's state says whether it still runs.
    phase: Literal["starting", "working", "retrying", "needs-key", "finished", "gave-up"]
    conversation: str  # the client's own id
    activity: str  # its last tool call, or its last words
    active_at: float | None
    steps: int  # tool calls that have ended
    resumes: int
    fresh_starts: int  # times that a new conversation had to replace the old
    stalled: bool
    note: str  # why it waits, retries or gave up; once it has finished, its last words


class AgentRecord(TypedDict):
    """One task of an agent, across all attempts and lives."""

    status: AgentStatus
    request: str  # the entry's
    command: str  # a digest
    attempt: int  # of the job, whose driver wrote this
    life: str  # in which the client last started; "" if it never has
    cwd: NotRequired[str]  # of that start
    seconds: float  # that count against `max_time`
    counted_resumes: int  # against `max_resumes`
    idle_tries: int  # in a row, without progress
    faults: int  # those of them that no outage explains
    is_at_work: bool  # this try has begun a tool call, and ended none
    is_lost: bool  # the client has refused to resume the conversation
    calls: list[AgentCall]  # the latest
    output: str  # a digest of what a loop's last try printed


class AgentCall(TypedDict):
    id: str
    text: str
    outcome: Literal["unknown", "succeeded", "failed", "ended"]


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
    reason: Reason
    detail: str  # the reason in words; may quote a command or a path
    loop: Loop | None  # while it keeps restarting
    after: list[str]
    agent: NotRequired[AgentStatus]  # of a job with `agent`


class Unmanaged(TypedDict):
    pid: int
    ticks: int
    command: list[str]  # secrets redacted
    cwd: str  # relative, if it lies in the project
    env: dict[str, str]  # what was set for it alone, but no secret
    name: str  # a suggested service name
    returns: bool  # [keep] starts it again after a restart


class OtherSandbox(TypedDict):
    life: LifeStatus
    supervisor: SupervisorStatus
    services: dict[str, UnitStatus]


KeepState = Literal["off", "current", "saving", "restoring", "failed"]


class KeepStatus(TypedDict):
    state: KeepState


class ConversationWatch(TypedDict):
    """On local storage: how far `[keep] conversations` has got."""

    stamps: dict[str, str]  # by path
    saved: dict[str, float]  # by id: when the client had last written it
    trouble: list[str]


class KeepProgress(TypedDict):
    """On local storage, from the moment that this life's installs and files are back."""

    life: str
    reviving: bool  # the servers that were started by hand are still to come
    restore_trouble: list[str]
    save_trouble: list[str]


#: error: something wanted is down, and needs a person. pending: it is on its way. warning: all else.
Severity = Literal["error", "warning", "pending"]


class Finding(TypedDict):
    severity: Severity
    kind: str
    name: str  # of the unit; "" for the project as a whole
    text: str  # a sentence, which may quote a command or a path
    fix: str  # a sentence with commands in backticks; "" if there is nothing to do


class Verdict(TypedDict):
    level: Severity | Literal["well", "idle"]  # idle: nothing runs, and nothing is wanted
    headline: str  # names units, and quotes nothing


class Status(TypedDict):
    """`relight status --json`."""

    supervisor: SupervisorStatus
    life: LifeStatus
    services: dict[str, UnitStatus]
    steps: dict[str, UnitStatus]
    jobs: dict[str, UnitStatus]
    unmanaged: list[Unmanaged]
    others: list[OtherSandbox]  # other live sandboxes on this mount
    findings: list[Finding]
    keep: KeepStatus
    broken: dict[str, str]  # "config" or "plan": why that file cannot be used
    verdict: Verdict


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
