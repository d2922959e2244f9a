"""`relight hook CLIENT`. It exits 0 whatever happens: clients take exit code 2 for "block"."""

from __future__ import annotations

import os

from relight.boot.clients.hooks.hook import answer
from relight.output import tell
from relight.state import quick_json
from relight.state.clients import CLIENTS


def main(folder: str | None, arguments: list[str]) -> int | None:
    if "--help" in arguments or "-h" in arguments:
        return None
    client = next((word for word in arguments if word in (*CLIENTS, "framework")), None)
    if client is None or os.isatty(0):
        tell(f"relight: hook reads an event from standard input, and needs a client: {', '.join(CLIENTS)}")
    elif (
        reply := answer(
            client,
            folder,
            context_only="--context-only" in arguments,
            system="--system" in arguments,
            page=_page(arguments),
        )
    ) is not None:
        print(quick_json.dumps(reply))
    return 0


def _page(arguments: list[str]) -> int:
    number = " ".join(arguments).replace("=", " ").partition("--page ")[2].partition(" ")[0]
    return int(number) if number in ("2", "3") else 1
