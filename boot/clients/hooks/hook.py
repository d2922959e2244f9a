"""The safety net around a hook: whatever goes wrong, it ends soon, with a valid reply or none."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` builds its enums on every import
import os
import time

from relight.boot.checkpoint import store
from relight.boot.checkpoint.actions import mapping, string
from relight.boot.clients.hooks import callers, turn
from relight.boot.clients.hooks.call import Call
from relight.boot.clients.protocol import protocol_of
from relight.state import far, quick_json
from relight.state.errors import BadInput, NoProject
from relight.state.project import Project, default_folder, find_project, why_shut_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.boot.clients.protocol import Event, Protocol

MAX_INPUT = 64 << 20
_INPUT_SECONDS = 3
_SECONDS_FOR_PARSING = 6


class _OutOfTime(BaseException):
    """Not an Exception, so that no handler on the way up can swallow it."""


def answer(
    client: str, folder: str | None, *, context_only: bool, system: bool, page: int = 1
) -> dict[str, Any] | None:
    """The reply to the event on standard input."""
    _signal.signal(_signal.SIGALRM, _give_up)
    payload: dict[str, Any] = {}
    project = call = event = None
    protocol = protocol_of(client)
    try:
        try:
            _signal.alarm(_INPUT_SECONDS)
            payload = _read_payload()
            _signal.alarm(0)
            if caller := callers.caller_of(client, payload):
                protocol = protocol_of(caller)
                event = protocol.parse(payload) if page == 1 or protocol.joins_replies else None
            if event:
                _watch_for_a_hang(os.path.abspath(folder or default_folder()), protocol, event)
        finally:
            project = _locate(folder, string((event.payload if event else payload).get("cwd")), context_only)
        if project and not caller and "hook_event_name" in payload:
            callers.note_unknown(project, client, payload)
        elif project and event and not callers.is_echo(project, protocol, event, f"{client} {system}"):
            if event.moment in ("start", "prompt") and (reason := why_shut_out(project)):
                text = f"relight can neither resume nor remember anything here: {reason}"
                return protocol.say(event, text) if page == 1 else None
            _spare_the_mount(project)
            if event.action:
                event.action.place_in(project)
            call = Call(project, protocol, event, context_only, system, page)
            _signal.setitimer(_signal.ITIMER_REAL, turn.seconds_allowed(call))
            turn.play(call)
    except (Exception, _OutOfTime) as error:
        _signal.alarm(0)
        # The last hook only waits for work that goes on without it.
        if project and not (event and event.moment == "end" and isinstance(error, _OutOfTime)):
            from relight.boot.clients.hooks.records import log_failure

            log_failure(project, protocol.name, string(payload.get("hook_event_name"))[:40], error)
    _signal.alarm(0)
    return (call.reply if call else None) or protocol.silence(string(payload.get("hook_event_name")))


def _watch_for_a_hang(folder: str, protocol: Protocol, event: Event) -> None:
    if far.is_far(folder):
        from relight.boot.clients.hooks import watchdog

        watchdog.watch(folder, protocol, event)


def _spare_the_mount(project: Project) -> None:
    project.gives_up_at = time.monotonic() + _SECONDS_FOR_PARSING
    if far.is_far(project.root):
        from relight.state import mirror

        mirror.use(project, unasked=True)


def _give_up(_: int, frame: Any) -> None:
    raise _OutOfTime(f"it took too long, and gave up in {frame.f_globals['__name__']}")


def _read_payload() -> dict[str, Any]:
    data = bytearray()
    while chunk := os.read(0, 1 << 16):
        data += chunk
        if len(data) > MAX_INPUT:
            raise BadInput(f"the event has more than {MAX_INPUT:,} bytes")
    try:
        payload = mapping(_parsed(bytes(data)))
    except (ValueError, RecursionError):
        payload = {}
    if not payload.keys() & {"hook_event_name", "hookEventName", "sessionId"}:
        raise BadInput("standard input held no hook event")
    return payload


def _parsed(data: bytes) -> object:
    try:
        return quick_json.loads(data)
    except UnicodeDecodeError:
        # A stray byte in a command must not let it past the validators.
        return quick_json.loads(data.decode(errors="replace").encode())


def _locate(folder: str | None, agents_folder: str, context_only: bool) -> Project | None:
    try:
        project = find_project(folder)
    except NoProject:
        if folder or not agents_folder:
            return None
        project = find_project(agents_folder)
    if os.path.isabs(agents_folder) and agents_folder.isprintable():
        project = project.seen_from(agents_folder, may_leave=not folder)
    if context_only and store.planted_link(project):
        return None
    try:
        os.chdir(agents_folder)  # A tool's paths start there.
    except (OSError, ValueError):
        pass
    return project
