"""For `doctor`: a client's transcript in which the hooks found nothing that they know."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relight.boot.checkpoint.shapes import Record


def unread_transcripts(newest_first: list[Record]) -> list[tuple[str, str, str]]:
    """Only the latest that was judged counts, so the warning ends with the release that caused it."""
    for record in newest_first:
        if "unread" in (cursor := record["cursor"]):
            text = (
                f"{record['client']}: cannot read the transcript {cursor.get('path')}, so the automatic"
                " handover has only what the hooks tell"
            )
            fix = "upgrade relight, or use a release of the client that docs/handover.md lists"
            return [("warn", text, fix)] if cursor["unread"] else []
    return []
