"""A server that ran in tmux returns there, so that `capture-pane` and `kill-session` work as before."""

from __future__ import annotations

from relight.supervisor.host import activity, proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from relight.supervisor.life.by_hand.shapes import Pane

# Ctrl-C ends the server and leaves a prompt.
_THEN_PROMPT = ["sh", "-c", 'trap : INT; "$@"; exec "${SHELL:-sh}"', "sh"]


def pane_of(server: proc.Process, first: proc.Process) -> Pane | None:
    """`first` is the process that tmux itself started."""
    for socket in activity.Listeners().of([server.pid])[:1]:
        for line in _ask(activity.program(server.pid), socket, "list-panes", "-aF", "#{pane_pid} #S") or ():
            pid, _, session = line.partition(" ")
            if pid == str(first.pid):
                return {
                    "socket": socket,
                    "session": session,
                    "has_shell": proc.command_line(first.pid)[0][0] == "-",
                }
    return None


def inside(pane: Pane, program: str, argv: list[str], cwd: str, variables: Mapping[str, str]) -> list[str]:
    """The command that runs `argv` in that session. tmux would read a word's last semicolon as its own."""
    socket, session = pane["socket"], pane["session"]
    exists = _ask(program, socket, "has-session", "-t", f"={session}") is not None
    place = ["new-window", "-t", f"={session}:"] if exists else ["new-session", "-s", session]
    words = ["env", *(f"{name}={value}" for name, value in variables.items())]
    words += [*(_THEN_PROMPT if pane["has_shell"] else ()), *argv]
    escaped = [word[:-1] + "\\;" if word.endswith(";") else word for word in words]
    return [program, "-S", socket, *place, "-d", "-c", cwd, *escaped]


def _ask(program: str, socket: str, *question: str) -> list[str] | None:
    import subprocess

    try:
        argv = [program, "-S", socket, *question]
        return subprocess.check_output(argv, stderr=subprocess.DEVNULL, text=True, timeout=2).splitlines()
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
