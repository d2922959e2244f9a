"""The environment that a service was first run with, kept so that it can come back in a bare sandbox."""

from __future__ import annotations

import os
import re

from relight.state.clients import CLIENTS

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
    + "".join(f"|{client.variables}" for client in CLIENTS.values() if client.variables)
)


def capture(exported: Mapping[str, str], root: str, earlier: Environment | None = None) -> Environment:
    """What to keep of `exported`, on top of what was kept earlier. Of a secret only the name is kept."""
    from relight.state.redact import looks_secret

    inside = re.compile(rf"(?<![\w./-]){re.escape(root)}(?=[/:\s\"']|$)")
    variables = dict(earlier["variables"]) if earlier else {}
    secrets = set(earlier["secrets"]) if earlier else set()
    for name, value in exported.items():
        if name in OF_THIS_LIFE or re.fullmatch(_OF_THE_CALLER, name):
            continue
        if looks_secret(name, value):
            secrets.add(name)
            variables.pop(name, None)
            continue
        secrets.discard(name)
        portable = value if root == "/" else inside.sub(_ROOT, value)
        variables[name] = merge_path(portable, variables.get(name, "")) if name == "PATH" else portable
    return {"variables": dict(sorted(variables.items())), "secrets": sorted(secrets)}


def restore(kept: Environment, root: str) -> dict[str, str]:
    return {name: value.replace(_ROOT, root) for name, value in kept["variables"].items()}


def merge_path(now: str, earlier: str) -> str:
    """A bare shell after a restart must not push the virtualenv out of a service's PATH."""
    folders, known = now.split(os.pathsep), earlier.split(os.pathsep) if earlier else []
    system = {"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
    added = [folder for folder in folders if folder not in known]
    if not known:
        return now
    first = [folder for folder in added if folder not in system]
    return os.pathsep.join(dict.fromkeys(first + known + added))
