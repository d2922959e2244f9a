"""One conversation's record, held by one hook at a time: its checkpoint, and what its context window has."""

from __future__ import annotations

import os
import time

from relight.boot.checkpoint import activity, store
from relight.boot.checkpoint.actions import reply_action
from relight.state import events, files, locks
from relight.state.errors import FormatTooNew

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.boot.checkpoint.actions import Action
    from relight.boot.checkpoint.shapes import Fired, Record, Window
    from relight.boot.clients.hooks.call import Call

_LOCK_SECONDS = 1.5
_KEPT_TOLD = 1000
_KEPT_WAITING = 20
# Of a long backlog, only the end is handed on to the trace.
_KEPT_ACTIONS = 100


class Conversation:
    """`with Conversation(...) as conversation:` loads it, and saves it even if the block fails."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._project, self._protocol, self._event = call.project, call.protocol, call.event
        self.key = store.conversation_key(call.protocol.name, call.event.session, call.event.subagent)
        self._lock: int | None = None
        self._writable = True
        self._words: list[tuple[str, str]] = []

    def __enter__(self) -> Conversation:
        self._lock = self._wait_for_turn()
        try:
            found = store.load(self._project, self.key)
        except FormatTooNew as error:
            self._call.report(error)
            found, self._writable = None, False
        self.is_new = found is None
        if files.is_frugal() and self._event.moment in ("prompt", "stop"):
            from relight.boot.checkpoint import recent

            recent.woke(self._project, self.key)
        fired: Fired = {"time": time.time(), "event": self._event.name}
        self.record: Record = found or {
            "client": self._protocol.name,
            "checkpoint": activity.new_checkpoint(),
            "cursor": {},
            # A record that cannot be kept must not be owed the context at every hook.
            "window": _new_window(owed=self._writable),
            "delivered": None,
            "reads_journal": False,
            "life": "",
            "restart_untold": False,
            "stop": "unchecked",
            "fired": fired,
        }
        self.record["fired"] = fired
        if self.is_new or self._event.moment in ("start", "prompt"):
            from relight.boot.checkpoint.presence import client_process

            self.record["process"] = client_process()
            if os.environ.get("RELIGHT_AGENT"):
                from relight.state.author import current_author

                self.record["agent"] = current_author()
        if (worktree := self._project.worktree) or self.record["checkpoint"].get("place"):
            self.record["checkpoint"]["place"] = worktree.describe() if worktree else ""
        return self

    def __exit__(self, *_: object) -> None:
        self.save()
        if self._lock is not None:
            os.close(self._lock)

    def save(self) -> None:
        try:
            if self.is_new:
                store.prune(self._project)
            if self._writable:
                store.save(self._project, self.key, self.record)
            if self._words and self._writable:
                from relight.state import prompts

                words, self._words = self._words, []
                prompts.keep(self._project, self.key, words)
        except OSError as error:
            self._call.report(error)

    @property
    def window(self) -> Window:
        return self.record["window"]

    def compacted(self) -> None:
        self.record["window"] = _new_window(owed=True)
        if not self._event.subagent:
            client = self._protocol.name
            text = f"{client} compacted a conversation"
            events.record(self._project, events.event("compaction", text, client=client))

    def queue(self, key: str, text: str) -> None:
        """Say this with the next reply that the model hears, unless this context window has had it."""
        if self.first_time(key):
            self.window["waiting"] = [*self.window["waiting"], text][-_KEPT_WAITING:]

    def first_time(self, key: str) -> bool:
        if key in self.window["told"]:
            return False
        self.window["told"] = [*self.window["told"], key][-_KEPT_TOLD:]
        return True

    def catch_up(self) -> list[Action]:
        """Apply what is new in the transcript, and return it."""
        checkpoint, fresh = self.record["checkpoint"], []
        was_empty = not checkpoint["time"]
        cursor = self.record["cursor"]
        for recorded in self._protocol.recorded_actions(self._event, cursor):
            cursor["understood"] = True
            if recorded.kind == "compaction":
                if not self.is_new:
                    self.compacted()
            elif action := self._take(recorded.place_in(self._project)):
                fresh.append(action)
                del fresh[:-_KEPT_ACTIONS]
        if self._event.moment == "stop":  # By now a transcript holds at least a prompt.
            cursor["unread"] = bool(cursor.get("size")) and not cursor.get("understood")
        if was_empty and fresh:
            from relight.boot.checkpoint.transcript import started_at

            now = checkpoint["started"]
            checkpoint["started"] = min(now, started_at(self._event.transcript) or now)
        return fresh

    def follow(self, recorded: list[Action]) -> list[Action]:
        """Apply the hook's own event. Returns the new actions: the transcript's, and the event's if it is not
        among them."""
        actions = recorded + self._take_live(recorded)
        event, record = self._event, self.record
        if event.moment == "start":
            if event.source == "compact":
                self.compacted()
            self.window["owed"] = True
        if event.moment == "before_compaction" and not self._protocol.announces_compactions:
            self.compacted()
        if event.last_words:
            activity.take(record["checkpoint"], reply_action(event.last_words))
        if event.moment in ("prompt", "stop"):
            record["checkpoint"]["running"].clear()  # The client refused these, or the user broke them off.
        elif event.action and event.action.kind == "shell" and not self._call.reply:
            starts = event.moment == "before_tool"
            activity.note_running(record["checkpoint"], event.action.text, starts, self._project.root)
        # A stop that was held is checked again once the user has spoken; one that passed, after more work.
        if any(record["stop"] == ("held" if action.kind == "prompt" else "passed") for action in actions):
            record["stop"] = "unchecked"
        return actions

    def _take_live(self, recorded: list[Action]) -> list[Action]:
        action = self._event.action
        if action is None or self._event.moment == "before_tool":
            return []
        if action.kind == "prompt" and recorded and recorded[-1].text == action.text:
            return []
        taken = self._take(action, live=True)
        return [taken] if taken else []

    def _take(self, action: Action, live: bool = False) -> Action | None:
        taken = activity.take(self.record["checkpoint"], action, live=live)
        if taken and taken.kind in activity.SPEAKERS and not self._event.subagent:
            self._words.append((activity.SPEAKERS[taken.kind], taken.text))
        return taken

    def _wait_for_turn(self) -> int | None:
        """Take the conversation's lock, or go on without it: a repeat is better than a lost context."""
        path = os.path.join(self._project.make_local(), f"{self.key}.lock")
        lock = locks.hold(path, _LOCK_SECONDS)
        if lock is None:
            self._call.report(locks.Busy(f"another hook held {path} for {_LOCK_SECONDS} s"))
        return lock


def _new_window(owed: bool) -> Window:
    return {"owed": owed, "since": 0.0, "events": None, "told": [], "waiting": [], "crashes": {}}
