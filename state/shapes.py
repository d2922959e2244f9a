"""The shapes of the plan and the trace. For type checkers: never imported on a hot path."""

from __future__ import annotations

from typing import NotRequired, TypedDict

Command = str | list[str]


class Probe(TypedDict, total=False):
    port: int
    http: str
    log: str
    command: Command
    timeout: float
    every: float
    failures: int


class Spec(TypedDict):
    """One entry of relight.toml."""

    kind: str  # service | step | job
    command: Command
    cwd: NotRequired[str]
    env: NotRequired[dict[str, str]]
    env_file: NotRequired[list[str]]
    after: NotRequired[list[str]]
    before: NotRequired[Command]
    user: NotRequired[str]
    stop_signal: NotRequired[str]
    stop_timeout: NotRequired[float]
    stop_group: NotRequired[bool]
    stop: NotRequired[Command]
    daemon: NotRequired[bool]
    pid_file: NotRequired[str]
    ready: NotRequired[Probe]
    health: NotRequired[Probe]
    restart: NotRequired[str]
    watch: NotRequired[list[str]]
    exclusive: NotRequired[bool]
    autostart: NotRequired[bool]
    unless: NotRequired[Command]
    resume: NotRequired[Command]
    agent: NotRequired[bool | str]
    stall_after: NotRequired[float]
    max_tries: NotRequired[int]
    max_resumes: NotRequired[int]
    max_time: NotRequired[float]


class ProjectSettings(TypedDict):
    boot_wait: float
    log_size: int
    reload: bool
    name: NotRequired[str]


class NotifySettings(TypedDict, total=False):
    url: str
    every: float
    command: Command
    on: list[str]
    env_file: list[str]
    timeout: float


class PlanSettings(ProjectSettings, total=False):
    """With the commands that relight runs unasked, which count only once they are applied."""

    notify: NotifySettings
    summariser: Command | None
    keep: NotRequired[KeepSettings | None]


class Validator(TypedDict):
    """Has either `deny` or `command`."""

    on: str  # command | path | handover | check
    action: str  # block | warn
    reason: str
    timeout: float
    deny: NotRequired[str]
    allow_mentions: NotRequired[bool]
    command: NotRequired[Command]
    note: NotRequired[int]


class Conditions(TypedDict):
    umask: int
    nice: int
    limits: dict[str, list[int]]  # soft and hard; -1, or no entry, is unlimited


class Environment(TypedDict):
    variables: dict[str, str]
    secrets: list[str]  # names only
    link: NotRequired[str]  # the symlink through which the caller reached the project
    conditions: NotRequired[Conditions]
    agent: NotRequired[bool]  # the entry is one, and so takes a client's key from any later caller


class HandStarted(TypedDict):
    life: str
    pid: int
    ticks: int


class Entry(TypedDict):
    spec: Spec
    environment: str  # a key of Plan.environments
    digest: str  # of all that a restart is needed for
    wanted: bool
    request: str  # changes when someone asks for a new run
    attempt: NotRequired[int]  # the number of the job's attempt that was asked for
    from_checkpoint: NotRequired[bool]  # that request is for a job's `resume` command
    adopt: NotRequired[HandStarted]


class KeepSettings(TypedDict):
    """The [keep] table."""

    installs: bool
    servers: bool
    conversations: bool
    paths: NotRequired[list[str]]
    skip: NotRequired[list[str]]
    limit: NotRequired[int]


class Plan(TypedDict):
    id: str  # changes with every save, so a command can tell when the supervisor has acted
    active: bool  # a supervisor should run
    settings: PlanSettings
    validators: dict[str, Validator]
    units: dict[str, Entry]
    environments: dict[str, Environment]


class TraceEvent(TypedDict):
    """One line of the trace."""

    ref: str
    time: str
    session: str
    kind: str
    text: str
    ok: NotRequired[bool]
    output: NotRequired[str]
    ids: NotRequired[list[str]]
    bytes: NotRequired[int]
    about: NotRequired[str]
