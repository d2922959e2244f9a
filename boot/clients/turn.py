"""What one hook does: guard the tool call, resume the services, keep the checkpoint, and tell what is news."""

from __future__ import annotations

import os
import time

from relight.boot.checkpoint.steps import OWN_MARK, string
from relight.boot.clients.conversation import Conversation
from relight.state import events
from relight.state.config import current_config
from relight.state.files import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from relight.boot.checkpoint.steps import Step
    from relight.boot.clients.protocol import Event, Protocol
    from relight.state.project import Project
    from relight.supervisor.reports import Resumed

    Result = TypeVar("Result")

# Both inside the timeout that `connect` wires: past that, a client throws the reply away.
_SECONDS = 25
_LONGEST_WAIT = 15.0
_SUBAGENT_BUDGET = 4_000
_WORKING = ("start", "prompt", "before_tool", "after_tool")
_BACKGROUND_SIGNS = ("&", "nohup", "setsid", "tmux", "screen")


class Turn:
    """`play`, then read `reply`. Each part fails alone, so a full disk cannot let a denied command through."""

    def __init__(self, project: Project, protocol: Protocol, event: Event, context_only: bool) -> None:
        self._began = time.time()
        self._project, self._protocol, self._event = project, protocol, event
        self._context_only = context_only
        self._config, self._config_problem = current_config(project)
        self._agent = os.environ.get("RELIGHT_AGENT") or protocol.name
        self.reply: dict[str, Any] | None = None
        checks = self._config["clients"]["stop_timeout"] if event.moment == "stop" else 0
        self.seconds_allowed = _SECONDS + int(checks)

    def play(self) -> None:
        event = self._event
        warnings = self._attempt(self._guard) if event.moment == "before_tool" else None
        # Before the lock: parallel tool calls must each wait for the services, not for one another.
        resumed = self._attempt(self._resume) if event.moment in _WORKING else None
        with self._conversation() as conversation:
            steps = self._attempt(conversation.catch_up) or []
            delegated = self._protocol.is_delegated(event, conversation.record["cursor"])
            if event.step and event.moment != "before_tool":
                steps += [event.step] if delegated else conversation.take_live(event.step, steps)
            self._attempt(self._trace, steps)
            if not delegated:
                self._note_progress(conversation, steps)
                for warning in warnings or ():
                    conversation.queue(digest(warning), warning)
                self._speak(conversation, resumed, steps)
        if event.moment == "stop":
            self._check_stop(conversation.record["stop"])
        elif event.moment in ("before_compaction", "end") and not event.subagent:
            self._reflect()

    def _conversation(self) -> Conversation:
        return Conversation(self._project, self._protocol, self._event, self._report)

    def _attempt(self, part: Callable[..., Result], *arguments: Any) -> Result | None:
        try:
            return part(*arguments)
        except Exception as error:
            self._report(error)
            return None

    def _report(self, error: Exception) -> None:
        from relight.boot.clients.records import log_failure

        log_failure(self._project, self._protocol.name, self._event.name, error)

    def _guard(self) -> list[str]:
        """Deny the tool call if a validator says so; else return the validators' warnings."""
        step = self._event.step
        if not self._config["validator"] or step is None or step.kind not in ("shell", "edit"):
            return []
        from relight.state.validators import check_action

        command = step.text if step.kind == "shell" else ""
        paths = [os.path.abspath(path) for path in step.items]
        verdicts = check_action(self._project, self._config, command=command, paths=paths)
        if blocking := [verdict for verdict in verdicts if verdict["outcome"] == "block"]:
            from relight.boot.clients.news import describe_verdicts
            from relight.state.memory import trace

            self.reply = self._protocol.deny(self._event, describe_verdicts(blocking, self._protocol.cap))
            for verdict in blocking:
                trace.validator(self._project, self._event.session, verdict["name"], False, command)
            return []
        return [f"Validator {verdict['name']} warns: {verdict['message']}" for verdict in verdicts]

    def _resume(self) -> Resumed:
        from relight.supervisor import resume

        if self._context_only:
            return resume.observe(self._project)
        wait = min(self._config["project"]["boot_wait"], _LONGEST_WAIT)
        return resume.ensure(self._project, wait=wait, resident=True)

    def _trace(self, steps: list[Step]) -> None:
        project, session, payload = self._project, self._event.session, self._event.payload
        last_words = string(payload.get("last_assistant_message") or payload.get("prompt_response"))
        if not steps and not last_words:
            return
        from relight.state.memory import trace

        for step in steps:
            if step.kind == "prompt":
                trace.prompt(project, session, step.text)
            elif step.kind == "shell":
                trace.command(project, session, step.text, bool(step.ok), step.output)
            elif step.kind == "web":
                trace.web(project, session, step.text, step.output)
            elif step.kind == "edit" and step.ok:
                for path in step.items:
                    trace.edit(project, session, project.relative(path))
        if last_words:
            trace.reply(project, session, last_words)

    def _note_progress(self, conversation: Conversation, steps: list[Step]) -> None:
        """Follow what makes the context due again, and what makes the handover validators due again."""
        event, record = self._event, conversation.record
        # Wired in two places, a client starts two hooks at once; the other one has just delivered.
        if event.moment == "start" and not self._began < conversation.window["since"] <= time.time():
            if event.source == "compact":
                conversation.compacted()
            conversation.window["owed"] = True
        for step in steps:
            if step.kind == "prompt" and record["stop"] == "held":
                record["stop"] = "unchecked"
            elif step.kind in ("shell", "edit") and record["stop"] == "passed":
                record["stop"] = "unchecked"

    def _speak(self, conversation: Conversation, resumed: Resumed | None, steps: list[Step]) -> None:
        event, window = self._event, conversation.window
        life = resumed["life_id"] if resumed else ""
        restarted = bool(life and window["life"] and life != window["life"])
        window["life"] = life or window["life"]
        window["owed"] = window["owed"] or restarted
        if event.moment == "before_tool" and not self.reply:
            self._attempt(self._hint, conversation)
        if event.moment == "before_model":
            # This text lasts for one request, so the context stays owed.
            if window["owed"] and event.payload.get("llm_request"):
                self.reply = self._protocol.say(event, self._compile(conversation, None)["context"])
            return
        # A conversation that is met in the middle of a tool call gets its first context after that call.
        too_early = event.moment == "before_tool" and window["owed"] and not window["since"]
        if self.reply or event.moment not in self._protocol.heard or too_early:
            return
        context = self._attempt(self._open_window, conversation, resumed) if window["owed"] else None
        self._attempt(self._gather_changes, conversation, resumed)
        self._attempt(self._gather_notes, conversation, steps)
        if not event.subagent and event.moment != "start":
            self._attempt(self._gather_journal, conversation)
        if context or window["waiting"]:
            self._deliver(conversation, context or "")

    def _compile(self, conversation: Conversation, resumed: Resumed | None) -> dict[str, Any]:
        from relight.boot.sequence import boot

        room = _SUBAGENT_BUDGET if self._event.subagent else self._protocol.cap
        # The compiler reads the checkpoint from its file.
        conversation.save()
        return boot(
            self._project,
            budget=room if self._config["notebook"]["budget"] > room else None,
            client=self._protocol.name,
            agent=self._agent,
            conversation=conversation.key,
            context_only=self._context_only,
            resident=True,
            wait=0,
            resumed=resumed,
        )

    def _open_window(self, conversation: Conversation, resumed: Resumed | None) -> str:
        """The full context. It tells how things stand, so all that came before it is no longer news."""
        cursor = events.end(self._project)
        booted = self._compile(conversation, resumed)
        for told in (*booted["shown"], *map(digest, self._problems(resumed))):
            conversation.first_time(told)
        conversation.window.update(owed=False, since=time.time(), events=cursor)
        return str(booted["context"])

    def _problems(self, resumed: Resumed | None) -> list[str]:
        problems = [self._config_problem] if self._config_problem else []
        return problems + (resumed["trouble"] if resumed else [])

    def _gather_changes(self, conversation: Conversation, resumed: Resumed | None) -> None:
        window = conversation.window
        for problem in self._problems(resumed):
            conversation.queue(digest(problem), problem)
        happened, window["events"] = events.read_since(
            self._project, window["events"] or events.end(self._project)
        )
        if happened:
            from relight.boot.clients.news import describe_events

            window["waiting"] += describe_events(happened, window["crashes"], resumed)

    def _gather_notes(self, conversation: Conversation, steps: list[Step]) -> None:
        step = self._event.step
        if step is None or self._event.moment == "before_tool":
            return
        # Where only the transcript knows the outcome, its copy of the step has it.
        step = next((other for other in steps if step.id and other.id == step.id), step)
        if step.ok or not (step.output or step.kind == "prompt"):
            return
        from relight.state.notebook.match import match_notes

        text = step.text if step.kind == "prompt" else f"{step.text[:500]}\n{step.output[-4000:]}"
        for note in match_notes(self._project, self._config, text):
            name = f"Field note {note['number']}" if note["number"] else "Field note"
            conversation.queue(note["id"], f"{name} ({note['file']}:{note['line']}): {note['rule']}")
        if step.ok is False:
            from relight.state.memory.lessons import for_failure

            for line in for_failure(self._project, self._config, self._event.session, step.text, step.output):
                conversation.queue(digest(line), line)

    def _gather_journal(self, conversation: Conversation) -> None:
        from relight.state.journal.news import take_news

        for line in take_news(self._project, self._config, self._agent):
            conversation.queue(digest(line), line)

    def _hint(self, conversation: Conversation) -> None:
        step, arguments = self._event.step, self._event.payload.get("tool_input")
        if step is None or step.kind != "shell" or self._context_only or not isinstance(arguments, dict):
            return
        flagged = bool(arguments.get("run_in_background") or arguments.get("is_background"))
        command = step.text.replace("&&", "").replace(">&", "")
        if flagged or any(sign in command for sign in _BACKGROUND_SIGNS):
            from relight.boot.clients.news import background_hint

            if hint := background_hint(step.text, flagged):
                conversation.queue("background", hint)

    def _deliver(self, conversation: Conversation, context: str) -> None:
        from relight.boot.clients.news import compose
        from relight.boot.clients.records import save_delivery
        from relight.state.memory import trace

        event = self._event
        text = compose(self._project, context, conversation.window["waiting"], self._protocol.cap)
        self.reply = self._protocol.say(event, text)
        what = "the context" if context else text.removeprefix(OWN_MARK).strip().partition("\n")[0][:120]
        size = len(text.encode())
        conversation.record["delivered"] = {
            "time": time.time(),
            "event": event.name,
            "bytes": size,
            "what": what,
        }
        trace.delivered(self._project, event.session, text)
        if context and not event.subagent:
            save_delivery(self._project, self._protocol.name, event.name, text)

    def _check_stop(self, state: str) -> None:
        """Hold the stop if a handover validator fails, and then not again before the user has spoken."""
        if self._context_only or state != "unchecked" or self._event.payload.get("stop_hook_active"):
            return
        from relight.boot.clients.news import reason_to_hold

        seconds = self._config["clients"]["stop_timeout"]
        reason = reason_to_hold(self._project, self._event.session, seconds, self._protocol.cap)
        if reason is None:
            return
        with self._conversation() as conversation:
            if reason and conversation.record["stop"] != "held":
                self.reply = self._protocol.hold(reason)
            conversation.record["stop"] = "held" if reason else "passed"

    def _reflect(self) -> None:
        from relight.state.memory.reflect import at_end
        from relight.supervisor.runtime import own_command

        command = None if self._context_only else own_command(self._project)
        at_end(self._project, self._config, self._event.session, run_command=command)
