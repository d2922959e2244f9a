"""The environment that an entry was run with, kept so that it can come back in a bare sandbox."""

from __future__ import annotations

import os
import re
from functools import cache

from relight.state.clients import CLIENTS
from relight.state.portable import after_move, link_to, root_pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from relight.state.shapes import Environment

_ROOT = "${RELIGHT_PROJECT}"

#: These describe one life of the sandbox, so a service gets the present ones and none is kept.
OF_THIS_LIFE = ("HOME", "USER", "LOGNAME", "HOSTNAME", "TMPDIR", "XDG_RUNTIME_DIR", "SSH_AUTH_SOCK")
# These describe the caller's shell, terminal, init system or agent client.
_OF_THE_CALLER = (
    r"_|PWD|OLDPWD|SHLVL|PS[0-4]|PROMPT_COMMAND|LINES|COLUMNS|LS_COLORS|(COLOR)?TERM(_.*)?|TMUX(_PANE)?|STY"
    r"|WINDOWID|MAIL|MAKEFLAGS|MAKELEVEL|MFLAGS|GPG_TTY|(SSH|SUDO|BASH_FUNC|XDG_SESSION|VSCODE|RELIGHT)_.*"
    r"|NOTIFY_SOCKET|WATCHDOG_.*|LISTEN_(PID|FDS|FDNAMES)|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID"
    + "".join(f"|{client.variables}" for client in CLIENTS.values())
)
# An agent is a client itself, so it keeps those of a client's variables that are a user's settings.
_A_CLIENTS_SETTINGS = (
    r"CLAUDE_CODE_((USE|SKIP|MAX|DISABLE|ENABLE|CLIENT|OAUTH|API|EXTRA|EXPERIMENTAL|RETRY|AUTO|GLOB|FILE_READ"
    r"|EFFORT|SUBAGENT|SUBPROCESS|PROXY|CERT|OTEL)_.*|SHELL.*|SIMPLE|TMPDIR|TASK_LIST_ID)"
    r"|GEMINI_CLI_(HOME|TRUST.*|SYSTEM_.*|CUSTOM_HEADERS)"
)
CLIENT_KEYS = r"(ANTHROPIC|CLAUDE_CODE|OPENAI|CODEX|GEMINI|GOOGLE|OPENCODE|OPENROUTER)_(API_KEY|O?AUTH_TOKEN)"
# A family is taken from one source, whole: half of one breaks git, or signs with two halves of two keys.
_FAMILIES = {
    "=proxies": r"(?i)(.*_)?(https?|all|no|ftp|grpc|rsync|socks5?|wss?)_proxy(_host|_port)?"
    r"|npm_config_(no)?proxy|CLOUDSDK_PROXY_.*|NODE_USE_ENV_PROXY",
    "=git": r"GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)",
    "=aws": r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|SECURITY_TOKEN|CREDENTIAL_EXPIRATION)",
}
# Like the proxies, these lead to something that ends with the life, so none is kept.
_ENDS_WITH_THE_LIFE = (
    r"DBUS_SESSION_BUS_ADDRESS|KUBERNETES_(SERVICE|PORT).*|AWS_CONTAINER_.*|ECS_CONTAINER_METADATA_URI.*"
    r"|(E2B|MODAL|DAYTONA)_(SANDBOX|TASK)_ID"
)
# Options that may name a proxy, and are then as short-lived as it is.
_MAY_NAME_A_PROXY = r"GIT_SSH_COMMAND|_?JAVA_(TOOL_)?OPTIONS|(JAVA|MAVEN|GRADLE|SBT)_OPTS"
# Set by platforms and by users alike: the present life's value wins, and the kept one stands in for it.
_OFTEN_THE_PLATFORMS = (
    r"GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE|PIP_CERT"
    r"|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO|CARGO_HTTP_CAINFO|.*_SERVICE_(HOST|PORT.*)|.*_PORT_\d+_(TCP|UDP).*"
)


def capture(
    exported: Mapping[str, str], root: str, earlier: Environment | None = None, *, for_agent: bool = False
) -> Environment:
    """What to keep of `exported`, on top of what was kept earlier. Of a secret only the name is kept."""
    from relight.state.redact import looks_secret

    inside = root_pattern(root)
    fresh = {
        name: value if root == "/" else inside.sub(_ROOT, value)
        for name, value in exported.items()
        if name not in OF_THIS_LIFE
        and (not re.fullmatch(_OF_THE_CALLER, name) or (for_agent and _matches(_A_CLIENTS_SETTINGS, name)))
        and not _is_fleeting(name, value)
    }
    variables = earlier["variables"] if earlier else {}
    if "PATH" in fresh:
        fresh["PATH"] = merge_path(fresh["PATH"], variables.get("PATH", ""))
    variables = overlay(variables, fresh)
    renewed = set(map(_family, fresh))
    secrets = {name for name in (earlier["secrets"] if earlier else ()) if _family(name) not in renewed}
    hidden = {_family(name) for name in variables if looks_secret(name, exported.get(name, variables[name]))}
    secrets |= {name for name in variables if _family(name) in hidden}
    secrets |= {name for name in variables if for_agent and _matches(CLIENT_KEYS, name)}
    kept: Environment = {
        "variables": {name: value for name, value in sorted(variables.items()) if name not in secrets},
        "secrets": sorted(secrets),
    }
    if link := link_to(root, exported.get("PWD", "")) or (earlier.get("link") if earlier else None):
        kept["link"] = link
    if for_agent:
        kept["agent"] = True
    return kept


def restore(kept: Environment, root: str) -> dict[str, str]:
    """The kept variables, for the project's present place."""
    return {
        name: after_move(value.replace(_ROOT, root), kept, root)
        for name, value in kept["variables"].items()
        if not _is_fleeting(name, value)  # An older plan may hold some.
    }


def for_start(
    kept: Environment, root: str, present: Mapping[str, str], handed: Mapping[str, str]
) -> dict[str, str]:
    """Later sources win: what was kept, the `present` life, what the entry's caller has `handed` over."""
    # A file in the project, such as a certificate, is the user's choice and no platform's.
    own = {_family(name) for name, value in kept["variables"].items() if _ROOT in value}
    of_life = {name: value for name, value in unstored(present, kept).items() if _family(name) not in own}
    variables = overlay(overlay(restore(kept, root), of_life), handed)
    return {name: present[name] for name in OF_THIS_LIFE if name in present} | variables


def unstored(exported: Mapping[str, str], kept: Environment) -> dict[str, str]:
    """The part of `exported` that the plan cannot give to an entry: its secrets, and what a platform sets."""
    secret = set(map(_family, kept["secrets"]))
    if "agent" in kept:
        secret.update(name for name in exported if _matches(CLIENT_KEYS, name))
    return {
        name: value
        for name, value in exported.items()
        if _family(name) in secret or _is_fleeting(name, value) or _matches(_OFTEN_THE_PLATFORMS, name)
    }


def differences(kept: Environment, root: str, exported: Mapping[str, str]) -> list[str]:
    """The names that an entry gets with another value than the caller has, but for PATH, which is merged."""
    taken = unstored(exported, kept)
    return [
        name
        for name, value in restore(kept, root).items()
        if exported.get(name, value) != value and name != "PATH" and name not in taken
    ]


def overlay(older: Mapping[str, str], newer: Mapping[str, str]) -> dict[str, str]:
    """`older | newer`, but a family that `newer` has replaces the older one whole."""
    renewed = set(map(_family, newer))
    return {name: value for name, value in older.items() if _family(name) not in renewed} | dict(newer)


def merge_path(now: str, earlier: str) -> str:
    """A bare shell after a restart must not push the virtualenv out of a service's PATH."""
    folders, known = now.split(os.pathsep), earlier.split(os.pathsep) if earlier else []
    system = {"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
    added = [folder for folder in folders if folder not in known]
    if not known:
        return now
    first = [folder for folder in added if folder not in system]
    return os.pathsep.join(dict.fromkeys(first + known + added))


def _is_fleeting(name: str, value: str) -> bool:
    if _family(name) == "=proxies" or _matches(_ENDS_WITH_THE_LIFE, name):
        return True
    return _matches(_MAY_NAME_A_PROXY, name) and "proxy" in value.lower()


@cache
def _family(name: str) -> str:
    """A variable with no family is its own."""
    return next((family for family, names in _FAMILIES.items() if re.fullmatch(names, name)), name)


@cache
def _matches(names: str, name: str) -> bool:
    return re.fullmatch(names, name) is not None
