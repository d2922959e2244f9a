"""The commands on one memory: remember, why, forget and feedback."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from relight.cli.common import FREE_TEXT, free_text, json_option
from relight.cli.memory_common import project_and_config, refresh_context, say
from relight.output import print_json
from relight.state.frontmatter import storable
from relight.state.memory import facts, remember, review
from relight.state.recall import forget
from relight.state.text import shorten

session_option = click.option(
    "--session", default="", metavar="ID", help="The conversation (default: the current one)."
)


@click.command("remember", context_settings=FREE_TEXT)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(facts.KINDS, case_sensitive=False), default="fact")
@click.option(
    "--source",
    type=click.Choice(facts.SOURCES, case_sensitive=False),
    default="agent",
    help="Who said it. What a tool or the web said is quarantined.",
)
@click.option("--until", default="", metavar="DATE", help="It holds until that day.")
@click.option("--event", is_flag=True, help="It happened once, and matters for two weeks.")
@click.option("--pin", "hold", flag_value="pin", help="Once approved, it never fades.")
@click.option("--commitment", "hold", flag_value="commitment", help="A promise: it never fades either.")
@session_option
@json_option
def remember_command(words: Sequence[str], hold: str | None, as_json: bool, **details: Any) -> None:
    """Propose something for long-term memory.

    It can be recalled at once, and reaches the context after `relight review`.

    \b
    Example:
      relight remember "Staging listens on port 8443"
      relight remember --kind constraint --source user "Never deploy on a Friday"
    """
    remembered = remember.remember(*project_and_config(), free_text(words), hold=hold or "", **details)
    if as_json:
        print_json(remembered)
    else:
        say(remembered["message"])


@click.command("why")
@click.argument("memory_id", metavar="ID")
@json_option
def why_command(memory_id: str, as_json: bool) -> None:
    """Show the evidence for a memory.

    \b
    Example:
      relight why staging-listens-port-3fa29c
    """
    found = review.why(*project_and_config(), memory_id)
    if as_json:
        print_json(found)
        return
    standing = "quarantined" if found["quarantined"] else found["standing"]
    say(storable(found["text"]), f"  {found['kind']} from the {found['source']}; {standing}; {found['file']}")
    for key in (
        "confidence",
        "shelf",
        "hold",
        "consolidated",
        "approved",
        "retired",
        "stale",
        "replaces",
        "disputes",
    ):
        value = " ".join(found[key]) if isinstance(found[key], list) else found[key]
        if value:
            say(f"  {key}: {'yes' if value is True else value}")
    say("Evidence:" if found["evidence"] else "No evidence: it was written straight into its file.")
    for item in found["evidence"]:
        event = item["event"]
        where = f"{event['kind']} {item['ref']}" if event else f"{item['ref']}, not in this machine's trace"
        say(f"  {item['time']} {item['how']} in conversation {item['session']} ({where})")
        say(f"    {storable(item['quote'])}")
        if event and event["kind"] == "prompt" and event["text"] != item["quote"]:
            say(f"    in: {storable(shorten(event['text'], 400))}")


@click.command("forget")
@click.argument("memory_ids", metavar="ID...", nargs=-1, required=True)
def forget_command(memory_ids: Sequence[str]) -> None:
    """Remove a memory from the notebook and from every index.

    \b
    Example:
      relight forget staging-listens-port-3fa29c
    """
    project, config = project_and_config()
    for memory_id in memory_ids:
        say(forget.forget(project, config, memory_id))
    refresh_context(project)


@click.command("feedback")
@click.argument("memory_id", metavar="ID")
@click.argument("verdict", type=click.Choice(tuple(remember.VERDICTS), case_sensitive=False))
@session_option
def feedback_command(memory_id: str, verdict: str, session: str) -> None:
    """Say that a memory was useful, unhelpful or wrong.

    \b
    Example:
      relight feedback staging-listens-port-3fa29c useful
    """
    say(remember.feedback(*project_and_config(), memory_id, verdict, session))
