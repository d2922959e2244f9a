"""How a running process began: from what the kernel shows of it, and from what the agent typed."""

from __future__ import annotations

import os
import re

from relight.state import environment
from relight.state.redact import MASK, looks_secret, redact
from relight.supervisor.host import activity, proc, spawn
from relight.supervisor.life.by_hand import typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from relight.state.project import Project
    from relight.supervisor.life.by_hand.shapes import Recipe, ShellCall

_AFTER_CALL = 5.0  # A daemon may fork for the last time after its command has returned.
_LONG_AGO = 600.0
_INIT_SCRIPTS = "/etc/init.d"
_ROOT = "${RELIGHT_PROJECT}"
#: Control programs and services whose daemon has another name.
_DAEMON_OF = {"pg_ctl": "postgres", "mysql": "mariadb", "mariadb": "mysql", "apachectl": "apache"}
_RUNNERS = r"python[\d.]*|node|npm|npx|pnpm|yarn|bun|uv|run|exec|env|service|sudo|java|perl|ruby|\w*sh"


class Subject:
    """What the kernel shows of a process."""

    def __init__(self, process: proc.Process, listens: Sequence[str] = ()) -> None:
        pid = process.pid
        self.process, self.listens = process, listens
        self.words, self.env = proc.command_line(pid), proc.environment(pid)
        self.cwd, self.program = proc.working_directory(pid) or "/", activity.program(pid)
        self.folder = self._first_folder()
        #: Redis, nginx, npm and others write a title over their arguments, and often their environment.
        self.is_retitled = self._has_title()

    def _first_folder(self) -> str:
        """A shell leaves its folder in PWD, which stays when the program moves. Other parents may not."""
        left = self.env.get("PWD", "")
        if not os.path.isabs(left) or not os.path.isdir(left):
            return self.cwd

        def files_named(folder: str) -> int:
            return sum(os.path.exists(os.path.join(folder, word)) for word in self.words if word)

        return self.cwd if files_named(self.cwd) > files_named(left) else os.path.realpath(left)

    def _has_title(self) -> bool:
        search_path = self.env.get("PATH", spawn.DEFAULT_PATH)
        found = spawn.find_program(self.words[0], search_path, self.folder) if self.words else None
        return found is None or self.program not in ("", os.path.realpath(found))


class Match:
    """A typed command that started the subject."""

    def __init__(self, call: ShellCall, command: typed.Command, *, is_starter: bool) -> None:
        self.call, self.command, self.is_starter = call, command, is_starter


class Typed:
    """The agent's calls, each read when it is first needed."""

    def __init__(self, calls: Sequence[ShellCall]) -> None:
        self._calls = calls
        self._commands: dict[tuple[str, str], list[typed.Command]] = {}

    def match(self, subject: Subject, *, is_orphan: bool) -> Match | None:
        """The best fit, and of equals the latest."""
        began, best, found = subject.process.ticks, 0, None
        for call in self._calls:
            is_over = call["ended"] is not None and began > call["ended"] + activity.ticks(_AFTER_CALL)
            if began < call["began"] or (is_over and not may_outlast(call)):
                continue
            key, is_long_ago = (call["line"], call["cwd"]), began - call["began"] > activity.ticks(_LONG_AGO)
            if key not in self._commands:
                self._commands[key] = typed.commands(*key, os.environ)
            for command in self._commands[key]:
                # A title is weak evidence, so it counts only close to the call.
                score = 0 if is_over and subject.is_retitled and is_long_ago else _fit(command, subject)
                # An init script may leave a shell above the daemon, as MariaDB's does.
                is_left = is_orphan or command.words[0] == "service"
                is_starter = not score and is_left and not is_over and _starts(command.words, subject)
                if (score or is_starter) and score + 1 >= best:
                    best, found = score + 1, Match(call, command, is_starter=is_starter)
        return found


def may_outlast(call: ShellCall) -> bool:
    line = call["line"].replace("&&", "").replace(">&", "")
    return call["in_background"] or any(sign in line for sign in ("&", "tmux", "screen", "setsid"))


def _fit(command: typed.Command, subject: Subject) -> int:
    """0 if this command is not the subject's own; else more for a better fit."""
    words, name = command.words, os.path.basename(command.words[0])
    in_place = typed.UNKNOWN not in command.cwd and os.path.realpath(command.cwd) == subject.folder
    if not subject.is_retitled:
        tail = subject.words[-len(words) :]  # An interpreter may stand before it.
        pairs = zip([name, *words[1:]], [os.path.basename(tail[0]), *tail[1:]], strict=False)
        is_same = len(tail) == len(words) and all(a == b or _is_open(a) for a, b in pairs)
        return is_same * (100 + in_place)
    title = " ".join(subject.words).split()
    found = spawn.find_program(words[0], command.env.get("PATH", ""), command.cwd) if in_place else None
    is_same_program = found is not None and os.path.realpath(found) == subject.program
    names = {subject.process.name.split(" ")[0], *(os.path.basename(word).rstrip(":") for word in title[:1])}
    if not (is_same_program or name in names or (name == "npx" and "npm" in names)):
        return 0
    port = re.search(r"(?:port|-p)[ =](\d+)", " ".join(words))
    if port and port[1] != "0" and subject.listens and port[1] not in subject.listens:
        return 0
    is_query = not {"-t", "-s", "-v", "-V", "--version", "--help"}.isdisjoint(words[1:])
    return 1 + 4 * (not is_query) + 4 * in_place + len({*title, *subject.listens}.intersection(words[1:]))


def _starts(words: list[str], subject: Subject) -> bool:
    """Whether this is a command like `service nginx start` or `pg_ctl start`, for this subject."""
    if not {"start", "restart"}.intersection(words[1:]):
        return False
    return any(
        _names(os.path.basename(word), subject) for word in words[:3] if word not in ("start", "restart")
    )


def _names(word: str, subject: Subject) -> bool:
    name = subject.process.name.lower()
    if any(word.startswith(control) and name.startswith(daemon) for control, daemon in _DAEMON_OF.items()):
        return True
    return len(word) > 2 and (word.startswith(name) or name.startswith(word.removesuffix("ctl")))


def _is_open(word: str) -> bool:
    return typed.UNKNOWN in word or MASK in word


def work_out(project: Project, subject: Subject, match: Match | None, *, is_orphan: bool) -> Recipe:
    words, cwd, env, user = (
        subject.words,
        subject.folder,
        subject.env,
        activity.other_user(subject.process.pid),
    )
    is_known, command = not subject.is_retitled, match.command if match else None
    is_daemon = is_orphan and activity.is_mere_fork(subject.process.pid)
    if match and command and (match.is_starter or subject.is_retitled):
        is_known = not any(typed.UNKNOWN in word for word in (*command.words, command.cwd))
        words, cwd = (command.words, command.cwd) if is_known else (subject.words, cwd)
        # A title may leave the environment alone, and then that is the better witness.
        env = env if "PATH" in env and not match.is_starter else command.env
        user, is_daemon = command.user, is_daemon or match.is_starter
    elif command and not any(map(_is_open, command.words)) and _is_found(command.words[0], env, cwd):
        words = command.words  # `flask run`, and not `/venv/bin/python /venv/bin/flask run`.
    elif not match and is_orphan and (service := _init_script(subject)):
        words, cwd, env, user, is_known, is_daemon = (
            ["service", service, "start"],
            "/",
            dict(os.environ),
            "root",
            True,
            True,
        )
    elif subject.is_retitled:
        words, is_known = _from_title(subject.words)
        env = env if "PATH" in env else dict(os.environ)
    shown = _without_secrets(words)
    kept = environment.capture(
        {name: value for name, value in env.items() if not _is_open(value)}, project.root
    )
    kept["secrets"] = sorted({*kept["secrets"], *(name for name, value in env.items() if _is_open(value))})
    output = activity.output_file(subject.process.pid)
    return {
        "command": [_portable(project, word) for word in shown],
        "cwd": project.relative(cwd),
        "is_whole": is_known and not any(MASK in word for word in shown),
        "environment": kept,
        "env_files": [project.relative(path) for path in command.env_files] if command else [],
        "user": "" if user == activity.own_user() else user,
        "output": project.relative(output) if output and not is_daemon else "",
        "daemon": is_daemon,
    }


def command_of(project: Project, recipe: Recipe) -> list[str]:
    """With the project's paths where it lies now."""
    return [word.replace(_ROOT, project.root) for word in recipe["command"]]


def suggest_name(command: list[str]) -> str:
    for word in command:
        stem = re.sub(r"\.(py|js|mjs|ts|sh|rb|jar)$", "", os.path.basename(word)).rstrip(":")
        if re.fullmatch(r"[A-Za-z][\w.-]{0,30}", stem, re.ASCII) and not re.fullmatch(_RUNNERS, stem):
            return stem.replace(".", "-")
    return "app"


def _portable(project: Project, word: str) -> str:
    return re.sub(rf"(?<![\w./-]){re.escape(project.root)}(?=/|$)", _ROOT, word)


def _is_found(program: str, env: dict[str, str], cwd: str) -> bool:
    return spawn.find_program(program, env.get("PATH", spawn.DEFAULT_PATH), cwd) is not None


def _init_script(subject: Subject) -> str | None:
    """The system service that it runs as: one of its name, with its PID in that service's file under /run."""
    try:
        scripts = [name for name in os.listdir(_INIT_SCRIPTS) if _names(name, subject)]
    except OSError:
        return None
    if not scripts:
        return None
    import glob

    pid_files = (*glob.glob("/run/*.pid"), *glob.glob("/run/*/*.pid"))
    recorded = [path for path in pid_files if proc.read(path).split()[:1] == [b"%d" % subject.process.pid]]
    # A Redis that was started by hand writes /run/redis.pid, and is not the service redis-server.
    own = [
        name
        for name in scripts
        if any(f"/{name}" in path or f"/{_DAEMON_OF.get(name, name)}" in path for path in recorded)
    ]
    has_own_options = "master process" in subject.words[0] and " -" in subject.words[0]
    return min(own) if own and not has_own_options else None


def _from_title(title: list[str]) -> tuple[list[str], bool]:
    """The title's words, and whether they are a command: npm's and nginx's titles repeat theirs."""
    words = " ".join(title).split()
    if words[:3] == ["nginx:", "master", "process"]:
        before, flag, directives = " ".join(words[3:]).partition(" -g ")
        return [*before.split(), *(["-g", directives] if flag else [])], directives[-1:] in ("", ";")
    if words[:1] != ["npm"]:
        return words, False
    flags = [index for index, word in enumerate(words) if word.startswith("-")]
    return [*words[: flags[0]], "--", *words[flags[0] :]] if flags else words, True  # The title lacks the --.


def _without_secrets(command: list[str]) -> list[str]:
    def shown(flag: str, word: str) -> str:
        is_secret = flag.startswith("--") and (
            flag.endswith("pass") or looks_secret(flag[2:].replace("-", "_"), word)
        )
        return MASK if is_secret else redact(word)

    return [shown(flag, word) for flag, word in zip(["", *command], command, strict=False)]
