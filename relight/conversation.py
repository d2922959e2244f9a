"""`relight.api.Conversation`: what the hooks give a client, for any agent loop.

Each report runs the hook in a process of its own. So its alarms, forks and changes of folder never touch
the caller's threads or event loop, and a mount that hangs costs only the hook's few seconds.
"""

from __future__ import annotations

import json
import os
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from relight.arguments import checked
from relight.state import files
from relight.state.errors import BadInput, RelightError
from relight.state.project import find_project, working_directory
from relight.supervisor.runtime.install import this_relight

_KEPT_OUTPUT = 100_000  # characters, from the end
Path = str | os.PathLike[str]
#: A shell line, or a program and its arguments.
Command = str | Sequence[Path] | None
Paths = Path | Iterable[Path] | None


class Reply(NamedTuple):
    """`text` is for the model, and is mostly empty. With `denied`, it says why the step must not be taken."""

    text: str = ""
    denied: bool = False


class Conversation:
    """One conversation of an agent. Use the same `id` again to go on with it, also after a restart.

    `agent` is the name that it signs with. `cwd` is where its commands run and its paths start.
    """

    @checked
    def __init__(
        self, id: object = "", *, agent: str = "", project: Path | None = None, cwd: Path | None = None
    ) -> None:
        self.id = str(id) if id else files.random_id()
        self._root = find_project(project or cwd).root
        self._cwd = os.path.abspath(cwd or (None if project else working_directory()) or self._root)
        self._agent = agent or os.environ.get("RELIGHT_AGENT") or "agent"

    def start(self) -> Reply:
        """Resume the services, and get the context."""
        return self._report("SessionStart", source="startup")

    @checked
    def prompt(self, text: str) -> Reply:
        """The user has said this."""
        return self._report("UserPromptSubmit", prompt=text)

    def before_tool(self, name: str, *, command: Command = "", paths: Paths = ()) -> Reply:
        """A tool is about to run this shell `command`, or to write these `paths`. Not if it is denied."""
        return self._report("PreToolUse", tool_name=name, command=_line(command), paths=_listed(paths))

    def after_tool(
        self,
        name: str,
        output: object = "",
        *,
        ok: bool | None = None,
        command: Command = "",
        paths: Paths = (),
    ) -> Reply:
        """The tool has ended. Leave `ok` at None if its outcome is unknown."""
        call = {"tool_name": name, "command": _line(command), "paths": _listed(paths)}
        return self._report("PostToolUse", output=_text(output)[-_KEPT_OUTPUT:], ok=ok, **call)

    def compacted(self, summary: str = "") -> Reply:
        """The history was cut or summarised. Get the context again."""
        self._report("PreCompact")
        return self._report("SessionStart", source="compact", summary=_text(summary))

    def stop(self, last_words: str = "") -> Reply:
        """The agent means to end its turn. If that is denied, give it the text and let it go on."""
        return self._report("Stop", last_assistant_message=_text(last_words))

    def end(self) -> None:
        """The conversation is over, and memory may reflect on it."""
        self._report("SessionEnd")

    def _report(self, event: str, **fields: object) -> Reply:
        payload = {"hook_event_name": event, "session_id": self.id, "cwd": self._cwd, **fields}
        done = subprocess.run(
            [*this_relight(), "-C", self._root, "hook", "framework"],
            input=json.dumps(payload).encode(),
            capture_output=True,
            cwd="/",
            env=os.environ | {"RELIGHT_AGENT": self._agent},
        )
        if done.returncode:
            raise RelightError(done.stderr.decode(errors="replace").strip() or "relight's hook was killed")
        return Reply(**json.loads(done.stdout or b"{}"))


def _text(value: object) -> str:
    """Tools return bytes, None and objects as often as text."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def _line(command: Command) -> str:
    """Anything else is refused, because no validator would see it."""
    if isinstance(command, list | tuple):
        return shlex.join(map(_text, command))
    if isinstance(command, str | bytes | None):
        return _text(command)
    raise BadInput(f"a command cannot be {type(command).__name__}", fix="pass a string, or a list of words")


@checked
def _listed(paths: Paths) -> list[str]:
    return [os.fsdecode(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths or ())]
