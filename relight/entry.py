"""The `relight` program. The calls made on every turn are answered here, before click is imported."""

from __future__ import annotations

import gc
import io
import os
import sys

from relight.output import tell
from relight.state.errors import RelightError, explain

# Each has a module in relight.quick, whose `main(folder, arguments)` returns an exit code,
# or None for arguments that it leaves to click.
_QUICK = ("ensure", "status", "boot", "hook", "recall", "supervise", "keeper", "drive", "conversations")


def main() -> None:
    if "" in os.environ:  # From `env =x`. Python can neither unset it nor pass it to a child.
        os.execve(sys.executable, sys.orig_argv, {name: value for name, value in os.environ.items() if name})
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A bare environment has no locale, and notebooks hold every script.
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        code = _run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains again as it exits
        code = 0
    except (RelightError, OSError) as error:
        tell(f"relight: {explain(error)}")
        code = error.exit_code if isinstance(error, RelightError) else 1
    except ImportError as error:
        fix = f"install relight for Python {sys.version_info[0]}.{sys.version_info[1]} and run its `up`"
        tell(f"relight: cannot load {error.name or 'a library'}: {error}\n  fix: {fix}")
        code = 1
    except KeyboardInterrupt:
        code = 130
    sys.exit(code)


def _run(arguments: list[str]) -> int:
    named = arguments[:1] == ["-C"] and len(arguments) > 1
    folder, rest = (arguments[1], arguments[2:]) if named else (None, arguments)
    if os.geteuid() == 0:
        from relight.supervisor.control.owner import hand_to_owner

        hand_to_owner(folder, rest)
    if rest and rest[0] in _QUICK:
        # Collecting cycles, and tidying up at the exit, would take a sixth of so short a call.
        gc.set_threshold(50_000)
        quick = __import__(f"relight.quick.{rest[0]}", fromlist=["main"])
        code: int | None = quick.main(folder, rest[1:])
        if code is not None:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(code)

    from relight.cli import cli

    try:
        cli.main(arguments, prog_name="relight")
    except SystemExit as end:
        return int(end.code or 0)
