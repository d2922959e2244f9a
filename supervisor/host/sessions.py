"""Starting a program as the leader of a new session, with every signal at its default."""

from __future__ import annotations

import fcntl
import os
import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import NoReturn

_SIGNALS = tuple(n for n in range(1, 32) if n not in (signal.SIGKILL, signal.SIGSTOP))


def start(
    argv: list[str],
    env: Mapping[str, str],
    descriptors: Mapping[int, int] | None = None,
    *,
    program: str | None = None,
    prepare: Callable[[], None] | None = None,
) -> int:
    """Return its PID once it runs, or raise why it cannot.

    `descriptors` maps its numbers to this process's. Standard streams that are not named get /dev/null.
    `program` is the file to run, if not `argv[0]`. `prepare` is called in the new process first.
    """
    given, program = descriptors or {}, program or argv[0]
    # posix_spawn places the descriptors one by one, so one could be overwritten before its turn.
    if prepare or any(ours in given and ours != theirs for theirs, ours in given.items()):
        return _fork(program, argv, env, given, prepare)
    try:
        # Several times faster than fork.
        return os.posix_spawn(
            program,
            argv,
            env,
            file_actions=[
                *((os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in given.items()),
                *((os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3) if fd not in given),
            ],
            setsid=True,
            setsigdef=_SIGNALS,
            setsigmask=(),
        )
    except NotImplementedError:
        # A Python that was built for an old C library, as conda's is, cannot ask for the session.
        return _fork(program, argv, env, given, None)


def endless_input() -> int:
    """Standard input that never ends, like a terminal where nobody types: a pipe that is its own writer."""
    ends = os.pipe()
    try:
        return os.open(f"/proc/self/fd/{ends[0]}", os.O_RDWR)
    except OSError:
        return os.open(os.devnull, os.O_RDWR)
    finally:
        for end in ends:
            os.close(end)


def _fork(
    program: str,
    argv: list[str],
    env: Mapping[str, str],
    descriptors: Mapping[int, int],
    prepare: Callable[[], None] | None,
) -> int:
    """Not subprocess: it cannot choose a descriptor's number, and reaps children that are not its to reap."""
    reader, writer = os.pipe()
    try:
        try:
            pid = os.fork()
            if pid == 0:
                _become(program, argv, env, descriptors, prepare, writer)
        finally:
            os.close(writer)
        failure = os.read(reader, 16)  # Empty once exec has closed the pipe.
    finally:
        os.close(reader)
    if not failure:
        return pid
    os.waitpid(pid, 0)
    raise OSError(int(failure), os.strerror(int(failure)), program)


def _become(
    program: str,
    argv: list[str],
    env: Mapping[str, str],
    descriptors: Mapping[int, int],
    prepare: Callable[[], None] | None,
    report: int,
) -> NoReturn:
    try:
        os.setsid()
        wanted = dict.fromkeys(range(3), os.open(os.devnull, os.O_RDWR)) | dict(descriptors)
        # All move out of the way first, or placing one could close another.
        above = max(wanted) + 1
        report = fcntl.fcntl(report, fcntl.F_DUPFD_CLOEXEC, above)
        moved = {theirs: fcntl.fcntl(ours, fcntl.F_DUPFD_CLOEXEC, above) for theirs, ours in wanted.items()}
        for theirs, ours in moved.items():
            os.dup2(ours, theirs)
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        if prepare:
            prepare()
        os.execve(program, argv, env)
    except OSError as error:
        os.write(report, b"%d" % (error.errno or 0))
    finally:
        os._exit(127)
