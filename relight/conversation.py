"""`relight.api.Conversation`: what the hooks give a client, for any agent loop.

Each report runs the hook in a process of its own. So its alarms, forks and changes of folder never touch
the caller's threads or event loop, and a mount that hangs costs only the hook's few seconds.
"""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from relight.state import files
from relight.state.errors import RelightError
from relight.state.project import find_project, working_directory
from relight.supervisor.runtime.install import this_relight

_KEPT_OUTPUT = 100_000  # characters, from the end
Path = str | os.PathLike[str]


class Reply(NamedTuple):
    """`text` is for the model, and is mostly empty. With `denied`, it says why the step must not be taken."""

    text: str = ""
    denied: bool = False


class Conversation:
    """One conversation of an agent. Use the same `id` again to go on with it, also after a restart.

    `agent` is the name that it signs with. `cwd` is where its commands run and its paths start.
    """

    def __init__(
        self, id: str = "", *, agent: str = "", project: Path | None = None, cwd: Path | None = None
    ) -> None:
        self.id = id or files.random_id()
        self._root = find_project(project or cwd).root
        self._cwd = os.path.abspath(cwd or (None if project else working_directory()) or self._root)
        self._agent = agent or os.environ.get("RELIGHT_AGENT") or "agent"

    def start(self) -> Reply:
        """Resume the services, and get the context."""
        return self._report("SessionStart", source="startup")

    def prompt(self, text: str) -> Reply:
        """The user has said this."""
        return self._report("UserPromptSubmit", prompt=text)

    def before_tool(self, name: str, *, command: str = "", paths: Path | Iterable[Path] = ()) -> Reply:
        """A tool is about to run this shell `command`, or to write these `paths`. Not if it is denied."""
        return self._report("PreToolUse", tool_name=name, command=command, paths=_listed(paths))

    def after_tool(
        self,
        name: str,
        output: str = "",
        *,
        ok: bool | None = None,
        command: str = "",
        paths: Path | Iterable[Path] = (),
    ) -> Reply:
        """The tool has ended. Leave `ok` at None if its outcome is unknown."""
        call = {"tool_name": name, "command": command, "paths": _listed(paths)}
        return self._report("PostToolUse", output=output[-_KEPT_OUTPUT:], ok=ok, **call)

    def compacted(self, summary: str = "") -> Reply:
        """The history was cut or summarised. Get the context again."""
        self._report("PreCompact")
        return self._report("SessionStart", source="compact", summary=summary)

    def stop(self, last_words: str = "") -> Reply:
        """The agent means to end its turn. If that is denied, give it the text and let it go on."""
        return self._report("Stop", last_assistant_message=last_words)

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


def _listed(paths: Path | Iterable[Path]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
