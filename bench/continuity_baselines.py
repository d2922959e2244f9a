"""What an agent could be given without relight, in the same number of bytes."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from continuity_script import holds


def head(text: str, budget: int) -> str:
    return text.encode()[:budget].decode(errors="ignore")


def tail(text: str, budget: int) -> str:
    data = text.encode()
    return data[max(0, len(data) - budget) :].decode(errors="ignore")


def whole_files(files: dict[str, str]) -> str:
    return "\n".join(files.values())


def cut_files(files: dict[str, str], budget: int, keys: Sequence[str]) -> str:
    """Each file keeps its head or its tail: with hindsight, whichever choice holds the most keys."""
    shares = _shares(files, budget - (len(files) - 1))
    ends = [(tail(text, shares[name]), head(text, shares[name])) for name, text in files.items()]
    choices = ("\n".join(choice) for choice in itertools.product(*ends))
    return max(choices, key=lambda context: sum(holds(context, key) for key in keys))


def _shares(files: dict[str, str], room: int) -> dict[str, int]:
    """Equal shares, where what a short file does not need goes to the longer ones."""
    shares: dict[str, int] = {}
    for size, name in sorted((len(text.encode()), name) for name, text in files.items()):
        shares[name] = min(size, room // (len(files) - len(shares)))
        room -= shares[name]
    return shares
