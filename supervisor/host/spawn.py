"""Starting one process: its command line, environment, user and marks."""

from __future__ import annotations

import os
import sys

from relight.state import environment
from relight.state.errors import RelightError
from relight.supervisor.host import membership, sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from relight.state.project import Project
    from relight.state.shapes import Command, Environment, Spec

DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_LOCK_FD = 9
_SHELL_SYNTAX = frozenset(";&|()`\n#")

# A signal that ends the wrapper too leaves no exit code, which is how a shutdown reads as "interrupted".
# The pause is for a shutdown that reaches the program first.
_WRAPPER = """here=$1 mount=$2; shift 2; "$@" 9>&-; code=$?
[ -z "$mount" ] || case $code in 137|143) sleep 0.5 9>&- 2>/dev/null;; esac
for file in "$here" "$mount"; do
  [ -z "$file" ] || { printf '{"format":1,"exit_code":%d}\\n' $code >"$file"; } 2>/dev/null
done
[ -z "$mount" ] || sync "$mount" 2>/dev/null
exit $code"""

_BECOME_USER = """import os, signal, sys
name, uid, gid, *command = sys.argv[1:]
try:
    os.initgroups(name, int(gid)); os.setgid(int(gid)); os.setuid(int(uid))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL); signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(command[0], command)
except OSError as error:
    sys.exit(f"cannot run {command[0]} as {name}: {error.strerror}")"""


class CannotStart(RelightError):
    """The program, folder, user or env_file is not there."""


class Launch:
    """A command made ready to start. Making it raises what is wrong, before anything is claimed or run."""

    def __init__(
        self, project: Project, spec: Spec, command: Command, kept: Environment, secrets: Mapping[str, str]
    ) -> None:
        self.cwd = project.path(os.path.expanduser(spec.get("cwd", ".")))
        if not os.path.isdir(self.cwd):
            raise CannotStart(f"its cwd {project.relative(self.cwd)} does not exist")
        self.env = unit_environment(project, spec, kept, secrets) | {"PWD": self.cwd}
        self.argv = self._argv(command)
        if "user" in spec:
            self._become(spec)

    def record_exit(self, local_file: str, mount_file: str = "") -> None:
        """Have a small shell write the exit code, which a supervisor that is not the parent cannot learn."""
        self.argv = ["/bin/sh", "-c", _WRAPPER, "relight", local_file, mount_file, *self.argv]

    def start(self, mark: str, output: int, lock: int | None = None) -> int:
        """Start it in a session of its own and return the PID."""
        descriptors = {1: output, 2: output} | ({} if lock is None else {_LOCK_FD: lock})
        # posix_spawn can set neither the folder nor the limit, so the child inherits them.
        os.chdir(self.cwd)
        membership.wear_limit(mark)
        try:
            return sessions.start(self.argv, self.env | {membership.MARK_VARIABLE: mark}, descriptors)
        finally:
            membership.wear_limit(None)
            os.chdir("/")

    def _argv(self, command: Command) -> list[str]:
        if isinstance(command, str):
            # With exec the recorded PID is the program's own, and no shell idles beside it.
            is_one_program = not _SHELL_SYNTAX.intersection(command) and self._find(command.split()[0])
            return ["/bin/sh", "-c", f"exec {command}" if is_one_program else command]
        program = self._find(command[0])
        if program is None:
            raise CannotStart(f"the program {command[0]} was not found, or is not executable")
        return [program, *command[1:]]

    def _find(self, program: str) -> str | None:
        return find_program(program, self.env["PATH"], self.cwd)

    def _become(self, spec: Spec) -> None:
        import pwd

        user = spec["user"]
        try:
            account = pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
        except (KeyError, OverflowError):
            raise CannotStart(f"there is no user {user}") from None
        if account.pw_uid == os.geteuid():
            return
        if os.geteuid() != 0:
            raise CannotStart(f"only root can run it as {user}")
        identity = {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name}
        self.env |= identity | spec.get("env", {})
        numbers = [account.pw_name, str(account.pw_uid), str(account.pw_gid)]
        self.argv = [sys.executable, "-IS", "-c", _BECOME_USER, *numbers, *self.argv]


def is_wrapper(command_line: list[str]) -> bool:
    return command_line[:2] == ["/bin/sh", "-c"] and command_line[3:4] == ["relight"]


def unit_environment(
    project: Project, spec: Spec, kept: Environment, secrets: Mapping[str, str]
) -> dict[str, str]:
    """Later sources win: this life, what was exported, the secrets at hand, env_file, env."""
    env = {"PATH": DEFAULT_PATH, "HOME": os.path.expanduser("~"), "PYTHONUNBUFFERED": "1"}
    env |= {name: os.environ[name] for name in environment.OF_THIS_LIFE if name in os.environ}
    env |= environment.restore(kept, project.root)
    env |= {name: secrets[name] for name in kept["secrets"] if name in secrets}
    for path in spec.get("env_file", ()):
        from relight.state.env_file import read_env_file

        env |= read_env_file(project.path(os.path.expanduser(path)), env)
    return env | spec.get("env", {}) | {"RELIGHT_PROJECT": project.root}


def find_program(program: str, search_path: str, cwd: str) -> str | None:
    for folder in [""] if "/" in program else search_path.split(os.pathsep):
        candidate = os.path.join(cwd, folder, program)
        if os.access(candidate, os.X_OK) and os.path.isfile(candidate):
            return candidate
    return None
