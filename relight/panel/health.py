"""What the panel tells without a token: names, states and numbers, and never a command, path or note."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from relight.supervisor.life.findings import assess, is_well
from relight.supervisor.shapes import Status

# Lists of what may pass, so that a key added to the status stays private until it is named here.
_SUPERVISOR = ("state", "pid", "heartbeat_age")
_LIFE = ("number", "boot_id", "started", "here")
_UNIT = ("state", "wanted", "pid", "restarts", "since", "exit_code")


def health(status: Status | Exception) -> dict[str, Any]:
    """One project's part of /healthz. An exception stands for a project that cannot be read."""
    if isinstance(status, Exception):
        return {"healthy": False, "supervisor": "unreadable", "down": []}
    state = status["supervisor"]["state"]
    down = [found["name"] for found in assess(status) if found["name"] and found["severity"] != "warning"]
    # A probe is also told when nothing runs at all, which for `status` is no fault.
    return {"healthy": state == "alive" and is_well(status), "supervisor": state, "down": down}


def public_status(status: Status) -> dict[str, Any]:
    return {
        **_sandbox(status),
        "steps": _units(status["steps"]),
        "jobs": _units(status["jobs"]),
        "unmanaged": [_only(process, ("pid",)) for process in status["unmanaged"]],
        "others": [_sandbox(other) for other in status["others"]],
        "findings": [_only(finding, ("severity", "kind", "name")) for finding in status["findings"]],
        "keep": _only(status["keep"], ("state",)),
        "broken": dict.fromkeys(status["broken"], ""),
        "verdict": _only(status["verdict"], ("level", "headline")),
    }


def _sandbox(report: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "supervisor": _only(report["supervisor"], _SUPERVISOR),
        "life": _only(report["life"], _LIFE),
        "services": _units(report["services"]),
    }


def _units(units: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {name: _only(unit, _UNIT) for name, unit in units.items()}


def _only(report: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: report[key] for key in keys}
