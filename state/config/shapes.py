"""The shape of a checked relight.toml. For type checkers: never imported at run time."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from relight.state.shapes import Command, KeepSettings, NotifySettings, ProjectSettings, Spec, Validator


class NotebookSettings(TypedDict):
    dir: str
    also: list[str]
    rules: list[str]
    budget: NotRequired[int]
    soft_after: float
    hard_after: float
    state: NotRequired[str]
    handover: NotRequired[str]
    notes: NotRequired[str]
    memory: NotRequired[str]
    identity: NotRequired[str]
    manual: NotRequired[str]
    truth: NotRequired[str]


class MemorySettings(TypedDict):
    promote: str  # review | evidence
    keep_days: int
    folders: list[str]
    summariser_timeout: float
    summariser: NotRequired[Command]
    sleep_every: NotRequired[float]
    daily: NotRequired[str]
    semantic: NotRequired[bool]
    models: NotRequired[str]


class ClientSettings(TypedDict):
    stop_timeout: float


class McpSettings(TypedDict):
    allow_run: bool
    projects: list[str]


class Config(TypedDict):
    """Every table is always there, with its defaults."""

    project: ProjectSettings
    units: dict[str, Spec]  # the services, steps and jobs by name
    notebook: NotebookSettings
    validator: dict[str, Validator]
    memory: MemorySettings
    clients: ClientSettings
    mcp: McpSettings
    notify: NotifySettings
    keep: NotRequired[KeepSettings]  # off when absent
