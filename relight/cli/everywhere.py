"""What `boot --all` and `status --all` print."""

from __future__ import annotations

import json
import sys
from typing import Any, NoReturn

import click

from relight.boot.every_project import ProjectReply, run_everywhere
from relight.output import print_json
from relight.supervisor.shapes import Status

all_option = click.option(
    "--all", "top", metavar="DIR", help="Every project in and under this folder; exit 1 if one is not well."
)


def boot_all(top: str, as_json: bool) -> NoReturn:
    # `boot` exits 0 whatever it finds, so the verdict is that of `status`.
    answers = run_everywhere(top, ["boot", "--json", "--no-agent"], ["status", "--json"])
    rows = [_row(booted, "boot") for booted, _ in answers]
    for row, (_, status) in zip(rows, answers, strict=True):
        row["ok"] &= _row(status, "status")["ok"]
    if as_json:
        print_json({"projects": rows})
    else:
        for row, (_, status) in zip(rows, answers, strict=True):
            click.echo(f"{row['path']}: {row['error'] or _outcome(row, _row(status, 'status')['status'])}")
    sys.exit(0 if all(row["ok"] for row in rows) else 1)


def status_all(top: str, as_json: bool) -> NoReturn:
    answers = run_everywhere(top, ["status", "--json"], *([] if as_json else [["status"]]))
    rows = [_row(each[0], "status") for each in answers]
    if as_json:
        print_json({"projects": rows})
    else:
        click.echo("\n\n".join(f"== {table.root}\n{table.output or table.complaint}" for _, table in answers))
    sys.exit(0 if all(row["ok"] for row in rows) else 1)


def _outcome(row: dict[str, Any], status: Status | None) -> str:
    outcomes = ", ".join(f"{name} {outcome}" for name, outcome in row["boot"]["services"].items())
    trouble = (
        status["verdict"]["headline"] if status and status["findings"] else "" if row["ok"] else "not well"
    )
    return (outcomes or "no services") + (f" ({trouble}: see its `status`)" if trouble else "")


def _row(answer: ProjectReply, key: str) -> dict[str, Any]:
    is_whole = answer.code in (0, 1) and answer.output
    found = json.loads(answer.output) if is_whole else None
    return {
        "path": answer.root,
        "ok": answer.code == 0 and not (found and found.get("broken")),
        "error": None if is_whole else answer.complaint or f"it ended with code {answer.code}",
        key: found,
    }
