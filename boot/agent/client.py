"""What relight must know of a client to resume it: its command line, its events and its files."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from relight.boot.agent.transcript import Files, Shelf, Transcript, last_written
from relight.state.clients import CLIENTS

#: An option with its values, as they were typed.
Option = list[str]


class Happening(NamedTuple):
    kind: Literal[
        "conversation",  # `id` is its id
        "call",  # a tool call begins
        "succeeded",  # the call `id` has; `text` may repeat what it was
        "failed",
        "ended",  # the same, where the client does not say how
        "words",
        "alive",  # the model has answered, with nothing to show
        "trouble",  # a request failed; the client may try again
        "finished",
        "spent",  # a limit of the user's own, on turns or money, is reached
    ]
    text: str = ""
    id: str = ""


class Resumable(NamedTuple):
    """A conversation that a client has."""

    id: str
    written: float
    file: str = ""

    @classmethod
    def of(cls, conversation: str, file: str) -> Resumable:
        return cls(conversation, last_written(file), file)


class ClientRun:
    """An instance reads one run's events."""

    name = ""
    #: Other words that name its program, as after `npx`.
    packages: tuple[str, ...] = ()
    #: One of these must be on its command line, or it would wait for a person.
    headless: tuple[str, ...] = ()
    example = ""

    # An option that is in none of these takes one value.
    switches: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()
    optional_values: tuple[str, ...] = ()

    #: Options that choose the conversation or begin it, which a resume leaves out.
    opening: tuple[str, ...] = ()
    #: Options that choose the output, which `stream` replaces.
    formats: tuple[str, ...] = ()
    stream: tuple[str, ...] = ()
    #: Options under which there is no conversation here to resume.
    refused: tuple[str, ...] = ()

    #: False if only its exit shows that a finished turn was the last.
    says_when_done = True

    #: The variables that can hold its key, and the files that can hold its login.
    keys: tuple[str, ...] = ()
    logins: tuple[str, ...] = ()
    #: Patterns below `home`: what a run needs besides its conversation.
    settings: tuple[str, ...] = ()

    def __init__(self, env: Mapping[str, str], cwd: str) -> None:
        self.env, self.cwd = env, cwd
        self.title = CLIENTS[self.name].title
        self.user_home = env.get("HOME") or os.path.expanduser("~")

    @property
    def home(self) -> str:
        """The folder of its settings and conversations."""
        raise NotImplementedError

    def split_task(self, options: list[Option], words: list[str]) -> tuple[list[Option], str]:
        """The options that remain, and the task. `words` belong to no option."""
        return options, " ".join(words)

    def arguments(self, options: list[Option], message: str, conversation: str) -> list[str]:
        """What follows the program. `conversation` is "" for the first start."""
        raise NotImplementedError

    def read(self, event: dict[str, Any]) -> Iterator[Happening]:
        raise NotImplementedError

    def look(self, conversation: str) -> Iterator[Happening]:
        """What its files tell sooner than its events do."""
        return iter(())

    def explain_exit(self, code: int) -> str:
        """What its exit code says of a failure, beyond what its events did."""
        return ""

    def has_background_work(self) -> bool:
        """Whether it will go on although it has said that it has finished."""
        return False

    def mend(self, conversation: str) -> None:
        """Before a resume: undo what the client did to the conversation as it stopped."""

    def follow_move(self, conversation: str, old_cwd: str) -> None:
        """Before a resume, where the project has another path than at the last start."""

    def files_of(self, conversation: str) -> list[str]:
        """Patterns below `home`."""
        raise NotImplementedError

    def conversations(self, root: str) -> list[Resumable]:
        """Those that were held in or below this folder."""
        raise NotImplementedError

    def places(self, root: str) -> list[str]:
        """The folders that change when a conversation begins there."""
        raise NotImplementedError

    def transcript(self, shelf: Shelf, conversation: str) -> Transcript:
        return Files(shelf, self.name, conversation, self.home, self.files_of(glob.escape(conversation)))

    def find(self, pattern: str) -> list[str]:
        return glob.glob(os.path.join(glob.escape(self.home), pattern))


def client_class(name: str) -> type[ClientRun]:
    found: type[ClientRun] = __import__(f"relight.boot.agent.{name}", fromlist=["CLIENT"]).CLIENT
    return found


def flat(options: list[Option]) -> list[str]:
    return [word for option in options for word in option]


def name_of(option: Option) -> str:
    return option[0].partition("=")[0]


def value_of(option: Option) -> str:
    return option[1] if option[1:] else option[0].partition("=")[2]


def call_in_words(tool: object, arguments: object) -> str:
    given = arguments if isinstance(arguments, dict) else {}
    if isinstance(command := given.get("command"), str):
        return command
    subjects = ("file_path", "filePath", "path", "url", "pattern", "query", "description")
    return f"{tool} {next((given[key] for key in subjects if key in given), '')}".strip()
