"""How a try opens: with the task, in the conversation that it had, or in a new one that replaces it."""

from __future__ import annotations

import os

from relight.boot.agent import messages
from relight.boot.agent.books import Books
from relight.boot.agent.client import ClientRun
from relight.boot.agent.command import Invocation


def resume_arguments(books: Books, invocation: Invocation, client: ClientRun, note: str) -> list[str]:
    """`note` tells of the break."""
    record, status, task = books.record, books.status, invocation.task
    conversation, is_lost = status["conversation"], record["is_lost"]
    transcript = client.transcript(books.shelf, conversation)
    if conversation and not is_lost and transcript.put_back():
        client.mend(conversation)
        if (old_cwd := record.get("cwd")) and old_cwd != os.path.realpath(client.cwd):
            client.follow_move(conversation, old_cwd)
            transcript.save()  # Before the record forgets the old path.
        books.log(f"relight: resumes conversation {conversation}")
        message = note if transcript.holds(task) else f"{task}\n\n{note}"
        return client.arguments(invocation.again(), message, conversation)
    status["conversation"], record["is_lost"] = "", False
    if not record["calls"] and (conversation or not is_lost):
        # It was cut off before it did anything, so nothing is lost.
        return client.arguments(invocation.anew() if is_lost else invocation.options, f"{task}\n\n{note}", "")
    if conversation or is_lost:
        status["fresh_starts"] += 1
        books.tell(
            "trouble", f"conversation {conversation or '(unknown)'} cannot be resumed; a new one begins"
        )
    return client.arguments(invocation.anew(), messages.anew(task, note, _context(books)), "")


def _context(books: Books) -> str:
    from relight.boot import sequence

    return str(books.attempt("compile the context", lambda: sequence.preview(books.project).text) or "")
