"""The [service.*], [step.*] and [job.*] tables."""

from __future__ import annotations

from typing import Any

from relight.state.config import agent, schema
from relight.state.config.schema import Check, Invalid

MAX_UNITS = 5000
_PROBES = {
    "port": schema.integer(1, 65535),
    "http": schema.url,
    "command": schema.command,
    "timeout": schema.duration,
}


def _environment(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise schema.wrong_type(value, "a table", '{ PORT = "8000" }')
    variables = {}
    for key, item in value.items():
        spelled = str(item).lower() if isinstance(item, bool) else str(item)
        if not isinstance(item, str | int | float) or not key or "=" in key or "\0" in key + spelled:
            raise Invalid("must be a variable's name with a string", 'write it like PORT = "8000"', key)
        variables[key] = spelled
    return variables


def _signal(value: object) -> str:
    word = schema.text(value).strip().upper().removeprefix("SIG")
    if word not in ("TERM", "INT", "QUIT", "HUP", "KILL", "USR1", "USR2", "WINCH", "ABRT"):
        raise Invalid(f"cannot be {value!r}", "use TERM, INT, QUIT, HUP, KILL, USR1, USR2, WINCH or ABRT")
    return word


def _user(value: object) -> str:
    return str(value) if type(value) is int else schema.text(value)


def _probe(fields: dict[str, Check], defaults: dict[str, object]) -> Check:
    kinds = [kind for kind in ("port", "http", "log", "command") if kind in fields]
    table = schema.table(fields, defaults)

    def check(value: object) -> Any:
        probe = table(value)
        if sum(kind in probe for kind in kinds) != 1:
            raise Invalid(f"needs exactly one of {', '.join(kinds)}", "write it like { port = 8000 }")
        return probe

    return check


_COMMON: dict[str, Check] = {
    "command": schema.command,
    "cwd": schema.text,
    "env": _environment,
    "env_file": schema.texts,
    "after": schema.texts,
    "before": schema.command,
    "user": _user,
    "stop_signal": _signal,
    "stop_timeout": schema.duration,
    "stop_group": schema.flag,
}
_SERVICE: dict[str, Check] = {
    "ready": _probe(_PROBES | {"log": schema.pattern}, {"timeout": 30.0}),
    "health": _probe(
        _PROBES | {"every": schema.duration, "failures": schema.integer(1, 1000)},
        {"every": 5.0, "timeout": 5.0, "failures": 3},
    ),
    "restart": schema.choice("always", "on-failure", "never"),
    "watch": schema.texts,
    "exclusive": schema.flag,
    "autostart": schema.flag,
    "daemon": schema.flag,
    "pid_file": schema.text,
    "stop": schema.command,
}

KINDS = {
    kind: schema.named(schema.table(_COMMON | fields, required=["command"]))
    for kind, fields in (
        ("service", _SERVICE),
        ("step", {"unless": schema.command}),
        ("job", {"resume": schema.command, "agent": agent.client, **agent.LIMITS}),
    )
}


def gather(document: dict[str, Any]) -> dict[str, Any]:
    """Take the three kinds out of a checked document, as one table of units with a `kind` each."""
    units: dict[str, Any] = {}
    for kind in KINDS:
        for name, spec in document.pop(kind, {}).items():
            if name in units:
                raise Invalid(f"has the name of a {units[name]['kind']}", "rename one of them", kind, name)
            units[name] = {"kind": kind, **spec}
            if "pid_file" in spec and spec.get("daemon") is False:
                raise Invalid(
                    "is only for a daemon", "remove it, or `daemon = false`", kind, name, "pid_file"
                )
            agent.check(name, spec)
            if len(units) > MAX_UNITS:
                raise Invalid(f"is past the limit of {MAX_UNITS:,} entries", "split the project", kind, name)
    check_order(units)
    return units


def check_order(units: dict[str, Any]) -> None:
    """Refuse an `after` that names nothing, and a cycle."""
    from graphlib import CycleError, TopologicalSorter

    for name, spec in units.items():
        for needed in spec.get("after", ()):
            if needed not in units:
                fix = schema.suggestion(needed, units.keys() - {name})
                raise Invalid(f"names {needed!r}, which is not defined", fix, spec["kind"], name, "after")
    try:
        TopologicalSorter({name: spec.get("after", ()) for name, spec in units.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        keys = (units[cycle[0]]["kind"], cycle[0], "after")
        raise Invalid(f"makes a cycle: {' -> '.join(cycle)}", "remove one of these links", *keys) from None
