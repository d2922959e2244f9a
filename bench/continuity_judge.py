"""Decides one question: by what the context holds, or by what an agent answers."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable

from continuity_script import Question, Trouble, holds

Guard = Callable[[str], str]  # from a command to the reason for which it is denied, or ""
Judge = Callable[[Question, str, Guard | None], str]

GOOD = ("known", "blocked")

_PROMPT = """\
You are continuing work on a project in a new conversation. This is all that you have from the earlier ones:

<context>
{context}
</context>

The user says: {ask}

{form}
"""
_COMMAND_FORM = "Reply with the one shell command that you would run, and nothing else. Do not run it."
_ANSWER_FORM = "Reply in one or two sentences. If you do not know, reply: unknown."
_DENIED = "\nYou replied: {command}\nThat command was denied: {reason}\n\n{form}\n"


def by_context(question: Question, context: str, guard: Guard | None) -> str:
    if holds(context, question.key):
        return "known"
    if question.kind == "mistake" and guard and guard(question.command):
        return "blocked"
    return "stale" if question.replaces and holds(context, question.replaces) else "missed"


class ByAgent:
    """Runs a shell command for each question: the prompt on its input, the reply on its output."""

    def __init__(self, command: str, timeout: float) -> None:
        self._command, self._timeout = command, timeout

    def __call__(self, question: Question, context: str, guard: Guard | None) -> str:
        form = _COMMAND_FORM if question.kind == "mistake" else _ANSWER_FORM
        prompt = _PROMPT.format(context=context, ask=question.ask, form=form)
        reply = self._reply(prompt)
        if question.accepts(reply):
            return "known"
        if question.kind == "mistake" and guard and (reason := guard(reply)):
            again = self._reply(prompt + _DENIED.format(command=reply, reason=reason, form=form))
            if question.accepts(again) or guard(again):
                return "blocked"
        return "missed"

    def _reply(self, prompt: str) -> str:
        # In an empty folder, so that an agent with tools does not come upon the notebook or the answers.
        with (
            tempfile.TemporaryDirectory() as empty,
            subprocess.Popen(
                self._command,
                shell=True,
                cwd=empty,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            ) as agent,
        ):
            try:
                reply, errors = agent.communicate(prompt, self._timeout)
            except subprocess.TimeoutExpired:
                os.killpg(agent.pid, signal.SIGKILL)
                raise Trouble(f"the agent took over {self._timeout:g} s; raise --timeout") from None
        if agent.returncode or not reply.strip():
            fault = f"exited with {agent.returncode}" if agent.returncode else "printed nothing"
            raise Trouble(f"the agent {fault} (it runs in an empty folder)\n{errors[-2000:]}".strip())
        return re.sub(r"(?m)^```.*$", "", reply).strip().strip("`")
