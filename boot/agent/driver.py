"""The process that stands between the supervisor and an agent: it tries until the task has ended.

Like the supervisor it may be killed at any instant. Its successor goes on from the record and the transcript.
"""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

from relight.boot import by_hand
from relight.boot.agent import command, conversations, home, messages, opening, verdict
from relight.boot.agent.books import Books, Superseded
from relight.boot.agent.client import ClientRun
from relight.boot.agent.inbox import DriverInbox, Stopped
from relight.boot.agent.watch import Watch
from relight.state import environment
from relight.state.errors import BadInput, RelightError, explain
from relight.state.plan import load_plan
from relight.state.project import Project, shell_line
from relight.state.times import span
from relight.supervisor.control import ensure
from relight.supervisor.host import membership
from relight.supervisor.host.spawn import CannotStart, Launch
from relight.supervisor.life import agents
from relight.supervisor.rules import KILLED

if TYPE_CHECKING:
    from relight.state.shapes import Command, Plan
    from relight.supervisor.shapes import AgentCall

NOTE_VARIABLE = "RELIGHT_RESUME_NOTE"
_LOOK_EVERY = 0.5
_TRY_KEY_AGAIN = 15 * 60.0


def drive(project: Project, name: str) -> int:
    """Returns 0 once the task has finished, and 1 once it is given up."""
    inbox, plan = DriverInbox(), load_plan(project)
    if name not in plan["units"] or not os.environ.get(membership.MARK_VARIABLE, "").endswith(f"/{name}"):
        raise BadInput("only the supervisor runs this command", fix="see `relight run --help`, under --agent")
    try:
        return Driver(project, plan, name, inbox).run()
    except Stopped:
        return KILLED[1]
    except Superseded:
        print("relight: another sandbox has resumed this agent, so it stops here")
        return KILLED[1]


class Driver:
    def __init__(self, project: Project, plan: Plan, name: str, inbox: DriverInbox) -> None:
        entry = plan["units"][name]
        self._project, self._inbox, self._spec = project, inbox, entry["spec"]
        self._kept = plan["environments"][entry["environment"]]
        self._books = Books(project, name, entry)
        self._record, self._status = self._books.record, self._books.status
        self._mark = os.environ[membership.MARK_VARIABLE]
        self._life = self._mark.partition("/")[0]
        self._stall_after = self._spec.get("stall_after", agents.STALL_AFTER)
        #: What the next request tells of the break, and what ended the last try.
        is_same_life = self._record["life"] in ("", self._life) and not self._books.lacks_history
        self._cause = messages.STOPPED if is_same_life else messages.RESTARTED
        self._failure = ""
        self._down: list[str] = []
        self._client: ClientRun | None = None

    def run(self) -> int:
        books, record = self._books, self._record
        if not self._is_over():
            # A restart is no fault of the agent's, unless the command that it ran is what causes them.
            record["idle_tries"] += record["is_at_work"]
            record["is_at_work"] = False
            books.enter("starting")
            self._await_services()
        while not self._is_over():
            if limit := verdict.limit_reached(self._spec, record):
                books.enter("gave-up", limit + (f"; last: {self._failure}" if self._failure else ""))
                break
            try:
                self._try()
            except CannotStart as error:  # An install may still bring it.
                self._fail(str(error), is_outage=True)
            except (OSError, RelightError) as error:
                self._fail(explain(error), is_outage=False)
        books.save(durable=True)
        books.attempt("prune transcripts", lambda: conversations.prune(self._project))
        return 0 if self._status["phase"] == "finished" else 1

    def _is_over(self) -> bool:
        return self._status["phase"] in ("finished", "gave-up")

    def _await_services(self) -> None:
        """A unit that waits does so for one of these, or else for a job."""
        deadline = time.monotonic() + self._stall_after
        while True:
            status = ensure.observe(self._project)["status"]
            coming = ["what was kept"] * (status["keep"]["state"] == "restoring")
            coming += [name for name, unit in status["steps"].items() if unit["state"] == "running"]
            coming += [name for name, unit in status["services"].items() if unit["state"] == "starting"]
            if not coming or time.monotonic() > deadline:
                break
            if self._status["note"] != (note := f"waits for {', '.join(coming)}"):
                self._books.enter("starting", note)
            self._inbox.rest(_LOOK_EVERY / 2)
        self._down = [
            found["name"] for found in status["findings"] if found["severity"] == "error" and found["name"]
        ]

    def _try(self) -> None:
        books, record = self._books, self._record
        is_resume = bool(record["life"]) or books.lacks_history
        launch = self._await_env_files(self._spec.get("resume", "") if is_resume else "")
        books.shelf.hide(home.known_keys(launch.env, []))
        if "resume" in self._spec:
            books.whole_task(shell_line(self._spec["command"]))
            launch.env |= {NOTE_VARIABLE: self._note([])} if is_resume else {}
            argv, watch = launch.argv, Watch(books, self._inbox, None)
        else:
            invocation = self._invocation(launch)
            client = self._client = invocation.client(launch.env, launch.cwd)
            books.shelf.hide(home.known_keys(launch.env, [client]))
            if missing := home.missing_keys(client, self._kept["secrets"]):
                self._await_key(client, " or ".join(missing))
                return
            argv = invocation.program + self._arguments(invocation, client, is_resume=is_resume)
            watch = Watch(books, self._inbox, client, logs_events=invocation.wants_events)
        self._inbox.rest(0)
        self._status["resumes"] += is_resume
        record["counted_resumes"] += is_resume
        record["life"], self._status["active_at"] = self._life, time.time()
        record["cwd"] = os.path.realpath(launch.cwd)
        books.enter("working")
        env = launch.env | {membership.MARK_VARIABLE: self._mark}
        left = verdict.seconds_left(self._spec, record)
        watch.run(argv, env, launch.cwd, hung_after=2 * self._stall_after, seconds=left)
        self._judge(watch, is_resume=is_resume)

    def _invocation(self, launch: Launch) -> command.Invocation:
        words = command.words_of(launch.argv, cwd=launch.cwd, env=launch.env)
        invocation = command.understand(words, self._spec["agent"], self._books.whole_task(""))
        self._status["client"] = invocation.client.name
        self._books.whole_task(invocation.task)
        return invocation

    def _arguments(self, invocation: command.Invocation, client: ClientRun, *, is_resume: bool) -> list[str]:
        books, record = self._books, self._record
        if is_resume and record["life"] != self._life:
            books.attempt("put back its settings", lambda: home.put_back_settings(books.shelf, client))
        books.attempt("keep its settings", lambda: home.keep_settings(books.shelf, client))
        if not is_resume:
            return client.arguments(invocation.options, invocation.task, "")
        note = self._note(record["calls"])
        return opening.resume_arguments(books, invocation, client, note)

    def _note(self, calls: list[AgentCall]) -> str:
        """It names the servers that run, also without hooks, so that the agent starts none of them twice."""
        servers = by_hand.lines(self._project, load_plan(self._project), ensure.observe(self._project))
        return messages.resume(self._cause, calls, self._down, [text for text, _, _ in servers])

    def _judge(self, watch: Watch, *, is_resume: bool) -> None:
        record, client = self._record, self._client
        record["is_at_work"] = False
        if watch.has_finished:
            self._books.enter("finished", watch.last_words)
            return
        self._inbox.rest(0)
        if watch.is_spent:
            self._books.enter("gave-up", f"it has reached a limit of its own: {watch.trouble}")
            return
        code, complaint = watch.code, watch.complaint
        how = f"it was killed by signal {-code}" if code < 0 else f"it exited with code {code}"
        failure = "; ".join(filter(None, [watch.ended_because or ("" if watch.trouble else how), complaint]))
        cause = verdict.cause(complaint)
        if client and cause == "key":
            record["counted_resumes"] -= is_resume
            self._await_key(client, complaint)
            return
        if client is None and watch.output not in ("", record["output"]):
            record["idle_tries"], record["faults"], record["output"] = 0, 0, watch.output
            watch.has_progressed = True
        is_outage = cause == "outage" or bool(watch.ended_because)
        if client and is_resume and not is_outage and not (watch.was_killed or watch.has_progressed):
            record["is_lost"] = verdict.refuses_conversation(
                complaint,
                has_opened=watch.has_opened,
                is_from_the_api=bool(watch.trouble),
                faults=record["faults"] + 1,
            )
        self._fail(failure, is_outage=is_outage, has_progressed=watch.has_progressed)

    def _fail(self, failure: str, *, is_outage: bool, has_progressed: bool = False) -> None:
        record, self._failure = self._record, self._books.fit(failure)
        record["idle_tries"] += not has_progressed
        record["faults"] += not (has_progressed or is_outage)
        if has_progressed or self._cause != messages.RESTARTED:
            self._cause = messages.after_failure(self._failure)
        if not verdict.limit_reached(self._spec, record):
            pause = min(verdict.pause(record["idle_tries"]), verdict.seconds_left(self._spec, record))
            self._books.enter("retrying", f"{self._failure}; next try after {span(pause)}")
            self._await_change(pause)

    def _await_env_files(self, resume: Command) -> Launch:
        while True:
            try:
                return self._launch(resume)
            except BadInput as error:
                if self._status["phase"] != "needs-key":
                    self._books.enter("needs-key", f"waits for its env_file: {error.file} {error.problem}")
            self._inbox.rest(_LOOK_EVERY * 2)

    def _await_key(self, client: ClientRun, what: str) -> None:
        self._books.enter("needs-key", f"waits for a key or login for {client.title} ({what})")
        self._await_change(_TRY_KEY_AGAIN)

    def _await_change(self, seconds: float) -> None:
        """Until the time is up, or the client has other keys or settings than at its last try."""
        deadline, client = time.monotonic() + seconds, self._client
        before = home.stamp(client) if client else None
        while (left := deadline - time.monotonic()) > 0:
            self._inbox.rest(min(left, _LOOK_EVERY * 2))
            try:
                if client and before != home.stamp(type(client)(self._launch("").env, client.cwd)):
                    return
            except (OSError, RelightError):
                continue

    def _launch(self, resume: Command) -> Launch:
        handed = environment.unstored(self._inbox.variables, self._kept)
        return Launch(self._project, self._spec, resume or self._spec["command"], self._kept, handed)
