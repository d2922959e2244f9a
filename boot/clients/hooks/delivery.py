"""What the model is told: the context when its window lacks it, and otherwise only news."""

from __future__ import annotations

import os
import time

from relight.boot.checkpoint.actions import OWN_MARK, mapping, string
from relight.boot.checkpoint.activity import one_line
from relight.boot.clients.hooks.pages import Pages
from relight.state import events
from relight.state.files import digest
from relight.state.layout import journal_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.boot.checkpoint.actions import Action
    from relight.boot.clients.hooks.call import Call
    from relight.boot.clients.hooks.conversation import Conversation
    from relight.boot.context.compiler import Context
    from relight.supervisor.shapes import Resumed

_SUBAGENT_BUDGET = 4_000
_BACKGROUND_SIGNS = ("&", "nohup", "setsid", "tmux", "screen")
_NO_CONTEXT = "The context could not be compiled. Run `relight boot` to read the open work, or to see why."
_OUTGROWN = (
    "The notebook has outgrown the context (items left out: {}). `relight state archive` moves finished work"
    " out of it, and can be undone. This is said once."
)


class Delivery:
    def __init__(self, call: Call, conversation: Conversation, resumed: Resumed | None) -> None:
        self._call, self._conversation, self._resumed = call, conversation, resumed
        self._project, self._event, self._window = call.project, call.event, conversation.window
        self._agent = os.environ.get("RELIGHT_AGENT") or call.protocol.name

    def speak(self, actions: list[Action]) -> None:
        call, event, window = self._call, self._event, self._window
        self._notice_restart()
        if call.reply:
            return
        pages = Pages(self._project, self._conversation.key)
        if event.moment == "before_tool":
            call.attempt(self._hint)
            call.attempt(self._bring_lessons, pages)
        elif event.moment == "before_model" and window["owed"] and mapping(event.payload.get("llm_request")):
            # This text lasts for one request, so the context stays owed.
            call.reply = call.protocol.say(event, self._compile().text)
        # A conversation that is met in the middle of a tool call gets its first context after that call.
        too_early = event.moment == "before_tool" and window["owed"] and not window["since"]
        if event.moment == "prompt" and "prompt" not in call.protocol.heard and not window["owed"]:
            call.attempt(self._gather_notes, actions)  # They wait for the next reply that is heard.
        if event.moment not in call.protocol.heard or too_early:
            return
        context = call.attempt(self._open_window, pages) if window["owed"] else ""
        if context is None:
            self._conversation.queue("no context", _NO_CONTEXT)
        call.attempt(self._gather_changes)
        call.attempt(self._gather_notes, actions)
        if not event.subagent:
            call.attempt(self._gather_journal, context)
        page = pages.take(call.page) if pages.any_left() else ""
        if context or page or window["waiting"]:
            self._deliver(context or "", page)

    def _notice_restart(self) -> None:
        """Owe the context again in a new life. The record keeps that, as this hook may not be heard."""
        record, resumed = self._conversation.record, self._resumed
        if not resumed or not resumed["life_id"]:
            return
        if record["life"] != resumed["life_id"] and (record["life"] or self._is_first_to_hear(resumed)):
            record["restart_untold"] = self._window["owed"] = True
        record["life"] = resumed["life_id"]
        resumed["restarted"] = record["restart_untold"]

    def _is_first_to_hear(self, resumed: Resumed) -> bool:
        """An init system, or a hook beside this one, may have begun the life and told nobody."""
        if resumed["restarted"] or not resumed["restart"]:
            return resumed["restarted"]
        from relight.boot.clients.hooks.records import last_delivery

        began = resumed["status"]["life"]["started"] or 0
        return bool((last_delivery(self._project) or {}).get("time", 0) < began)

    def _compile(self) -> Context:
        from relight.boot.context.paging import PAGE, PAGES, is_paged
        from relight.boot.sequence import boot

        cap, budget = self._call.protocol.cap, self._call.config["notebook"].get("budget", PAGE * PAGES)
        if self._event.subagent:
            budget = min(budget, _SUBAGENT_BUDGET)
        in_pages = budget > cap and is_paged(cap)
        if self._conversation.record["checkpoint"]["time"]:
            self._conversation.save()  # The compiler reads the checkpoint from its file.
        context: Context = boot(
            self._project,
            budget=min(budget, PAGE * PAGES if in_pages else cap),
            client=self._call.protocol.name,
            conversation=self._conversation.key,
            context_only=self._call.context_only,
            resident=True,
            wait=0,
            resumed=self._resumed,
            configured=(self._call.config, self._call.config_problem),
            door="hooks" if in_pages else "hook",
        )["compiled"]
        return context

    def _open_window(self, pages: Pages) -> str:
        """Compile the full context, and mark as told all that it covers and all that happened before it."""
        from relight.boot.context.held_back import held_back

        cursor = events.end(self._project)
        context = self._compile()
        pages.put(context.pages, held_back(context.pieces))
        for told in (*context.shown(), *map(digest, self._problems())):
            self._conversation.first_time(told)
        self._conversation.record["restart_untold"] = False
        self._window.update({"owed": False, "since": time.time(), "events": cursor})
        if not self._event.subagent:
            self._call.attempt(self._record, context)
        return context.text

    def _record(self, context: Context) -> None:
        """Keep the context for the panel. That also keeps whether the notebook is known to be too large."""
        from relight.boot.clients.hooks.records import last_delivery, save_delivery

        left_out = context.left_out()
        if left_out and not (last_delivery(self._project) or {}).get("outgrown"):
            self._window["waiting"].append(_OUTGROWN.format(left_out))
        save_delivery(self._project, self._call.protocol.name, self._event.name, context.text, bool(left_out))

    def _problems(self) -> list[str]:
        problems = [self._call.config_problem] if self._call.config_problem else []
        return problems + (self._resumed["trouble"] if self._resumed else [])

    def _gather_changes(self) -> None:
        window = self._window
        for problem in self._problems():
            self._conversation.queue(digest(problem), problem)
        cursor = window["events"] or events.end(self._project)
        happened, window["events"] = events.read_since(self._project, cursor)
        if happened:
            from relight.boot.clients.hooks.news import describe_events

            window["waiting"] += describe_events(happened, window["crashes"], self._resumed)

    def _gather_notes(self, actions: list[Action]) -> None:
        action, config = self._event.action, self._call.config
        if action is None or self._event.moment == "before_tool":
            return
        # Where only the transcript knows the outcome, its copy of the action has it.
        action = next((other for other in actions if action.id and other.id == action.id), action)
        if action.ok or not (action.output or action.ok is False or action.kind == "prompt"):
            return
        from relight.state.notebook.match import match_notes

        text = action.text if action.kind == "prompt" else f"{action.text[:500]}\n{action.output[-4000:]}"
        for note in match_notes(self._project, config, text):
            # A failure shows that having the note in the context was not enough.
            if action.kind != "prompt" or note["id"] not in self._window["told"]:
                name = f"Field note {note['number']}" if note["number"] else "Field note"
                line = f"{name} ({note['file']}:{note['line']}): {note['rule']}"
                self._conversation.queue(f"note {note['id']}", line)
        if action.ok is False:
            from relight.state.memory.lessons import for_failure

            for line in for_failure(self._project, config, self._event.session, action.text, action.output):
                self._conversation.queue(digest(line), line)

    def _gather_journal(self, context: str | None) -> None:
        """Queue the journal's new entries. A conversation starts where its agent stopped reading, and then
        keeps a place of its own, so that one running beside it cannot take its news."""
        config, record = self._call.config, self._conversation.record
        if not os.path.isdir(journal_dir(self._project, config)):
            record["reads_journal"] = True
            return
        from relight.state.journal.news import take_news

        lines = take_news(self._project, config, self._agent, self._conversation.key)
        if lines or not record["reads_journal"]:
            new_to_the_agent = take_news(self._project, config, self._agent)
            lines = lines if record["reads_journal"] else new_to_the_agent
            record["reads_journal"] = True
        for line in lines:
            if line not in (context or ""):
                self._conversation.queue(digest(line), line)

    def _bring_lessons(self, pages: Pages) -> None:
        """A client shows it with the call's result. So it also comes as a file is read, before the edit."""
        action = self._event.action
        if action is None or not pages.lessons or self._window["owed"]:
            return
        from relight.boot.clients.hooks import lessons

        if action.kind == "shell" and not action.items:
            found = lessons.about_command(pages.lessons, action.text)
        else:
            arguments = mapping(self._event.payload.get("tool_input"))
            read = string(arguments.get("file_path") or arguments.get("filePath"))
            paths = action.items if action.kind in ("edit", "shell") else [self._project.relative(read)]
            found = lessons.about_files(pages.lessons, paths)
        for item, place, text in found:
            self._conversation.queue(f"lesson {item}", f"A lesson on this ({place}): {text}")

    def _hint(self) -> None:
        action, arguments = self._event.action, mapping(self._event.payload.get("tool_input"))
        if action is None or action.kind != "shell" or self._call.context_only:
            return
        if (keep := self._call.config.get("keep")) and keep["servers"]:
            return
        flagged = bool(arguments.get("run_in_background") or arguments.get("is_background"))
        command = action.text.replace("&&", "").replace(">&", "")
        if flagged or any(sign in command for sign in _BACKGROUND_SIGNS):
            from relight.boot.clients.hooks.news import background_hint

            if hint := background_hint(action.text, flagged):
                self._conversation.queue("background", hint)

    def _deliver(self, context: str, page: str) -> None:
        """`context` is all the pages, if this hook compiled them. They count as one delivery."""
        from relight.boot.clients.hooks.news import compose
        from relight.state import trace

        event, protocol = self._event, self._call.protocol
        text = compose(self._project, page, self._window["waiting"], protocol.cap)
        if text:
            self._call.reply = protocol.say(event, text)
        news = text.removeprefix(page.rstrip("\n"))
        if whole := context.rstrip("\n") + news:
            what = "the context" if context else one_line(news.replace(OWN_MARK, ""), 120)
            record, size = self._conversation.record, len(whole.encode())
            record["delivered"] = {"time": time.time(), "event": event.name, "bytes": size, "what": what}
            trace.delivered(self._project, event.session, whole)
