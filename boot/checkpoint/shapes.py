"""The record of one conversation, as it is stored. Imported only for type checking."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypedDict

#: How far the client's transcript has been read. Its keys are each client's own.
Cursor = dict[str, Any]
#: Whether the handover validators have run since the agent last worked, and whether they held its stop.
StopCheck = Literal["unchecked", "passed", "held"]


class Failure(TypedDict):
    command: str
    count: int
    steps: list[list[str]]  # those that may have failed and have not passed since: folder, then words
    doubt: str  # why it is not known to be failing still
    age: int
    edited: NotRequired[bool]  # files were edited after it


class Message(TypedDict):
    number: int
    kind: str  # prompt, answer, objection (to a tool call) or plan
    id: str  # of the whole text, for `show`
    text: str
    cut: bool
    asked: str  # the end of the agent's question, which a short prompt answers
    steers: bool  # it may limit or take back what came before
    outcome: NotRequired[str]  # how the agent's last words before the next prompt began


class Remark(TypedDict):
    text: str
    time: float


class Rule(Remark):
    number: int  # of its message
    later: list[str]  # what the user has said about it since


class Summary(TypedDict):
    id: str
    text: str
    after: int  # the number of the last message that its writer saw


class Checkpoint(TypedDict):
    """What the automatic handover is made from. Every text in it is redacted."""

    started: float
    time: float  # of the last change; 0 before the first
    place: NotRequired[str]  # the worktree and branch, where that is not the project's own
    count: int  # of the user's messages
    messages: list[Message]
    rules: list[Rule]
    reversals: list[Remark]  # sentences that may take back a rule of another conversation
    summary: Summary | None  # the client's own, from its last compaction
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
    agent: NotRequired[str]  # the name that it signs with, where one was given
    checkpoint: Checkpoint
    cursor: Cursor
    window: Window
    fired: Fired
    delivered: Delivered | None
    reads_journal: bool  # it has its own place in the journal
    life: str
    process: NotRequired[list[int]]  # the client's PID and start ticks
    restart_untold: bool
    stop: StopCheck
