"""Why each item is in the context or not: `relight boot --explain`."""

from __future__ import annotations

from typing import Any

from relight.boot.context.compiler import Context
from relight.boot.context.fit import form_ranks
from relight.boot.context.pieces import FULL, ItemPiece
from relight.state.text import clip


def explain(context: Context) -> list[dict[str, Any]]:
    """The items, best rank first. `given` is "full", "cut" or "out"."""
    items = sorted(
        (piece for piece in context.pieces if piece.file and piece.ranks), key=lambda p: -p.ranks[0]
    )
    rows = []
    for piece in items:
        item = piece.item if isinstance(piece, ItemPiece) else None
        given = "out" if piece.form < 0 else "full" if piece.form == FULL else "cut"
        wanted = form_ranks(piece)[: piece.form + 2][-1]
        reason = {
            "full": "",
            "cut": f"; no room for more of it at rank {wanted:.0f}",
            "out": "; no room was left",
        }
        rows.append(
            {
                "id": item.id if item else "",
                "file": piece.file,
                "line": item.line if item else 0,
                "given": given,
                "part": piece.part,
                "rank": round(piece.ranks[0], 1),
                "why": (piece.why or "frame") + reason[given],
                "text": clip(" ".join(piece.text.split()), 70),
            }
        )
    return rows
