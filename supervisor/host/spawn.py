"""Starting a unit's command as its caller would have: arguments, folder, environment, user, limits."""

from __future__ import annotations

import os

from relight.state import environment, portable
from relight.state.errors import RelightError
from relight.supervisor.host import conditions, membership, sessions, wrappers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from relight.state.project import Project
    from relight.state.shapes import Command, Environment, Spec

DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_SHELL_SYNTAX = frozenset(";&|()`\n#")


class CannotStart(RelightError):
    """The program, folder, user or env_file is not there."""


class Launch:
    """A command made ready to start. Making it raises what is wrong, before anything is claimed or run."""

    def __init__(
        self, project: Project, spec: Spec, command: Command, kept: Environment, handed: Mapping[str, str]
    ) -> None:
        """`handed`: the variables that the entry's caller passed to the supervisor in this life."""
        root = portable.typed_root(kept, project.root)
        self.cwd = os.path.normpath(os.path.join(root, os.path.expanduser(spec.get("cwd", "."))))
        if not (self.cwd + "/").startswith(root + "/"):
            self.cwd = project.path(os.path.expanduser(spec.get("cwd", ".")))  # `..` does not undo a symlink.
        if not os.path.isdir(self.cwd):
            raise CannotStart(f"its cwd {project.relative(self.cwd)} does not exist")
        self._account = _account(spec["user"]) if "user" in spec else None
        self.env = _environment(project, spec, kept, handed, self._account) | {"PWD": self.cwd}
        if isinstance(command, str):
            # With exec the recorded PID is the program's own, and no shell idles beside it.
            line = portable.after_move(command, kept, project.root)
            is_one_program = not _SHELL_SYNTAX.intersection(line) and self._find(line.split()[0])
            self.argv = ["/bin/sh", "-c", f"exec {line}" if is_one_program else line]
        else:
            self.argv = [portable.typed_word(word, kept, project.root) for word in command]
        program = self._find(self.argv[0])
        if program is None:
            raise CannotStart(f"the program {self.argv[0]} was not found, or is not executable")
        #: What the kernel is given, which is also what a script sees as its name.
        self.program = self.argv[0] if "/" in self.argv[0] else program
        self._is_service = spec["kind"] == "service"
        self._conditions = kept.get("conditions")
        self._exit_files: tuple[str, str, str] | None = None

    def record_exit(self, local_file: str, mount_file: str = "", git_file: str = "") -> None:
        """Have the exit code written to these files, with or without a supervisor."""
        self._exit_files = local_file, mount_file, git_file

    def start(self, mark: str, output: int, more: Mapping[int, int] | None = None) -> int:
        """Start it in a session of its own and return the PID. `more` maps its descriptors to ours."""
        descriptors = {1: output, 2: output, **(more or {})}
        argv, env = self._wrapped(self.env | {membership.MARK_VARIABLE: mark})
        program = self.program if argv is self.argv else argv[0]
        wanted = self._conditions if self._conditions != conditions.of_process() else None
        # posix_spawn can set neither the folder nor the limit, so the child inherits them.
        os.chdir(self.cwd)
        membership.wear_limit(mark)
        try:
            prepare = (lambda: conditions.assume(wanted)) if wanted else None
            return sessions.start(argv, env, descriptors, program=program, prepare=prepare)
        finally:
            membership.wear_limit(None)
            os.chdir("/")

    def _wrapped(self, env: dict[str, str]) -> tuple[list[str], dict[str, str]]:
        argv, is_recorded = self.argv, self._exit_files is not None
        # In a group of its own, a script's `kill 0` spares the shell that records its result.
        has_own_group = is_recorded and not self._is_service
        if self._account or has_own_group or (is_recorded and any(map(wrappers.is_odd, env))):
            account = self._account[:3] if self._account else None
            argv, env = wrappers.prepared(argv, env, account, has_own_group=has_own_group)
        return wrappers.recorded(argv, *self._exit_files) if self._exit_files else argv, env

    def _find(self, program: str) -> str | None:
        return find_program(program, self.env["PATH"], self.cwd)


def find_program(program: str, search_path: str, cwd: str) -> str | None:
    for folder in [""] if "/" in program else search_path.split(os.pathsep):
        candidate = os.path.join(cwd, folder, program)
        if os.access(candidate, os.X_OK) and os.path.isfile(candidate):
            return candidate
    return None


def _account(user: str) -> tuple[str, int, int, str] | None:
    """The name, UID, GID and home; None if this process is that user already."""
    import pwd

    try:
        found = pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
    except (KeyError, OverflowError):
        raise CannotStart(f"there is no user {user}") from None
    if found.pw_uid == os.geteuid():
        return None
    if os.geteuid() != 0:
        raise CannotStart(f"only root can run it as {user}")
    return found.pw_name, found.pw_uid, found.pw_gid, found.pw_dir


def _environment(
    project: Project,
    spec: Spec,
    kept: Environment,
    handed: Mapping[str, str],
    account: tuple[str, int, int, str] | None,
) -> dict[str, str]:
    """Later sources win: defaults, the caller's and this life's variables, env_file, the user's own, env."""
    env = {"PATH": DEFAULT_PATH, "HOME": os.path.expanduser("~"), "PYTHONUNBUFFERED": "1"}
    env |= environment.for_start(kept, project.root, os.environ, handed)
    for path in spec.get("env_file", ()):
        from relight.state.env_file import read_env_file

        env |= read_env_file(project.path(os.path.expanduser(path)), env)
    if account:
        env |= {"HOME": account[3], "USER": account[0], "LOGNAME": account[0]}
    env |= {
        name: portable.typed_word(value, kept, project.root) for name, value in spec.get("env", {}).items()
    }
    return env | {"RELIGHT_PROJECT": project.root, "RELIGHT_OWN_PROJECT": project.root}
