"""The shapes of what is noted of a process. For type checkers: never imported on a hot path."""

from __future__ import annotations

from typing import Literal, NotRequired, TypedDict

from relight.state.shapes import Environment


class ShellCall(TypedDict):
    """A shell command that the agent's client ran. Times are in the ticks that processes start at."""

    line: str
    cwd: str
    began: int
    ended: int | None
    in_background: bool


class Recipe(TypedDict):
    """How to start it again. Paths inside the project are relative, since the mount may move."""

    command: list[str]  # secrets redacted
    cwd: str
    is_whole: bool  # False if the command is only a title, or lost a secret
    environment: Environment
    env_files: list[str]
    user: str  # "" for whoever runs relight
    output: str  # the file that it printed to, if any
    daemon: bool  # the command returns, and leaves it running
    tmux: NotRequired[Pane]


class Pane(TypedDict):
    socket: str
    session: str
    has_shell: bool  # the command was typed at a prompt, which outlasts it


class Sighting(TypedDict):
    """The top of a tree of processes. Release 0.1 noted only the keys up to `name`."""

    pid: int
    ticks: int
    command: list[str]
    cwd: str
    env: dict[str, str]
    name: str
    recipe: NotRequired[Recipe]
    is_provisional: NotRequired[bool]  # a script, or so young that it may yet become another program
    came_back: NotRequired[bool]
    listens: NotRequired[list[str]]  # TCP ports, and paths of Unix sockets
    is_server: NotRequired[bool]  # it listens, and mostly waits
    data: NotRequired[dict[str, bool]]  # paths that a restart would wipe, and whether each holds anything
    kept_data: NotRequired[list[str]]  # those that have been moved onto the mount since
    kept: NotRequired[bool]  # [keep] asked for servers when it was last seen
    declined: NotRequired[bool]  # `keep --remove` named it


class LastLook(TypedDict):
    """What the last look found, on local storage."""

    noted: list[Sighting]
    pids: list[int]
    strangers: list[int]
    callers: list[int]  # the processes above relight's own commands: the client, and what runs it
    demand: dict[str, list[float]]  # by PID: the samples that tell a server from a batch job
    due: float | None  # when to look again though nothing has started or ended; monotonic
    is_saved: bool  # the mount has `noted`


class Return(TypedDict):
    """What became of a server of an earlier life."""

    server: Sighting
    outcome: Literal["due", "back", "slow", "present", "held", "failed"]
    detail: str
    log: str
    is_told: NotRequired[bool]  # `keep` has said that it did not come back
