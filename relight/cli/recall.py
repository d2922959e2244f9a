"""The commands that search: recall and ingest."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from relight.cli.common import FREE_TEXT, json_option
from relight.cli.memory_common import project_and_config, say
from relight.output import print_json, tell
from relight.progress import Working
from relight.quick.recall import show, warn
from relight.state.encoding import decode_argument
from relight.state.recall import ingest, models, ranking, search
from relight.supervisor.runtime import install


@click.command("recall", context_settings=FREE_TEXT)
@click.argument("words", metavar="QUERY", nargs=-1)
@click.option("--limit", type=int, default=10, metavar="N", help="How many hits (default: 10).")
@click.option(
    "--stage",
    type=click.Choice(tuple(ranking.STAGES), case_sensitive=False),
    help="Favour what that stage needs.",
)
@click.option(
    "--kind", "kinds", multiple=True, metavar="KIND", help=f"Only these: {', '.join(ranking.KINDS)}."
)
@click.option(
    "--semantic/--no-semantic", default=None, help="Rank by meaning too (default: if the models are there)."
)
@click.option("--batch", is_flag=True, help="Answer each line of standard input with a line of JSON.")
@click.option("--download", is_flag=True, help="Fetch the models of semantic recall.")
@json_option
def recall_command(
    words: Sequence[str],
    stage: str | None,
    semantic: bool | None,
    batch: bool,
    download: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Search facts, notes, handovers, logs and conversations.

    \b
    Example:
      relight recall "which port does staging use"
      relight recall --stage plan "database migration"
    """
    if bool(words) + batch + download != 1:
        raise click.UsageError("give one of QUERY, --batch and --download")
    project, config = project_and_config()
    if download:
        for line in models.download(project, config):
            tell(line)
        if os.path.exists(project.launcher):
            install.install(project)  # The mount carries the extra only once there are models.
    elif batch:
        with search.Searcher(project, config, semantic) as searcher:
            warn(searcher.notices)
            for given in sys.stdin.buffer:
                query = given.decode("utf-8-sig", "replace").rstrip("\r\n")
                print_json({"query": query, "results": searcher.search(query, stage=stage or "", **choices)})
                sys.stdout.flush()
    else:
        query = decode_argument(" ".join(words))
        with Working("indexing"):
            answer = search.recall(project, config, query, stage=stage or "", semantic=semantic, **choices)
        show(answer, as_json)


@click.command("ingest")
@click.argument("paths", metavar="FILE.jsonl...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--name", default="stdin", metavar="NAME", help="The name to keep standard input (-) under.")
@json_option
def ingest_command(paths: Sequence[str], name: str, as_json: bool) -> None:
    """Add conversations to what recall searches.

    \b
    Each line is one turn; only "text" is required:
      {"id": "D1:3", "session": "1", "time": "2026-05-08T13:56:00", "speaker": "user", "text": "..."}

    \b
    Example:
      relight ingest planning-call.jsonl
    """
    project, config = project_and_config()
    for path in paths:
        piped = sys.stdin.buffer.read(ingest.MAX_BYTES + 1) if path == "-" else None
        with Working("reading and indexing"):
            if piped is None:
                done = ingest.ingest_file(project, config, path)
            else:
                done = ingest.ingest(project, config, piped, "standard input", name)
        warn(done["notices"])
        if as_json:
            print_json(done)
        else:
            counts = ", ".join(f"{dict(done)[key]:,} {key}" for key in ("added", "replaced", "unchanged"))
            say(f"{done['file']}: {counts}")
