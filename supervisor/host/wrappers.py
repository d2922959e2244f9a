"""The two small programs that may stand between the supervisor and a unit's command."""

from __future__ import annotations

import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

LOCK_FD = 9
_PREPARATION = "RELIGHT_PREPARATION"

# A signal that ends the recorder too leaves no exit code, which is how a shutdown reads as "interrupted".
# The pause is for a shutdown that reaches the program first. The lock lies beside the file on the mount,
# and tells where that folder is now if the project has moved. The old path may then be another project's.
_RECORDER = """(shift 3; exec "$@" 9>&-); code=$? here=$1 mount=$2 git=$3
[ -z "$mount" ] || case $code in 137|143) sleep 0.5 9>&- 2>/dev/null;; esac
[ -n "$mount" ] && now=$(readlink /proc/$$/fd/9 2>/dev/null) && [ -e "$now" ] && mount=${now%/*}/end.json
[ "$mount" = "$2" ] || git=
for file in "$here" "$mount" "$git"; do
  [ -z "$file" ] || { printf '{"format":1,"exit_code":%d}\\n' $code >"$file"; } 2>/dev/null
done
[ -z "$mount" ] || sync "$mount" 2>/dev/null
exit $code"""

# Python sets LC_CTYPE and ignores two signals as it starts, and both are undone here.
# execvpe imports `warnings`, which the new user may not be allowed to read.
_PREPARER = f"""import _signal, marshal, os, sys
account, has_own_group, carried = marshal.loads(bytes.fromhex(os.environ.pop("{_PREPARATION}")))
command, env = sys.argv[1:], {{k: v for k, v in os.environ.items() if k != "LC_CTYPE"}} | carried
try:
    if has_own_group: os.setpgid(0, 0)
    if account: import warnings
    if account: os.initgroups(account[0], account[2]); os.setgid(account[2]); os.setuid(account[1])
    for number in _signal.SIGPIPE, _signal.SIGXFSZ: _signal.signal(number, _signal.SIG_DFL)
    try: os.execvpe(command[0], command, env)
    except OSError as error:
        if error.errno != 8: raise
        os.execve("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *command], env)
except OSError as error:
    what = command[0] + (" as " + account[0] if account else "")
    print("cannot run", what + ":", error.strerror, file=sys.stderr)
    sys.exit(127 if error.errno == 2 else 126)"""


def recorded(argv: list[str], local_file: str, mount_file: str, git_file: str) -> list[str]:
    """Under a shell that writes the exit code, which a supervisor that is not the parent cannot learn."""
    return ["/bin/sh", "-c", _RECORDER, "relight", local_file, mount_file, git_file, *argv]


def is_recorder(command_line: list[str]) -> bool:
    return command_line[:2] == ["/bin/sh", "-c"] and command_line[3:4] == ["relight"]


def prepared(
    argv: list[str], env: Mapping[str, str], account: tuple[str, int, int] | None, *, has_own_group: bool
) -> tuple[list[str], dict[str, str]]:
    """The command line and environment that first change the user or the process group, then run `argv`."""
    carried = {name: value for name, value in env.items() if name == "LC_CTYPE" or is_odd(name)}
    preparation = marshal.dumps((account, has_own_group, carried)).hex()
    return [sys.executable, "-IS", "-c", _PREPARER, *argv], {**env, _PREPARATION: preparation}


def is_odd(name: str) -> bool:
    """Whether a shell may drop this variable, as dash does with `spring.profiles.active`."""
    return not (name.isascii() and name.isidentifier())
