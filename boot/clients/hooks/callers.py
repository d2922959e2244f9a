"""Who sent an event. Several clients load one another's hook files, so the wired name is only a hint."""

from __future__ import annotations

import os

from relight.boot.checkpoint.actions import string
from relight.state import files, locks, quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.boot.clients.protocol import Event, Protocol
    from relight.state.project import Project

UNKNOWN = "unknown-caller"
_SHARING = ("claude", "copilot", "vscode", "cursor")
_USUAL_KEYS = frozenset(
    """
    hook_event_name session_id transcript_path cwd source prompt trigger reason model permission_mode effort
    prompt_id agent_id agent_type tool_name tool_input tool_use_id tool_response error is_interrupt
    stop_hook_active last_assistant_message custom_instructions context_window background_tasks duration_ms
    session_crons timestamp initial_prompt tool_result stop_reason parent_agent_id sessionId hookEventName
    """.split()  # noqa: SIM905
)
_KEPT_CLAIMS = 64
_LOCK_SECONDS = 1.5


def caller_of(wired: str, payload: dict[str, Any]) -> str | None:
    """None for an unknown client, whose way of reading a reply is unknown too."""
    if wired not in _SHARING:
        return wired
    if "cursor_version" in payload or (wired == "cursor" and "conversation_id" in payload):
        return "cursor"
    transcript = string(payload.get("transcript_path") or payload.get("transcriptPath"))
    session, is_usual = string(payload.get("session_id")), _USUAL_KEYS.issuperset(payload)
    # A new release of a client may send new keys. Where it keeps its transcript still tells it.
    if "/.claude/" in transcript or transcript.split("/")[-3::2] == ["projects", f"{session}.jsonl"]:
        return "claude"
    if "timestamp" not in payload:
        return wired if is_usual else None
    if "copilot-chat" in transcript:
        return "vscode"
    if "/session-state/" in transcript or (not transcript and os.environ.get("COPILOT_PROJECT_DIR")):
        return "copilot"
    if not is_usual:
        return None
    is_vscode = transcript or "tool_use_id" in payload or "hookEventName" in payload
    return "vscode" if is_vscode and not transcript.endswith("events.jsonl") else "copilot"


def note_unknown(project: Project, wired: str, payload: dict[str, Any]) -> None:
    """For `doctor`: the names of the keys that no known client sends."""
    keys = ", ".join(sorted(key for key in payload.keys() - _USUAL_KEYS if key.isidentifier()))
    project.make_local()
    files.write_atomic(project.local(UNKNOWN), f"{wired} {keys[:200]}".encode(), durable=False)


def is_echo(project: Project, protocol: Protocol, event: Event, wiring: str) -> bool:
    """Whether the same event has come through another set of hooks. The first set to bring it serves it."""
    payload = event.payload
    if protocol.name not in _SHARING or not payload.keys() & {"timestamp", "generation_id"}:
        return False  # Nothing would tell it from a second event of its kind.
    telling = ("timestamp", "generation_id", "tool_use_id", "tool_input", "prompt", "loop_count", "agent_id")
    key = files.digest(quick_json.dumps([event.name, event.session, *map(payload.get, telling)]))
    path = os.path.join(project.make_local(), "claims")
    lock = locks.hold(path + ".lock", _LOCK_SECONDS)
    try:
        claims = (files.read_bytes(path) or b"").decode(errors="replace").splitlines()
        first = next((claim for claim in claims if claim.startswith(key)), None)
        if first is None:
            text = "\n".join([*claims[-_KEPT_CLAIMS:], f"{key} {wiring}"])
            files.write_atomic(path, text.encode(), durable=False)
        return first not in (None, f"{key} {wiring}")
    finally:
        if lock is not None:
            os.close(lock)
