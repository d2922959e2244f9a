"""JSON for the calls made on every turn. The `json` package takes longer to import than they take to run.

Its C half is private and changes between Python versions, so `json` takes over wherever that does not fit.
"""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Rules:
    strict, object_hook, object_pairs_hook, array_hook = True, None, None, None
    parse_float, parse_int, parse_constant = float, int, float


_RULES: Any = _Rules
_DOES_NOT_FIT = (AttributeError, TypeError)


def loads(data: bytes) -> Any:
    """As `json.loads`, to which it leaves all but plain, valid UTF-8."""
    try:
        text = data.decode().strip(" \t\r\n")
        value, end = _json.make_scanner(_RULES)(text, 0)
        if end == len(text):
            return value
    # SystemError: it found no `json` to word its error with.
    except (ValueError, StopIteration, SystemError, *_DOES_NOT_FIT):
        pass
    import json

    return json.loads(data)


def parsed(text: bytes | str) -> dict[str, Any]:
    """The JSON object in the text; empty if there is none."""
    try:
        found = loads(text.encode("utf-8", "replace") if isinstance(text, str) else text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def dumps(value: object, *, for_people: bool = False) -> str:
    """Compact and in ASCII; `for_people` adds spaces and leaves other scripts as they are."""
    colon, comma = (": ", ", ") if for_people else (":", ",")
    try:
        quote = _json.encode_basestring if for_people else _json.encode_basestring_ascii
        encode = _json.make_encoder({}, _refuse, quote, None, colon, comma, False, False, True)
        return "".join(encode(value, 0))
    except _DOES_NOT_FIT:
        import json

        return json.dumps(value, ensure_ascii=not for_people, separators=(comma, colon))


def _refuse(value: object) -> None:
    raise TypeError(f"a {type(value).__name__} is not JSON")
