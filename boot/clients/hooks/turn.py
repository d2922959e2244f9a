"""What one hook does: guard the tool call, resume the services, keep the checkpoint, tell the news."""

from __future__ import annotations

import os

from relight.boot.checkpoint.store import conversation_key
from relight.boot.clients.hooks import servers
from relight.boot.clients.hooks.conversation import Conversation
from relight.boot.clients.hooks.delivery import Delivery
from relight.boot.clients.hooks.pages import Pages, hold_start
from relight.boot.clients.protocol import END_SECONDS
from relight.state.files import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.boot.checkpoint.actions import Action
    from relight.boot.clients.hooks.call import Call
    from relight.supervisor.shapes import Resumed

# Both inside the timeout that `connect` wires: past that, a client throws the reply away.
_SECONDS = 25
_LONGEST_WAIT = 15.0
_SECONDS_AT_THE_END = END_SECONDS - 0.3  # The client's clock starts before Python does.
_SECONDS_FOR_REFLECTION = 2.0
_WORKING = ("start", "prompt", "before_tool", "after_tool")


def seconds_allowed(call: Call) -> float:
    if call.event.moment == "stop":
        return _SECONDS + int(call.config["clients"]["stop_timeout"])
    return _SECONDS_AT_THE_END if call.event.moment == "end" else _SECONDS


def play(call: Call) -> None:
    """Do what the event asks for, and leave the answer in `call.reply`."""
    if call.event.moment == "start":
        _start(call)
    elif call.page == 1:
        _play(call)


def _start(call: Call) -> None:
    """Of the hooks that a client calls for one start, the first plays it and the others take a page."""
    event, caller = call.event, [call.system, call.page]
    key = conversation_key(call.protocol.name, event.session, event.subagent)
    lock = hold_start(call.project, key, _SECONDS - 1)
    if lock is None:
        return  # The next hooks bring the pages.
    try:
        pages = Pages(call.project, key)
        if not pages.is_same_start(event.source, caller):
            _play(call)
            Pages(call.project, key).begin(event.source, caller)
            return
        pages.join(caller)
        if text := pages.take(call.page):
            call.reply = call.protocol.say(event, text)
    finally:
        os.close(lock)


def _play(call: Call) -> None:
    event = call.event
    warnings = call.attempt(_guard, call) if event.moment == "before_tool" else None
    if os.environ.get("RELIGHT_UNTRACED"):
        return  # This agent is memory's summariser, and its prompt is relight's own output.
    # Before the lock: parallel tool calls must each wait for the services, not for one another.
    resumed = call.attempt(_resume, call) if event.moment in _WORKING else None
    advice = call.attempt(servers.observe, call)
    is_early = resumed and resumed["status"]["keep"]["state"] == "restoring" and not call.context_only
    advice = (advice or []) + (call.attempt(_on_worktree, call) or [] if call.project.worktree else [])
    if is_early and event.moment == "before_tool" and not call.reply:
        from relight.boot.clients.hooks import restoring

        warnings = (warnings or []) + restoring.guard(call)
    with Conversation(call) as conversation:
        for text in advice or ():
            conversation.queue(digest(text), text)
        actions = call.attempt(conversation.catch_up) or []
        if call.protocol.is_delegated(event, conversation.record["cursor"]):
            own = [event.action] if event.action and event.moment == "after_tool" else []
            call.attempt(_trace, call, actions + own)
        elif event.moment == "prompt":
            # Before the prompt is noted, or a context would hand it back as earlier work.
            Delivery(call, conversation, resumed).speak(actions)
            call.attempt(_trace, call, conversation.follow(actions))
        else:
            actions = conversation.follow(actions)
            # A fork starts with a copy of another conversation, which memory would count as a second witness.
            if not (conversation.is_new and event.moment == "start"):
                call.attempt(_trace, call, actions)
            for warning in warnings or ():
                conversation.queue(digest(warning), warning)
            Delivery(call, conversation, resumed).speak(actions)
    if event.moment == "stop":
        _check_stop(call, conversation.record["stop"])
    elif event.moment in ("before_compaction", "end") and not event.subagent:
        _reflect(call)


def _guard(call: Call) -> list[str]:
    """Deny the tool call if a validator says so; else return the validators' warnings."""
    if not call.config["validator"]:
        return []
    from relight.boot.clients.reach import reach

    command, paths = reach(call.event.action, call.event.payload, call.project.tree)
    if not (command or paths):
        return []
    from relight.state.validators import check_action

    verdicts = check_action(call.project, call.config, command=command, paths=paths)
    if blocking := [verdict for verdict in verdicts if verdict["outcome"] == "block"]:
        from relight.boot.clients.hooks.news import describe_verdicts
        from relight.state import trace

        call.reply = call.protocol.deny(call.event, describe_verdicts(blocking, call.protocol.cap))
        for verdict in blocking:
            trace.validator(call.project, call.event.session, verdict["name"], False, command)
        return []
    return [f"Validator {verdict['name']} warns: {verdict['message']}" for verdict in verdicts]


def _on_worktree(call: Call) -> list[str]:
    from relight.boot.clients.hooks.news import worktree_news

    return worktree_news(call)


def _resume(call: Call) -> Resumed:
    from relight.supervisor.control import ensure
    from relight.supervisor.life.keep_state import CONTEXT_WAITS

    if call.context_only:
        return ensure.observe(call.project)
    wait = min(call.config["project"]["boot_wait"], _LONGEST_WAIT)
    restore_wait = _LONGEST_WAIT - wait / 2 if call.event.moment == "before_tool" else CONTEXT_WAITS
    return ensure.begin(call.project, resident=True).finish(wait, restore_wait=restore_wait)


def _trace(call: Call, actions: list[Action]) -> None:
    project, session, last_words = call.project, call.event.session, call.event.last_words
    actions = [action for action in actions if action.kind in ("prompt", "shell", "web", "edit")]
    if not actions and not last_words:
        return
    from relight.state import trace

    for action in actions:
        if action.kind == "prompt":
            trace.prompt(project, session, action.text)
        elif action.kind == "shell":
            trace.command(project, session, action.text, bool(action.ok), action.output)
        elif action.kind == "web":
            trace.web(project, session, action.text, action.output)
        elif action.ok:
            for path in action.items:
                trace.edit(project, session, path)
    if last_words:
        trace.reply(project, session, last_words)


def _check_stop(call: Call, state: str) -> None:
    """Hold the stop if a handover validator fails, and then not again before the user has spoken."""
    if call.context_only or state != "unchecked" or call.event.payload.get("stop_hook_active"):
        return
    from relight.state.plan import load_plan

    validators, seconds = load_plan(call.project)["validators"], call.config["clients"]["stop_timeout"]
    if not validators or not seconds:
        return
    from relight.boot.clients.hooks.news import reason_to_hold

    reason = reason_to_hold(call, validators, seconds)
    with Conversation(call) as conversation:
        if reason and conversation.record["stop"] != "held":
            call.reply = call.protocol.hold(reason)
        conversation.record["stop"] = "held" if reason else "passed"


def _reflect(call: Call) -> None:
    if call.context_only:
        return  # It can run the summariser, and write facts wherever the project's config points.
    from relight.state import background
    from relight.state.memory.reflect import at_end
    from relight.supervisor.runtime.install import own_command

    def reflect() -> None:
        call.attempt(at_end, call.project, call.config, call.event.session, own_command(call.project))

    background.finishes(call.project, "reflection", reflect, _SECONDS_FOR_REFLECTION)
