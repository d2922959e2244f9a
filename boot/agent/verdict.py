"""What a run that did not finish means, and when the driver gives up. Pure functions."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal

from relight.state.times import span

if TYPE_CHECKING:
    from relight.state.shapes import Spec
    from relight.supervisor.shapes import AgentRecord

MAX_TRIES, MAX_RESUMES, MAX_TIME = 30, 100, 24 * 3600.0
#: An outage passes. A failure that none explains seldom does, so it gets fewer tries.
MAX_FAULTS = 5
_LONGEST_PAUSE = 15 * 60.0

_STATUS = r"(?i)(?<![\w:.-])(%s)(?![\w-]|[:.]\d)"  # and no part of a time, an id or a place in a file
_NO_KEY = (
    _STATUS % "401" + r"|unauthori[sz]ed|authenticat|ProviderAuthError|not logged in|/login|auth method"
    r"|(missing|invalid|incorrect|no|expired)( \w+)? (x-)?api[ _-]?key"
    r"|api[ _-]?key (is )?(missing|not|invalid|expired)"
    r"|missing environment variable|must specify.*_API_KEY|token.* (expired|revoked)"
)
_OUTAGE = (
    _STATUS
    % r"408|429|5\d\d"
    + r"|rate.?limit|too many requests|overloaded|quota|exhausted|capacity|high demand"
    r"|(usage|session|weekly|hit your) limit|unavailable|timed? ?out|connect|network|fetch failed|socket"
    r"|ENOTFOUND|EAI_AGAIN|error sending request|server.error"
)
_NO_CONVERSATION = r"(?i)conversation|session|rollout|thread|resum"


def cause(complaint: str) -> Literal["key", "outage", "fault"]:
    return "key" if re.search(_NO_KEY, complaint) else "outage" if re.search(_OUTAGE, complaint) else "fault"


def refuses_conversation(complaint: str, *, has_opened: bool, is_from_the_api: bool, faults: int) -> bool:
    """After a fault in a resume: the client cannot open the conversation, or the API keeps rejecting it."""
    return is_from_the_api and faults >= 3 if has_opened else bool(re.search(_NO_CONVERSATION, complaint))


def pause(idle_tries: int) -> float:
    return min(2.0 ** min(idle_tries, 20), _LONGEST_PAUSE)


def seconds_left(spec: Spec, record: AgentRecord) -> float:
    return spec.get("max_time", MAX_TIME) - record["seconds"]


def limit_reached(spec: Spec, record: AgentRecord) -> str:
    """Why there must be no further try; "" if there may be."""
    if seconds_left(spec, record) <= 0:
        return f"it has run for {span(spec.get('max_time', MAX_TIME))} (max_time)"
    if record["idle_tries"] >= spec.get("max_tries", MAX_TRIES):
        return f"{record['idle_tries']} tries in a row made no progress (max_tries)"
    if record["faults"] >= MAX_FAULTS:
        return f"it failed {record['faults']} times in a row with no progress"
    if record["life"] and record["counted_resumes"] >= spec.get("max_resumes", MAX_RESUMES):
        return f"it was resumed {record['counted_resumes']} times (max_resumes)"
    return ""
