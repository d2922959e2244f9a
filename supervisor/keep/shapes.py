"""The shapes of what keeping stores and reports. For type checkers: never imported on a hot path."""

from __future__ import annotations

from typing import Literal, TypedDict

Kind = Literal["apt", "pip", "npm", "venv", "tool", "file", "data", "path", "other"]
#: Why a restart takes an item, or took it. Empty for one that is kept.
Risk = Literal[
    "",
    "off",
    "skipped",
    "credential",
    "data",
    "open",
    "large",
    "passing",
    "platform",
    "limit",
    "full",
    "root",
    "unsupported",
    "damaged",
    "image",
    "failed",
    "newer",
    "new",
]


class KeptItem(TypedDict):
    """One thing that appeared outside the mount, as a user would name it."""

    kind: Kind
    name: str  # a package's name, or else a path
    version: str
    place: str  # the folder that a pip or npm package lies in; "secrets" for only those lines of a file
    bytes: int
    risk: Risk
    minor: bool  # came with something else, as a dependency does, so lists only count it
    witness: tuple[str, int, int]  # a file with its size and mtime, which tells whether the item is there


class LifeAccount(TypedDict):
    """One life's account, on the mount."""

    items: list[KeptItem]  # as last seen
    back: list[KeptItem]  # what the restart before this life took, and was restored
    lost: list[KeptItem]
    seconds: float  # that the restore took
    trouble: list[str]


class Mark(TypedDict):
    """Left on the sandbox's own disk. If it is still there in a new life, so is all else."""

    born: float  # files that changed after this are not the image's
    written: float
    restored_from: float  # when the first restore began; 0 before it
    matched: float  # the store held every file as it was at this time
    store: str  # the id of the store that this disk is up to date with
    generation: int
    linked: list[str]  # the kept paths that were put in place here


Blob = tuple[str, int, int]  # pack, offset and length of one gzip member
#: Mode, user, group, size, mtime in ns; then a file's content, a link's target, or None for a folder.
Entry = tuple[int, int, int, int, int, Blob | str | None]
Folder = tuple[int, int, int, list[str] | None]  # mode, user, group, and all the names that it held


class Image(TypedDict):
    """What the agent did not touch, and so must be the same where its changes are laid again."""

    system: str
    debs: dict[str, str]
    programs: dict[str, list[int]]  # interpreters, by size and mtime
    packages: list[str]  # the records of Python packages


class Accounts(TypedDict):
    users: list[tuple[str, int, int, str, str]]  # name, id, group, home, shell
    groups: list[tuple[str, int, list[str]]]


class Contents(TypedDict):
    items: dict[str, KeptItem]  # by `items.key`
    entries: dict[str, dict[str, Entry]]  # by item, then by path
    folders: dict[str, Folder]
    owed: list[str]  # items that a restore failed on; they stay stored for the next
    installed: list[str] | None  # every Debian package, if any has changed
    accounts: Accounts
    image: Image


class StoreIndex(TypedDict):
    id: str
    generation: int
    born: float  # of the disk that saved it
    packs: dict[str, int]  # sizes
    contents: Contents


class RestartAccount(TypedDict):
    life: int  # the one that it began
    back: list[KeptItem]
    lost: list[KeptItem]
    seconds: float


class Server(TypedDict):
    """A process that was started by hand."""

    name: str
    pid: int
    fate: str  # returns | needs_data | offered | lost
    text: str
    fix: str


class KeepReport(TypedDict):
    """`relight keep --list --json`."""

    state: str  # as in `status --json`
    wiped: bool  # False where the system lies on the project's own disk, and so survives with it
    kept: list[KeptItem]
    at_risk: list[KeptItem]
    #: Logs and scratch files: a restart takes them too, which is no cause for a warning.
    passing: list[KeptItem]
    servers: list[Server]
    stored_bytes: int
    limit: int
    trouble: list[str]
    restarts: list[RestartAccount]  # the latest first
