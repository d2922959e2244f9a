"""On a far mount a hook works in a child process, and its parent answers if the mount hangs.

No alarm would do: a process that waits for a FUSE or NFS server handles no signal, and may not even die.
"""

from __future__ import annotations

import os
import select
import time

from relight.state import files, quick_json
from relight.state.project import Project, local_base

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.boot.clients.protocol import Event, Protocol
    from relight.state.config import Config

_PATIENCE = 3.0
_PATIENCE_WITH_PROGRAMS = 8.0  # The hook also stands still while git or a pattern runs.
_LOOK_EVERY_MS = 250
_SIGKILL = 9


def watch(folder: str, protocol: Protocol, event: Event) -> None:
    """Returns in the child, whose standard output the parent passes on. The parent never returns."""
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for source, fd in ((nowhere, 0), (writer, 1), (nowhere, 2)):
            os.dup2(source, fd)
        for fd in (nowhere, reader, writer):
            os.close(fd)
        return
    try:
        os.close(writer)
        output = _output_of(pid, reader, event)
        if output is None:
            os.kill(pid, _SIGKILL)
            reply = _reply_without_the_mount(folder, protocol, event)
            output = quick_json.dumps(reply).encode() + b"\n" if reply else b""
        while output:
            output = output[os.write(1, output) :]
    finally:
        os._exit(0)


def _output_of(pid: int, reader: int, event: Event) -> bytes | None:
    """None once the child has stood still for too long. Each answer of the mount wakes it, which shows."""
    poller, output = select.poll(), b""
    poller.register(reader, select.POLLIN)
    last, since = b"", time.monotonic()
    while True:
        if poller.poll(_LOOK_EVERY_MS):
            if not (chunk := os.read(reader, 1 << 16)):
                return output
            output += chunk
            continue
        status = files.read_bytes(f"/proc/{pid}/status") or b""
        switches = status.partition(b"voluntary_ctxt_switches:")[2]
        has_programs = bool(files.read_bytes(f"/proc/{pid}/task/{pid}/children"))
        is_counted = switches.split()[:1] not in ([], [b"0"])  # gVisor does not count them.
        if (
            not is_counted
            or switches != last
            or b"State:\tR" in status
            or (has_programs and event.moment == "stop")
        ):
            last, since = switches, time.monotonic()
        elif time.monotonic() - since > (_PATIENCE_WITH_PROGRAMS if has_programs else _PATIENCE):
            return output or None


def _reply_without_the_mount(folder: str, protocol: Protocol, event: Event) -> dict[str, Any] | None:
    from relight.boot.checkpoint.actions import OWN_MARK
    from relight.boot.clients.hooks.news import describe_verdicts
    from relight.boot.clients.reach import reach
    from relight.state.validators import check_action

    root, config = _last_config(folder)
    if config and event.moment == "before_tool":
        # An empty folder stands in for the project, so that no path is looked up on the mount.
        stand_in = Project(os.path.join(local_base(), "no-project"))
        command, paths = reach(event.action, event.payload, "")
        paths = [os.path.normpath(path).removeprefix(root + "/") for path in paths]
        verdicts = check_action(stand_in, config, command=command, paths=paths)
        if blocking := [verdict for verdict in verdicts if verdict["outcome"] == "block"]:
            return protocol.deny(event, describe_verdicts(blocking, protocol.cap))
    if event.moment not in protocol.heard:
        return None
    rules = "Deny validators still hold" if config else "Validators are off"
    return protocol.say(
        event,
        f"{OWN_MARK} The mount of {root} has not answered for {_PATIENCE:g} s,"
        f" so commands that use it may hang. {rules}. Until it answers, no checkpoint is saved and no service"
        " is resumed. Tell the user if it lasts.",
    )


def _last_config(folder: str) -> tuple[str, Config | None]:
    """The project at or above the folder, and its configuration as a hook of this life last saw it."""
    from relight.state.mirror import left_by_earlier_calls

    mirror = left_by_earlier_calls(folder)
    if mirror is None:
        return folder, None
    data = mirror.last_seen(f"{mirror.root}/.relight/config.json")[1]
    return mirror.root, quick_json.loads(data)["body"]["config"] if data else None
