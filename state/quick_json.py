"""JSON for the calls made on every turn. The `json` package takes longer to import than they take to run."""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Rules:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


def loads(data: bytes) -> Any:
    """As `json.loads`, to which it leaves all but plain, valid UTF-8."""
    try:
        text = data.decode().strip(" \t\r\n")
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    except (ValueError, StopIteration, SystemError):  # The last: it found no `json` to word its error with.
        pass
    import json

    return json.loads(data)


def dumps(value: object, *, for_people: bool = False) -> str:
    """Compact and in ASCII; `for_people` adds spaces and leaves other scripts as they are."""
    quote = _json.encode_basestring if for_people else _json.encode_basestring_ascii
    colon, comma = (": ", ", ") if for_people else (":", ",")
    return "".join(_json.make_encoder({}, _refuse, quote, None, colon, comma, False, False, True)(value, 0))


def _refuse(value: object) -> None:
    raise TypeError(f"a {type(value).__name__} is not JSON")


_rules: Any = _Rules
_scan = _json.make_scanner(_rules)
