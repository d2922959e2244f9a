"""The record of one conversation, as it is stored. Imported only for type checking."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

#: How far the client's transcript has been read. Its keys are each client's own.
Cursor = dict[str, Any]
#: Whether the handover validators have run since the agent last worked, and whether they held its stop.
StopCheck = Literal["unchecked", "passed", "held"]


class Failure(TypedDict):
    command: str
    count: int
    passed: bool  # the same command succeeded later


class Checkpoint(TypedDict):
    """What the automatic handover is made from. Every text in it is redacted and on one line."""

    started: float
    time: float  # of the last change; 0 before the first
    requests: list[str]
    instructions: list[str]
    reply: str
    todos: list[list[str]]  # id, text, status
    files: list[str]
    failures: list[Failure]
    running: list[str]
    pending: dict[str, list[Any]]  # tool calls that await their result: id -> the arguments of an Action
    seen: list[str]  # ids and marks of the actions that were applied


class Window(TypedDict):
    """What the model's context window holds. A compaction starts a new one."""

    owed: bool  # it lacks the context
    since: float  # when it got the context
    events: Any  # its place in the event log
    told: list[str]  # keys of the notes and news that it has had
    waiting: list[str]  # news for the next reply that reaches the model
    crashes: dict[str, int]


class Fired(TypedDict):
    time: float
    event: str


class Delivered(Fired):
    bytes: int
    what: str


class Record(TypedDict):
    client: str
    checkpoint: Checkpoint
    cursor: Cursor
    window: Window
    fired: Fired
    delivered: Delivered | None
    reads_journal: bool  # it has its own place in the journal
    life: str
    restart_untold: bool
    stop: StopCheck
